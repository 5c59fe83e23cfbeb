// Runs each shipped definition against the op that it stands for.

#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "graph/eval/executor.h"
#include "optimizers/composite/decompose.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

constexpr char kOperands[] = R"(
  edges = f32[12]{-inf, -100, -20, -1.5, -0.001, 0, 0.001, 0.7, 7, 100, inf, nan}
  a = f32[2,2]{1, -2, 3, 4}
  b = f32[2,2]{2, 1, -1, 0.5}
  image = f32[1,2,2,2]{0.5, -1, 2, 3, -4, 0.25, 1, 9}
  filter = f32[1,2,2,2]{1, -1, 0.5, 2, 0, 1, -2, 0.75}
  p = f32[2]{-3, 4}
  q = f32[2]{0.5, 2}
)";

// The outputs of `call`, once `library` has removed its ops from the graph.
std::vector<Tensor> Outputs(const std::string& call,
                            const CompositeLibrary& library, int count = 1) {
  OpRegistry ops;
  library.RegisterOps(ops);
  const GraphDef graph = Must(DecomposeGraph(
      ParseTestGraph(kOperands + ("y = " + call), &ops).graph, library));
  for (const NodeDef& def : graph.node()) {
    EXPECT_FALSE(library.Decomposes(def.op())) << def.op();
  }
  std::vector<std::string> fetches(count);
  for (int i = 0; i < count; ++i) fetches[i] = absl::StrCat("y:", i);
  return Must(Execute(graph, {}, fetches));
}

testing::AssertionResult Agree(const Tensor& a, const Tensor& b) {
  const double tolerance = a.dtype() == DT_DOUBLE ? 1e-14 : 2e-6;
  bool close = a.dtype() == b.dtype() && a.dims() == b.dims() &&
               (IsFloating(a.dtype()) || a == b);
  for (int64_t i = 0; close && i < a.num_elements(); ++i) {
    const double x = a.DoubleAt(i);
    const double y = b.DoubleAt(i);
    close = std::isfinite(y) ? std::abs(x - y) <= tolerance * (1 + std::abs(y))
                             : x == y || (std::isnan(x) && std::isnan(y));
  }
  if (close) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << a.DebugString() << " vs " << b.DebugString();
}

std::vector<std::string> BuiltinCalls() {
  std::vector<std::string> calls = {
      "AddN(a)",
      "AddN(a, b, a, b, b)",
      "AddN(i64[2]{1, 2}, i64[2]{3, 4})",
      "SquaredDifference(a, p)",
      "SquaredDifference(Cast(a, DstT=i32), 2)",
      "LeakyRelu(edges, alpha=3.0)",
      "Relu6(i32[3]{-1, 3, 9})",
      "LogSoftmax(f32[2,3]{1000, 1001, -1000, 0.5, -2, 3})",
      "FusedBatchNorm(image, p, q, p, q, is_training=false, epsilon=0.1)",
      "FusedBatchNormV2(Cast(image, DstT=f16), p, q, p, q, is_training=false)",
      ("FusedBatchNormV3(image, p, q, q, q, is_training=false, "
       "data_format='NCHW')"),
      ("FusedBatchNormV3(Reshape(image, [1, 2, 2, 1, 2]), p, q, q, q, "
       "is_training=false, data_format='NCDHW')"),
      "_FusedMatMul(a, b, p, a, fused_ops=['BiasAdd', 'Add'])",
      "_FusedMatMul(a, b, p, fused_ops=['BiasAdd'], transpose_b=true)",
  };
  for (const char* op : {"Erfc", "Rsqrt", "Softplus", "Softsign", "Elu", "Selu",
                         "LeakyRelu", "Relu6"}) {
    calls.push_back(absl::StrCat(op, "(edges)"));
    calls.push_back(absl::StrCat(op, "(Cast(edges, DstT=f64))"));
  }
  for (const char* activation : {"Relu", "Relu6", "Elu", "LeakyRelu", "Tanh",
                                 "Sigmoid", "GeluExact", "GeluApproximate"}) {
    calls.push_back(absl::StrCat("_FusedMatMul(a, b, p, leakyrelu_alpha=0.3, ",
                                 "fused_ops=['BiasAdd', '", activation, "'])"));
  }
  for (const char* rest :
       {"p, num_args=1, fused_ops=['BiasAdd']",
        "p, num_args=1, fused_ops=['BiasAdd', 'Relu6']",
        "p, image, num_args=2, fused_ops=['BiasAdd', 'Add', 'Relu']",
        "p, q, p, q, num_args=4, fused_ops=['FusedBatchNorm']",
        "p, q, p, q, num_args=4, fused_ops=['FusedBatchNorm', 'Elu']"}) {
    calls.push_back(absl::StrCat("_FusedConv2D(image, filter, ", rest,
                                 ", strides=[1,1,1,1], padding='SAME')"));
  }
  return calls;
}

TEST(ShippedComposites, BuiltinsComputeWhatTheirOpsDo) {
  const std::vector<std::string> ops = CompositeLibrary::BuiltinOps();
  const CompositeLibrary library = Must(CompositeLibrary().WithBuiltins(ops));
  std::set<std::string> tested;
  for (const std::string& call : BuiltinCalls()) {
    SCOPED_TRACE(call);
    tested.insert(call.substr(0, call.find('(')));
    const int count = call.starts_with("FusedBatchNorm") ? 3 : 1;
    const std::vector<Tensor> actual = Outputs(call, library, count);
    const std::vector<Tensor> expected = Outputs(call, {}, count);
    for (int i = 0; i < count; ++i) EXPECT_TRUE(Agree(actual[i], expected[i]));
  }
  EXPECT_EQ(tested, std::set(ops.begin(), ops.end()));
}

// The executor has no complex arithmetic.
TEST(ShippedComposites, AComplexDifferenceIsMultipliedByItsConjugate) {
  const CompositeLibrary library =
      Must(CompositeLibrary().WithBuiltins({"SquaredDifference"}));
  const MutableGraphView view =
      Must(MutableGraphView::Create(Must(DecomposeGraph(
          MakeGraph("x: complex64\n y = SquaredDifference(x, x)"), library))));
  const Node y = view.FindNode("y");
  EXPECT_EQ(y.op(), op::kMul);
  EXPECT_EQ(y.input(0).node().op(), op::kConj);
  EXPECT_EQ(y.input(0).node().input(0), y.input(1));
}

TEST(ShippedComposites, ExamplesComputeWhatTheyPromise) {
  const CompositeLibrary library =
      Must(CompositeLibrary::FromFolder("examples/composites"));
  const std::pair<std::string, std::string> cases[] = {
      {"MyAddN(a)", "Identity(a)"},
      {"MyAddN(a, b)", "AddN(a, b)"},
      {"MyAddN(a, b, b, a, b)", "AddN(a, b, b, a, b)"},
      {"MyBiasedDense(a, b, p)", "BiasAdd(MatMul(a, b), p)"},
      {"MyBiasedDense(b, a, p, act='relu')", "Relu(BiasAdd(MatMul(b, a), p))"},
      {"MyBiasedDense(a, b, p, act='relu6')",
       "Relu6(BiasAdd(MatMul(a, b), p))"},
  };
  for (const auto& [call, meaning] : cases) {
    EXPECT_TRUE(Agree(Outputs(call, library)[0], Outputs(meaning, {})[0]))
        << call;
  }
}

}  // namespace
}  // namespace graft
