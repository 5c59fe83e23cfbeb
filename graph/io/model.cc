#include "graph/io/model.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "graph/base/status_macros.h"
#include "graph/io/codec/binary_parser.h"
#include "graph/io/message_file.h"
#include "graph/io/os/file.h"

namespace graft {
namespace {

constexpr char kNoTags[] = "(no tags)";

Model ModelOf(ModelKind kind, MetaGraphDef meta) {
  Model model{kind, std::move(*meta.mutable_graph_def())};
  meta.clear_graph_def();
  model.meta = std::move(meta);
  return model;
}

// Almost any bytes that are a protobuf at all parse as a GraphDef.
bool IsPlausible(const Model& model) {
  if (!model.packed_nodes.empty()) {
    const PackedNode& first = model.packed_nodes[0];
    return !first.def->op().empty() || !first.name.empty();
  }
  const GraphDef& graph = model.graph;
  if (graph.node().empty()) return graph.has_library() || graph.has_versions();
  return !graph.node(0).op().empty() || !graph.node(0).name().empty();
}

// Packed nodes are encoded in memory before they are written. That would double
// the weights of a graph that could not leave them in its file.
void UnpackIfHeavy(Model& model) {
  constexpr int64_t kLightNodeBytes = 4 << 10;
  if (model.weights == nullptr &&
      model.file_bytes > kLightNodeBytes * std::ssize(model.packed_nodes)) {
    Unpack(std::exchange(model.packed_nodes, {}), model.graph);
  }
}

absl::StatusOr<std::vector<Model>> ParseModels(const FileContents& file,
                                               absl::string_view name,
                                               bool defer_weights) {
  Deferred deferred = {FileWeights(file, name)};
  ModelKind kind = ModelKind::kGraph;
  SavedModel saved;
  RETURN_IF_ERROR(ParseMessage(
      file, name,
      [&](ModelKind found) -> google::protobuf::Message& {
        kind = found;
        if (kind == ModelKind::kSavedModel) return saved;
        MetaGraphDef& meta = *saved.add_meta_graphs();
        if (kind == ModelKind::kMetaGraph) return meta;
        return *meta.mutable_graph_def();
      },
      defer_weights ? &deferred : nullptr));
  std::vector<Model> models;
  for (MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    models.push_back(ModelOf(kind, std::move(meta)));
    models.back().name = std::string(name);
    models.back().weights = deferred.weights.store();
    models.back().packed_nodes = std::exchange(deferred.nodes, {});
    models.back().file_bytes = std::ssize(file.bytes());
    UnpackIfHeavy(models.back());
  }
  if (models.empty() || !IsPlausible(models[0])) {
    return Invalid(name,
                   ": the file holds no TensorFlow graph; expected a GraphDef, "
                   "a MetaGraphDef or a SavedModel");
  }
  return models;
}

absl::StatusOr<std::string> FileOfSavedModel(const std::string& folder) {
  RETURN_IF_ERROR(CheckFolderReadable(folder));
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    std::string path = JoinPath(folder, name);
    if (PathExists(path)) return path;
  }
  if (PathExists(JoinPath(folder, "saved_model.cpb"))) {
    return Invalid(folder,
                   ": this SavedModel is split into chunks (saved_model.cpb), "
                   "which is not supported; save it without "
                   "experimental_image_format");
  }
  if (PathExists(JoinPath(folder, "checkpoint"))) {
    return Invalid(folder,
                   ": this is a training folder, with no saved_model.pb; pass "
                   "its .meta file or graph.pbtxt, and the folder as the "
                   "option `checkpoint`");
  }
  // TensorFlow Serving keeps each version in a numbered folder.
  return absl::NotFoundError(absl::StrCat(
      folder,
      ": the folder has no saved_model.pb or saved_model.pbtxt; pass a graph "
      "file, or the folder that holds one of these (such as a numbered version "
      "below this one)"));
}

// Finds what belongs to a model whose graph was in `file`.
void Locate(const std::string& file, Model& model) {
  const size_t slash = file.rfind('/');
  const std::string folder =
      slash == file.npos ? "./" : file.substr(0, slash + 1);
  const MetaGraphDef& meta = model.meta;
  if (model.kind == ModelKind::kSavedModel) {
    model.folder = folder;
    model.parts = PartsOfSavedModel(folder);
    const std::string prefix = JoinPath(folder, kCheckpointPrefix);
    if (PathExists(prefix + ".index")) model.checkpoint = prefix;
  } else if (meta.asset_file_def_size() > 0 ||
             meta.collection_def().contains("saved_model_assets")) {
    model.folder = folder;
    model.parts = {JoinPath(folder, "assets")};
  }
  model.parts.push_back(file);
}

absl::StatusOr<std::vector<Model>> ReadAll(const std::string& path,
                                           bool defer_weights) {
  const bool is_stream = path == kStandardStream;
  std::string file_path = path;
  if (!is_stream && IsFolder(path)) {
    ASSIGN_OR_RETURN(file_path, FileOfSavedModel(path));
  }
  const absl::StatusOr<FileContents> file = FileContents::Open(file_path);
  if (!file.ok() && PathExists(path + ".index")) {
    return Invalid(path,
                   ": this is a checkpoint, which has weights but no graph; "
                   "pass the .meta file or GraphDef, and this path as the "
                   "option `checkpoint`");
  }
  RETURN_IF_ERROR(file.status());
  ASSIGN_OR_RETURN(std::vector<Model> models,
                   ParseModels(*file, is_stream ? "standard input" : file_path,
                               defer_weights));
  for (Model& model : models) {
    model.name = is_stream ? "standard input" : path;
    if (!is_stream && model.kind != ModelKind::kGraph) Locate(file_path, model);
  }
  return models;
}

}  // namespace

