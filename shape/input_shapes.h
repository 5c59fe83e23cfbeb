// Applying the shapes that a user gives to a graph's placeholders.
#ifndef GRAFT_SHAPE_INPUT_SHAPES_H_
#define GRAFT_SHAPE_INPUT_SHAPES_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graph/input_shape.h"
#include "graph/mutable_graph_view.h"
#include "shape/graph_shapes.h"

namespace graft {

// Writes the given ranks and numbers into the placeholders' `shape` attributes.
// A graph has no place for the names of sizes: to use them, pass `shapes` to
// GraphShapes as well. `options` supplies the feeds and the custom ops.
//
// Fails and changes nothing if a shape contradicts the one that is declared, or
// causes a mismatch that the graph did not have.
absl::Status NarrowPlaceholders(MutableGraphView& view,
                                absl::Span<const InputShape> shapes,
                                ShapeOptions options = {});

}  // namespace graft

#endif  // GRAFT_SHAPE_INPUT_SHAPES_H_
