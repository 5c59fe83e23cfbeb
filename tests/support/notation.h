// A compact notation for the graphs of tests, one statement a line:
//
//   x: f32[2,?,4]       # A placeholder. `f32` alone has any rank.
//   c = f32[2]{1, 2.5}  # A constant; the last value repeats.
//   a = Transpose(x, [1,2,0]) ^c @/cpu:0
//   s = Split(0, Neg(a), num_split=2)  # Calls nest; literals are constants.
//   fetch y = MatMul(s, s:1, transpose_a=true)
//   feed h = Relu(y)
//   func twice(v: f32, n: i32) {
//     w = AddV2(v, v)
//     return w, n ^w  # Results, then control outputs.
//   }
//   z = twice(y, 3)
//
// Dtypes are f16, bf16, f32, f64, i8 to i64, u8 to u64, bool, str, or their
// full names. Attributes are written as in graph/ops/signature.h; a function
// attribute is the function's name, and a tensor is a constant as above.
//
// What can be told from the operands may be left out: type attributes, list
// lengths, and the `Tout` of calls, If and Case. A bare literal takes the type
// that its op needs, else f32 if it has a point and i32 if not. A node may be
// used before its line. A nested node is named "<owner>/<n>".
#ifndef GRAFT_TESTS_SUPPORT_NOTATION_H_
#define GRAFT_TESTS_SUPPORT_NOTATION_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "graph/ops/op_registry.h"
#include "graph/tensor.h"
#include "proto/graph.pb.h"

namespace graft {

struct TestGraph {
  GraphDef graph;
  std::vector<std::string> fetches;
  std::vector<std::string> feeds;
};

// These throw std::invalid_argument on a mistake, which fails the test.
TestGraph ParseTestGraph(absl::string_view text,
                         const OpRegistry* custom_ops = nullptr);
inline GraphDef MakeGraph(absl::string_view text) {
  return ParseTestGraph(text).graph;
}
// A constant of the notation: "f32[2]{1, 2}", "[1, 2]", "0.5", "'text'".
Tensor MakeTensor(absl::string_view text);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_NOTATION_H_
