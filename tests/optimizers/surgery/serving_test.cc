// What the target `tensorflow` does to loops and to calls that XLA compiles.

#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "tests/optimizers/surgery/checked.h"

namespace graft {
namespace {

const OptimizeOptions kForTensorFlow = {.target = Target::kTensorFlow};

constexpr char kRecurrent[] = R"(
  x: f32[3,?,2]
  start: f32[1,3]
  func below(i: i32, h: f32, in: variant) {
    return Less(i, 3)
  }
  func step(i: i32, h: f32, in: variant) {
    item = TensorListGetItem(in, i, [-1, 2], element_dtype=f32)
    input = MatMul(item, f32[2,3]{0.1,0.2,0.3,-0.4,0.5,0.6})
    state = MatMul(h, f32[3,3]{0.3,0.1,0.2,-0.1,0.4,0.2,0.1,0.1,-0.3})
    b = f32[3]{0.5,-0.25,0.125}
    return AddV2(i, 1), Tanh(NEXT), in
  }
  w = While(0, start, TensorListFromTensor(x, [-1, 2]), cond=below, body=step)
  fetch y = Neg(w:1)
)";

std::string Recurrent(absl::string_view next) {
  return absl::StrReplaceAll(kRecurrent, {{"NEXT", next}});
}

// How many of these ops, fused or not, run on every trip.
int InLoop(const Optimized& result, absl::string_view op) {
  int count = 0;
  for (const FunctionDef& function : result.graph.library().function()) {
    for (const NodeDef& def : function.node_def()) {
      count += def.op().ends_with(std::string(op)) ? 1 : 0;
    }
  }
  return count;
}

TEST(Projections, LeaveTheLoopWithTheirBias) {
  for (const char* next :
       {"BiasAdd(AddV2(input, state), b)", "Mul(BiasAdd(input, b), state)"}) {
    const Optimized result = Checked(Recurrent(next), kForTensorFlow);
    EXPECT_EQ(InLoop(result, "MatMul"), 1) << next;
    EXPECT_EQ(InLoop(result, "BiasAdd"), 0) << next;
  }
}

TEST(Projections, LeaveTheBiasOfASumThatIsUsedTwice) {
  const Optimized result = Checked(
      Recurrent("Mul(BiasAdd(AddV2(input, state), b), AddV2(input, state))"),
      kForTensorFlow);
  EXPECT_EQ(InLoop(result, "MatMul"), 1);
  EXPECT_EQ(InLoop(result, "BiasAdd"), 1);
}

TEST(Projections, StayIfTheItemHasAnotherUse) {
  const std::string text =
      Recurrent("Mul(AddV2(input, state), Sum(item, [0,1]))");
  EXPECT_EQ(InLoop(Checked(text, kForTensorFlow), "MatMul"), 2);
}

TEST(Projections, StayForOtherTargetsAndInExactMode) {
  const std::string text = Recurrent("AddV2(input, state)");
  EXPECT_EQ(InLoop(Checked(text, kForTensorFlow), "MatMul"), 1);
  EXPECT_EQ(InLoop(Checked(text, {}), "MatMul"), 2);
  OptimizeOptions exact = kForTensorFlow;
  exact.float_math = FloatMath::kExact;
  EXPECT_EQ(InLoop(Checked(text, exact), "MatMul"), 2);
}

// Trimming, hoisting and trimming again gives a function the name of an
// earlier.
TEST(Projections, LeaveALoopThatIsFullySimplified) {
  const Optimized result = Checked(R"(
    x: f32[3,?,2]
    func below(i: i32, j: i32, h: f32, w: f32, in: variant) {
      return LogicalAnd(Less(i, 3), Less(j, 3))
    }
    func step(i: i32, j: i32, h: f32, w: f32, in: variant) {
      item = TensorListGetItem(in, i, [-1, 2], element_dtype=f32)
      return AddV2(i, 1), AddV2(j, 1), Mul(h, MatMul(item, w)), w, in
    }
    list = TensorListFromTensor(x, [-1, 2])
    loop = While(0, 0, f32[1,2]{1,2}, f32[2,2]{1,2,3,4}, list, cond=below, body=step)
    fetch y = Neg(loop:2)
  )",
                                   kForTensorFlow);
  EXPECT_EQ(InLoop(result, "MatMul"), 0);
  EXPECT_EQ(InLoop(result, "Less"), 1);
}

Optimized Compiled(absl::string_view result, const OptimizeOptions& options) {
  TestGraph test = ParseTestGraph(absl::StrReplaceAll(R"(
    x: f32[1,4,4,2]
    func f(a: f32, w: f32) {
      conv = Conv2D(a, w, strides=[1,1,1,1], padding='SAME')
      return RESULT
    }
    fetch y = Neg(PartitionedCall(x, f32[2,1,1,2]{1,2,3,4}, f=f, _XlaMustCompile=true))
  )",
                                                      {{"RESULT", result}}));
  auto& marks =
      *test.graph.mutable_library()->mutable_function(0)->mutable_attr();
  marks["_XlaMustCompile"].set_b(true);
  marks["_noinline"].set_b(true);
  OptimizeOptions with_fetches = options;
  with_fetches.fetches = test.fetches;
  return Must(OptimizeVerified(test.graph, with_fetches, {}, nullptr));
}

TEST(CompiledCalls, GoIfTheyOnlyWrapAConvolution) {
  const Optimized result = Compiled("Identity(conv)", kForTensorFlow);
  EXPECT_EQ(CountOp(result, "PartitionedCall"), 0);
  EXPECT_EQ(CountOp(result, "DepthwiseConv2dNative"), 1);
}

TEST(CompiledCalls, StayOtherwise) {
  EXPECT_EQ(CountOp(Compiled("Tanh(conv)", kForTensorFlow), "PartitionedCall"),
            1);
  EXPECT_EQ(CountOp(Compiled("Identity(conv)", {}), "PartitionedCall"), 1);
  OptimizeOptions exact = kForTensorFlow;
  exact.float_math = FloatMath::kExact;
  EXPECT_EQ(CountOp(Compiled("Identity(conv)", exact), "PartitionedCall"), 1);
}

}  // namespace
}  // namespace graft
