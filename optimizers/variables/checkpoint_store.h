// A VariableStore over a checkpoint.
#ifndef GRAFT_OPTIMIZERS_VARIABLES_CHECKPOINT_STORE_H_
#define GRAFT_OPTIMIZERS_VARIABLES_CHECKPOINT_STORE_H_

#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "graph/io/checkpoint.h"
#include "graph/variable_store.h"
#include "proto/graph.pb.h"

namespace graft {

// Holds the variables of a graph as they would be after a restore, whatever
// their device. A value is read, and its checksum verified, by Value alone.
class CheckpointVariableStore : public VariableStore {
 public:
  // `restore_op` is the saver's, if it is known. Only if `graph` has no restore
  // op at all is a variable looked up by its name.
  static absl::StatusOr<CheckpointVariableStore> Create(
      Checkpoint checkpoint, const GraphDef& graph,
      const std::string& restore_op = "");

  absl::StatusOr<VariableState> State(const VariableId& id) const override;
  absl::StatusOr<Tensor> Value(const VariableId& id) const override;

 private:
  explicit CheckpointVariableStore(Checkpoint checkpoint)
      : checkpoint_(std::move(checkpoint)) {}

  // kNotFound if nothing restores the variable.
  absl::StatusOr<CheckpointKey> KeyOf(const VariableId& id) const;

  Checkpoint checkpoint_;
  bool by_name_ = false;
  // For the variables of the main graph, by container and shared name.
  std::map<std::pair<std::string, std::string>, absl::StatusOr<CheckpointKey>>
      keys_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_CHECKPOINT_STORE_H_
