// Which nodes of a graph have to run for some others to run.
#ifndef GRAFT_GRAPH_ANALYSIS_ANCESTORS_H_
#define GRAFT_GRAPH_ANALYSIS_ANCESTORS_H_

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "graph/mutable_graph_view.h"

namespace graft {

// `roots` and all that they wait for, in topological order.
std::vector<Node> Ancestors(const MutableGraphView& graph,
                            absl::Span<const Node> roots);

// The same in no particular order, in time that depends only on their number.
std::vector<Node> UnorderedAncestors(absl::Span<const Node> roots);

// The same as a set, for the nodes of `tensors`.
absl::flat_hash_set<Node> AncestorSet(absl::Span<const Output> tensors);

// Deletes all nodes but `live`, which has the ancestors of its members.
absl::Status KeepOnlyNodes(MutableGraphView& graph,
                           absl::Span<const Node> live);

}  // namespace graft

#endif  // GRAFT_GRAPH_ANALYSIS_ANCESTORS_H_
