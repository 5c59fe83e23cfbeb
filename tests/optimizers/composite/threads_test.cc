// One library, shared between threads. Meant to run under ThreadSanitizer too.

#include <filesystem>
#include <thread>

#include "optimizers/composite/decompose.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

TEST(CompositeLibrary, IsSharedBetweenThreads) {
  // From another workspace, Graft's files are not in the current folder.
  const std::filesystem::path folder =
      std::filesystem::path(__FILE__).parent_path() /
      "../../../examples/composites";
  const CompositeLibrary examples =
      Must(CompositeLibrary::FromFolder(folder.lexically_normal().string()));
  const auto fallback = examples.ShapeFallback();
  const GraphDef graph = MakeGraph(R"(
    x: f32[2,2]
    a = MyAddN(x, x, x, N=3, T=f32)
    y = MyBiasedDense(a, x, x, T=f32, act='relu6')
  )");
  // The threads are also the first to ask for the built-in library.
  const auto work = [&] {
    const CompositeLibrary library = Must(examples.WithBuiltins({"Relu6"}));
    MutableGraphView view = Must(MutableGraphView::Borrow(graph));
    const Node y = view.FindNode("y");
    std::string text = fallback(y)->DebugString();
    text += Must(DecomposeGraph(graph, library)).DebugString();
    text += Must(ExpandNode(y.def(), "f", examples)).DebugString();
    Must(ReplaceWithExpandedCall(view, y, library));
    return text + view.ToGraphDef().DebugString();
  };
  std::vector<std::string> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::string& result : results) {
    threads.emplace_back([&] { result = work(); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& result : results) EXPECT_EQ(result, work());
}

}  // namespace
}  // namespace graft
