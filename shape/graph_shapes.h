// Shape inference on a whole graph.
#ifndef GRAFT_SHAPE_GRAPH_SHAPES_H_
#define GRAFT_SHAPE_GRAPH_SHAPES_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "graph/function_body.h"
#include "graph/input_shape.h"
#include "graph/mutable_graph_view.h"
#include "shape/inference_context.h"
#include "shape/shape.h"
#include "shape/shape_registry.h"
#include "shape/symbols.h"

namespace graft {

struct ShapeOptions {
  // Nothing is assumed of these, beyond the shape that a placeholder declares.
  std::vector<Output> feeds;
  // May be null, and must otherwise outlive the GraphShapes.
  const ShapeRegistry* custom = nullptr;
  // Sizes of placeholders, and names for them. See NarrowPlaceholders.
  std::vector<InputShape> input_shapes;
  // Whether a function's argument of unknown rank takes the shape in its
  // `_output_shapes` attribute. Nothing checks that shape at run time.
  bool use_argument_hints = false;
  // Whether every node has to agree with its `_output_shapes`, as TensorFlow's
  // importer demands. The facts then hold only as far as those attributes do.
  bool use_node_hints = false;
};

// A node that fails if it runs.
struct ShapeWarning {
  Node node;
  std::string message;  // Names the node.
};

// Facts flow forwards only, and hold whenever their tensor is computed. Inside
// a loop, a symbol speaks of one iteration.
//
// The view must outlive this object. It may be edited meanwhile, provided that
// the value of a surviving tensor never changes: old facts then stay true.
class GraphShapes {
 public:
  explicit GraphShapes(const MutableGraphView& view,
                       const ShapeOptions& options = {});
  // For a function on its own. `args` is what another GraphShapes knows of its
  // first arguments, of which only the numbers carry over.
  explicit GraphShapes(const FunctionBody& body,
                       const ShapeOptions& options = {},
                       std::vector<TensorInfo> args = {});
  GraphShapes(GraphShapes&&) noexcept;
  ~GraphShapes();

  // Infers every node, and first-generation loops to a fixed point.
  void InferAll();

  // Infers `node` from what is known of its inputs. A Merge with a back edge
  // keeps what InferAll found. Afterwards no size of an output is unknown: it
  // is a number or a symbol, and the same symbol every time.
  void Update(Node node);

  // Frees the facts of a node that was deleted, for the use of others.
  void Forget(Node node);

  // Unknown if the node was never inferred. The reference stays valid until the
  // node is forgotten.
  const TensorInfo& info(Output tensor) const {
    const bool inferred = tensor && tensor.node().id() < std::ssize(outputs_) &&
                          static_cast<size_t>(tensor.port()) <
                              outputs_[tensor.node().id()].size();
    return inferred ? outputs_[tensor.node().id()][tensor.port()]
                    : InferenceContext::Unknown();
  }

  Symbols& symbols() const;

  // Of the nodes that still exist, in order of id.
  std::vector<ShapeWarning> warnings() const;

 private:
  friend class CallShapes;
  struct Shared;
  // For each Merge with a back edge, the facts that may still be invariant.
  using LoopMasks = absl::flat_hash_map<Node, TensorInfo>;

  // For the body of a call.
  GraphShapes(const FunctionBody& body, absl::Span<const TensorInfo> args,
              Shared& shared);

  void GiveArguments(const FunctionBody& body,
                     absl::Span<const TensorInfo> args);
  void InferLoops(absl::Span<const Node> order);
  TensorInfo AssumeInvariant(Node merge, const LoopMasks& masks);
  void RunShapeFunction(Node node, InferenceContext& c, std::string& warning);
  absl::Span<TensorInfo> ResetOutputs(Node node);
  void Publish(Node node, absl::Span<TensorInfo> outputs);

  const MutableGraphView& view_;
  std::unique_ptr<Shared> owned_shared_;  // Null in the body of a call.
  Shared& shared_;
  absl::flat_hash_set<Output> feeds_;  // Other than placeholders.
  // What the user says of placeholders, or a caller of arguments.
  absl::flat_hash_map<Node, TensorInfo> given_;
  std::vector<absl::Span<TensorInfo>> outputs_;  // By node id, into `blocks_`.
  std::vector<std::vector<TensorInfo>> blocks_;  // None is ever reallocated.
  std::vector<TensorInfo*> spare_;       // In `blocks_`, of forgotten nodes.
  std::map<int, std::string> warnings_;  // By node id.
};

}  // namespace graft

#endif  // GRAFT_SHAPE_GRAPH_SHAPES_H_
