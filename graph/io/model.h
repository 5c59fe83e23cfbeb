// A graph together with what its file says about running it.
#ifndef GRAFT_GRAPH_IO_MODEL_H_
#define GRAFT_GRAPH_IO_MODEL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/internal/packed_nodes.h"
#include "graph/io/sniff.h"
#include "graph/tensor.h"
#include "proto/graph.pb.h"
#include "proto/meta_graph.pb.h"

namespace graft {

class WeightStore;

// Of a SavedModel's checkpoint, within its folder.
inline constexpr char kCheckpointPrefix[] = "variables/variables";

// What a model can be written as.
enum class ModelFormat : uint8_t {
  kGraphDef,    // One file, which holds no state.
  kSavedModel,  // A folder.
  kTfJs,        // A model.json with its shards, for TensorFlow.js.
};

struct Model {
  ModelKind kind = ModelKind::kGraph;
  GraphDef graph;
  // Without its `graph_def`. Empty if the file was a GraphDef.
  MetaGraphDef meta;
  // Where its assets/ are. Empty if it has no such folder.
  std::string folder;
  // The files of assets/ that a SavedModel is written without.
  std::set<std::string> dropped_assets;

  // The values of the variables, as Checkpoint::Open takes it; may be empty.
  std::string checkpoint;
  // A SavedModel is written with these tensors of `checkpoint`, by default all,
  // and with the new ones. Those may still be in the files of `weights`.
  std::optional<std::set<std::string>> kept_tensors;
  std::map<std::string, Tensor> new_tensors;
  std::shared_ptr<const WeightStore> weights;

  // The path that it was read from, and the size of its graph's file.
  std::string name;
  int64_t file_bytes = 0;
  // The files and folders that it came from, which no output may change. A bare
  // graph has none, and may be rewritten in place.
  std::vector<std::string> parts;
  // The tags of the other graphs in its file, each as "'a,b'".
  std::vector<std::string> other_graphs;
  // Whether it was optimized to be written as ModelFormat::kTfJs.
  bool is_for_tfjs = false;

  // Holds the nodes in place of `graph`, after ReadOptions::defer_weights.
  PackedNodes packed_nodes;
};

// Calls `visit` on each node of the main graph, packed or not. The def's own
// name does not count.
void ForEachNode(
    const Model& model,
    absl::FunctionRef<void(const std::string& name, const NodeDef& def)> visit);

// The files and folders that a SavedModel in `folder` may consist of.
std::vector<std::string> PartsOfSavedModel(const std::string& folder);

struct ReadOptions {
  // The graph with exactly these tags. Without any, the only graph or the one
  // tagged "serve". One empty string stands for the graph that has no tags.
  std::vector<std::string> tags;
  // By default, a SavedModel's own.
  std::string checkpoint;
  // Leaves the large constants of a binary GraphDef in its file, and packs its
  // nodes, which saves time and memory. Only OptimizeModel and WriteModel can
  // read such a graph.
  bool defer_weights = false;
};

// Reads what ReadGraph does, but not yet the weights in a checkpoint: those
// files must stay until the model is written.
absl::StatusOr<Model> ReadModel(const std::string& path,
                                const ReadOptions& options = {});

// The same for the contents of a file; `name` is for messages.
absl::StatusOr<Model> ParseModel(absl::string_view bytes,
                                 absl::string_view name,
                                 const ReadOptions& options = {});

// The two steps of ReadModel: one Model for each graph in the file, and the
// choice among them, whose error lists the tags.
absl::StatusOr<std::vector<Model>> ReadModels(const std::string& path);
absl::StatusOr<Model> ChooseModel(std::vector<Model> models,
                                  const ReadOptions& options);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_MODEL_H_
