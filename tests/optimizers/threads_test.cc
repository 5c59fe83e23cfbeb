// Concurrent calls of Optimize. CI also runs this under ThreadSanitizer.

#include <string>
#include <thread>
#include <vector>

#include "graph/ops/signature.h"
#include "gtest/gtest.h"
#include "optimizers/extensions.h"
#include "optimizers/optimize.h"
#include "tests/support/notation.h"

namespace graft {
namespace {

TEST(Optimize, GivesTheSameBytesOnManyThreads) {
  Extensions extensions;
  ASSERT_TRUE(
      extensions.AddOp({*ParseSignature("Custom(x: float32) -> (y: float32)")})
          .ok());
  const std::string graph = ParseTestGraph(R"(
    x: f32[?,2]
    func dense(a: f32) {
      return Mul(MatMul(a, Neg([[1.0,2],[3,4]])), [2.0, 3])
    }
    s = Switch(dense(Custom(x)), true)
    y = Reshape(Merge(Tanh(s), Relu(s:1)), Shape(x))
  )",
                                           &extensions.ops())
                                .graph.SerializeAsString();
  const OptimizeOptions options = {.extensions = &extensions};

  std::vector<std::string> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::string& result : results) {
    threads.emplace_back(
        [&] { result = OptimizeSerialized(graph, options).value_or(""); });
  }
  for (std::thread& thread : threads) thread.join();

  const absl::StatusOr<std::string> expected =
      OptimizeSerialized(graph, options);
  ASSERT_TRUE(expected.ok());
  EXPECT_LT(expected->size(), graph.size());
  for (const std::string& result : results) EXPECT_EQ(result, *expected);
}

}  // namespace
}  // namespace graft
