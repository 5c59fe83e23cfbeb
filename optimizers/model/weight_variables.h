// Moves a SavedModel's large constants to its checkpoint.
//
// TensorFlow copies a graph's constants many times while it loads the model,
// and reads a checkpoint once. A checkpoint also has no limit on its size.
#ifndef GRAFT_OPTIMIZERS_MODEL_WEIGHT_VARIABLES_H_
#define GRAFT_OPTIMIZERS_MODEL_WEIGHT_VARIABLES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/io/model.h"
#include "graph/mutable_graph_view.h"

namespace graft {

struct WeightVariable {
  Node handle;
  std::string key;  // In the checkpoint.
};

// Turns large constants into reads of new variables, and gives their values to
// `model.new_tensors`. The nodes `fixed` stay as they are, and so do
// those that gain most from it, up to `graph_bytes` in all.
absl::StatusOr<std::vector<WeightVariable>> MoveWeightsToVariables(
    MutableGraphView& graph, absl::Span<const Node> fixed, int64_t graph_bytes,
    Model& model);

// Gives `model` a saver that fills `weights`, besides doing what its saver did
// so far. Returns the restore op.
absl::StatusOr<Node> AddSaver(MutableGraphView& graph,
                              absl::Span<const WeightVariable> weights,
                              Model& model);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_MODEL_WEIGHT_VARIABLES_H_
