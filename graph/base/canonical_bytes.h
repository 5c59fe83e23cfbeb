// Exact comparison of messages.
#ifndef GRAFT_GRAPH_BASE_CANONICAL_BYTES_H_
#define GRAFT_GRAPH_BASE_CANONICAL_BYTES_H_

#include <limits>
#include <string>

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/message_lite.h"

namespace graft {

// The wire form with maps in key order. Unlike protobuf's own comparison, it
// tells -0 from 0. Empty if the message is past protobuf's limit on size.
inline std::string CanonicalBytes(
    const google::protobuf::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  if (size > std::numeric_limits<int>::max()) return "";
  std::string bytes(size, '\0');
  google::protobuf::io::ArrayOutputStream array(bytes.data(),
                                                static_cast<int>(size));
  google::protobuf::io::CodedOutputStream out(&array);
  out.SetSerializationDeterministic(true);
  message.SerializeWithCachedSizes(&out);
  out.Trim();
  return bytes;
}

}  // namespace graft

#endif  // GRAFT_GRAPH_BASE_CANONICAL_BYTES_H_
