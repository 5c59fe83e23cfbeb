#include "graph/io/model_summary.h"

#include "absl/strings/str_join.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/io/checkpoint.h"
#include "graph/io/model.h"
#include "graph/io/os/file.h"
#include "graph/io/saved_model.h"

namespace graft {
namespace {

using Value = ModelSummary::Value;

std::vector<Value> ValuesOf(TensorInfos infos) {
  std::vector<Value> values;
  for (const SignatureTensor& tensor : TensorsOf(infos)) {
    Value& value = values.emplace_back(Value{tensor.key, *tensor.name});
    value.shape.set_unknown_rank(true);
    if (tensor.info == nullptr) continue;
    value.dtype = tensor.info->dtype();
    value.shape = tensor.info->tensor_shape();
  }
  return values;
}

absl::Status ListVariables(const Model& model, std::vector<Value>& variables) {
  if (!PathExists(CheckpointPrefix(model) + ".index")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                   Checkpoint::Open(CheckpointPrefix(model)));
  for (const std::string& name : checkpoint.Names()) {
    if (name == kObjectsKey) continue;
    ASSIGN_OR_RETURN(const Checkpoint::Info info, checkpoint.Describe({name}));
    Value& value = variables.emplace_back(Value{name, "", info.dtype});
    for (const int64_t size : info.dims) value.shape.add_dim()->set_size(size);
  }
  return absl::OkStatus();
}

std::string Describe(const Value& value) {
  std::string text = value.key;
  if (value.dtype != DT_INVALID) {
    absl::StrAppend(&text, ": ", DTypeName(value.dtype));
  }
  if (!value.shape.unknown_rank()) {
    const auto size = [](std::string* out, const TensorShapeProto::Dim& dim) {
      *out += dim.size() < 0 ? "?" : absl::StrCat(dim.size());
    };
    absl::StrAppend(&text, "[", absl::StrJoin(value.shape.dim(), ",", size),
                    "]");
  }
  if (!value.tensor.empty()) absl::StrAppend(&text, " (", value.tensor, ")");
  return text;
}

}  // namespace

std::vector<ModelSummary::Signature> SignaturesOf(const Model& model) {
  std::vector<ModelSummary::Signature> signatures;
  for (const std::string& key : SignatureKeys(model.meta)) {
    const SignatureDef& signature = model.meta.signature_def().at(key);
    signatures.push_back(
        {key, ValuesOf(signature.inputs()), ValuesOf(signature.outputs())});
  }
  return signatures;
}

ModelSummary SummarizeModels(absl::Span<const Model> models) {
  ModelSummary summary;
  if (models.empty() || models[0].kind == ModelKind::kGraph) return summary;
  for (const Model& model : models) {
    ModelSummary::Graph& graph = summary.graphs.emplace_back();
    const auto& tags = model.meta.meta_info_def().tags();
    graph.tags.assign(tags.begin(), tags.end());
    graph.signatures = SignaturesOf(model);
    for (const AssetFileDef& asset : AssetsOf(model.meta)) {
      graph.assets.push_back(asset.filename());
    }
  }
  if (models[0].kind == ModelKind::kSavedModel) {
    summary.checkpoint_problem =
        std::string(ListVariables(models[0], summary.variables).message());
  }
  return summary;
}

std::string FormatSummary(const ModelSummary& summary, size_t most_variables) {
  std::string text;
  const auto line = [&](absl::string_view label, const absl::AlphaNum& rest) {
    absl::StrAppend(&text, label, EscapeNewlines(rest.Piece()), "\n");
  };
  for (const ModelSummary::Graph& graph : summary.graphs) {
    if (!graph.tags.empty()) line("Tags: ", absl::StrJoin(graph.tags, ","));
    for (const ModelSummary::Signature& signature : graph.signatures) {
      line("  Signature ", signature.key);
      for (const Value& input : signature.inputs) {
        line("    input  ", Describe(input));
      }
      for (const Value& output : signature.outputs) {
        line("    output ", Describe(output));
      }
    }
    for (const std::string& asset : graph.assets) line("  Asset ", asset);
  }
  if (!summary.variables.empty()) line("Variables: ", summary.variables.size());
  const absl::Span<const Value> variables = summary.variables;
  for (const Value& variable : variables.subspan(0, most_variables)) {
    line("  ", Describe(variable));
  }
  if (variables.size() > most_variables) {
    line("  and ", absl::StrCat(variables.size() - most_variables,
                                " more; the option `shapes` lists all"));
  }
  if (!summary.checkpoint_problem.empty()) {
    line("The variables cannot be listed: ", summary.checkpoint_problem);
  }
  return text;
}

}  // namespace graft
