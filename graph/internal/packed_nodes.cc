#include "graph/internal/packed_nodes.h"

#include <utility>

#include "graph/attrs.h"

namespace graft {

PackedNode Pack(NodeDef def) {
  return {.name = def.name(),
          .inputs = {def.input().begin(), def.input().end()},
          .def = std::make_shared<NodeDef>(std::move(def))};
}

void Unpack(PackedNodes nodes, GraphDef& graph) {
  for (PackedNode& node : nodes) {
    NodeDef& def = *graph.add_node();
    if (const auto shared = std::move(node.def); shared.use_count() == 1) {
      def = std::move(*shared);
    } else {
      def = *shared;
    }
    def.set_name(std::move(node.name));
    def.clear_input();
    for (std::string& input : node.inputs) def.add_input(std::move(input));
    if (node.colocation) {
      (*def.mutable_attr())[kColocationAttr] = *node.colocation;
    }
  }
}

}  // namespace graft
