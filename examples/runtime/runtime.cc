// A runtime that optimizes a graph as it loads it, and then runs it.
//
//   runtime examples/classifier.pbtxt

#include <chrono>
#include <iostream>
#include <utility>
#include <vector>

#include "graph/eval/executor.h"
#include "graph/io/graph_file.h"
#include "optimizers/optimize.h"

namespace {

absl::StatusOr<graft::GraphDef> Load(const char* path) {
  absl::StatusOr<graft::GraphDef> graph = graft::ReadGraph(path);
  if (!graph.ok()) return graph.status();
  const graft::OptimizeOptions options = {
      .fetches = {"probabilities"},
      .deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10)};
  absl::StatusOr<graft::Optimized> result =
      graft::Optimize(*std::move(graph), options);
  if (!result.ok()) return result.status();
  std::cout << result->report.before.nodes << " nodes became "
            << result->report.after.nodes << "\n";
  return std::move(result->graph);
}

absl::Status Run(const char* path) {
  const absl::StatusOr<graft::GraphDef> graph = Load(path);
  if (!graph.ok()) return graph.status();
  const graft::Tensor grey = graft::Tensor::Of<float>({1, 8, 8, 1}, {0.5F});
  const absl::StatusOr<std::vector<graft::Tensor>> outputs =
      graft::Execute(*graph, {{"image", grey}}, {"probabilities"});
  if (!outputs.ok()) return outputs.status();
  std::cout << outputs->front().DebugString() << "\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? Run(argv[1])
                : absl::InvalidArgumentError("usage: runtime FILE");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
