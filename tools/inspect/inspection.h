// What graph_inspect finds out about a graph, and three ways to print it.
#ifndef GRAFT_TOOLS_INSPECT_INSPECTION_H_
#define GRAFT_TOOLS_INSPECT_INSPECTION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "graph/io/model_summary.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/extensions.h"
#include "shape/graph_shapes.h"

namespace graft::inspect {

struct Count {
  std::string name;
  int64_t count = 0;
};

// The totals saturate: a compact constant can be of any size.
struct Storage {
  int64_t tensors = 0;
  int64_t elements = 0;
  int64_t bytes = 0;  // In memory. Strings count as none.
};

// A name that graph_optimize takes for a tensor inside a signature.
struct LayerInfo {
  std::string name;
  DataType dtype = DT_INVALID;
  TensorShapeProto shape;  // An open size may have a name.
};

struct Inspection {
  const MutableGraphView& view;
  const GraphShapes& shapes;
  ModelSummary model;
  std::string signature;  // The one that has the layers.
  std::vector<LayerInfo> layers;

  // Placeholders and feeds.
  std::vector<Output> inputs;
  // The fetches or, if there are none, a guess.
  std::vector<Output> outputs;
  bool outputs_guessed = false;
  int needed_nodes = 0;  // To compute the outputs from the inputs.

  // These three include the bodies of functions. Frequent ops come first.
  std::vector<Count> ops;
  std::vector<Count> unknown_ops;
  Storage constants;

  Storage variables;
  std::vector<Count> functions;  // With their numbers of nodes.
};

// The result refers to `view` and to `shapes`, which must have been inferred.
Inspection Inspect(const MutableGraphView& view, const GraphShapes& shapes,
                   absl::Span<const Output> fetches,
                   absl::Span<const Output> feeds);

// Of one of the signatures of `model`. Empty if that does not fit the graph.
std::vector<LayerInfo> ListLayers(const Model& model,
                                  const std::string& signature,
                                  std::vector<InputShape> input_shapes,
                                  const Extensions& extensions);

std::vector<Output> AllTensors(const MutableGraphView& view);

std::string ToText(const Inspection& inspection, bool every_tensor);
std::string ToJson(const Inspection& inspection);
std::string ToDot(const Inspection& inspection);

}  // namespace graft::inspect

#endif  // GRAFT_TOOLS_INSPECT_INSPECTION_H_
