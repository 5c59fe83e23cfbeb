#include "optimizers/engine/inliner.h"

#include <utility>
#include <vector>

#include "graph/analysis/frames.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/edit/node_builder.h"
#include "graph/op_families.h"
#include "optimizers/engine/context.h"
#include "optimizers/engine/edits.h"

namespace graft {
namespace {

constexpr absl::string_view kRule = "inline";

// Names grow with the depth of calls; past this length they start afresh.
constexpr size_t kLongestPrefix = 400;

class Inliner {
 public:
  Inliner(PassContext& context, Node call, const FunctionBody& body)
      : context_(EngineContext::Of(context)),
        graph_(context.graph()),
        call_(call),
        body_(body),
        prefix_(call.name().size() < kLongestPrefix
                    ? call.name() + "/"
                    : absl::StrCat("call_", call.id(), "/")),
        copies_(body.view().id_limit()) {}

  absl::Status Inline(Ordering* ordering) {
    RETURN_IF_ERROR(MakeGate(ordering));
    for (size_t i = 0; i < body_.args().size(); ++i) {
      const Node arg = body_.args()[i];
      Output& value = copies_[arg.id()] = call_.inputs()[i];
      // A reference is read once, on entry.
      if (gate_.empty() && value.dtype() == arg.output().dtype() &&
          arg.control_users().empty()) {
        continue;
      }
      ASSIGN_OR_RETURN(value, Identity(arg, value, gate_));
    }
    RETURN_IF_ERROR(CopyNodes());
    if (context_.history().is_recording()) NoteCopies();
    return ReplaceCall();
  }

 private:
  // The one node that the whole body waits for, if it has to wait.
  absl::Status MakeGate(Ordering* ordering) {
    Nodes sources;
    if (ordering != nullptr) {
      ASSIGN_OR_RETURN(sources,
                       ordering->Anchors(ordering->Requirements(call_)));
    } else {
      sources.assign(call_.controls().begin(), call_.controls().end());
      for (const Output input : call_.inputs()) {
        ASSIGN_OR_RETURN(sources.emplace_back(), AnchorOf(context_, input));
      }
    }
    ASSIGN_OR_RETURN(gate_, Join("inputs_ready", sources));
    return absl::OkStatus();
  }

  NodeBuilder Helper(Op op, absl::string_view name) const {
    NodeBuilder builder(op, absl::StrCat(prefix_, name));
    builder.On(call_.device());
    return builder;
  }

  absl::StatusOr<Nodes> Join(absl::string_view name, const Nodes& sources) {
    if (sources.size() <= 1) return sources;
    ASSIGN_OR_RETURN(const Node join,
                     Helper(op::kNoOp, name).After(sources).AddTo(graph_));
    return Nodes{join};
  }

  // `port` is an _Arg or a _Retval, which has the name and the type.
  absl::StatusOr<Node> Identity(Node port, Output value,
                                const Nodes& controls) {
    ASSIGN_OR_RETURN(const Node identity,
                     Helper(op::kIdentity, port.name())
                         .Inputs({value})
                         .After(controls)
                         .Set({{"T", port.attr<DataType>("T")}})
                         .AddTo(graph_));
    context_.buffers().Add(identity);
    return identity;
  }

  Output CopyOf(Output tensor) const {
    const Output copy = copies_[tensor.node().id()];
    return tensor.node().op() == op::k_Arg ? copy
                                           : Output(copy.node(), tensor.port());
  }

  absl::Status CopyNodes() {
    std::vector<Node> merges;
    for (const Node node : body_.view().TopologicalOrder()) {
      if (IsArgOrRetval(node)) continue;
      Outputs inputs;
      Output forward;
      for (const Output input : node.inputs()) {
        if (!IsBackEdge(input.node(), node)) forward = CopyOf(input);
      }
      for (const Output input : node.inputs()) {
        inputs.push_back(IsBackEdge(input.node(), node) ? forward
                                                        : CopyOf(input));
      }
      Nodes controls;
      for (const Node source : node.controls()) {
        controls.push_back(copies_[source.id()].node());
      }
      if (inputs.empty() && controls.empty()) controls = gate_;
      ASSIGN_OR_RETURN(const Node copy, AddCopy(node, inputs, controls));
      copies_[node.id()] = copy;
      if (IsMerge(node)) merges.push_back(node);
      context_.buffers().Add(copy);
      if (HasOrderedEffect(context_, copy)) {
        RETURN_IF_ERROR(AwaitEffects(node, copy));
      }
    }
    for (const Node merge : merges) {
      for (int i = 0; i < merge.num_inputs(); ++i) {
        RETURN_IF_ERROR(graph_.SetInput(copies_[merge.id()].node(), i,
                                        CopyOf(merge.input(i))));
      }
    }
    return absl::OkStatus();
  }

  void NoteCopies() const {
    const std::string function = NameOf(&body_);
    for (const Node node : body_.view().TopologicalOrder()) {
      const Node source =
          node.op() == op::k_Retval ? node.input(0).node() : node;
      context_.history().NoteCopy(function, node, copies_[source.id()].node());
    }
  }

