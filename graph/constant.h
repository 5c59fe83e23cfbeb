// The one way to read and write the value of a Const node.
//
// The value is either in the node or a reference to a deferred weight
// (graph/internal/weight_store.h). Code that read the attribute itself would
// take the latter for zeros.
#ifndef GRAFT_GRAPH_CONSTANT_H_
#define GRAFT_GRAPH_CONSTANT_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "graph/attrs.h"
#include "graph/internal/packed_nodes.h"
#include "graph/node.h"
#include "graph/tensor.h"
#include "proto/graph.pb.h"

namespace graft {

// Refers to the node, and reads no file.
class ConstValue {
 public:
  explicit ConstValue(const Attrs& attrs) : proto_(&attrs["value"].tensor()) {}
  explicit ConstValue(Node node) : ConstValue(node.attrs()) {}
  explicit ConstValue(const NodeDef& def) : ConstValue(Attrs(def.attr())) {}

  DataType dtype() const { return proto_->dtype(); }
  const TensorShapeProto& shape() const { return proto_->tensor_shape(); }

  // About what the elements take in a file; 0 if the value is malformed.
  int64_t stored_bytes() const;

  // Null unless the value is a deferred weight.
  const WeightSource* source() const;

  // Borrows the elements from the node. A deferred weight stays deferred.
  absl::StatusOr<Tensor> Borrow() const { return Tensor::Borrow(*proto_); }
  // A tensor in memory that does not depend on the node.
  absl::StatusOr<Tensor> Copy() const { return Tensor::FromProto(*proto_); }

 private:
  const TensorProto* proto_;
};

// Sets the `value` and the `dtype` of a Const. A deferred weight stays in its
// file.
void SetConstValue(NodeDef& def, Tensor value);

// The borrowed value of a Const node. None for any other node, and for a value
// that is malformed, a resource or a variant.
std::optional<Tensor> ValueOfConst(Node node);

// The bytes that a Const node stores; 0 for any other node.
int64_t StoredBytes(const NodeDef& def);
int64_t StoredBytes(Node node);

// Whether a Const of the graph, or of one of its functions, is deferred.
bool HasDeferredWeights(const GraphDef& graph);
bool HasDeferredWeights(const PackedNodes& nodes);

// Reads all of those into their nodes, so that the graph stands alone.
absl::Status LoadDeferredWeights(GraphDef& graph);

}  // namespace graft

#endif  // GRAFT_GRAPH_CONSTANT_H_
