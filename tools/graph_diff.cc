// Compares two graphs.

#include <string>
#include <utility>
#include <vector>

#include "gflags/gflags.h"
#include "graph/diff.h"
#include "graph/io/graph_file.h"
#include "tools/cli.h"
#include "tools/differences.h"

DEFINE_uint64(max_differences, 100,
              "N: how many differences to list; 0 for all.");

namespace graft {
namespace {

constexpr cli::Program kProgram = {
    .name = "graph_diff",
    .arguments = "A B [flags]",
    .description =
        "Lists the differences between two graphs by node, and fails if there "
        "are any.\n"
        "Order, default attributes, debug info and tensor encodings do not "
        "count.\n",
    .examples = "graph_diff before.pb after.pbtxt\n",
    .min_inputs = 2,
    .max_inputs = 2,
};

int CompareStructure(GraphDef a, GraphDef b) {
  const std::vector<Difference> differences = Diff(std::move(a), std::move(b));
  const size_t limit =
      FLAGS_max_differences == 0 ? differences.size() : FLAGS_max_differences;
  cli::Print(cli::ListDifferences(differences, limit, ""));
  return differences.empty() ? cli::kSuccess : cli::kFailure;
}

int Run(const std::vector<std::string>& inputs) {
  GraphDef a = cli::OrExit(ReadGraph(inputs[0]));
  GraphDef b = cli::OrExit(ReadGraph(inputs[1]));
  return CompareStructure(std::move(a), std::move(b));
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) {
  graft::cli::Exit(graft::Run(graft::cli::Start(graft::kProgram, argc, argv)));
}
