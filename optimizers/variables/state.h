// Which nodes a run needs, and what state they open.
#ifndef GRAFT_OPTIMIZERS_VARIABLES_STATE_H_
#define GRAFT_OPTIMIZERS_VARIABLES_STATE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "graph/mutable_graph_view.h"
#include "graph/op_families.h"

namespace graft {

// How deeply the analyses of variables follow calls.
inline constexpr int kMaxCallDepth = 200;

// Whether the op opens something by name: a variable, a table, a queue.
bool OpensState(const OpInfo& info);

// Nodes with equal names open the same state. This is the container and the
// shared name; the device does not count, since placement may be soft.
std::string StateName(const NodeDef& def);

// `roots` and all that they wait for, in topological order.
std::vector<Node> Ancestors(const MutableGraphView& graph,
                            absl::Span<const Node> roots);

struct StateUse {
  Op op = Op::kOther;
  std::string function;  // One that opens it; empty if only the graph does.
};

// The state that `nodes` and the functions they run open, by StateName.
std::map<std::string, StateUse> StateOpenedBy(const MutableGraphView& graph,
                                              absl::Span<const Node> nodes);

// tf.saved_model.load finds a bare graph's variables by name, among those of
// the whole process. This ends their names with a checksum of the graph's nodes
// and weights, so that other models do not share them.
void MakeVariablesPrivate(GraphDef& graph);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_STATE_H_
