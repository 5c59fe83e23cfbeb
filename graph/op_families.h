// Ops that differ only in a detail, such as taking references.
#ifndef GRAFT_GRAPH_OP_FAMILIES_H_
#define GRAFT_GRAPH_OP_FAMILIES_H_

#include <algorithm>

#include "absl/types/span.h"
#include "graph/node.h"

namespace graft {

inline bool IsOneOf(Node node, absl::Span<const Op> ops) {
  return std::ranges::count(ops, node.op()) > 0;
}

// Their outputs are not all alive together.
inline bool IsSwitch(Node node) {
  return node.op() == op::kSwitch || node.op() == op::kRefSwitch ||
         node.op() == op::k_SwitchN;
}

inline bool IsEnter(Node node) {
  return node.op() == op::kEnter || node.op() == op::kRefEnter;
}

inline bool IsExit(Node node) {
  return node.op() == op::kExit || node.op() == op::kRefExit;
}

inline bool IsNextIteration(Node node) {
  return node.op() == op::kNextIteration || node.op() == op::kRefNextIteration;
}

inline bool IsIdentity(Node node) {
  return node.op() == op::kIdentity || node.op() == op::kIdentityN;
}

inline bool IsPlaceholderWithoutDefault(Node node) {
  return node.op() == op::kPlaceholder || node.op() == op::kPlaceholderV2;
}

inline bool IsPlaceholder(Node node) {
  return IsPlaceholderWithoutDefault(node) ||
         node.op() == op::kPlaceholderWithDefault;
}

// Stands for an argument or a result of a function.
inline bool IsArgOrRetval(Node node) {
  return node.op() == op::k_Arg || node.op() == op::k_Retval;
}

inline bool IsVariable(Op op) {
  return op == op::kVarHandleOp || op == op::kVariable || op == op::kVariableV2;
}

// Up to this version of a graph, a Placeholder's empty shape was an unknown
// one.
inline constexpr int kLastProducerWithoutScalarPlaceholders = 21;

// Runs one function, once.
inline bool IsCall(Node node) {
  return node.op() == op::kPartitionedCall ||
         node.op() == op::kStatefulPartitionedCall ||
         node.info().kind == OpInfo::Kind::kFunction;
}

}  // namespace graft

#endif  // GRAFT_GRAPH_OP_FAMILIES_H_
