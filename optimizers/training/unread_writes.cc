#include "optimizers/training/unread_writes.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/effects.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/op_families.h"
#include "optimizers/variables/state.h"

namespace graft {
namespace {

// The variable that `node` changes, if it does nothing else.
Node WrittenBy(Node node) {
  const absl::string_view op = node.op_name();
  const bool writes = absl::StartsWith(op, "Assign") ||
                      absl::StartsWith(op, "Scatter") ||
                      absl::StartsWith(op, "ResourceScatter");
  return writes && node.op() != Op::kOther ? VariableBehind(node.input(0))
                                           : Node();
}

// The nodes among `served` whose values or effects a caller can observe.
absl::flat_hash_set<Node> Observed(const MutableGraphView& graph,
                                   absl::Span<const Node> served,
                                   absl::Span<const Output> fetches) {
  absl::flat_hash_set<Node> observed;
  std::vector<Node> pending;
  const auto observe = [&](Node node) {
    if (observed.insert(node).second) pending.push_back(node);
  };
  std::map<std::string, std::vector<Node>> writes;  // By StateName.
  const auto observe_writes = [&](const std::string& variable) {
    for (const Node write : std::exchange(writes[variable], {})) observe(write);
  };

  EffectAnalysis effects(graph.library());
  for (const Node node : served) {
    if (const Node variable = WrittenBy(node)) {
      writes[StateName(variable.def())].push_back(node);
    } else if (effects.Of(node) == Effect::kWritesState) {
      observe(node);
    } else if (IsSwitch(node)) {
      observe(node.input(1).node());
    }
  }
  for (const Output fetch : fetches) {
    observe(fetch.node());
    // A node without outputs is fetched for the sake of what it sets going.
    if (fetch.node().num_outputs() > 0) continue;
    for (const Node node : UnorderedAncestors({fetch.node()})) observe(node);
  }
  for (const auto& [name, use] : StateOpenedBy(graph, served)) {
    if (!use.function.empty()) observe_writes(name);
  }
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    for (const Output input : node.inputs()) observe(input.node());
    if (IsVariable(node.op())) observe_writes(StateName(node.def()));
  }
  return observed;
}

// What is left waits for the same nodes, and so stays in the same branch.
absl::Status Disarm(MutableGraphView& graph, Node write) {
  const Outputs operands(write.inputs().begin(), write.inputs().end());
  for (const Output operand : operands) {
    ASSIGN_OR_RETURN(const Node anchor,
                     NodeBuilder(op::kIdentity, write.name() + "/operand")
                         .Inputs({operand})
                         .Set({{"T", BaseType(operand.dtype())}})
                         .AddTo(graph));
    RETURN_IF_ERROR(graph.AddControl(write, anchor));
  }
  if (write.num_outputs() == 0) {
    return NodeBuilder(op::kNoOp).Update(graph, write);
  }
  return NodeBuilder(op::kRefIdentity)
      .Inputs({operands[0]})
      .Set({{"T", BaseType(operands[0].dtype())}})
      .Update(graph, write);
}

}  // namespace

Node VariableBehind(Output tensor) {
  while (tensor && (IsRef(tensor.dtype()) || tensor.dtype() == DT_RESOURCE)) {
    const Node node = tensor.node();
    if (IsVariable(node.op())) return node;
    if (!IsSwitch(node) && !IsEnter(node) && node.op() != op::kIdentity &&
        node.op() != op::kRefIdentity) {
      break;
    }
    tensor = node.input(0);
  }
  return {};
}

absl::Status DropUnreadWrites(MutableGraphView& graph,
                              const Endpoints& endpoints) {
  const std::vector<Node> served = Ancestors(graph, NodesOf(endpoints));
  const absl::flat_hash_set<Node> observed =
      Observed(graph, served, endpoints.fetches);
  for (const Node node : served) {
    if (WrittenBy(node) && !observed.contains(node)) {
      RETURN_IF_ERROR(Disarm(graph, node));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
