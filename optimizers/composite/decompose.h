// Replacing composite ops by their definitions; see docs/composites.md.
// All of these may be called from many threads at once, with one library.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_DECOMPOSE_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_DECOMPOSE_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/composite/library.h"
#include "proto/graph.pb.h"

namespace graft {

// Replaces every composite, in the graph and in its functions. A node of the
// composite's name remains, with its outputs, device and control edges. A node
// that a built-in definition does not cover, such as a batch normalization in
// training, stays as it is.
absl::StatusOr<GraphDef> DecomposeGraph(GraphDef graph,
                                        const CompositeLibrary& library);

// A function called `name` that does what `node` does, with its attributes
// bound and no composite left in it. Fails with kNotFound if the library does
// not decompose the node's op.
absl::StatusOr<FunctionDef> ExpandNode(const NodeDef& node,
                                       absl::string_view name,
                                       const CompositeLibrary& library);

// Makes `node` a call of such a function, named "_expanded_<op>_...". Nodes
// with equal ops and attributes share one. The node keeps its attributes.
absl::Status ReplaceWithExpandedCall(MutableGraphView& graph, Node node,
                                     const CompositeLibrary& library);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_DECOMPOSE_H_