void ForEachNode(
    const Model& model,
    absl::FunctionRef<void(const std::string&, const NodeDef&)> visit) {
  for (const NodeDef& def : model.graph.node()) visit(def.name(), def);
  for (const PackedNode& node : model.packed_nodes) visit(node.name, *node.def);
}

std::vector<std::string> PartsOfSavedModel(const std::string& folder) {
  std::vector<std::string> parts;
  for (const char* name :
       {"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb",
        "keras_metadata.pb", "variables", "assets", "assets.extra"}) {
    parts.push_back(JoinPath(folder, name));
  }
  return parts;
}

absl::StatusOr<Model> ChooseModel(std::vector<Model> models,
                                  const ReadOptions& options) {
  if (models.empty()) return Invalid("there is no graph to choose");
  const std::vector<std::string>& tags = options.tags;
  std::set<std::string> wanted(tags.begin(), tags.end());
  if (tags.empty()) wanted = {"serve"};
  wanted.erase("");
  std::vector<std::string> choices;
  Model* chosen = nullptr;
  for (Model& model : models) {
    const auto& own = model.meta.meta_info_def().tags();
    if (chosen == nullptr &&
        ((tags.empty() && models.size() == 1) ||
         std::set<std::string>(own.begin(), own.end()) == wanted)) {
      chosen = &model;
      continue;
    }
    choices.push_back(own.empty()
                          ? kNoTags
                          : absl::StrCat("'", absl::StrJoin(own, ","), "'"));
  }
  if (chosen != nullptr) {
    if (!options.checkpoint.empty()) chosen->checkpoint = options.checkpoint;
    chosen->other_graphs = std::move(choices);
    return std::move(*chosen);
  }
  return absl::NotFoundError(absl::StrCat(
      models[0].name, ": no graph has the tags '", absl::StrJoin(wanted, ","),
      "'; the choices for the option `tags` are ", absl::StrJoin(choices, ", "),
      std::ranges::count(choices, kNoTags) > 0
          ? "; an empty value chooses the graph without tags"
          : ""));
}

absl::StatusOr<std::vector<Model>> ReadModels(const std::string& path) {
  return ReadAll(path, /*defer_weights=*/false);
}

absl::StatusOr<Model> ReadModel(const std::string& path,
                                const ReadOptions& options) {
  ASSIGN_OR_RETURN(std::vector<Model> models,
                   ReadAll(path, options.defer_weights));
  return ChooseModel(std::move(models), options);
}

absl::StatusOr<Model> ParseModel(absl::string_view bytes,
                                 absl::string_view name,
                                 const ReadOptions& options) {
  ASSIGN_OR_RETURN(
      std::vector<Model> models,
      ParseModels(FileContents(bytes), name, /*defer_weights=*/false));
  return ChooseModel(std::move(models), options);
}

}  // namespace graft
