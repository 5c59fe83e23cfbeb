#include "optimizers/variables/loader.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "graph/analysis/ancestors.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/endpoints.h"
#include "graph/io/saved_model.h"
#include "optimizers/variables/initial_values.h"

namespace graft {
namespace {

// `nodes` without repetitions, and with each NoOp replaced by what it groups.
std::vector<Node> Ungrouped(std::vector<Node> nodes) {
  absl::flat_hash_set<Node> seen;
  std::vector<Node> steps;
  for (size_t next = 0; next < nodes.size();) {
    const Node node = nodes[next++];
    if (!seen.insert(node).second) continue;
    if (node.op() != op::kNoOp) {
      steps.push_back(node);
    } else {
      nodes.insert(nodes.end(), node.controls().begin(), node.controls().end());
    }
  }
  return steps;
}

// The collection may outlive nodes that were cut from the graph.
std::vector<Node> CollectedInitializers(const MutableGraphView& graph,
                                        const MetaGraphDef& meta) {
  std::vector<Node> nodes;
  for (const std::string& name : TableInitializersOf(meta)) {
    if (const Node node = graph.FindNode(ParseTensorName(name).node)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

// What fills the static tables among `nodes`.
std::vector<Node> TableInitializers(absl::Span<const Node> nodes) {
  std::vector<Node> initializers;
  for (const Node node : nodes) {
    if (node.op() != op::kHashTable && node.op() != op::kHashTableV2) continue;
    for (const Use& use : node.output().uses()) {
      if (absl::StartsWith(use.node.op_name(), "InitializeTable") ||
          absl::StartsWith(use.node.op_name(), "LookupTableImport")) {
        initializers.push_back(use.node);
      }
    }
  }
  return initializers;
}

// A GraphDef has no collections, so any of its variables may be local.
std::vector<Node> LocalVariables(const MutableGraphView& graph,
                                 const Model& model) {
  std::vector<Node> nodes;
  if (model.kind == ModelKind::kGraph) nodes = graph.nodes();
  const auto found = model.meta.collection_def().find("local_variables");
  if (found != model.meta.collection_def().end()) {
    for (const std::string& bytes : found->second.bytes_list().value()) {
      VariableDef variable;
      if (!variable.ParseFromString(bytes)) continue;
      nodes.push_back(
          graph.FindNode(ParseTensorName(variable.variable_name()).node));
    }
  }
  std::erase_if(nodes,
                [](Node node) { return !node || !IsVariable(node.op()); });
  return nodes;
}

}  // namespace

absl::StatusOr<Loader> Loader::Find(const MutableGraphView& graph,
                                    const Model& model) {
  const MetaGraphDef& meta = model.meta;
  const SaverDef& saver = meta.saver_def();
  Loader loader;
  ASSIGN_OR_RETURN(loader.restores,
                   Restores::Trace(graph, saver.restore_op_name()));
  const Node restore_op =
      graph.FindNode(ParseTensorName(saver.restore_op_name()).node);
  if (restore_op) {
    loader.restored = StateOpenedBy(graph, UnorderedAncestors({restore_op}));
    const auto path = graph.FindOutput(saver.filename_tensor_name());
    if (path.ok()) {
      loader.restore_op = restore_op;
      loader.checkpoint_path = *path;
    }
  }
  for (const Node node : graph.nodes()) {
    if (HoldsState(node) && loader.restores.Covers(node)) {
      loader.restored[StateName(node.def())] = {node.op(), node.op_name()};
    }
  }

  if (meta.has_object_graph_def()) loader.restores.AddSavedCopies(graph);
  // Without a restore op, a checkpoint may have any variable under its name.
  if (loader.restores.has_restore_op() ||
      (model.kind != ModelKind::kGraph && model.checkpoint.empty())) {
    for (const Node variable : LocalVariables(graph, model)) {
      if (loader.restores.Covers(variable)) continue;
      if (const Output value = ConstantInitialValue(graph, variable)) {
        loader.local_values.emplace(variable, value);
      }
    }
  }

  ASSIGN_OR_RETURN(const Endpoints initializer,
                   FindEndpoints(graph, {InitializersOf(meta)}));
  loader.has_initializer = !initializer.fetches.empty();
  loader.only_python_initializes =
      !loader.has_initializer && model.kind == ModelKind::kSavedModel;
  loader.steps =
      Ungrouped(loader.has_initializer ? NodesOf(initializer)
                                       : CollectedInitializers(graph, meta));
  for (const AssetFileDef& asset : AssetsOf(meta)) {
    const auto path = graph.FindOutput(asset.tensor_info().name());
    if (path.ok()) loader.assets.push_back({*path, asset.filename()});
  }
  return loader;
}

void Loader::KeepStepsFor(const MutableGraphView& graph,
                          absl::Span<const Node> served) {
  if (!has_initializer) {
    const std::vector<Node> run = UnorderedAncestors(steps);
    const absl::flat_hash_set<Node> is_run(run.begin(), run.end());
    for (const Node node : TableInitializers(served)) {
      if (is_run.contains(node)) continue;
      steps.push_back(node);
      only_python_initializes = false;
    }
  }
  if (steps.empty()) return;

  std::vector<StateUses> state_of_step;
  std::map<std::string, std::vector<size_t>> steps_of_state;
  for (size_t i = 0; i < steps.size(); ++i) {
    state_of_step.push_back(
        StateOpenedBy(graph, UnorderedAncestors({steps[i]})));
    for (const auto& [name, use] : state_of_step[i]) {
      steps_of_state[name].push_back(i);
    }
  }
  std::vector<std::string> pending;
  for (const auto& [name, use] : StateOpenedBy(graph, served)) {
    pending.push_back(name);
  }
  std::vector<bool> needed(steps.size());
  while (!pending.empty()) {
    const std::vector<size_t> users = std::move(steps_of_state[pending.back()]);
    steps_of_state.erase(pending.back());
    pending.pop_back();
    for (const size_t i : users) {
      if (needed[i]) continue;
      needed[i] = true;
      for (const auto& [name, use] : state_of_step[i]) {
        if (initialized.emplace(name, use).second) pending.push_back(name);
      }
    }
  }
  std::vector<Node> kept;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (needed[i]) kept.push_back(steps[i]);
  }
  steps = std::move(kept);
}

}  // namespace graft
