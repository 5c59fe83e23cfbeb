#include <string>
#include <utility>
#include <vector>

#include "graph/base/json.h"
#include "graph/dtype.h"
#include "graph/endpoints.h"
#include "shape/symbols.h"
#include "tools/inspect/inspection.h"

namespace graft::inspect {
namespace {

Json Names(const std::vector<Output>& tensors) {
  Json names = Json::array();
  for (const Output tensor : tensors) names.push_back(FullName(tensor));
  return names;
}

Json Counts(const std::vector<Count>& counts) {
  Json json = Json::object();
  for (const auto& [name, count] : counts) AppendMember(json, name, count);
  return json;
}

Json Totals(const Storage& storage) {
  return {{"tensors", storage.tensors},
          {"parameters", storage.elements},
          {"bytes", storage.bytes}};
}

// What is unknown is null.
Json Type(DataType dtype, const Shape& shape, SymbolNames& names) {
  Json json = {{"dtype", nullptr}, {"shape", nullptr}};
  if (dtype != DT_INVALID) json["dtype"] = std::string(DTypeName(dtype));
  if (!shape.has_rank()) return json;
  Json& sizes = json["shape"] = Json::array();
  for (const Dim size : shape.dims()) {
    sizes.push_back(size.is_unknown() ? Json()
                    : size.known()    ? Json(size.value())
                                      : Json(names.Spell(size)));
  }
  return json;
}

Json Values(const std::vector<ModelSummary::Value>& values,
            SymbolNames& names) {
  Json json = Json::object();
  for (const ModelSummary::Value& value : values) {
    Json entry = Json::object();
    if (!value.tensor.empty()) entry["tensor"] = value.tensor;
    entry.update(Type(value.dtype, Shape::FromProto(value.shape), names));
    AppendMember(json, value.key, std::move(entry));
  }
  return json;
}

Json Graphs(const ModelSummary& model, SymbolNames& names) {
  Json graphs = Json::array();
  for (const ModelSummary::Graph& graph : model.graphs) {
    Json signatures = Json::object();
    for (const ModelSummary::Signature& signature : graph.signatures) {
      AppendMember(signatures, signature.key,
                   {{"inputs", Values(signature.inputs, names)},
                    {"outputs", Values(signature.outputs, names)}});
    }
    graphs.push_back({{"tags", graph.tags},
                      {"signatures", std::move(signatures)},
                      {"assets", graph.assets}});
  }
  return graphs;
}

}  // namespace

std::string ToJson(const Inspection& inspection) {
  const Inspection& i = inspection;
  SymbolNames names(i.shapes.symbols());
  Json json = {{"nodes", i.view.num_nodes()},
               {"needed_nodes", i.needed_nodes},
               {"producer", i.view.producer_version()},
               {"inputs", Names(i.inputs)},
               {"outputs", Names(i.outputs)},
               {"ops", Counts(i.ops)},
               {"unknown_ops", Counts(i.unknown_ops)},
               {"functions", Counts(i.functions)},
               {"constants", Totals(i.constants)},
               {"variables", Totals(i.variables)},
               {"meta_graphs", Graphs(i.model, names)},
               {"checkpoint", Values(i.model.variables, names)},
               {"layers", Json::object()},
               {"warnings", Json::array()},
               {"tensors", Json::object()}};
  for (const ShapeWarning& warning : i.shapes.warnings()) {
    json["warnings"].push_back(warning.message);
  }
  for (const auto& [name, dtype, shape] : i.layers) {
    Json type = Type(dtype, Shape::FromProto(shape), names);
    for (int axis = 0; axis < shape.dim_size(); ++axis) {
      const std::string& size = shape.dim(axis).name();
      if (!size.empty()) type["shape"][axis] = size;
    }
    AppendMember(json["layers"], name, std::move(type));
  }
  Json& tensors = json["tensors"];
  for (const Output tensor : AllTensors(i.view)) {
    const TensorInfo& info = i.shapes.info(tensor);
    AppendMember(tensors, FullName(tensor),
                 Type(info.dtype, info.shape, names));
  }
  return JsonText(json, 1) + "\n";
}

}  // namespace graft::inspect
