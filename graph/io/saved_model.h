// The conventions of a SavedModel.
#ifndef GRAFT_GRAPH_IO_SAVED_MODEL_H_
#define GRAFT_GRAPH_IO_SAVED_MODEL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/io/model.h"
#include "proto/meta_graph.pb.h"

namespace graft {

inline constexpr char kDefaultTag[] = "serve";
inline constexpr char kDefaultSignature[] = "serving_default";

std::string CheckpointPrefix(const Model& model);

// In ascending order, without those that only name an op for the loader.
std::vector<std::string> SignatureKeys(const MetaGraphDef& meta);

// The `wanted` keys in ascending order, if there are such signatures. Without
// any: the default signature or the only one. The error lists the choices.
absl::StatusOr<std::vector<std::string>> ChooseSignatures(
    const MetaGraphDef& meta, std::vector<std::string> wanted);

// One tensor of a signature's inputs or outputs.
struct SignatureTensor {
  // A part of a sparse or ragged value is "key/values", "key/0" and so on.
  std::string key;
  std::string* name = nullptr;
  TensorInfoProto* info = nullptr;  // Null for a part of a sparse value.
};

using TensorInfos = google::protobuf::Map<std::string, TensorInfoProto>;

// In order of key, pointing into `infos`.
std::vector<SignatureTensor> TensorsOf(TensorInfos& infos);

// The nodes that a loader runs once, after it has restored the variables.
std::vector<std::string> InitializersOf(const MetaGraphDef& meta);
void SetInitializer(MetaGraphDef& meta, const std::string& node);

// Where there are no such nodes, Python's loader runs those of this collection.
inline constexpr char kTableInitializers[] = "table_initializer";
std::vector<std::string> TableInitializersOf(const MetaGraphDef& meta);

std::vector<AssetFileDef> AssetsOf(const MetaGraphDef& meta);

// The entry of a checkpoint that says which Python object has which tensors.
inline constexpr char kObjectsKey[] = "_CHECKPOINTABLE_OBJECT_GRAPH";

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_SAVED_MODEL_H_
