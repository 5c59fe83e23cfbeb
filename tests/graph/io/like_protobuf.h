// Holds our binary reader to protobuf's own.
#ifndef GRAFT_TESTS_GRAPH_IO_LIKE_PROTOBUF_H_
#define GRAFT_TESTS_GRAPH_IO_LIKE_PROTOBUF_H_

#include <string>
#include <type_traits>
#include <utility>

#include "graph/base/canonical_bytes.h"
#include "graph/io/codec/binary_parser.h"
#include "graph/io/codec/node_encoder.h"
#include "graph/io/codec/wire.h"
#include "graph/io/os/file.h"
#include "gtest/gtest.h"
#include "proto/graph.pb.h"
#include "tests/support/outcome.h"
#include "tests/support/scratch_folder.h"

namespace graft {

inline std::string Field(int number, const std::string& contents) {
  std::string bytes;
  AppendVarint(number << 3 | 2, bytes);
  AppendVarint(contents.size(), bytes);
  return bytes + contents;
}

// Packed nodes must be written, and unpacked, as `expected`. That is null if
// the file is damaged.
inline void ExpectPacksAs(const FileContents& file, const GraphDef* expected) {
  GraphDef graph;
  Deferred deferred = {FileWeights(file, "graph")};
  ASSERT_EQ(MergeBinaryFile(file, graph, &deferred), expected != nullptr);
  if (expected == nullptr) return;
  const std::string bytes = CanonicalBytes(*expected);
  EXPECT_EQ(graph.node_size(), 0);
  EXPECT_TRUE(EncodeNodes(deferred.nodes) + CanonicalBytes(graph) == bytes);
  Unpack(std::move(deferred.nodes), graph);
  EXPECT_TRUE(CanonicalBytes(graph) == bytes);
}

// Expects protobuf's verdict and message, from a file and from memory. Returns
// the verdict.
template <typename Message = GraphDef>
bool ReadsLikeProtobuf(const std::string& bytes) {
  Message expected;
  const bool valid = expected.ParseFromString(bytes);
  const ScratchFolder folder;
  for (const FileContents& file :
       {Must(FileContents::Open(folder.Put("graph", bytes))),
        FileContents(bytes)}) {
    Message message;
    EXPECT_EQ(MergeBinaryFile(file, message), valid);
    EXPECT_TRUE(!valid || CanonicalBytes(message) == CanonicalBytes(expected));
  }
  if constexpr (std::is_same_v<Message, GraphDef>) {
    ExpectPacksAs(FileContents(bytes), valid ? &expected : nullptr);
  }
  return valid;
}

inline void ExpectLikeProtobuf(const std::string& bytes, bool valid) {
  EXPECT_EQ(ReadsLikeProtobuf(bytes), valid);
}

}  // namespace graft

#endif  // GRAFT_TESTS_GRAPH_IO_LIKE_PROTOBUF_H_
