// Parses protobuf's binary encoding, on several threads for a large graph.
#ifndef GRAFT_GRAPH_IO_BINARY_PARSER_H_
#define GRAFT_GRAPH_IO_BINARY_PARSER_H_

#include "graph/io/file.h"
#include "proto/graph.pb.h"

namespace graft {

// Gives what protobuf's own parser does, while only a few pieces of the file
// are resident. The file must be within protobuf's limit on size.
bool ParseInPieces(const FileContents& file, GraphDef& graph);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_BINARY_PARSER_H_
