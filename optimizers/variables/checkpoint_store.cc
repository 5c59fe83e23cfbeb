#include "optimizers/variables/checkpoint_store.h"

#include "graph/base/status_macros.h"
#include "graph/mutable_graph_view.h"
#include "graph/op_families.h"
#include "optimizers/variables/restores.h"

namespace graft {
namespace {

absl::Status NotRestored(const VariableId& id) {
  return absl::NotFoundError(absl::StrCat(
      "variable '", id.shared_name, "' is not restored from the checkpoint"));
}

absl::StatusOr<CheckpointKey> FindKey(Node variable, const Restores& restores,
                                      const Checkpoint& checkpoint) {
  ASSIGN_OR_RETURN(const std::optional<Restore> restore,
                   restores.Find(variable, checkpoint));
  if (!restore) return NotRestored(VariableId::Of(variable.def()));
  if (restore->IsAssignment()) return restore->values[0];
  return absl::UnimplementedError(
      absl::StrCat("it is restored by a ", restore->op.op(), " node"));
}

}  // namespace

absl::StatusOr<CheckpointVariableStore> CheckpointVariableStore::Create(
    Checkpoint checkpoint, const GraphDef& graph,
    const std::string& restore_op) {
  ASSIGN_OR_RETURN(const MutableGraphView view,
                   MutableGraphView::Borrow(graph));
  ASSIGN_OR_RETURN(const Restores restores, Restores::Trace(view, restore_op));
  CheckpointVariableStore store(std::move(checkpoint));
  store.by_name_ = !restores.has_restore_op();
  for (const Node node : view.nodes()) {
    if (!IsVariable(node.op())) continue;
    const VariableId id = VariableId::Of(node.def());
    store.keys_.emplace(std::pair(id.container, id.shared_name),
                        FindKey(node, restores, store.checkpoint_));
  }
  return store;
}

absl::StatusOr<CheckpointKey> CheckpointVariableStore::KeyOf(
    const VariableId& id) const {
  const auto found = keys_.find({id.container, id.shared_name});
  if (found != keys_.end()) return found->second;
  if (!by_name_) return NotRestored(id);
  return CheckpointKey{id.shared_name};
}

absl::StatusOr<VariableState> CheckpointVariableStore::State(
    const VariableId& id) const {
  const absl::StatusOr<CheckpointKey> key = KeyOf(id);
  if (absl::IsNotFound(key.status()) ||
      (key.ok() && !checkpoint_.Contains(key->name))) {
    return keys_.contains({id.container, id.shared_name})
               ? VariableState::kUninitialized
               : VariableState::kMissing;
  }
  RETURN_IF_ERROR(key.status());
  RETURN_IF_ERROR(checkpoint_.Describe(*key).status());
  return VariableState::kInitialized;
}

absl::StatusOr<Tensor> CheckpointVariableStore::Value(
    const VariableId& id) const {
  ASSIGN_OR_RETURN(const CheckpointKey key, KeyOf(id));
  return checkpoint_.Read(key);
}

}  // namespace graft
