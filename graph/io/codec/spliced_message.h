// The wire form of a message whose deferred weights are still in their files.
#ifndef GRAFT_GRAPH_IO_CODEC_SPLICED_MESSAGE_H_
#define GRAFT_GRAPH_IO_CODEC_SPLICED_MESSAGE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "graph/internal/weight_store.h"
#include "graph/io/os/file.h"

namespace graft {

// Takes the wire form of a message with references to weights, and notes what
// has to change: each reference becomes a `tensor_content`, and each message
// around one becomes longer. The bytes are those of the message with its
// weights loaded.
class SplicedMessage {
 public:
  // The messages on the way to a constant's value.
  enum class Type : uint8_t {
    kSavedModel,
    kMetaGraph,
    kGraph,
    kLibrary,
    kFunction,
    kNode,
    kAttrEntry,
    kAttrValue,
    kTensor,
  };

  SplicedMessage(std::string wire, Type type);
  SplicedMessage(const SplicedMessage&) = delete;
  SplicedMessage& operator=(const SplicedMessage&) = delete;

  int64_t size() const { return size_; }

  // Holds one small piece of a weight at a time.
  absl::Status Stream(ByteSink sink) const;

 private:
  // `replaced`, a part of `wire_`, gives way to `head` and then to `weight`.
  struct Splice {
    absl::string_view replaced;
    std::string head;
    const WeightSource* weight = nullptr;
  };

  // Returns the size that `message` will have.
  int64_t Plan(absl::string_view message, Type type);

  const std::string wire_;
  std::vector<Splice> splices_;  // In the order of `wire_`.
  int64_t size_;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_SPLICED_MESSAGE_H_
