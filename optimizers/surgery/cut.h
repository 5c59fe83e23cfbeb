// Making inputs of tensors that a graph computes.
#ifndef GRAFT_OPTIMIZERS_SURGERY_CUT_H_
#define GRAFT_OPTIMIZERS_SURGERY_CUT_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/model_options.h"

namespace graft {

struct Cut {
  // One for each input, of the tensor's inferred type and shape. Port 0 keeps
  // its node's name, and port 1 of "a" becomes "a_1".
  std::vector<Node> placeholders;
  // The state and the inputs that only served the part before the cut, and all
  // that is computed from them. These nodes are still in the graph.
  absl::flat_hash_set<Node> gone;
  std::vector<std::string> notes;
};

// Gives the users of each input a placeholder. `inputs` are the tensors that
// `options.inputs` name. The `outputs` are updated, and no longer wait for
// anything that came before the cut.
absl::StatusOr<Cut> CutAt(MutableGraphView& graph,
                          absl::Span<const Output> inputs,
                          std::vector<Output>& outputs,
                          const ModelOptions& options);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_SURGERY_CUT_H_
