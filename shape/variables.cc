#include "shape/variables.h"

#include <algorithm>
#include <utility>

#include "graph/op_families.h"
#include "shape/lattice.h"

namespace graft {
namespace {

// A resource is checked only once it has a value.
bool IsUncheckedAssignment(Node node) {
  return node.op() == op::kAssignVariableOp ||
         (node.op() == op::kAssign && !node.attr<bool>("validate_shape"));
}

// Every saver assigns without a check. A checkpoint is taken to fit its graph,
// as a feed is taken to fit its placeholder.
bool IsRestored(Output value) {
  Node source = value.node();
  if (source.op() == op::kIdentity) source = source.input(0).node();
  return source.op() == op::kRestoreV2 || source.op() == op::kRestore ||
         source.op() == op::kRestoreSlice;
}

// Nodes with one such name may be one variable.
std::string SharedName(Node variable) {
  const auto name = variable.attr<absl::string_view>("shared_name");
  if (!name.empty()) return std::string(name);
  // In a session, all resources without a name are the same one.
  return variable.op() == op::kVarHandleOp ? ":unnamed" : variable.name();
}

}  // namespace

bool VariableWatch::IsVariable(Op op) {
  return graft::IsVariable(op) || op == op::kTemporaryVariable;
}

bool VariableWatch::IsNeeded(const MutableGraphView& view) {
  return view.library().size() > 0 ||
         std::ranges::any_of(view.nodes(), IsUncheckedAssignment);
}

void VariableWatch::Observe(Node node, InferenceContext& c) {
  if (IsVariable(node.op())) {
    ObserveVariable(node, c);
  } else if (IsUncheckedAssignment(node)) {
    ObserveAssignment(node, c);
  } else if (node.op() == op::kTensorArrayV3 && c.output(0).handle) {
    HandleData array = *c.output(0).handle;
    array.name = node.name();
    c.set_handle(0, std::move(array));
  }
}

void VariableWatch::ObserveVariable(Node node, InferenceContext& c) {
  if (!c.output(0).handle) return;
  HandleData data = *c.output(0).handle;
  data.name = SharedName(node);
  const Shape& shape = data.items[0].shape;
  if (declared_.try_emplace(data.name, shape).first->second != shape) {
    reshaped_.insert(data.name);
  }
  if (reshaped_.contains(data.name) || reshaped_.contains(kEveryVariable)) {
    data.items[0].shape = Shape();
    if (IsRef(c.output(0).dtype)) c.set_output(0, Shape());
  }
  c.set_handle(0, std::move(data));
}

void VariableWatch::ObserveAssignment(Node node, const InferenceContext& c) {
  if (IsRestored(node.input(1))) return;
  const HandleData* variable = c.input(0).handle.get();
  if (variable == nullptr || variable->items.empty()) return DistrustAll();
  const Shape& declared = variable->items[0].shape;
  if (Join(declared, c.shape(1)) != declared) reshaped_.insert(variable->name);
}

}  // namespace graft
