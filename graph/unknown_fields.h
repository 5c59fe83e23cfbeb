// Fields that a newer TensorFlow wrote and our schemas do not have.
#ifndef GRAFT_GRAPH_UNKNOWN_FIELDS_H_
#define GRAFT_GRAPH_UNKNOWN_FIELDS_H_

#include "google/protobuf/message.h"
#include "google/protobuf/unknown_field_set.h"

namespace graft {

// For code that rebuilds a message field by field.
inline void CopyUnknownFields(const google::protobuf::Message& from,
                              google::protobuf::Message& to) {
  const auto& fields = from.GetReflection()->GetUnknownFields(from);
  if (fields.empty()) return;
  to.GetReflection()->MutableUnknownFields(&to)->MergeFrom(fields);
}

}  // namespace graft

#endif  // GRAFT_GRAPH_UNKNOWN_FIELDS_H_
