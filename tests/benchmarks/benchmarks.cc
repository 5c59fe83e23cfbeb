// Times the view, inference, folding and I/O; see docs/performance.md.

#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "benchmark/benchmark.h"
#include "graph/io/graph_file.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/optimize.h"
#include "shape/graph_shapes.h"
#include "tests/support/notation.h"

namespace graft {
namespace {

constexpr int kLayers = 1000;

// Dense layers with a batch norm whose parameters are still to be folded.
const GraphDef& Network() {
  static const GraphDef graph = [] {
    std::string text = "h0: f32[?,16]\n";
    for (int i = 1; i <= kLayers; ++i) {
      absl::SubstituteAndAppend(&text, R"(
        scale$0 = Rsqrt(AddV2(Identity(f32[16]{$0, 2}), 0.001))
        dense$0 = MatMul(h$1, Identity(f32[16,16]{$0, 0.25}))
        h$0 = Reshape(Relu(Mul(dense$0, scale$0)), Shape(h$1))
      )",
                                i, i - 1);
    }
    return MakeGraph(text);
  }();
  return graph;
}

void CountNodes(benchmark::State& state) {
  state.SetItemsProcessed(state.iterations() * Network().node_size());
}

void BuildView(benchmark::State& state) {
  const GraphDef& graph = Network();
  while (state.KeepRunning())
    benchmark::DoNotOptimize(MutableGraphView::Borrow(graph));
  CountNodes(state);
}
BENCHMARK(BuildView);

void RewireEdges(benchmark::State& state) {
  MutableGraphView view = MutableGraphView::Borrow(Network()).value();
  const Node user = view.FindNode("dense3");
  const Output sources[] = {view.FindNode("h1"), view.FindNode("h2")};
  for (int turn = 0; state.KeepRunning(); turn ^= 1) {
    benchmark::DoNotOptimize(view.SetInput(user, 0, sources[turn]));
  }
}
BENCHMARK(RewireEdges);

void InferShapes(benchmark::State& state) {
  const MutableGraphView view = MutableGraphView::Borrow(Network()).value();
  while (state.KeepRunning()) GraphShapes(view).InferAll();
  CountNodes(state);
}
BENCHMARK(InferShapes);

void OptimizeWith(benchmark::State& state, const char* passes) {
  while (state.KeepRunning()) {
    state.PauseTiming();
    GraphDef graph = Network();
    state.ResumeTiming();
    benchmark::DoNotOptimize(
        Optimize(std::move(graph), {.passes = {passes}}).value());
  }
  CountNodes(state);
}
BENCHMARK_CAPTURE(OptimizeWith, constfold, "constfold");
BENCHMARK_CAPTURE(OptimizeWith, default, "default");

std::string ScratchPath(const char* name) {
  return absl::StrCat(P_tmpdir, "/graft_benchmark_", name);
}

void Write(benchmark::State& state, const char* name) {
  const GraphDef& graph = Network();
  const std::string path = ScratchPath(name);
  while (state.KeepRunning()) {
    if (!WriteGraph(graph, path).ok()) state.SkipWithError("cannot write");
  }
  state.SetBytesProcessed(state.iterations() *
                          std::ssize(ReadFile(path).value()));
  std::remove(path.c_str());
}
BENCHMARK_CAPTURE(Write, binary, "graph.pb");
BENCHMARK_CAPTURE(Write, text, "graph.pbtxt");

void Parse(benchmark::State& state, const char* name) {
  const std::string path = ScratchPath(name);
  if (!WriteGraph(Network(), path).ok())
    return state.SkipWithError("cannot write");
  const std::string bytes = ReadFile(path).value();
  std::remove(path.c_str());
  while (state.KeepRunning())
    benchmark::DoNotOptimize(ParseGraph(bytes, name).value());
  state.SetBytesProcessed(state.iterations() * std::ssize(bytes));
}
BENCHMARK_CAPTURE(Parse, binary, "graph.pb");
BENCHMARK_CAPTURE(Parse, text, "graph.pbtxt");

}  // namespace
}  // namespace graft

BENCHMARK_MAIN();
