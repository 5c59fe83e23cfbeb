// Changes a graph's structure rather than its bytes. Few changes of bytes leave
// a valid graph, and only a valid one reaches the optimizer.

#include <cstdint>
#include <iterator>
#include <limits>
#include <random>

#include "graph/ops/op.h"
#include "graph/tensor.h"
#include "proto/graph.pb.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t limit);

namespace graft {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<NodeDef>;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t Below(size_t limit) { return random_() % limit; }

  void Mutate(GraphDef& graph) {
    const bool in_function =
        graph.library().function_size() > 0 && Below(3) == 0;
    Nodes& nodes = in_function
                       ? *Pick(*graph.mutable_library()->mutable_function())
                              .mutable_node_def()
                       : *graph.mutable_node();
    if (nodes.empty()) return;
    NodeDef& node = Pick(nodes);
    const NodeDef other = Pick(nodes);
    const size_t choice = Below(8);
    if (choice == 0) {
      node.add_input("^" + other.name());
    } else if (choice == 1 && node.input_size() > 0) {
      Pick(*node.mutable_input()) = other.name() + (Below(6) == 0 ? ":1" : "");
    } else if (choice == 2) {
      *nodes.Add() = other;
      nodes.rbegin()->mutable_name()->append("_");
    } else if (choice == 3) {
      ChangeOp(node);
    } else if (node.attr_size() > 0) {
      ChangeAttr(
          std::next(node.mutable_attr()->begin(), Below(node.attr_size()))
              ->second);
    }
  }

 private:
  template <typename List>
  auto Pick(List& list) -> decltype(list[0]) {
    return list[Below(std::size(list))];
  }

  int64_t Number() {
    static constexpr int64_t kEdges[] = {64,
                                         1 << 16,
                                         1 << 30,
                                         int64_t{1} << 40,
                                         std::numeric_limits<int32_t>::max(),
                                         std::numeric_limits<int32_t>::min(),
                                         std::numeric_limits<int64_t>::max(),
                                         std::numeric_limits<int64_t>::min()};
    return Below(5) == 0 ? Pick(kEdges) : static_cast<int64_t>(Below(8)) - 2;
  }

  // To an op with as many operands, whose attributes get some value.
  void ChangeOp(NodeDef& node) {
    const OpDef signature =
        BuiltinOpInfo(static_cast<Op>(Below(kNumBuiltinOps))).signature;
    if (signature.input_arg_size() == 0 || node.input_size() == 0) return;
    node.set_op(signature.name());
    node.clear_attr();
    while (node.input_size() > signature.input_arg_size())
      node.mutable_input()->RemoveLast();
    while (node.input_size() < signature.input_arg_size()) {
      node.add_input(std::string(*node.input().rbegin()));
    }
    for (const OpDef::AttrDef& attr : signature.attr()) {
      AttrValue& value = (*node.mutable_attr())[attr.name()] =
          attr.default_value();
      if (attr.has_default_value()) continue;
      if (attr.type() == "type")
        value.set_type(Below(2) == 0 ? DT_FLOAT : DT_INT32);
      if (attr.type() == "int") value.set_i(1);
      if (attr.type() == "string") value.set_s("SAME");
    }
  }

  void ChangeShape(TensorShapeProto& shape) {
    const size_t choice = shape.dim().empty() ? 0 : Below(4);
    if (choice == 0) shape.add_dim()->set_size(Number());
    if (choice == 1) shape.mutable_dim()->RemoveLast();
    if (choice >= 2) Pick(*shape.mutable_dim()).set_size(Number());
  }

  void ChangeTensor(TensorProto& proto) {
    const absl::StatusOr<Tensor> tensor = Tensor::FromProto(proto);
    Ints values = tensor.ok() ? tensor->ToInts().value_or(Ints{1}) : Ints{1};
    if (!values.empty()) Pick(values) = Number();
    if (Below(2) == 0) ChangeShape(*proto.mutable_tensor_shape());
    Ints dims;
    for (const auto& dim : proto.tensor_shape().dim())
      dims.push_back(dim.size());
    if (ElementCount(dims))
      proto = Tensor::FromInts(proto.dtype(), dims, values).ToProto();
  }

  void ChangeAttr(AttrValue& value) {
    if (value.has_tensor()) ChangeTensor(*value.mutable_tensor());
    if (value.has_shape()) ChangeShape(*value.mutable_shape());
    if (value.value_case() == AttrValue::kI) value.set_i(Number());
    if (value.value_case() == AttrValue::kB) value.set_b(!value.b());
    if (!value.has_list()) return;
    auto& ints = *value.mutable_list()->mutable_i();
    if (ints.empty() || Below(4) == 0) return ints.Add(Number());
    Pick(ints) = Number();
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace graft

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t limit, unsigned seed) {
  graft::Mutator mutator(seed);
  graft::GraphDef graph;
  if (mutator.Below(8) != 0 && graph.ParseFromArray(data, size)) {
    for (size_t i = mutator.Below(3); i < 3; ++i) mutator.Mutate(graph);
    if (graph.ByteSizeLong() <= limit && graph.SerializeToArray(data, limit)) {
      return graph.GetCachedSize();
    }
  }
  return LLVMFuzzerMutate(data, size, limit);
}
