#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "graph/io/saved_model.h"
#include "optimizers/surgery/layers.h"
#include "optimizers/variables/frozen_signature.h"
#include "shape/input_shapes.h"
#include "shape/symbols.h"
#include "tools/inspect/inspection.h"

namespace graft::inspect {
namespace {

// The numbers of unnamed sizes would not be those of the main graph.
TensorShapeProto WithNames(const Shape& shape, SymbolNames& names) {
  TensorShapeProto proto = shape.ToProto();
  for (int i = 0; i < proto.dim_size(); ++i) {
    const Dim size = shape.dims()[i];
    const std::string name = names.Spell(size);
    if (!size.known() && !absl::StrContains(name, '?')) {
      proto.mutable_dim(i)->set_name(name);
    }
  }
  return proto;
}

}  // namespace

std::vector<LayerInfo> ListLayers(const Model& model,
                                  const std::string& signature,
                                  std::vector<InputShape> input_shapes,
                                  const Extensions& extensions) {
  const EndpointNames names =
      EndpointsOfSignature(model.meta.signature_def().at(signature));
  const OptimizeOptions options = {.extensions = &extensions};
  absl::StatusOr<MutableGraphView> graph =
      InlineSignature(model, names, options);
  if (!graph.ok() ||
      !InlineCompiledSignature(*graph, model, names, options).ok()) {
    return {};
  }
  const absl::StatusOr<Endpoints> endpoints = FindEndpoints(*graph, names);
  if (!endpoints.ok() || !NarrowPlaceholders(*graph, input_shapes).ok()) {
    return {};
  }
  GraphShapes shapes(*graph, {.input_shapes = std::move(input_shapes)});
  shapes.InferAll();
  SymbolNames symbols(shapes.symbols());
  const Layers layers(*graph, *endpoints);
  std::vector<LayerInfo> list;
  for (const auto& [name, tensor] : layers.list()) {
    const TensorInfo& info = shapes.info(tensor);
    list.push_back({name, info.dtype, WithNames(info.shape, symbols)});
  }
  return list;
}

}  // namespace graft::inspect
