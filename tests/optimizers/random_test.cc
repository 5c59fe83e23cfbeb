// Seeded random graphs give the same results after optimization, and a second
// optimization changes nothing.

#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "graph/diff.h"
#include "gtest/gtest.h"
#include "tests/support/rewrites.h"

namespace graft {
namespace {

// Each step makes the node $0, a float32[?,3,3], from two earlier ones, $1 and
// $2. None grows values quickly or jumps on rounded ones.
// NOLINTBEGIN(bugprone-suspicious-missing-comma): long steps span lines.
constexpr const char* kSteps[] = {
    "$0 = AddV2($1, $2)",
    "$0 = Sub($1, Neg($2))",
    "$0 = Maximum($1, $2)",
    "$0 = Mul($1, f32[3]{1})",
    "$0 = AddV2(Mul($1, -1.0), ZerosLike($2))",
    "$0 = Mul(Tanh($1), [0.5, 1, 2])",
    "$0 = Abs(Neg(Relu($1)))",
    "$0 = Mul($1, Sigmoid($1))",
    "$0 = AddN($1, AddN($2, $1))",
    "$0 = Identity($1) ^$2",
    "$0_n = IdentityN($1, $2)\n$0 = StopGradient($0_n:1)",
    "$0 = Cast(Cast($1, DstT=f64), DstT=f32)",
    "$0 = Transpose($1, [0,2,1])",
    "$0 = Transpose(Relu(Transpose($1, [2,0,1])), [1,2,0])",
    "$0 = Reshape(Tanh(Reshape($1, [-1, 9])), Shape($2))",
    "$0 = BroadcastTo(Mean($1, [1], keep_dims=true), Shape($2))",
    "$0_s = Split(2, $1, num_split=3)\n$0 = ConcatV2($0_s, $0_s:1, $0_s:2, -1)",
    "$0_s = Unpack($1, num=3, axis=1)\n$0 = Pack($0_s:2, $0_s:1, $0_s, axis=1)",
    "$0 = StridedSlice(Pack($1, $2), [1], [2], [1], shrink_axis_mask=1)",
    "$0 = Slice(Pad($1, [[0,0],[1,0],[0,0]]), [0,0,0], Shape($2))",
    "$0 = Tanh(BatchMatMulV2(Transpose($1, [0,2,1]), $2))",
    "$0 = Mul(AddV2(BatchMatMulV2($1, f32[3,3]{1,0,-1,0.5}), [1.0,2,3]), 0.5)",
    "$0 = mix($1, $2)",
    "$0_c = StatelessIf(p, $1, $2, then_branch=mix, else_branch=swap)\n"
    "$0 = Identity($0_c:1)",
    "$0 = If(true, $1, $2, then_branch=swap, else_branch=mix)",
    "$0_w = While(0, $1, $2, cond=twice, body=step)\n$0 = Identity($0_w:1)",
    "$0_w = While(2, $1, $2, cond=twice, body=step)\n$0 = Neg($0_w:2)",
    "$0_s = Switch($1, p)\n$0_on = Identity($0_s:1)\n$0_c = 1.0 ^$0_on\n"
    "$0 = Merge(Mul($2, $0_c), Neg($0_s))",
    "$0_s = Switch($1, true)\n$0 = Merge(Tanh($0_s), AddV2($0_s:1, $2))",
    "$0_s = Switch($1, p)\n"
    "$0 = Merge(Fill(Shape($0_s), 2.0), Mul(OnesLike($0_s:1), $2))",
    "$0_e = Enter($1, frame_name='$0')\n"
    "$0_k = Enter($2, frame_name='$0', is_constant=true)\n"
    "$0_i = Merge(Enter(0, frame_name='$0'), $0_ni)\n$0_m = Merge($0_e, "
    "$0_nm)\n"
    "$0_go = LoopCond(Less($0_i, 2 ^$0_i))\n$0_si = Switch($0_i, $0_go)\n"
    "$0_sm = Switch($0_m, $0_go)\n$0_on = Identity($0_si:1)\n"
    "$0_ni = NextIteration(AddV2($0_on, 1 ^$0_on))\n"
    "$0_t = Transpose(Transpose($0_k, [2,0,1] ^$0_on), [2,1,0] ^$0_on)\n"
    "$0_nm = NextIteration(Mul($0_t, 1.0 ^$0_on))\n$0 = Exit($0_sm)",
    "$0_v = VarHandleOp(dtype=f32, shape=?, shared_name='$0')\n"
    "$0_a = AssignVariableOp($0_v, $1)\n$0_b = AssignAddVariableOp($0_v, $2) "
    "^$0_a\n"
    "$0_g = Identity(Rank($1) ^$0_b)\n$0 = ReadVariableOp($0_v, dtype=f32) "
    "^$0_g",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

constexpr char kPreamble[] = R"(
  func mix(a: f32, b: f32) {
    return Sub(Mul(a, 1.0), b), Tanh(b)
  }
  func swap(a: f32, b: f32) {
    return b, a
  }
  func twice(i: i32, a: f32, b: f32) {
    return Less(i, 2)
  }
  func step(i: i32, a: f32, b: f32) {
    return AddV2(i, 1), AddV2(Tanh(a), b), b
  }
  p: bool[]
  n0: f32[?,3,3]
  n1 = Tanh(n0)
)";

std::string RandomGraph(unsigned seed) {
  constexpr unsigned kSize = 14;
  std::mt19937 random(seed);
  std::string text = kPreamble;
  for (unsigned i = 2; i < kSize; ++i) {
    const char* step = kSteps[random() % std::size(kSteps)];
    const unsigned first = random() % 2 == 0 ? i - 1 : random() % i;
    const unsigned second = random() % i;
    absl::StrAppend(
        &text,
        absl::Substitute(step, absl::StrCat("n", i), absl::StrCat("n", first),
                         absl::StrCat("n", second)),
        "\n");
  }
  return absl::StrCat(text, "fetch y = Identity(n", kSize - 1,
                      ")\nfetch z = Identity(n", random() % kSize, ")");
}

TEST(RandomGraphs, KeepTheirResultsAndSettle) {
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    const std::string text = RandomGraph(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, text));
    const TestGraph original = ParseTestGraph(text);
    const OptimizeOptions options = {
        .fetches = original.fetches,
        .float_math = static_cast<FloatMath>(seed % 3)};
    const Optimized once = OptimizeText(text, options);
    ExpectSameResults(original, once.graph);
    const absl::StatusOr<Optimized> twice = Optimize(once.graph, options);
    ASSERT_TRUE(twice.ok()) << twice.status();
    EXPECT_TRUE(Diff(once.graph, twice->graph).empty())
        << twice->report.rules[0].name;
  }
}

}  // namespace
}  // namespace graft
