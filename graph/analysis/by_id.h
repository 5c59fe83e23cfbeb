// Tables that are indexed by the ids of a graph that grows.
#ifndef GRAFT_GRAPH_ANALYSIS_BY_ID_H_
#define GRAFT_GRAPH_ANALYSIS_BY_ID_H_

#include <cstddef>
#include <vector>

#include "graph/node.h"

namespace graft {

// The entry of `node`, for which `table` grows if it has to. There are about
// `id_limit` nodes. Room that is never used is never touched, so it costs less
// than moving a large table would.
template <typename Entry>
Entry& EntryOf(Node node, std::vector<Entry>& table, size_t id_limit) {
  if (static_cast<size_t>(node.id()) >= table.size()) {
    if (table.empty()) table.reserve(2 * id_limit);
    table.resize(id_limit);
  }
  return table[node.id()];
}

}  // namespace graft

#endif  // GRAFT_GRAPH_ANALYSIS_BY_ID_H_
