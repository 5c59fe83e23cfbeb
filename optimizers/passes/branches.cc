// Removes the branch that a Switch with a constant predicate never takes.

#include <algorithm>
#include <optional>
#include <vector>

#include "graph/analysis/frames.h"
#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/edit/node_builder.h"
#include "optimizers/engine/ordering.h"
#include "optimizers/engine/predicates.h"
#include "optimizers/engine/reachability.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

bool IsTwoWaySwitch(Node node) {
  return node.op() == op::kSwitch || node.op() == op::kRefSwitch;
}

// The output of a Switch that is never alive, if its predicate is known.
std::optional<int> DeadPort(const PassContext& context, Node node) {
  if (!IsTwoWaySwitch(node) || context.IsFed(node)) return std::nullopt;
  // Nested conditions see their predicate through the outer Switch or Enter.
  Output predicate = node.input(1);
  for (int steps = 0; steps < 32 && !context.IsFed(predicate.node()); ++steps) {
    const Node source = predicate.node();
    if (source.op() != op::kIdentity && source.op() != op::kSwitch &&
        !IsInvariantEnter(source)) {
      break;
    }
    predicate = source.input(0);
  }
  if (predicate.node().op() != op::kConst) return std::nullopt;
  const std::optional<bool> value = EvaluatePredicate(
      predicate, context, [](Output) { return std::optional<Tensor>(); });
  if (!value || ConstValue(predicate.node()).shape().dim_size() > 0) {
    return std::nullopt;
  }
  return *value ? 0 : 1;
}

class Branches {
 public:
  explicit Branches(PassContext& context)
      : context_(context), graph_(context.graph()), facts_(graph_.id_limit()) {}

  absl::Status Remove() {
    const std::vector<Node> order = graph_.TopologicalOrder();
    for (const Node node : order) Analyze(node);
    // Backwards, so that what the analysis saw of a node's inputs still holds.
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
      if (node->deleted() || facts_[node->id()].dead || context_.IsFed(*node)) {
        continue;
      }
      if (IsMerge(*node)) RETURN_IF_ERROR(SimplifyMerge(*node));
      if (IsTwoWaySwitch(*node)) RETURN_IF_ERROR(SimplifySwitch(*node));
    }
    return absl::OkStatus();
  }

 private:
  struct Facts {
    bool dead = false;
    std::optional<int> dead_port;
    // The nearest node that stands for all the writes that run upstream.
    Node writes;
  };

  bool IsDead(Output tensor) const {
    const Facts& facts = facts_[tensor.node().id()];
    return !context_.IsFed(tensor.node()) &&
           (facts.dead || facts.dead_port == tensor.port());
  }

  void Analyze(Node node) {
    Facts& facts = facts_[node.id()];
    const auto is_dead = [&](Output input) { return IsDead(input); };
    if (IsMerge(node)) {
      facts.dead = std::ranges::all_of(node.inputs(), [&](Output input) {
        return IsBackEdge(input.node(), node) || IsDead(input);
      });
    } else if (node.op() != op::kControlTrigger) {
      facts.dead = std::ranges::any_of(node.inputs(), is_dead) ||
                   std::ranges::any_of(node.controls(), [&](Node source) {
                     return facts_[source.id()].dead;
                   });
    }
    facts.dead_port = DeadPort(context_, node);
    ForEachSource(node, [&](Node source) {
      const Node writes = facts_[source.id()].writes;
      if (!writes || writes == facts.writes) return;
      facts.writes = facts.writes ? node : writes;
    });
    // A RefSwitch and its kin only hand on the reference that others write to.
    const bool forwards =
        node.traits().control_flow || node.op() == op::kRefIdentity;
    if (!facts.dead && !forwards &&
        context_.EffectOf(node) == Effect::kWritesState) {
      facts.writes = node;
    }
  }

  absl::Status SimplifyMerge(Node merge) {
    Outputs live;
    int live_index = 0;
    for (int i = 0; i < merge.num_inputs(); ++i) {
      if (IsBackEdge(merge.input(i).node(), merge)) return absl::OkStatus();
      if (IsDead(merge.input(i))) continue;
      live.push_back(merge.input(i));
      live_index = i;
    }
    // An Identity would take deadness from the Merge's control inputs.
    const bool is_ref = merge.op() == op::kRefMerge;
    const bool vanishes = live.size() == 1 && merge.controls().empty() &&
                          IsRef(live[0].dtype()) == is_ref;
    const bool index_matters = !merge.output(1).uses().empty();
    const bool shrinks = std::ssize(live) < merge.num_inputs();
    if (context_.IsPinned(merge) ||
        !(vanishes || (shrinks && !index_matters))) {
      return absl::OkStatus();
    }
    for (const Output input : merge.inputs()) {
      const Node writes = facts_[input.node().id()].writes;
      if (IsDead(input) && writes &&
          writes != facts_[live[0].node().id()].writes) {
        context_.Decline("branches", merge, "an effect feeds the dead branch");
        return absl::OkStatus();
      }
    }
    if (!context_.Allow("branches", merge)) return absl::OkStatus();
    const Op relay = is_ref ? op::kRefIdentity : op::kIdentity;
    ASSIGN_OR_RETURN(
        const Node heir,
        NodeBuilder(vanishes ? relay : merge.op(), merge.name() + "/taken")
            .On(merge.device())
            .Inputs(live)
            .After(merge.controls())
            .Set({{"T", merge.attr<DataType>("T")}})
            .AddTo(graph_));
    if (index_matters) {
      ASSIGN_OR_RETURN(const Node index,
                       NodeBuilder::Const(Tensor::Scalar<int32_t>(live_index),
                                          merge.name() + "/index")
                           .On(merge.device())
                           .After({heir})
                           .AddTo(graph_));
      RETURN_IF_ERROR(graph_.ReplaceUses(merge.output(1), index));
    }
    return context_.Replace(merge, heir);
  }

  absl::Status SimplifySwitch(Node node) {
    const std::optional<int> dead = facts_[node.id()].dead_port;
    const bool is_ref = node.op() == op::kRefSwitch;
    if (!dead || !node.output(*dead).uses().empty() ||
        context_.IsPinned(node) || IsRef(node.input(0).dtype()) != is_ref ||
        !context_.Allow("branches", node)) {
      return absl::OkStatus();
    }
    Nodes controls(node.controls().begin(), node.controls().end());
    ASSIGN_OR_RETURN(controls.emplace_back(),
                     AnchorOf(context_, node.input(1)));
    ASSIGN_OR_RETURN(const Node heir,
                     NodeBuilder(is_ref ? op::kRefIdentity : op::kIdentity,
                                 node.name() + "/taken")
                         .On(node.device())
                         .Inputs({node.input(0)})
                         .After(controls)
                         .Set({{"T", node.attr<DataType>("T")}})
                         .AddTo(graph_));
    RETURN_IF_ERROR(graph_.ReplaceUses(node.output(1 - *dead), heir));
    return context_.Replace(node, heir);
  }

  PassContext& context_;
  MutableGraphView& graph_;
  std::vector<Facts> facts_;  // By id.
};

}  // namespace

absl::Status RemoveDeadBranches(PassContext& context) {
  return context.graph().has_control_flow() ? Branches(context).Remove()
                                            : absl::OkStatus();
}

}  // namespace graft
