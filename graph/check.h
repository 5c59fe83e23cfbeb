// Validation beyond what MutableGraphView guarantees.
#ifndef GRAFT_GRAPH_CHECK_H_
#define GRAFT_GRAPH_CHECK_H_

#include "absl/status/status.h"
#include "graph/mutable_graph_view.h"

namespace graft {

// Fails, naming a node, on a cycle that does not pass from a NextIteration to a
// Merge, and on a constant whose value is malformed.
absl::Status Validate(const MutableGraphView& view);

}  // namespace graft

#endif  // GRAFT_GRAPH_CHECK_H_
