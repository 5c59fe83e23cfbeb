// Small helpers for the authors of passes, on top of MutableGraphView.
//
// A misuse returns an error that names the node, and changes nothing. For free
// names, see MutableGraphView::UniqueName and FunctionLibrary::UniqueName.
#ifndef GRAFT_GRAPH_GRAPH_UTILS_H_
#define GRAFT_GRAPH_GRAPH_UTILS_H_

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/mutable_graph_view.h"
#include "graph/tensor.h"

namespace graft {

// Adding nodes. Without a name, a node gets a free one made from its op.

absl::StatusOr<Node> AddNode(MutableGraphView& graph, absl::string_view op,
                             absl::Span<const Output> inputs,
                             absl::Span<const NamedAttr> attrs = {},
                             absl::string_view name = "");

absl::StatusOr<Node> AddScalarPlaceholder(MutableGraphView& graph,
                                          DataType dtype,
                                          absl::string_view name = "");

absl::StatusOr<Node> AddConst(MutableGraphView& graph, Tensor value,
                              absl::string_view name = "");

// bool, float, double, int32_t, int64_t, std::string and the like.
template <typename T>
concept TensorElement = (kDTypeOf<T> != DT_INVALID);

template <TensorElement T>
absl::StatusOr<Node> AddScalarConst(MutableGraphView& graph, const T& value,
                                    absl::string_view name = "") {
  return AddConst(graph, Tensor::Scalar(value), name);
}
absl::StatusOr<Node> AddScalarConst(MutableGraphView& graph,
                                    absl::string_view value,
                                    absl::string_view name = "");

// The value of a scalar Const. The error says whether the op, the rank or the
// dtype is the wrong one.
absl::StatusOr<Tensor> GetScalarConst(Node node, DataType dtype);

template <TensorElement T>
absl::StatusOr<T> GetScalarConst(Node node) {
  const absl::StatusOr<Tensor> value = GetScalarConst(node, kDTypeOf<T>);
  if (!value.ok()) return value.status();
  if constexpr (std::same_as<T, bool>) {
    return value->DoubleAt(0) != 0;  // A file's byte need not be 0 or 1.
  } else {
    return value->data<T>()[0];
  }
}

// Finding. A search by op scans the graph, in the order of its nodes' ids.

bool ContainsNode(const MutableGraphView& graph, absl::string_view name);
bool ContainsOp(const MutableGraphView& graph, absl::string_view op);
bool ContainsFunction(const MutableGraphView& graph, absl::string_view name);

// Null if there is none. By name, use MutableGraphView::FindNode.
Node FindNodeWithOp(const MutableGraphView& graph, absl::string_view op);
std::vector<Node> FindNodesWithOp(const MutableGraphView& graph,
                                  absl::string_view op);
std::shared_ptr<const FunctionDef> FindFunction(const MutableGraphView& graph,
                                                absl::string_view name);

// The node behind operand `index`; null if there is no such operand.
Node InputNode(Node node, int index = 0);

// Renames the second and later bearers of a name to "name_1", "name_2" and so
// on, skipping the names that other nodes have. Inputs stay as they are, and so
// refer to the first bearer. A view can only be made of such a graph.
void MakeNodeNamesUnique(GraphDef& graph);

// Attributes. A view accepts only complete nodes, so these fill in a NodeDef
// that is yet to be added. An attribute left at its default counts as present.

absl::Status CopyAttr(absl::string_view name, Node from, NodeDef& to);

// Sets `name` to the list of `first` followed by that of `second`.
absl::Status ConcatListAttr(absl::string_view name, Node first, Node second,
                            NodeDef& to);

// tf.data stages.

// From `output_types` or, as some ops spell it, `Toutput_types`.
absl::StatusOr<std::vector<DataType>> DatasetOutputTypes(Node stage);

// Sets `output_shapes` and `output_types`.
absl::Status CopyShapesAndTypes(Node from, NodeDef& to);

// The name in the stage's `metadata`, which may be empty.
absl::StatusOr<std::string> DatasetName(Node stage);

// Fails if the stage's `metadata` has a name already.
absl::Status SetDatasetName(MutableGraphView& graph, Node stage,
                            absl::string_view name);

// Gives `fused` the metadata name "fused(a,b)", or "fused(fused(a,b),c)" and so
// on for more `stages`. A stage without a name appears as "?".
absl::Status SetFusedMetadata(absl::Span<const Node> stages, NodeDef& fused);

// The ops on which tf.data's rewrites set the attribute of that name.
bool HasSloppyAttr(Op op);
bool HasReplicateOnSplitAttr(Op op);
bool HasDeterministicAttr(Op op);

// A graph, with the names of the tensors that a caller feeds and fetches.
struct GraphItem {
  MutableGraphView graph;
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
};

// Fails unless there is exactly one fetch, and the graph has its node.
absl::StatusOr<Node> SingleFetchNode(const GraphItem& item);

// Whether there are fetches and each is a _Retval.
bool IsFromFunction(const GraphItem& item);

// Ignores the order of nodes, functions and control inputs, but not that of
// operands; attributes, devices and the library count. To learn what differs,
// see graph/diff.h.
bool SameGraph(const GraphDef& a, const GraphDef& b);

}  // namespace graft

#endif  // GRAFT_GRAPH_GRAPH_UTILS_H_
