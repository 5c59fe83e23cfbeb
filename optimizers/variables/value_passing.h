// Makes a graph pass around the values of variables in place of their handles.
//
// A read becomes an Identity. A function that is given a handle gets a twin
// that takes the value, so each weight stays one constant in the main graph
// however many calls, branches and loops it goes through.
//
// All the edges of a handle change their type at once, which no series of valid
// edits of a view could do. So a view is analysed, and the plan is applied to
// the exported nodes.
#ifndef GRAFT_OPTIMIZERS_VARIABLES_VALUE_PASSING_H_
#define GRAFT_OPTIMIZERS_VARIABLES_VALUE_PASSING_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "graph/mutable_graph_view.h"

namespace graft {

// The plan for one graph or function. A variable is known by its node's id in
// the main graph, and by the index of its argument in a function.
struct ValuePlan {
  struct Edit {
    NodeDef def;  // The node's inputs stay.
    // An Identity that takes over operand 0, or a Const as a further operand.
    std::optional<NodeDef> helper;
  };

  absl::flat_hash_map<std::string, Edit> edits;  // By node name.
  // The variables whose values are used.
  std::set<int> read;
  // Why a variable must stay one. Unless this is empty, the plan is void.
  std::map<int, std::string> obstacles;
  // Of the main graph's plan: the functions to add.
  std::vector<FunctionDef> twins;
};

// `nodes` is in topological order and has the ancestors of its members. The
// caller turns the `variables` into constants.
ValuePlan PlanValuePassing(const MutableGraphView& graph,
                           absl::Span<const Node> nodes,
                           absl::Span<const Node> variables,
                           absl::Span<const Output> fetches);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_VALUE_PASSING_H_
