#include "optimizers/model/saved_model_builder.h"

#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/analysis/ancestors.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/io/saved_model.h"
#include "optimizers/model/python_model.h"
#include "optimizers/model/weight_variables.h"
#include "optimizers/variables/chosen_outputs.h"

namespace graft {
namespace {

// So many bytes of weights stay constants. TensorFlow's kernels are faster on
// those, and up to here loading is not much slower.
constexpr int64_t kBytesInGraph = 4 << 20;

// Each run of a graph makes such a resource anew. Only an object can keep it.
absl::Status RefuseAnonymousState(const GraphDef& graph) {
  for (const NodeDef& def : graph.node()) {
    if (!def.op().starts_with("Anonymous") ||
        def.op().find("Table") == std::string::npos) {
      continue;
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "lookup table '", def.name(),
        "' is anonymous, so only whole signatures can keep it; leave out the "
        "option `fetches` and the option `feeds`"));
  }
  return absl::OkStatus();
}

// Leaves the signatures of the ops in use. A newer loader goes by them.
void TrimDescription(const GraphDef& graph, MetaGraphDef::MetaInfoDef& info) {
  absl::flat_hash_set<std::string> used;
  for (const NodeDef& def : graph.node()) used.insert(def.op());
  for (const FunctionDef& function : graph.library().function()) {
    for (const NodeDef& def : function.node_def()) used.insert(def.op());
  }
  OpList ops;
  for (const OpDef& op : info.stripped_op_list().op()) {
    if (used.contains(op.name())) *ops.add_op() = op;
  }
  if (info.has_stripped_op_list()) *info.mutable_stripped_op_list() = ops;
  info.clear_function_aliases();
}

}  // namespace

absl::StatusOr<SavedModelBuilder> SavedModelBuilder::Start(
    const Model& model, FreezeOptions& options) {
  SavedModelBuilder builder(model);
  builder.custom_ops_ = options.custom_ops;
  ASSIGN_OR_RETURN(const std::vector<std::string> keys,
                   SignaturesToKeep(model.meta, options));
  // Inside a function, nothing can be fed.
  if (!keys.empty() && options.endpoints.feeds.empty()) {
    ASSIGN_OR_RETURN(builder.objects_, ReadPythonObjects(model, keys));
  }
  if (!builder.objects_) {
    builder.loses_objects_ = model.meta.has_object_graph_def();
    return builder;
  }
  options.signatures.clear();
  for (const auto& [key, signature] : builder.objects_->signatures) {
    if (signature.interface.signature != key) continue;
    options.signatures.push_back(key);
    // Python runs such a signature for its effects.
    if (signature.def.outputs().empty()) {
      options.endpoints.fetches.push_back(signature.call);
    }
  }
  return builder;
}

std::vector<std::string> SavedModelBuilder::CapturedTensors() const {
  std::vector<std::string> tensors;
  if (!objects_) return tensors;
  for (const auto& [tensor, id] : objects_->captured) {
    if (!objects_->graph.nodes(id).has_variable()) tensors.push_back(tensor);
  }
  return tensors;
}

std::map<std::string, std::string> SavedModelBuilder::Aliases() const {
  std::map<std::string, std::string> aliases;
  if (!objects_) return aliases;
  for (const auto& [key, signature] : objects_->signatures) {
    const std::string& first = signature.interface.signature;
    if (first != key) aliases[key] = first;
  }
  return aliases;
}

absl::Status SavedModelBuilder::Pin(Frozen& frozen) {
  GraphDef& graph = frozen.model.graph;
  if (!objects_ && frozen.has_state) {
    RETURN_IF_ERROR(RefuseAnonymousState(graph));
  }
  if (objects_) {
    absl::flat_hash_map<std::string, const NodeDef*> nodes;
    for (const NodeDef& def : graph.node()) nodes[def.name()] = &def;
    bool captures_resource = objects_->graph.nodes(0).has_resource();
    std::erase_if(objects_->captured, [&](const auto& capture) {
      const auto& [tensor, id] = capture;
      const auto node = nodes.find(ParseTensorName(tensor).node);
      const SavedObject& object = objects_->graph.nodes(id);
      if (node == nodes.end() ||
          (object.has_variable() && node->second->op() != "VarHandleOp")) {
        return true;
      }
      captures_resource |= object.has_resource();
      // What is computed must not be looked into: Python has its own value.
      const bool is_source =
          node->second->input().empty() &&
          node->second->op().find("Call") == std::string::npos;
      (is_source ? frozen.loader.fetches : frozen.loader.feeds)
          .push_back(tensor);
      return false;
    });
    if (!frozen.has_state && !captures_resource) {
      objects_->resource_objects.clear();
      objects_->resource_functions.clear();
      objects_->resource_constants.clear();
    }
    // Python takes the values of these from the graph's nodes.
    for (NodeDef& def : objects_->resource_constants) {
      frozen.loader.feeds.push_back(def.name());
      if (!nodes.contains(def.name())) *graph.add_node() = std::move(def);
    }
    objects_->resource_constants.clear();
  }
  loader_ = frozen.loader;
  feeds_ = frozen.endpoints.feeds;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> SavedModelBuilder::Finish(
    Model& model) && {
  ASSIGN_OR_RETURN(
      MutableGraphView graph,
      MutableGraphView::Create(std::move(model.graph), custom_ops_));
  ASSIGN_OR_RETURN(const Endpoints loader, FindEndpoints(graph, loader_));
  const std::vector<Node> loading = NodesOf(loader);
  std::vector<Node> fixed = UnorderedAncestors(loading);
  for (const std::string& feed : feeds_) {
    fixed.push_back(graph.FindNode(ParseTensorName(feed).node));
  }
  // Each function would have its own copy of a constant.
  const bool has_several_functions =
      objects_ && model.meta.signature_def_size() > 1;
  ASSIGN_OR_RETURN(
      const std::vector<WeightVariable> weights,
      MoveWeightsToVariables(graph, fixed,
                             has_several_functions ? 0 : kBytesInGraph, model));

  std::vector<std::string> notes;
  if (objects_) {
    ASSIGN_OR_RETURN(
        const std::vector<std::string> dropped,
        MakePythonModel(graph, loading, weights, *std::move(objects_), model));
    if (!dropped.empty()) {
      notes.push_back(
          absl::StrCat("Left out the Python functions that are no signatures: ",
                       absl::StrJoin(dropped, ", "), "."));
    }
  } else if (loses_objects_) {
    notes.emplace_back(
        "Left out the model's Python objects; call it through `signatures`.");
  }
  if (model.meta.has_saver_def() || !model.new_tensors.empty()) {
    ASSIGN_OR_RETURN(const Node restore_op, AddSaver(graph, weights, model));
    if (!objects_) {
      RETURN_IF_ERROR(
          collections_.ListVariables(graph, weights, restore_op, model.meta));
    }
  }
  if (const auto dropped = collections_.KeepOwn(graph, model.meta);
      !dropped.empty()) {
    notes.push_back(
        absl::StrCat("Left out the collections whose nodes are gone: ",
                     absl::StrJoin(dropped, ", "), "."));
  }
  if (!model.other_graphs.empty()) {
    notes.push_back(absl::StrCat("Left out the graphs with other tags: ",
                                 absl::StrJoin(model.other_graphs, ", "),
                                 ". Choose one with the option `tags`."));
  }
  model.kind = ModelKind::kSavedModel;
  model.graph = std::move(graph).Release();
  TrimDescription(model.graph, *model.meta.mutable_meta_info_def());
  return notes;
}

}  // namespace graft
