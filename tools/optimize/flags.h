// The command line of graph_optimize, parsed and checked.
#ifndef GRAFT_TOOLS_OPTIMIZE_FLAGS_H_
#define GRAFT_TOOLS_OPTIMIZE_FLAGS_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/io/graph_file.h"
#include "optimizers/options.h"

namespace graft {

struct Request {
  std::string input;
  std::string output;  // May be empty if there is a node to explain.
  // None for a SavedModel.
  std::optional<FileFormat> format;
  std::string report;
  bool html = false;  // The report's format; otherwise JSON.
  std::string explain;
  bool verify = false;
  std::vector<InputShape> sample_shapes;

  std::vector<std::string> tags;
  std::string signature;
  std::string checkpoint;
  std::string op_defs;
  std::string composite_folder;
  // Whether the passes include freezing, which comes before Optimize.
  bool freeze = true;

  // As typed: their types are those of the graph's placeholders.
  std::string constants;
  OptimizeOptions options;
};

// Exits on wrong usage, and after --help, --version and --list_passes.
Request ParseRequest(int argc, char** argv);

}  // namespace graft

#endif  // GRAFT_TOOLS_OPTIMIZE_FLAGS_H_
