// First-generation loops: variables that never change or are always equal, and
// loops that never run. A variable that nothing uses is a cycle that pruning
// removes.

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graph/analysis/frames.h"
#include "graph/analysis/gradients.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "optimizers/engine/duplicates.h"
#include "optimizers/engine/ordering.h"
#include "optimizers/engine/predicates.h"
#include "optimizers/engine/reachability.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

// How much of a loop's condition is examined.
constexpr size_t kLargestCondition = 64;

// All that `node` depends on in its first iteration, back to the Enter nodes.
// None if that is too much, or includes a node that may be fed.
std::optional<std::vector<Node>> FirstIteration(const PassContext& context,
                                                Node node) {
  std::vector<Node> found = {node};
  for (size_t i = 0; i < found.size(); ++i) {
    const Node user = found[i];
    if (context.IsFed(user) ||
        found.size() + user.inputs().size() + user.controls().size() >
            kLargestCondition) {
      return std::nullopt;
    }
    if (user.op() == op::kEnter) continue;
    ForEachSource(user, [&](Node source) {
      if (!IsBackEdge(source, user) && std::ranges::count(found, source) == 0) {
        found.push_back(source);
      }
    });
  }
  return found;
}

// A variable that goes round unchanged enters once, as a constant of the loop.
absl::Status MakeInvariant(PassContext& context, const LoopVariable& v) {
  const Node gate = v.UnchangedThrough();
  if (!gate || !v.merge.controls().empty() ||
      !v.merge.output(1).uses().empty() ||
      std::ranges::any_of(Nodes{v.enter, v.merge, v.next, gate},
                          [&](Node node) { return context.IsPinned(node); })) {
    return absl::OkStatus();
  }
  // Another variable has to keep the iterations coming.
  const auto condition = FirstIteration(context, gate.input(1).node());
  const auto drives = [](Node node) {
    const std::optional<LoopVariable> other = LoopVariable::Of(node);
    return other && !other->UnchangedThrough();
  };
  if (!condition || std::ranges::none_of(*condition, drives) ||
      !context.Allow("loops", v.merge)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Node invariant,
                   NodeBuilder::Like(v.enter, v.enter.name() + "/invariant")
                       .Inputs(v.enter.inputs())
                       .After(v.enter.controls())
                       .Set({{"is_constant", true}})
                       .AddTo(context.graph()));
  return context.Replace(v.merge, invariant);
}

// Counters by their initial value, loop condition, step op and step size.
using Counters =
    absl::flat_hash_map<std::tuple<Output, Output, const OpInfo*, Output>,
                        Node>;

// Two variables that start alike and advance alike are one.
absl::Status MergeCounters(PassContext& context, const LoopVariable& v,
                           Counters& counters) {
  const Node step = v.next.input(0).node();
  if (!step.traits().elementwise || step.num_inputs() != 2 ||
      context.EffectOf(step) != Effect::kPure || AltersGradient(step) ||
      step.input(0).port() != 1) {
    return absl::OkStatus();
  }
  const Node gate = step.input(0).node();
  const auto is_special = [&](Node node) {
    return context.IsPinned(node) || !node.controls().empty();
  };
  if (gate.op() != op::kSwitch || gate.input(0) != v.merge.output() ||
      !v.merge.output(1).uses().empty() ||
      std::ranges::any_of(Nodes{v.enter, v.merge, v.next, gate, step},
                          is_special)) {
    return absl::OkStatus();
  }
  Node& first =
      counters[{v.enter.input(0), gate.input(1), &step.info(), step.input(1)}];
  const std::optional<LoopVariable> twin =
      first ? LoopVariable::Of(first) : std::nullopt;
  if (!twin) first = v.merge;
  if (!twin || !SameAttrs(step, twin->next.input(0).node()) ||
      !context.Allow("loops", v.merge)) {
    return absl::OkStatus();
  }
  return context.Replace(v.merge, first);
}

bool FailsAtOnce(const PassContext& context, Node loop_cond) {
  const auto initial_value = [&](Output tensor) -> std::optional<Tensor> {
    const std::optional<LoopVariable> v = LoopVariable::Of(tensor.node());
    const Node enter = v ? v->enter : tensor.node();
    if (enter.op() != op::kEnter || tensor.port() != 0) return std::nullopt;
    const Node value = enter.input(0).node();
    return context.IsFed(value) ? std::nullopt : ValueOfConst(value);
  };
  return EvaluatePredicate(loop_cond.input(0), context, initial_value) == false;
}

// The Exit of a loop whose condition fails at once gives the initial value.
absl::Status BypassLoop(PassContext& context, Node exit) {
  const Node gate = exit.input(0).node();
  if (gate.op() != op::kSwitch || exit.input(0).port() != 0 ||
      gate.input(0).port() != 0) {
    return absl::OkStatus();
  }
  const Node loop_cond = gate.input(1).node();
  const Node source = gate.input(0).node();
  const std::optional<LoopVariable> v = LoopVariable::Of(source);
  const Node enter = v ? v->enter : source;
  if (enter.op() != op::kEnter || loop_cond.op() != op::kLoopCond ||
      !FailsAtOnce(context, loop_cond)) {
    return absl::OkStatus();
  }
  const auto is_plain = [&](Node node) {
    return context.EffectOf(node) == Effect::kPure &&
           (!node.traits().control_flow || node == exit || node == gate ||
            node == loop_cond || node.op() == op::kEnter ||
            LoopVariable::Of(node));
  };
  const auto skipped = FirstIteration(context, exit);
  if (!skipped || !std::ranges::all_of(*skipped, is_plain) ||
      !context.Allow("loops", exit)) {
    return absl::OkStatus();
  }
  Nodes controls;
  for (const Node node : *skipped) {
    if (node.op() != op::kEnter) continue;
    controls.insert(controls.end(), node.controls().begin(),
                    node.controls().end());
    ASSIGN_OR_RETURN(controls.emplace_back(), AnchorOf(context, node.input(0)));
  }
  ASSIGN_OR_RETURN(const Node heir,
                   NodeBuilder(op::kIdentity, exit.name() + "/initial")
                       .On(exit.device())
                       .Inputs(enter.inputs())
                       .After(controls)
                       .Set({{"T", exit.attr<DataType>("T")}})
                       .AddTo(context.graph()));
  return context.Replace(exit, heir);
}

}  // namespace

absl::Status SimplifyLoops(PassContext& context) {
  if (!context.graph().has_control_flow()) return absl::OkStatus();
  Counters counters;
  for (const Node node : context.graph().nodes()) {
    if (node.deleted() || !node.traits().control_flow) continue;
    if (node.op() == op::kExit) {
      RETURN_IF_ERROR(BypassLoop(context, node));
    } else if (const std::optional<LoopVariable> v = LoopVariable::Of(node)) {
      RETURN_IF_ERROR(v->UnchangedThrough()
                          ? MakeInvariant(context, *v)
                          : MergeCounters(context, *v, counters));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
