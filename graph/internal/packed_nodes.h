// The nodes of a graph on their way between a binary file and a view.
//
// A NodeDef with its map of attributes is some twenty objects, yet most nodes
// differ from an earlier one only in the names that they hold. So a *packed*
// node has its own names, and shares the rest.
#ifndef GRAFT_GRAPH_INTERNAL_PACKED_NODES_H_
#define GRAFT_GRAPH_INTERNAL_PACKED_NODES_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "proto/graph.pb.h"

namespace graft {

struct PackedNode {
  std::string name;
  absl::InlinedVector<std::string, 2> inputs;
  // The op, device and attributes; its own name and inputs do not count. Only
  // its last holder may change it.
  std::shared_ptr<NodeDef> def;
  // The attribute kColocationAttr, if that is not in `def`. Most often null.
  std::shared_ptr<const AttrValue> colocation;
};

using PackedNodes = std::vector<PackedNode>;

// A node that shares nothing.
PackedNode Pack(NodeDef def);

// Appends `nodes` to those of `graph`.
void Unpack(PackedNodes nodes, GraphDef& graph);

}  // namespace graft

#endif  // GRAFT_GRAPH_INTERNAL_PACKED_NODES_H_
