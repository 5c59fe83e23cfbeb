// What OptimizeModel did, and the ways to show it; see docs/report.md.
#ifndef GRAFT_OPTIMIZERS_MODEL_REPORT_H_
#define GRAFT_OPTIMIZERS_MODEL_REPORT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "optimizers/report.h"

namespace graft {

struct Fates;

// A Report, and what is known only of a whole model. If it is detailed, its
// `notes` are all those of the OptimizedModel, and not only the passes'.
struct ModelReport : Report {
  std::string title;  // The name of the input.
  // From a signature's key, or a tensor's name in the input, to the tensor's
  // name in the output.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  // The size of the input's graph file, and of the weights taken from its
  // checkpoint.
  int64_t input_bytes = 0;
  // For the caller to set, from what WriteModel returns.
  std::optional<int64_t> output_bytes;
  // Detailed. The passes, the target, the float mode and every other option
  // that was given: its field's name, and its value as a flag would spell it.
  std::vector<std::pair<std::string, std::string>> options;
  // What became of each node. Null without ModelOptions::trace_nodes.
  std::shared_ptr<const Fates> fates;
};

// For programs. docs/command-line.md lists the fields.
std::string JsonReport(const ModelReport& report);

// One page that needs no other file and no network. It lists and draws the
// nodes only if they were traced.
std::string HtmlReport(const ModelReport& report);

// A paragraph for each traced node of this name, in the main graph and in
// functions, which follows it to its copy where there is one. A tensor's name
// stands for its node. If there is none, the error is kNotFound and suggests
// similar names.
absl::StatusOr<std::string> Explain(const ModelReport& report,
                                    absl::string_view name);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_MODEL_REPORT_H_
