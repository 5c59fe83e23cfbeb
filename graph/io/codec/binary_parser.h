// Parses protobuf's binary encoding, on several threads for a large graph.
#ifndef GRAFT_GRAPH_IO_CODEC_BINARY_PARSER_H_
#define GRAFT_GRAPH_IO_CODEC_BINARY_PARSER_H_

#include "google/protobuf/message_lite.h"
#include "graph/internal/packed_nodes.h"
#include "graph/io/codec/file_weights.h"
#include "graph/io/os/file.h"

namespace graft {

// What a binary GraphDef can leave out, so that it is quicker to read.
struct Deferred {
  FileWeights weights;  // The large constants, which stay in the file.
  PackedNodes nodes;    // All those of the main graph.
};

// Gives what protobuf's own parser does, without holding the file in memory.
// The file must be within protobuf's limit on size. `deferred` may be null.
bool MergeBinaryFile(const FileContents& file,
                     google::protobuf::MessageLite& message,
                     Deferred* deferred = nullptr);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_BINARY_PARSER_H_
