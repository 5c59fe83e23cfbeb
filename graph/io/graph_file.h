// Reading and writing graphs. The path "-" is standard input or output.
#ifndef GRAFT_GRAPH_IO_GRAPH_FILE_H_
#define GRAFT_GRAPH_IO_GRAPH_FILE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/graph.pb.h"

namespace graft {

// Reads the graph of a GraphDef, a MetaGraphDef or a SavedModel (its folder or
// its file; of several graphs, the one tagged "serve"). Binary, text or JSON,
// gzipped or not: all of that is told from the content. Errors name the file,
// and for text the line and column. The graph is parsed but not validated.
absl::StatusOr<GraphDef> ReadGraph(const std::string& path);

// The same for the contents of a file; `name` is for messages.
absl::StatusOr<GraphDef> ParseGraph(absl::string_view bytes,
                                    absl::string_view name);

enum class FileFormat : uint8_t { kBinary, kText };

// Text for ".pbtxt" and the like, an error for the extension of a format that
// WriteGraph does not write, and otherwise binary. A final ".gz" is ignored.
absl::StatusOr<FileFormat> FormatOfName(absl::string_view path);

struct WriteOptions {
  // By default, FormatOfName(path).
  std::optional<FileFormat> format;

  // Text cannot hold unknown fields or the payload of a NaN, so they are an
  // error. If this is set, they become comments instead, and it receives a
  // description of the first.
  std::string* text_loss = nullptr;
};

// Equal graphs give equal bytes; a name that ends in ".gz" has them gzipped.
// After a failure, an earlier file at `path` is as it was.
absl::Status WriteGraph(const GraphDef& graph, const std::string& path,
                        const WriteOptions& options = {});

// Any other file, with the same care for an earlier one.
absl::Status WriteFile(const std::string& path, absl::string_view contents);
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_GRAPH_FILE_H_
