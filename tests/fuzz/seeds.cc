// Writes the fuzzers' first inputs into the folders graph, tensor and
// checkpoint under the current one.

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "graph/io/graph_file.h"
#include "tests/optimizers/cases.h"
#include "tests/support/checkpoint_writer.h"

namespace graft {
namespace {

void Save(const std::string& target, const std::string& bytes) {
  std::filesystem::create_directories(target);
  std::ofstream(absl::StrCat(target, "/", std::hash<std::string>()(bytes)))
      << bytes;
}

void SaveSeeds() {
  for (const RewriteCase& test : AllCases()) {
    const GraphDef graph = MakeGraph(test.before);
    Save("graph", graph.SerializeAsString());
    for (const NodeDef& node : graph.node()) {
      if (node.op() != "Const") continue;
      Save("tensor", node.attr().at("value").tensor().SerializeAsString());
    }
  }
  Save("graph", MakeGraph("x: f32[2]\ny = Mul(x, 2.0)").DebugString());
  const ScratchFolder folder;
  CheckpointWriter writer;
  writer.Add("words", MakeTensor("['a', 'bc']"))
      .AddSlice("parts", {4}, {0}, MakeTensor("[1.0, 2]"));
  Save("checkpoint", writer.entry("words").SerializeAsString());
  Save("checkpoint", writer.entry("parts").SerializeAsString());
  Save("checkpoint",
       ReadFile(writer.Write(folder, "model") + ".index").value());
}

}  // namespace
}  // namespace graft

int main() { graft::SaveSeeds(); }
