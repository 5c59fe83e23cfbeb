#include "graph/constant.h"

#include <algorithm>
#include <string>
#include <utility>

#include "graph/base/status_macros.h"
#include "graph/internal/weight_reference.h"
#include "graph/internal/weight_store.h"

namespace graft {
namespace {

bool IsConst(const NodeDef& def) {
  return def.op() == absl::string_view("Const");
}

bool IsDeferred(const NodeDef& def) {
  return IsConst(def) && ConstValue(def).source() != nullptr;
}

absl::Status Load(google::protobuf::RepeatedPtrField<NodeDef>& nodes) {
  for (NodeDef& def : nodes) {
    if (!IsDeferred(def)) continue;
    ASSIGN_OR_RETURN(Tensor value, ConstValue(def).Copy());
    SetConstValue(def, std::move(value));
  }
  return absl::OkStatus();
}

}  // namespace

int64_t ConstValue::stored_bytes() const {
  if (!proto_->tensor_content().empty()) {
    return std::ssize(proto_->tensor_content());
  }
  const absl::StatusOr<Tensor> tensor = Borrow();
  if (!tensor.ok()) return 0;
  int64_t bytes = tensor->num_bytes();
  for (const std::string& s : tensor->data<std::string>()) {
    bytes += std::ssize(s) + 2;
  }
  return bytes;
}

const WeightSource* ConstValue::source() const {
  return internal::ReferredSource(*proto_);
}

void SetConstValue(NodeDef& def, Tensor value) {
  AttrMap& attrs = *def.mutable_attr();
  attrs["dtype"].set_type(value.dtype());
  *attrs["value"].mutable_tensor() = value.source() != nullptr
                                         ? internal::MakeReference(value)
                                         : std::move(value).ToProto();
}

std::optional<Tensor> ValueOfConst(Node node) {
  if (node.op() != op::kConst) return std::nullopt;
  absl::StatusOr<Tensor> value = ConstValue(node).Borrow();
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

int64_t StoredBytes(const NodeDef& def) {
  return IsConst(def) ? ConstValue(def).stored_bytes() : 0;
}

int64_t StoredBytes(Node node) {
  return node.op() == op::kConst ? ConstValue(node).stored_bytes() : 0;
}

bool HasDeferredWeights(const GraphDef& graph) {
  const auto in_function = [](const FunctionDef& function) {
    return std::ranges::any_of(function.node_def(), IsDeferred);
  };
  return std::ranges::any_of(graph.node(), IsDeferred) ||
         std::ranges::any_of(graph.library().function(), in_function);
}

bool HasDeferredWeights(const PackedNodes& nodes) {
  return std::ranges::any_of(
      nodes, [](const PackedNode& node) { return IsDeferred(*node.def); });
}

absl::Status LoadDeferredWeights(GraphDef& graph) {
  RETURN_IF_ERROR(Load(*graph.mutable_node()));
  for (int i = 0; i < graph.library().function_size(); ++i) {
    FunctionDef& function = *graph.mutable_library()->mutable_function(i);
    RETURN_IF_ERROR(Load(*function.mutable_node_def()));
  }
  return absl::OkStatus();
}

}  // namespace graft
