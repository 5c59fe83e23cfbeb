// The one way to make a node.
#ifndef GRAFT_GRAPH_EDIT_NODE_BUILDER_H_
#define GRAFT_GRAPH_EDIT_NODE_BUILDER_H_

#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/mutable_graph_view.h"
#include "graph/tensor.h"

namespace graft {

//   NodeBuilder(op::kIdentity, "x/copy").On(device).Inputs({x}).AddTo(graph)
//
// Type attributes and the lengths of lists follow from the operands, unless Set
// gives them. Each of AddTo, Update and Build uses the builder up.
class NodeBuilder {
 public:
  explicit NodeBuilder(Op op, std::string name = "")
      : NodeBuilder(OpName(op), std::move(name)) {}
  NodeBuilder(absl::string_view op, std::string name);

  static NodeBuilder Const(Tensor value, std::string name = "");
  // The op, device and attributes of `node`, without its edges and without the
  // notes that describe its present operands.
  static NodeBuilder Like(Node node, std::string name = "");
  // Whether Like(node).Inputs(inputs) would have just the operation of `node`.
  static bool WouldRepeat(Node node, absl::Span<const Output> inputs);

  NodeBuilder& On(const std::string& device);
  // On the device of `def`, and colocated with what it is colocated with.
  NodeBuilder& PlacedLike(const NodeDef& def);
  NodeBuilder& Inputs(absl::Span<const Output> inputs);
  // The nodes to wait for.
  NodeBuilder& After(absl::Span<const Node> controls);
  NodeBuilder& Set(absl::Span<const NamedAttr> attrs);

  // For what the other calls do not cover.
  NodeDef& def() { return def_; }

  // If its name is taken, the node gets a free one that starts the same.
  absl::StatusOr<Node> AddTo(MutableGraphView& graph);
  // Takes the place of `node`; see MutableGraphView::UpdateNode.
  absl::Status Update(MutableGraphView& graph, Node node);
  // The node without edges, for a caller that has no view.
  NodeDef Build() { return std::move(def_); }
  // The same, with the attributes that follow from the operands.
  NodeDef Build(const FunctionLibrary& library);

 private:
  NodeBuilder() = default;

  NodeDef def_;
  Outputs inputs_;
  absl::InlinedVector<Node, 4> controls_;
  absl::InlinedVector<std::string, 2> given_;  // The attributes of Set.
};

}  // namespace graft

#endif  // GRAFT_GRAPH_EDIT_NODE_BUILDER_H_
