// A graph together with what its file says about running it.
#ifndef GRAFT_GRAPH_IO_MODEL_H_
#define GRAFT_GRAPH_IO_MODEL_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/io/sniff.h"
#include "proto/graph.pb.h"
#include "proto/meta_graph.pb.h"

namespace graft {

struct Model {
  ModelKind kind = ModelKind::kGraph;
  GraphDef graph;
  // Without its `graph_def`. Empty if the file was a GraphDef.
  MetaGraphDef meta;
  // Where a SavedModel's variables/ and assets/ are.
  std::string folder;
  // The size of the file that it came from.
  int64_t file_bytes = 0;
};

// Reads what ReadGraph does: one Model for each graph in the file.
absl::StatusOr<std::vector<Model>> ReadModels(const std::string& path);

// The graph with exactly these `tags`. Without any, that is the only one or the
// one tagged "serve". The error lists the choices.
absl::StatusOr<Model> ChooseModel(std::vector<Model> models,
                                  absl::string_view name,
                                  absl::Span<const std::string> tags);

// Reads a file, or its contents, and chooses likewise.
absl::StatusOr<Model> ReadModel(const std::string& path,
                                absl::Span<const std::string> tags = {});
absl::StatusOr<Model> ParseModel(absl::string_view bytes,
                                 absl::string_view name,
                                 absl::Span<const std::string> tags = {});

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_MODEL_H_
