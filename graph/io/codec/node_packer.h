// From the binary form of nodes to packed nodes.
#ifndef GRAFT_GRAPH_IO_CODEC_NODE_PACKER_H_
#define GRAFT_GRAPH_IO_CODEC_NODE_PACKER_H_

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "graph/internal/packed_nodes.h"

namespace graft {

// Nodes whose op, device and attributes have the same bytes get one def, which
// is decoded once. Belongs to one thread.
class NodePacker {
 public:
  using Decode = absl::FunctionRef<void(absl::string_view, NodeDef&)>;

  // Appends the node that `bytes` encode to `nodes`. Returns false instead if
  // it is large, or one of its fields is unusual or damaged.
  bool Pack(absl::string_view bytes, Decode decode, PackedNodes& nodes);

 private:
  // Fills in the name, the inputs and the colocation, and leaves the other
  // fields in `rest_`.
  bool Split(absl::string_view bytes, PackedNode& node);
  bool TakeColocation(absl::string_view entry, PackedNode& node);

  std::string rest_;
  // By their bytes.
  absl::flat_hash_map<std::string, std::shared_ptr<NodeDef>> defs_;
  absl::flat_hash_map<std::string, std::shared_ptr<AttrValue>> colocations_;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_NODE_PACKER_H_
