#include "graph/io/saved_model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/io/os/file.h"

namespace graft {
namespace {

constexpr char kInitSignature[] = "__saved_model_init_op";
constexpr char kMainOpCollection[] = "saved_model_main_op";

// Recurses as deeply as the message nests.
void AddTensors(const std::string& key, TensorInfoProto& info,
                std::vector<SignatureTensor>& tensors) {
  if (info.has_coo_sparse()) {
    TensorInfoProto::CooSparse& sparse = *info.mutable_coo_sparse();
    tensors.push_back({key + "/values", sparse.mutable_values_tensor_name()});
    tensors.push_back({key + "/indices", sparse.mutable_indices_tensor_name()});
    tensors.push_back(
        {key + "/dense_shape", sparse.mutable_dense_shape_tensor_name()});
  } else if (info.has_composite_tensor()) {
    int index = 0;
    for (auto& part : *info.mutable_composite_tensor()->mutable_components()) {
      AddTensors(absl::StrCat(key, "/", index++), part, tensors);
    }
  } else {
    tensors.push_back({key, info.mutable_name(), &info});
  }
}

}  // namespace

std::string CheckpointPrefix(const Model& model) {
  return JoinPath(model.folder, kCheckpointPrefix);
}

std::vector<std::string> SignatureKeys(const MetaGraphDef& meta) {
  std::vector<std::string> keys;
  for (const auto& entry : meta.signature_def()) {
    if (!absl::StartsWith(entry.first, "__saved_model_")) {
      keys.push_back(entry.first);
    }
  }
  std::ranges::sort(keys);
  return keys;
}

absl::StatusOr<std::vector<std::string>> ChooseSignatures(
    const MetaGraphDef& meta, std::vector<std::string> wanted) {
  const std::vector<std::string> keys = SignatureKeys(meta);
  if (wanted.empty()) wanted = {keys.size() == 1 ? keys[0] : kDefaultSignature};
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  for (const std::string& key : wanted) {
    if (std::ranges::binary_search(keys, key)) continue;
    return absl::NotFoundError(absl::StrCat(
        "there is no signature '", key, "'; ",
        keys.empty()
            ? "the model has none, so name its outputs with the option "
              "`fetches`"
            : absl::StrCat("the choices for the option `signatures` are '",
                           absl::StrJoin(keys, "', '"), "'")));
  }
  return wanted;
}

std::vector<SignatureTensor> TensorsOf(TensorInfos& infos) {
  std::vector<std::string> keys;
  for (const auto& entry : infos) keys.push_back(entry.first);
  std::ranges::sort(keys);
  std::vector<SignatureTensor> tensors;
  for (const std::string& key : keys) AddTensors(key, infos[key], tensors);
  return tensors;
}

std::vector<std::string> InitializersOf(const MetaGraphDef& meta) {
  if (meta.signature_def().contains(kInitSignature)) {
    const auto& outputs = meta.signature_def().at(kInitSignature).outputs();
    if (outputs.contains(kInitSignature)) {
      return {outputs.at(kInitSignature).name()};
    }
  }
  for (const char* key : {kMainOpCollection, "legacy_init_op"}) {
    if (!meta.collection_def().contains(key)) continue;
    const auto& nodes = meta.collection_def().at(key).node_list().value();
    return {nodes.begin(), nodes.end()};
  }
  return {};
}

std::vector<std::string> TableInitializersOf(const MetaGraphDef& meta) {
  const auto found = meta.collection_def().find(kTableInitializers);
  if (found == meta.collection_def().end()) return {};
  const auto& nodes = found->second.node_list().value();
  return {nodes.begin(), nodes.end()};
}

void SetInitializer(MetaGraphDef& meta, const std::string& node) {
  (*meta.mutable_collection_def())[kMainOpCollection]
      .mutable_node_list()
      ->add_value(node);
}

std::vector<AssetFileDef> AssetsOf(const MetaGraphDef& meta) {
  std::vector<AssetFileDef> assets(meta.asset_file_def().begin(),
                                   meta.asset_file_def().end());
  const auto older = meta.collection_def().find("saved_model_assets");
  if (!assets.empty() || older == meta.collection_def().end()) return assets;
  for (const google::protobuf::Any& any : older->second.any_list().value()) {
    AssetFileDef asset;
    if (asset.ParseFromString(any.value())) assets.push_back(std::move(asset));
  }
  return assets;
}

}  // namespace graft
