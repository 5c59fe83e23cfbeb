#include "optimizers/report/outline.h"

#include "graph/analysis/call_graph.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/function_body.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/custom_registries.h"
#include "optimizers/report/labels.h"
#include "shape/graph_shapes.h"

namespace graft {
namespace {

// The view is unedited, so its ids have no gaps.
void Append(const MutableGraphView& view, GraphShapes shapes,
            const std::string& function, Outline& outline) {
  shapes.InferAll();
  SymbolNames names(shapes.symbols());
  const int first = static_cast<int>(outline.size());
  outline.resize(first + view.id_limit());
  for (const Node node : view.nodes()) {
    OutlineNode& entry = outline[first + node.id()];
    entry = {function, node.name(), node.op_name()};
    for (const Output input : node.inputs()) {
      entry.inputs.push_back({first + input.node().id(), input.port()});
    }
    for (const Node control : node.controls()) {
      entry.inputs.push_back({first + control.id(), TensorName::kControl});
    }
    for (int port = 0; port < node.num_outputs(); ++port) {
      entry.outputs.push_back(TypeText(shapes.info(node.output(port)), names));
    }
    if (!NamesFunctions(node)) continue;
    ForEachCallee(node.def(), view.library(), [&](const std::string& callee) {
      entry.callees.push_back(callee);
    });
  }
}

}  // namespace

absl::StatusOr<Outline> OutlineOf(const GraphDef& graph,
                                  const OptimizeOptions& options) {
  ASSIGN_OR_RETURN(const MutableGraphView view,
                   MutableGraphView::Borrow(graph, CustomOpsOf(options)));
  const ShapeOptions in_body = {.custom = CustomShapesOf(options)};
  ShapeOptions in_main = in_body;
  in_main.input_shapes = options.input_shapes;
  for (const std::string& feed : options.feeds) {
    const Node node = view.FindNode(ParseTensorName(feed).node);
    if (!node) continue;  // Optimize reports it, or has pruned it.
    const absl::StatusOr<Output> tensor = view.FindOutput(feed);
    if (tensor.ok()) in_main.feeds.push_back(*tensor);
  }

  Outline outline;
  Append(view, GraphShapes(view, in_main), "", outline);
  for (const auto& function : view.library().functions()) {
    // Optimize leaves a function that cannot be opened as it is.
    const absl::StatusOr<FunctionBody::Shared> body =
        FunctionBody::Read(function, view);
    if (!body.ok()) continue;
    Append((*body)->view(), GraphShapes(**body, in_body),
           function->signature().name(), outline);
  }
  return outline;
}

}  // namespace graft
