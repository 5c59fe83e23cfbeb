// Protobuf's binary encoding, with short cuts for nodes and their weights.
#ifndef GRAFT_GRAPH_IO_CODEC_DECODER_H_
#define GRAFT_GRAPH_IO_CODEC_DECODER_H_

#include "absl/strings/string_view.h"
#include "google/protobuf/message_lite.h"
#include "graph/internal/packed_nodes.h"
#include "graph/io/os/file.h"

namespace graft {

class FileWeights;
class NodePacker;

// What the decoder may keep out of a GraphDef. Each may be null.
struct KeptApart {
  FileWeights* weights = nullptr;  // Takes the large constants.
  // The nodes up to the first field that is left to protobuf go to `nodes`.
  NodePacker* packer = nullptr;
  PackedNodes* nodes = nullptr;
};

// Like MergeBinary, for a part of `file`.
bool MergePart(const FileContents& file, absl::string_view part,
               google::protobuf::MessageLite& message, int depth,
               const KeptApart& apart = {});

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_DECODER_H_
