#include "graph/io/tfjs/tfjs_writer.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "graph/base/json.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/io/earlier_model.h"
#include "graph/io/graph_file.h"
#include "graph/io/os/file.h"
#include "graph/io/os/staged_folder.h"
#include "graph/io/saved_model.h"
#include "graph/io/tfjs/shards.h"
#include "graph/io/tfjs/topology.h"

namespace graft {
namespace {

constexpr char kFormat[] = "graph-model";

// One side of the signature. Its nodes are added to `nodes`.
absl::StatusOr<Json> SignatureJson(TensorInfos infos, bool are_outputs,
                                   MutableGraphView& graph,
                                   std::vector<Node>& nodes) {
  Json json = Json::object();
  for (const SignatureTensor& entry : TensorsOf(infos)) {
    ASSIGN_OR_RETURN(Output tensor, graph.FindOutput(*entry.name));
    // TensorFlow.js knows one key for each node, and only for its first output.
    if (are_outputs &&
        (tensor.port() > 0 || std::ranges::count(nodes, tensor.node()) > 0)) {
      ASSIGN_OR_RETURN(
          tensor, NodeBuilder(op::kIdentity, tensor.node().name() + "/output")
                      .Inputs({tensor})
                      .AddTo(graph));
    }
    nodes.push_back(tensor.node());
    Json& info = json[entry.key];
    info = {{"name", tensor.name()}, {"dtype", DataType_Name(tensor.dtype())}};
    if (entry.info != nullptr) {
      info["tensorShape"] = tfjs::ShapeJson(entry.info->tensor_shape());
    }
  }
  return json;
}

// The nodes that fill the tables, when the model is loaded.
absl::StatusOr<std::vector<Node>> TableFillers(const Model& model,
                                               const MutableGraphView& graph) {
  absl::flat_hash_set<Node> at_load;
  for (const std::string& name : InitializersOf(model.meta)) {
    at_load.insert(graph.FindNode(ParseTensorName(name).node));
  }
  std::vector<Node> fillers;
  absl::flat_hash_set<Output> filled;
  const std::vector<Node> order = graph.TopologicalOrder();
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    const bool fills = node->op() == op::kLookupTableImportV2;
    if (!at_load.contains(*node)) {
      if (!fills) continue;
      return Invalid(
          "TensorFlow.js can fill a table only when it loads the "
          "model, but '",
          node->name(), "' does so later");
    }
    for (const Output input : node->inputs()) at_load.insert(input.node());
    at_load.insert(node->controls().begin(), node->controls().end());
    if (!fills) continue;
    fillers.push_back(*node);
    filled.insert(node->input(0));
  }
  for (const Node node : order) {
    if (node.op() == op::kLookupTableFindV2 &&
        !filled.contains(node.input(0))) {
      return Invalid("nothing fills the table that '", node.name(),
                     "' reads when the model is loaded");
    }
  }
  return fillers;
}

}  // namespace

absl::StatusOr<int64_t> WriteTfJsModel(const Model& model,
                                       const std::string& folder) {
  const std::vector<std::string> keys = SignatureKeys(model.meta);
  if (keys.size() != 1) {
    return Invalid(
        "a TensorFlow.js model has one signature; choose with the option "
        "`signatures` among: ",
        absl::StrJoin(keys, ", "));
  }
  const SignatureDef& signature = model.meta.signature_def().at(keys[0]);
  ASSIGN_OR_RETURN(MutableGraphView graph,
                   MutableGraphView::Borrow(model.graph));
  std::vector<Node> roots;
  Json json = {{"format", kFormat}, {"convertedBy", "Graft"}};
  ASSIGN_OR_RETURN(json["signature"]["inputs"],
                   SignatureJson(signature.inputs(), false, graph, roots));
  ASSIGN_OR_RETURN(json["signature"]["outputs"],
                   SignatureJson(signature.outputs(), true, graph, roots));
  ASSIGN_OR_RETURN(const std::vector<Node> fillers, TableFillers(model, graph));

  tfjs::Shards shards;
  tfjs::Topology topology(graph, shards);
  ASSIGN_OR_RETURN(json["modelTopology"], topology.Of(roots));
  if (!fillers.empty()) {
    ASSIGN_OR_RETURN(json["modelInitializer"], topology.Of(fillers));
  }
  json["weightsManifest"] = shards.Manifest();
  const std::string text = JsonText(json);
  const auto fill = [&](const std::string& staging) -> absl::Status {
    RETURN_IF_ERROR(shards.Write(staging));
    RETURN_IF_ERROR(WriteFile(JoinPath(staging, kTfJsFileName), text));
    return KeepUsersFiles(folder, staging, FilesOfTfJsModel);
  };
  RETURN_IF_ERROR(ReplaceFolder(folder, fill));
  return shards.bytes() + std::ssize(text);
}

absl::StatusOr<std::set<std::string>> FilesOfTfJsModel(
    const std::string& folder) {
  const std::string path = JoinPath(folder, kTfJsFileName);
  std::set<std::string> files;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return files;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || json["format"] != kFormat) {
    return absl::AlreadyExistsError(
        path +
        " is not a graph model, and would be lost; write to another folder");
  }
  files.insert(kTfJsFileName);
  for (const Json& group : json["weightsManifest"]) {
    const auto paths = group.find("paths");
    if (paths == group.end()) continue;
    for (const Json& name : *paths) {
      if (name.is_string() && name.get<std::string>().ends_with(".bin")) {
        files.insert(name.get<std::string>());
      }
    }
  }
  return files;
}

}  // namespace graft