  // A call ends when all its nodes have run. A control edge says that of most
  // nodes, but a lowered op has to be awaited through its results as well.
  absl::Status AwaitEffects(Node original, Node copy) {
    effects_.push_back(copy);
    if (!IsLowered(copy)) return absl::OkStatus();
    const std::optional<int> last =
        OutletAfterAllWrites(context_, *FunctionalOp::Of(copy));
    for (int port = 0; port < copy.num_outputs(); ++port) {
      if (port != last && original.output(port).uses().empty()) continue;
      ASSIGN_OR_RETURN(effects_.emplace_back(),
                       AnchorOf(context_, copy.output(port)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Node> AddCopy(Node node, const Outputs& inputs,
                               const Nodes& controls) {
    std::string name = graph_.UniqueName(prefix_ + node.name());
    const bool is_placed = node.device().empty() && !call_.device().empty();
    if (!is_placed && !IsEnter(node) && !node.attrs().Find(kColocationAttr)) {
      return graph_.AddNode(std::move(name), node.operation(), inputs,
                            controls);
    }
    NodeDef def = node.CopyDef();
    def.set_name(std::move(name));
    if (is_placed) def.set_device(call_.device());
    // It names nodes of the function.
    def.mutable_attr()->erase(kColocationAttr);
    if (IsEnter(node)) PrefixFrameName(def, prefix_);
    return graph_.AddNode(std::move(def), inputs, controls);
  }

  absl::Status ReplaceCall() {
    ASSIGN_OR_RETURN(Nodes done, Join("effects_done", effects_));
    Outputs results;
    for (const Node result : body_.results()) {
      Output& value = results.emplace_back(CopyOf(result.input(0)));
      if (!done.empty() || value.dtype() != result.attr<DataType>("T")) {
        ASSIGN_OR_RETURN(value, Identity(result, value, done));
      }
    }
    if (done.empty()) done = gate_;
    Node heir;
    if (context_.IsPinned(call_)) {
      ASSIGN_OR_RETURN(heir, Helper(RelayOp(results.size()), "results")
                                 .Inputs(results)
                                 .After(results.empty() ? done : Nodes())
                                 .AddTo(graph_));
      context_.MovePin(call_, heir);
    }
    for (int port = 0; port < call_.num_outputs(); ++port) {
      RETURN_IF_ERROR(graph_.ReplaceUses(call_.output(port), results[port]));
    }
    RETURN_IF_ERROR(MoveControlUsers(graph_, call_, done));
    if (heir || !results.empty()) {
      context_.history().NoteReplacement(call_,
                                         heir ? heir : results[0].node());
    }
    const std::string name = call_.name();
    RETURN_IF_ERROR(context_.Delete(call_));
    return heir ? graph_.Rename(heir, name) : absl::OkStatus();
  }

  EngineContext& context_;
  MutableGraphView& graph_;
  const Node call_;
  const FunctionBody& body_;
  const std::string prefix_;
  std::vector<Output> copies_;  // By id in the body.
  Nodes gate_;                  // Empty, or one node.
  Nodes effects_;
};

}  // namespace

absl::Status CheckCallTypes(Node call, const FunctionBody& body) {
  const auto fits = [](Output tensor, Node port) {
    return tensor.dtype() == DT_INVALID ||
           BaseType(tensor.dtype()) == port.attr<DataType>("T");
  };
  const bool known = call.info().kind != OpInfo::Kind::kUnknown;
  const int results = static_cast<int>(body.results().size());
  bool ok =
      std::ranges::equal(call.inputs(), body.args(), fits) &&
      (known ? call.num_outputs() == results : call.num_outputs() <= results);
  for (int port = 0; ok && port < call.num_outputs(); ++port) {
    ok = fits(call.output(port), body.results()[port]);
  }
  if (ok) return absl::OkStatus();
  return Invalid("node '", call.name(),
                 "' does not fit the arguments and results of function '",
                 body.original().signature().name(), "'");
}

absl::Status InlineCall(PassContext& context, Node call,
                        const FunctionBody& body, Ordering* ordering) {
  RETURN_IF_ERROR(CheckCallTypes(call, body));
  const int first_new = context.graph().id_limit();
  RETURN_IF_ERROR(Inliner(context, call, body).Inline(ordering));
  for (int id = context.graph().id_limit() - 1; id >= first_new; --id) {
    context.DeleteIfUnused(context.graph().NodeWithId(id));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> TryInline(PassContext& context, Node node,
                               Ordering& ordering) {
  const std::optional<NameAttrList> callee = CalledFunction(node);
  if (!callee || context.IsFed(node)) return false;
  const Run::Timer timer(RunOf(context), kRule);
  const auto decline = [&](absl::string_view reason) {
    context.Decline(kRule, node, reason);
    return false;
  };
  const auto read = FunctionBody::Read(*callee, context.graph());
  if (!read.ok()) return decline(read.status().message());
  const FunctionBody::Shared& body = *read;
  absl::Status valid = Validate(body->view());
  if (valid.ok()) valid = CheckCallTypes(node, *body);
  if (!valid.ok()) return decline(valid.message());
  if (auto reason = ObstacleToDissolving(context, node, body->original())) {
    return decline(*reason);
  }
  if (auto reason = ObstacleToInlining(context, *body)) return decline(*reason);
  if (!RunOf(context).ChargeForCopy(body->original())) {
    return decline("the budget for inlining is spent");
  }
  if (!context.Allow(kRule, node)) return false;
  RETURN_IF_ERROR(InlineCall(context, node, *body, &ordering));
  return true;
}

}  // namespace graft
