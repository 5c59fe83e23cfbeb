// Unrolls While nodes.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/analysis/functional.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/edit/node_builder.h"
#include "graph/function_body.h"
#include "graph/op_families.h"
#include "optimizers/engine/context.h"
#include "optimizers/engine/edits.h"
#include "optimizers/engine/inliner.h"
#include "optimizers/unroll/iterations.h"
#include "optimizers/unroll/steps.h"

namespace graft::unroll {
namespace {

std::optional<std::string> ObstacleIn(const FunctionBody& function,
                                      PassContext& context) {
  if (!Validate(function.view()).ok() || function.has_unknown_ports()) {
    return "one of its functions cannot be read";
  }
  for (const Node node : function.view().nodes()) {
    if (IsArgOrRetval(node)) continue;
    if (node.traits().control_flow || node.op() == op::kPlaceholder) {
      return absl::StrCat("it holds a ", node.op_name(), " node");
    }
    // No edge would order an effect after those of the trip before.
    if (context.EffectOf(node) == Effect::kWritesState) {
      return absl::StrCat("'", node.name(), "' has an effect");
    }
    if (auto reason = ObstacleToRepeating(node, context)) return reason;
  }
  return std::nullopt;
}

class WhileUnroller {
 public:
  WhileUnroller(PassContext& context, Node loop, const FunctionBody& body,
                const FunctionBody& condition)
      : context_(context),
        graph_(context.graph()),
        loop_(loop),
        body_(body),
        condition_(condition) {}

  std::optional<int> Plan(const GraphShapes& shapes) const {
    // What inference says of a loop's outputs holds in every trip.
    std::vector<TensorInfo> invariants;
    Loop loop = {.node = loop_,
                 .predicate = condition_.results()[0].input(0),
                 .body_size = static_cast<size_t>(body_.view().num_nodes())};
    for (int i = 0; i < loop_.num_inputs(); ++i) {
      invariants.push_back(shapes.info(loop_.output(i)));
      loop.variables.push_back({KnownValue(loop_.input(i), context_, shapes),
                                condition_.args()[i], body_.args()[i],
                                body_.results()[i].input(0)});
    }
    const ShapeOptions options = ShapeOptionsForFunctions(context_);
    GraphShapes in_condition(condition_, options, invariants);
    GraphShapes in_body(body_, options, invariants);
    in_condition.InferAll();
    in_body.InferAll();
    loop.condition_shapes = &in_condition;
    loop.body_shapes = &in_body;
    return PlanTrips(loop, context_);
  }

  absl::Status Unroll(int trips) {
    const int first_new = graph_.id_limit();
    ASSIGN_OR_RETURN(const Node start, Start());
    TripCopier copier(context_, &body_, loop_.name(), loop_.device(), start);
    Nodes state;
    for (int i = 0; i < loop_.num_inputs(); ++i) {
      ASSIGN_OR_RETURN(
          state.emplace_back(),
          copier.Forward(body_.args()[i], loop_.input(i), {start}));
    }
    Nodes reads = {start};
    const std::vector<Node> order = body_.view().TopologicalOrder();
    for (int trip = 0; trip < trips; ++trip) {
      copier.StartTrip(trip);
      for (size_t i = 0; i < state.size(); ++i) {
        copier.Bind(body_.args()[i], state[i]);
      }
      for (const Node node : order) {
        if (IsArgOrRetval(node)) continue;
        ASSIGN_OR_RETURN(const Node copy, copier.Copy(node));
        if (context_.EffectOf(copy) != Effect::kPure) reads.push_back(copy);
      }
      for (size_t i = 0; i < state.size(); ++i) {
        const Node result = body_.results()[i];
        ASSIGN_OR_RETURN(
            state[i], copier.Forward(result, copier.CopyOf(result.input(0))));
      }
    }
    RETURN_IF_ERROR(Finish(state, reads));
    DeleteUnusedFrom(first_new, context_);
    return absl::OkStatus();
  }

 private:
  NodeBuilder Helper(Op op, absl::string_view name) const {
    NodeBuilder builder(op, absl::StrCat(loop_.name(), "/", name));
    builder.On(loop_.device());
    return builder;
  }

  // A node that waits for all that the first trip does. In a loop that
  // TensorFlow lowers, that leaves out the operands that the condition ignores.
  absl::StatusOr<Node> Start() {
    Nodes sources(loop_.controls().begin(), loop_.controls().end());
    for (int i = 0; i < loop_.num_inputs(); ++i) {
      if (IsLowered(loop_) && i > 0 && !condition_.args()[i].has_users()) {
        continue;
      }
      ASSIGN_OR_RETURN(sources.emplace_back(),
                       AnchorOf(context_, loop_.input(i)));
    }
    return Helper(op::kNoOp, "start").After(sources).AddTo(graph_);
  }

  // Whatever follows the loop may overwrite the state that it reads.
  absl::Status Finish(const Nodes& state, const Nodes& reads) {
    ASSIGN_OR_RETURN(const Node done,
                     Helper(op::kNoOp, "done").After(reads).AddTo(graph_));
    if (context_.IsPinned(loop_)) {
      ASSIGN_OR_RETURN(const Node heir,
                       Helper(op::kIdentityN, "results")
                           .Inputs(Outputs(state.begin(), state.end()))
                           .After({done})
                           .AddTo(graph_));
      return context_.Replace(loop_, heir);
    }
    for (int i = 0; i < loop_.num_outputs(); ++i) {
      ASSIGN_OR_RETURN(const Node result, Helper(op::kIdentity, "result")
                                              .Inputs({state[i]})
                                              .After({done})
                                              .AddTo(graph_));
      RETURN_IF_ERROR(graph_.ReplaceUses(loop_.output(i), result));
    }
    RETURN_IF_ERROR(MoveControlUsers(graph_, loop_, {done}));
    return context_.Delete(loop_);
  }

  PassContext& context_;
  MutableGraphView& graph_;
  const Node loop_;
  const FunctionBody& body_;
  const FunctionBody& condition_;
};

absl::Status UnrollWhile(const FunctionalOp& loop, PassContext& context,
                         const GraphShapes& shapes) {
  const Node node = loop.node();
  const auto read = [&](int index) {
    return FunctionBody::Read(loop.function(index), context.graph())
        .value_or(nullptr);
  };
  const FunctionBody::Shared body = read(FunctionalOp::kBody);
  const FunctionBody::Shared condition = read(FunctionalOp::kCondition);
  if (!body || !condition || !CheckCallTypes(node, *body).ok() ||
      condition->args().size() != body->args().size() ||
      condition->results().size() != 1 || node.num_inputs() == 0) {
    return absl::OkStatus();
  }
  for (const FunctionBody* function : {body.get(), condition.get()}) {
    if (const auto reason = ObstacleIn(*function, context)) {
      context.Decline(kRule, node, *reason);
      return absl::OkStatus();
    }
  }
  WhileUnroller unroller(context, node, *body, *condition);
  const std::optional<int> trips = unroller.Plan(shapes);
  return trips ? unroller.Unroll(*trips) : absl::OkStatus();
}

}  // namespace

absl::Status UnrollWhileNodes(PassContext& context, GraphShapes& shapes) {
  for (const Node node : context.graph().nodes()) {
    if (node.deleted() || context.IsFed(node) ||
        FunctionalOp::KindOf(node.op()) != FunctionalOp::Kind::kWhile) {
      continue;
    }
    RETURN_IF_ERROR(UnrollWhile(*FunctionalOp::Of(node), context, shapes));
  }
  return absl::OkStatus();
}

}  // namespace graft::unroll
