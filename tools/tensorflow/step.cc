#include "tools/tensorflow/step.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/base/status_macros.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/optimize.h"

namespace graft {
namespace {

using NameSet = absl::flat_hash_set<absl::string_view>;

// "/job:a/device:CPU:0", or the older "/job:a/cpu:0".
bool IsCpu(absl::string_view device) {
  for (const absl::string_view part : absl::StrSplit(device, '/')) {
    if (absl::StartsWithIgnoreCase(absl::StripPrefix(part, "device:"),
                                   "cpu:")) {
      return true;
    }
  }
  return false;
}

bool IsPlaced(const GraphDef& graph) {
  return std::ranges::none_of(
      graph.node(), [](const NodeDef& def) { return def.device().empty(); });
}

absl::Status CheckDevices(const GraphDef& graph) {
  absl::string_view checked;
  for (const NodeDef& def : graph.node()) {
    if (def.device() == checked) continue;
    if (!IsCpu(def.device())) {
      return absl::UnimplementedError(
          absl::StrCat("node '", def.name(), "' is on ", def.device(),
                       ", and Graft has been tested only on CPUs"));
    }
    checked = def.device();
  }
  return absl::OkStatus();
}

absl::StatusOr<OptimizeOptions> OptionsFor(
    const GraphDef& graph, const std::vector<std::string>& preserved) {
  OptimizeOptions options = {
      // Gradients were taken before the graph was placed.
      .passes = {"strip_gradient_ops", "default"},
      .skip =
          {// It would have to read the functions.
           "functional",
           // The graph does not pass through TensorFlow's importer.
           "hide_contradictions"},
      .target = Target::kTensorFlow};
  ASSIGN_OR_RETURN(const MutableGraphView view,
                   MutableGraphView::Borrow(graph));
  for (const std::string& name : preserved) {
    const Node node = view.FindNode(name);
    if (!node) continue;  // The runtime has its own message for that.
    options.fetches.push_back(name);
    for (int port = 0; port < node.num_outputs(); ++port) {
      options.feeds.push_back(node.output(port).name());
    }
  }
  return options;
}

// A node that is not preserved is not fed.
void TakeDefaults(GraphDef& graph, const NameSet& preserved) {
  for (NodeDef& def : *graph.mutable_node()) {
    if (def.op() != "PlaceholderWithDefault" ||
        preserved.contains(def.name())) {
      continue;
    }
    auto& attrs = *def.mutable_attr();
    AttrValue type = attrs["dtype"];
    attrs.erase("dtype");
    attrs.erase("shape");
    attrs["T"] = std::move(type);
    def.set_op("Identity");
  }
}

// Shows the passes what TensorFlow knows of shapes, by way of stand-ins for
// some nodes, and afterwards puts the real ones back.
class StandIns {
 public:
  explicit StandIns(GraphDef& graph) {
    for (NodeDef& def : *graph.mutable_node()) {
      if (def.op() == "_Arg") ShowArgumentShape(def);
      if (def.op() == "Variable" || def.op() == "VariableV2" ||
          def.op() == "VarHandleOp") {
        HideVariableShape(def);
      }
    }
  }

  void Restore(GraphDef& graph) const {
    for (NodeDef& def : *graph.mutable_node()) {
      const auto original = originals_.find(def.name());
      if (original == originals_.end()) continue;
      def.set_op(original->second.op());
      *def.mutable_attr() = original->second.attr();
    }
  }

 private:
  // TensorFlow relies on the shape that a function was traced with, too.
  void ShowArgumentShape(NodeDef& def) {
    const Attrs attrs(def.attr());
    const auto type = attrs.Get<DataType>("T");
    const auto& shapes = attrs["_output_shapes"].list().shape();
    if (shapes.size() != 1 || type == DT_RESOURCE || type == DT_VARIANT) return;
    AttrValue shape;
    *shape.mutable_shape() = shapes[0];
    originals_[def.name()] = def;
    def.set_op("Placeholder");
    def.clear_attr();
    (*def.mutable_attr())["dtype"].set_type(type);
    (*def.mutable_attr())["shape"] = std::move(shape);
  }

  // Another graph may have assigned it a value of any shape.
  void HideVariableShape(NodeDef& def) {
    originals_[def.name()] = def;
    auto& shape = *(*def.mutable_attr())["shape"].mutable_shape();
    shape.Clear();
    shape.set_unknown_rank(true);
  }

  absl::flat_hash_map<std::string, NodeDef> originals_;
};

}  // namespace

absl::StatusOr<std::optional<GraphDef>> OptimizeStep(
    GraphDef graph, const std::vector<std::string>& preserved,
    const std::atomic<bool>* cancelled) {
  // TensorFlow also shows the bodies of functions, which may yet go to any
  // device, or be differentiated.
  if (!IsPlaced(graph)) return std::nullopt;
  RETURN_IF_ERROR(CheckDevices(graph));
  // TensorFlow shows a plug-in each function with an empty body, which would
  // pass for one without effects. A function that is missing may do anything.
  std::unique_ptr<FunctionDefLibrary> library(graph.release_library());
  ASSIGN_OR_RETURN(OptimizeOptions options, OptionsFor(graph, preserved));
  if (options.fetches.empty()) return std::nullopt;
  options.cancelled = cancelled;

  TakeDefaults(graph, {preserved.begin(), preserved.end()});
  const StandIns stand_ins(graph);
  ASSIGN_OR_RETURN(Optimized result, Optimize(std::move(graph), options));
  if (result.report.rewrites == 0) return std::nullopt;
  stand_ins.Restore(result.graph);
  result.graph.set_allocated_library(library.release());
  if (!IsPlaced(result.graph)) {
    return absl::InternalError("a rewrite left a node without a device");
  }
  return std::move(result.graph);
}

}  // namespace graft
