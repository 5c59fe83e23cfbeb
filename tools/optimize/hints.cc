#include "tools/optimize/hints.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graph/analysis/likely_outputs.h"
#include "graph/attrs.h"
#include "graph/base/names.h"

namespace graft {
namespace {

// A bool input with a default is how first-generation graphs choose between
// training and inference. Without a default, the name has to suggest it.
bool LooksLikeTrainingSwitch(const std::string& name, const NodeDef& def) {
  const bool has_default = def.op() == "PlaceholderWithDefault";
  if (!has_default && def.op() != "Placeholder") return false;
  const Attrs attrs(def.attr());
  return attrs.Get<DataType>("dtype") == DT_BOOL &&
         attrs["shape"].shape().dim().empty() &&
         (has_default || name.find("train") != std::string::npos);
}

// A session on one machine has only the job "localhost".
bool NamesCluster(const NodeDef& def) {
  return absl::StrContains(def.device(), "/job:") &&
         !absl::StrContains(def.device(), "/job:localhost");
}

// The name of the first node of the main graph of which `holds` is true.
template <typename Predicate>
std::optional<std::string> FindNode(const Model& model,
                                    const Predicate& holds) {
  std::optional<std::string> found;
  ForEachNode(model, [&](const std::string& name, const NodeDef& def) {
    if (!found && holds(name, def)) found = EscapeNewlines(name);
  });
  return found;
}

const NodeDef* FindClusterNode(const Model& model) {
  const NodeDef* found = nullptr;
  ForEachNode(model, [&](const std::string&, const NodeDef& def) {
    if (found == nullptr && NamesCluster(def)) found = &def;
  });
  if (found != nullptr) return found;
  for (const FunctionDef& function : model.graph.library().function()) {
    for (const NodeDef& def : function.node_def()) {
      if (NamesCluster(def)) return &def;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> Hints(const Model& model, const Report& report,
                               const OptimizeOptions& options) {
  std::vector<std::string> hints;
  if (options.passes == std::vector<std::string>{"none"}) return hints;
  if (const NodeDef* placed = FindClusterNode(model)) {
    hints.push_back(absl::StrCat(
        "the graph names devices of a cluster, such as '",
        EscapeNewlines(placed->device()),
        "'. To run it on one machine, use --passes=default,clear_devices."));
  }
  if (options.passes != std::vector<std::string>{"default"}) return hints;
  const auto has_op = [&](const char* op) {
    return report.after.ops.contains(op);
  };
  const auto reads = [](const std::string&, const NodeDef& def) {
    return ReadsInputPipeline(def.op());
  };
  if (const auto reader = FindNode(model, reads)) {
    hints.push_back(absl::StrCat(
        "the graph reads its own input pipeline. To feed it yourself, use "
        "--inputs=",
        *reader, "."));
  }
  if (has_op("Switch") || has_op("If") || has_op("StatelessIf")) {
    if (const auto name = FindNode(model, LooksLikeTrainingSwitch)) {
      hints.push_back(absl::StrCat(
          "if '", *name, "' never changes, --constant=", *name,
          "=false (or true) removes the branches that it rules out."));
    }
  }
  if (has_op("_Retval") &&
      std::ranges::any_of(report.after.ops, [](const auto& op) {
        return op.first.find("Dataset") != std::string::npos;
      })) {
    hints.emplace_back(
        "--passes=tf_data,default also rewrites the stages of this pipeline.");
  }
  return hints;
}

}  // namespace graft
