// The binary form of a message that is about to be written.
#ifndef GRAFT_GRAPH_IO_CODEC_WIRE_FORM_H_
#define GRAFT_GRAPH_IO_CODEC_WIRE_FORM_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "google/protobuf/message.h"
#include "graph/internal/packed_nodes.h"
#include "graph/io/codec/spliced_message.h"
#include "graph/io/os/output_file.h"

namespace graft {

// The deferred weights of a GraphDef, a MetaGraphDef or a SavedModel are in
// their places. Refers to the message.
class WireForm {
 public:
  // Implicit, since that is how most messages are written.
  WireForm(const google::protobuf::Message& message);
  // A graph whose `nodes`, if there are any, are apart from the `rest`.
  WireForm(const GraphDef& rest, const PackedNodes& nodes);

  const google::protobuf::Descriptor& type() const {
    return *message_.GetDescriptor();
  }
  int64_t size() const { return size_; }

  // The size must be within protobuf's limit.
  absl::Status Write(OutputStream& stream) const;

 private:
  const google::protobuf::Message& message_;
  int64_t size_;
  // Either or neither takes the place of the message.
  std::optional<std::string> wire_;
  std::optional<SplicedMessage> spliced_;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_WIRE_FORM_H_
