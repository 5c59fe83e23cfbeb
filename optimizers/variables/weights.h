// The constants that a checkpoint is to fill.
#ifndef GRAFT_OPTIMIZERS_VARIABLES_WEIGHTS_H_
#define GRAFT_OPTIMIZERS_VARIABLES_WEIGHTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/io/checkpoint.h"
#include "graph/node.h"
#include "proto/graph.pb.h"

namespace graft {

// Collects them first, so that the size is known before anything is read.
class Weights {
 public:
  // `path` is empty if there is no checkpoint.
  explicit Weights(std::string path) : path_(std::move(path)) {}

  // Opened on first use, since a model without variables need not have one.
  absl::StatusOr<const Checkpoint*> checkpoint();

  // The node `name` is to be a constant with this saved tensor.
  absl::StatusOr<Checkpoint::Info> Add(const std::string& name,
                                       const CheckpointKey& key);
  // The same for a variable's own node. Its type and shape must fit.
  absl::Status AddVariable(Node variable, const CheckpointKey& key);
  // For a variable whose value is a tensor of the graph.
  void AddComputed(Node variable, Output value);
  // For a variable that is passed around but never read.
  void AddUnread(Node variable);

  int64_t num_tensors() const { return std::ssize(first_with_key_); }
  int64_t num_bytes() const { return num_bytes_; }

  absl::Status Fill(GraphDef& graph,
                    const std::function<void(absl::string_view)>& progress);

 private:
  struct Weight {
    DataType dtype = DT_INVALID;
    std::optional<CheckpointKey> key;
    std::string same_as;  // A tensor of the graph.
  };

  std::string path_;
  std::optional<Checkpoint> checkpoint_;
  absl::flat_hash_map<std::string, Weight> weights_;  // By node name.
  // A saved tensor is stored only once.
  std::map<CheckpointKey, std::string> first_with_key_;
  int64_t num_bytes_ = 0;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_WEIGHTS_H_
