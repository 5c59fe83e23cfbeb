#include "optimizers/variables/kept_state.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graph/analysis/ancestors.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/endpoints.h"
#include "graph/io/saved_model.h"
#include "graph/ops/signature.h"
#include "optimizers/variables/initial_values.h"
#include "optimizers/variables/restore_trimming.h"

namespace graft {
namespace {

using NodeSet = absl::flat_hash_set<Node>;

std::string DescribeResource(const std::string& name, const StateUse& use) {
  if (name == kCustomState) {
    return absl::StrCat("custom op ", use.op_name,
                        " may use what other custom ops set up on loading");
  }
  const bool is_table = absl::StrContains(use.op_name, "Table");
  return absl::StrCat(is_table ? "lookup table '" : "resource '", name,
                      "' is filled when the model is loaded");
}

}  // namespace

std::vector<std::string> DescribeState(const MutableGraphView& graph,
                                       absl::Span<const Node> served,
                                       const Loader& loader,
                                       const VariablePlan& plan) {
  NodeSet reached(served.begin(), served.end());
  const bool caller_initializes = std::ranges::all_of(
      loader.steps, [&](Node node) { return reached.contains(node); });
  std::vector<std::string> lines;
  for (const auto& [name, use] : StateOpenedBy(graph, served)) {
    const bool initialized = loader.initialized.contains(name);
    const bool restored = loader.restored.contains(name);
    if (initialized && caller_initializes && !restored) continue;
    if (const auto kept = plan.kept.find(name); kept != plan.kept.end()) {
      lines.push_back(absl::StrCat("variable '", name, "' ", kept->second));
    } else if (!IsVariable(use.op) && (initialized || restored)) {
      lines.push_back(DescribeResource(name, use));
    }
  }
  if (!lines.empty()) {
    for (const Node node : UnorderedAncestors(loader.steps)) {
      reached.insert(node);
    }
  }
  std::set<std::string> files;
  for (const auto& [path, file] : loader.assets) {
    if (reached.contains(path.node()) && files.insert(file).second) {
      lines.push_back(absl::StrCat("asset '", file, "' is a file of its own"));
    }
  }
  return lines;
}

absl::StatusOr<bool> StateKeeper::IsSaved(Node variable) {
  const Restores& restores = loader_.restores;
  if (restores.has_restore_op() && !restores.Covers(variable)) {
    return loader_.restored.contains(StateName(variable.def()));
  }
  const bool is_initialized =
      loader_.initialized.contains(StateName(variable.def()));
  if (!restores.has_restore_op() && is_initialized) return false;
  ASSIGN_OR_RETURN(const Checkpoint* checkpoint, weights_.checkpoint());
  const auto restore = restores.Find(variable, *checkpoint);
  // The model's own restore op may compute the value as it likes.
  if (loader_.restore_op && absl::IsUnimplemented(restore.status()))
    return true;
  RETURN_IF_ERROR(restore.status());
  return restore->has_value() &&
         checkpoint->Contains(restore->value_or(Restore()).values[0].name);
}

absl::StatusOr<bool> StateKeeper::AddInitialValues(
    absl::Span<const Node> live) {
  const StateUses state = StateOpenedBy(graph_, live);
  // A function may open a variable whose node in the graph is otherwise unused,
  // and of several nodes only one has the initializer.
  std::map<std::string, std::vector<Node>> variables;
  for (const Node node : graph_.nodes()) {
    if (!IsVariable(node.op()) || plan_.IsFrozen(node)) continue;
    const std::string name = StateName(node.def());
    if (state.contains(name) && !saved_.contains(name)) {
      variables[name].push_back(node);
    }
  }
  bool added = false;
  for (const auto& [name, nodes] : variables) {
    const absl::StatusOr<bool> saved = IsSaved(nodes[0]);
    RETURN_IF_ERROR(InContext(saved.status(), "variable '", name, "'"));
    saved_[name] = *saved;
    if (*saved || loader_.initialized.contains(name)) continue;
    Node step;
    for (const Node node : nodes) {
      if (!step) step = OwnInitializer(graph_, node);
    }
    notes_.push_back(absl::StrCat(
        "Variable '", name, "' has no value in the checkpoint, and starts ",
        step ? "with its initial value." : "uninitialized."));
    if (!step) continue;
    loader_.steps.push_back(step);
    loader_.only_python_initializes = false;
    added = true;
  }
  return added;
}

absl::StatusOr<Endpoints> StateKeeper::Finish(absl::Span<const Node> live) {
  StateUses state = StateOpenedBy(graph_, live);
  // What is left is the state that may have to be restored.
  std::erase_if(state, [&](const auto& entry) {
    const auto saved = saved_.find(entry.first);
    return IsVariable(entry.second.op)
               ? saved == saved_.end() || !saved->second
               : !loader_.restored.contains(entry.first);
  });
  Endpoints endpoints;
  if (!state.empty()) {
    RETURN_IF_ERROR(loader_.restore_op ? KeepOwnRestoreOp(state, endpoints)
                                       : ComposeRestoreOp(state, endpoints));
  }
  RETURN_IF_ERROR(KeepInitializer(endpoints));
  return endpoints;
}

absl::Status StateKeeper::KeepOwnRestoreOp(const StateUses& state,
                                           Endpoints& endpoints) {
  ASSIGN_OR_RETURN(const Node root, NodeBuilder(op::kNoOp, "restore_state")
                                        .After({loader_.restore_op})
                                        .AddTo(graph_));
  const auto is_gone = [&](Node node) {
    const bool is_custom = node.op() == Op::kOther;
    return !state.contains(StateName(node.def())) &&
           !(is_custom && state.contains(kCustomState));
  };
  ASSIGN_OR_RETURN(
      CheckpointUse use,
      TrimRestoreOp(graph_, root, loader_.checkpoint_path, is_gone));
  ASSIGN_OR_RETURN(const Checkpoint* checkpoint, weights_.checkpoint());
  for (const std::string& key : use.read) {
    if (checkpoint->Contains(key)) continue;
    return absl::NotFoundError(
        absl::StrCat("the model's restore op reads '", key, "', but ",
                     checkpoint->prefix(), " has no tensor of that name"));
  }
  if (use.reads_unknown) {
    for (const std::string& key : checkpoint->Names()) {
      if (!use.no_longer_read.contains(key)) use.read.insert(key);
    }
  }
  result_.kept_tensors = std::move(use.read);
  SetSaver(root, loader_.checkpoint_path, endpoints);
  return absl::OkStatus();
}

// For a graph that came without a saver.
absl::Status StateKeeper::ComposeRestoreOp(const StateUses& state,
                                           Endpoints& endpoints) {
  ASSIGN_OR_RETURN(const Checkpoint* checkpoint, weights_.checkpoint());
  ASSIGN_OR_RETURN(const Node path, AddCheckpointPath(graph_));
  std::set<std::string> done;
  std::set<std::string> keys;
  std::vector<Node> fills;
  for (const Node node : graph_.nodes()) {
    if (!HoldsState(node)) continue;
    const std::string name = StateName(node.def());
    if (!state.contains(name) || !done.insert(name).second) continue;
    auto found = loader_.restores.Find(node, *checkpoint);
    RETURN_IF_ERROR(InContext(found.status(), "state '", name, "'"));
    std::optional<Restore>& restore = *found;
    if (!restore) {
      return absl::UnimplementedError(absl::StrCat(
          "cannot tell how '", name,
          "' is restored; pass the .meta file, which names the saver"));
    }
    DTypes types;
    for (const CheckpointKey& key : restore->values) {
      ASSIGN_OR_RETURN(const Checkpoint::Info info, checkpoint->Describe(key));
      types.push_back(info.dtype);
      keys.insert(key.name);
    }
    ASSIGN_OR_RETURN(const Node read,
                     AddRead(graph_, path, restore->values, types));
    Outputs operands = {node};
    for (int port = 0; port < read.num_outputs(); ++port) {
      operands.push_back(read.output(port));
    }
    restore->op.set_name(graph_.UniqueName(node.name() + "/restore"));
    restore->op.set_device(node.device());
    ASSIGN_OR_RETURN(fills.emplace_back(),
                     graph_.AddNode(std::move(restore->op), operands));
  }
  ASSIGN_OR_RETURN(
      const Node root,
      NodeBuilder(op::kNoOp, "restore_state").After(fills).AddTo(graph_));
  result_.kept_tensors = std::move(keys);
  SetSaver(root, path, endpoints);
  return absl::OkStatus();
}

void StateKeeper::SetSaver(Node restore_op, Output path, Endpoints& endpoints) {
  SaverDef& saver = *result_.meta.mutable_saver_def();
  saver.set_restore_op_name(restore_op.name());
  saver.set_filename_tensor_name(FullName(path));
  endpoints.Append({.fetches = {restore_op}, .feeds = {path}});
}

absl::Status StateKeeper::KeepInitializer(Endpoints& endpoints) {
  if (loader_.steps.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Node root, NodeBuilder(op::kNoOp, "initialize_state")
                                        .After(loader_.steps)
                                        .AddTo(graph_));
  endpoints.fetches.emplace_back(root);
  if (loader_.only_python_initializes) {
    (*result_.meta.mutable_collection_def())[kTableInitializers]
        .mutable_node_list()
        ->add_value(root.name());
  } else {
    SetInitializer(result_.meta, root.name());
  }
  return absl::OkStatus();
}

}  // namespace graft
