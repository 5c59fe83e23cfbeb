// The state that nodes open: variables, tables and other resources.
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

// Whether the node of a main graph gives a handle to state, or may: it opens
// something by name, makes a resource without one, or is a custom op that looks
// as if it did either.
bool HoldsState(Node node);

// Nodes with equal names open the same state. This is the container and the
// shared name; the device does not count, since placement may be soft.
std::string StateName(const NodeDef& def);

// Stands for whatever custom ops with effects keep outside the graph. Any two
// of them are assumed to share it. No node has this StateName.
inline constexpr char kCustomState[] = "";

struct StateUse {
  Op op = Op::kOther;
  std::string op_name;
  std::string function;  // One that opens it; empty if only the graph does.
};
using StateUses = std::map<std::string, StateUse>;  // By StateName.

// The state that `nodes` and the functions they run open.
StateUses StateOpenedBy(const MutableGraphView& graph,
                        absl::Span<const Node> nodes);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_STATE_H_
