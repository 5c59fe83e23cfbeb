// Test graphs with the expected shapes written beside their nodes.
//
//   x: f32[b,?,4]                  # A word names a size.
//   s = Shape(x) => [3]=[b,?1,4]   # The shape, and any values.
//   Split(2, x, num_split=2) => [b,?1,2] [b,?1,2]
//   MatMul(x, x) => fails: must have rank 2
//
// Otherwise this is tests/support/notation.h. A statement goes on while a
// parenthesis is open, or if the next line starts with the arrow. Sizes with no
// name are numbered anew in each expectation. No node may fail unexpectedly.
#ifndef GRAFT_TESTS_SHAPE_EXPECT_SHAPES_H_
#define GRAFT_TESTS_SHAPE_EXPECT_SHAPES_H_

#include <string>

#include "absl/strings/string_view.h"
#include "shape/graph_shapes.h"

namespace graft {

// The outputs of `node`, as an expectation spells them.
std::string Describe(const GraphShapes& shapes, Node node);

void ExpectShapes(absl::string_view text, ShapeOptions options = {},
                  const OpRegistry* custom_ops = nullptr);

}  // namespace graft

#endif  // GRAFT_TESTS_SHAPE_EXPECT_SHAPES_H_
