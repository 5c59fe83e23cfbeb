// From packed nodes to their binary form.
#ifndef GRAFT_GRAPH_IO_CODEC_NODE_ENCODER_H_
#define GRAFT_GRAPH_IO_CODEC_NODE_ENCODER_H_

#include <string>

#include "graph/internal/packed_nodes.h"

namespace graft {

// The CanonicalBytes of a GraphDef that holds just these nodes.
std::string EncodeNodes(const PackedNodes& nodes);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_NODE_ENCODER_H_
