#include "optimizers/variables/initial_values.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/effects.h"
#include "optimizers/variables/state.h"

namespace graft {

std::map<std::string, InitialValue> FindInitialValues(
    const MutableGraphView& graph, absl::Span<const Node> initializing,
    absl::Span<const Node> served, absl::Span<const Node> fed) {
  using Kind = InitialValue::Kind;
  const absl::flat_hash_set<Node> is_served(served.begin(), served.end());
  EffectAnalysis effects(graph.library());
  std::vector<Kind> kinds(graph.id_limit(), Kind::kConstant);
  for (const Node node : fed) kinds[node.id()] = Kind::kOther;

  std::map<std::string, InitialValue> values;
  for (const Node node : initializing) {
    Kind& kind = kinds[node.id()];
    if (node.op() == op::kRandomUniform ||
        node.op() == op::kRandomStandardNormal ||
        node.op() == op::kTruncatedNormal) {
      kind = std::max(kind, Kind::kRandom);
    } else if (effects.Of(node) != Effect::kPure ||
               node.traits().control_flow) {
      kind = Kind::kOther;
    }
    for (const Output input : node.inputs()) {
      kind = std::max(kind, kinds[input.node().id()]);
    }
    for (const Node source : node.controls()) {
      kind = std::max(kind, kinds[source.id()]);
    }
    if ((node.op() != op::kAssign && node.op() != op::kAssignVariableOp) ||
        !IsVariable(node.input(0).node().op())) {
      continue;
    }
    const Node variable = node.input(0).node();
    const Output value = node.input(1);
    const auto [entry, is_only] =
        values.emplace(StateName(variable.def()),
                       InitialValue{node, kinds[value.node().id()]});
    if (!is_only || node.num_uses() > 0 || !node.controls().empty() ||
        is_served.contains(node) ||
        value.dtype() != variable.attr<DataType>("dtype")) {
      entry->second.kind = Kind::kOther;
    }
  }
  return values;
}

Node OwnInitializer(const MutableGraphView& graph, Node variable) {
  const Node node = graph.FindNode(variable.name() + "/Assign");
  const bool assigns =
      node && (node.op() == op::kAssign || node.op() == op::kAssignVariableOp);
  return assigns && node.input(0).node() == variable ? node : Node();
}

Output ConstantInitialValue(const MutableGraphView& graph, Node variable) {
  const Node assignment = OwnInitializer(graph, variable);
  if (!assignment) return {};
  const Output value = assignment.input(1);
  EffectAnalysis effects(graph.library());
  const bool is_constant =
      std::ranges::all_of(UnorderedAncestors({value.node()}), [&](Node node) {
        return effects.Of(node) == Effect::kPure && !node.traits().control_flow;
      });
  return is_constant && value.dtype() == variable.attr<DataType>("dtype")
             ? value
             : Output();
}

}  // namespace graft
