// Any of our messages, from and to a file.
#ifndef GRAFT_GRAPH_IO_MESSAGE_FILE_H_
#define GRAFT_GRAPH_IO_MESSAGE_FILE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"
#include "graph/io/codec/wire_form.h"
#include "graph/io/graph_file.h"
#include "graph/io/os/file.h"
#include "graph/io/sniff.h"

namespace graft {

struct Deferred;

// Parses `file` into the message that `choose` gives for its kind of content.
// Errors start with `name`. Only a binary GraphDef makes use of `deferred`.
absl::Status ParseMessage(
    const FileContents& file, absl::string_view name,
    absl::FunctionRef<google::protobuf::Message&(ModelKind)> choose,
    Deferred* deferred = nullptr);

// Reads a message of a known type, in any of the forms that ReadGraph takes.
absl::Status ReadMessage(const std::string& path,
                         google::protobuf::Message& message);

// As WriteGraph, for any message.
absl::Status WriteMessage(const WireForm& form, const std::string& path,
                          const WriteOptions& options = {});

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_MESSAGE_FILE_H_
