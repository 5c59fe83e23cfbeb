#include "optimizers/surgery/cut.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/effects.h"
#include "graph/analysis/nesting.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/op_families.h"
#include "optimizers/custom_registries.h"
#include "optimizers/variables/frozen_signature.h"
#include "shape/graph_shapes.h"

namespace graft {
namespace {

using NodeSet = absl::flat_hash_set<Node>;

struct CutPoint {
  Output tensor;
  // If the caller gave one, the placeholder's shape admits it. May be null.
  const InputShape* shape = nullptr;
};

// The shape that the options give to the input `name`, under any of its
// names.
const InputShape* ShapeFor(const std::string& name, Output tensor,
                           const ModelOptions& options) {
  std::set<std::string> names = {
      WithoutPort0(name), tensor.name(),
      absl::StrReplaceAll(tensor.name(), {{":", "_"}})};
  for (const auto& [old_name, new_name] : options.rename) {
    if (names.contains(old_name)) names.insert(new_name);
  }
  for (const InputShape& shape : options.graph.input_shapes) {
    if (names.contains(shape.node)) return &shape;
  }
  return nullptr;
}

// `shape` without the sizes that `wanted` does not repeat. An iterator's batch
// size is one that people change.
Shape Admitting(const Shape& shape, const InputShape* wanted) {
  if (wanted == nullptr || shape.rank() != std::ssize(wanted->sizes)) {
    return shape;
  }
  Dims dims = shape.dims();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (dims[axis].known() && dims[axis].value() != wanted->sizes[axis].size) {
      dims[axis] = Dim();
    }
  }
  return dims;
}

// What the outputs compute with, and what places that in its branch or loop.
NodeSet ValuesNeededBy(absl::Span<const Output> outputs,
                       const std::vector<int>& depths) {
  NodeSet needed;
  std::vector<Node> pending;
  const auto need = [&](Node node) {
    if (needed.insert(node).second) pending.push_back(node);
  };
  for (const Output output : outputs) need(output.node());
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    for (const Output input : node.inputs()) need(input.node());
    for (const Node source : node.controls()) {
      if (depths[source.id()] > 0) need(source);
    }
  }
  return needed;
}

class Cutter {
 public:
  Cutter(MutableGraphView& graph, absl::Span<const CutPoint> points)
      : graph_(graph), points_(points) {}

  absl::StatusOr<Cut> Run(std::vector<Output>& outputs,
                          const OptimizeOptions& options) && {
    RETURN_IF_ERROR(InferTypes(options));
    std::vector<Node> sources;
    for (const CutPoint& point : points_)
      sources.push_back(point.tensor.node());
    const std::vector<Node> before = UnorderedAncestors(sources);
    RETURN_IF_ERROR(AddPlaceholders());
    for (size_t i = 0; i < points_.size(); ++i) {
      std::ranges::replace(outputs, points_[i].tensor,
                           Output(cut_.placeholders[i]));
    }
    RETURN_IF_ERROR(Detach(before, outputs));
    return std::move(cut_);
  }

 private:
  absl::Status InferTypes(const OptimizeOptions& options) {
    // Only the hints know what Python's set_shape said of a decoder's output.
    GraphShapes shapes(
        graph_, {.custom = CustomShapesOf(options), .use_node_hints = true});
    shapes.InferAll();
    const std::vector<int> depths = NestingDepths(graph_);
    bool widens = false;
    for (const auto& [tensor, wanted] : points_) {
      const TensorInfo& info = shapes.info(tensor);
      const DataType dtype =
          BaseType(tensor.dtype() == DT_INVALID ? info.dtype : tensor.dtype());
      const auto refuse = [&, name = tensor.name()](absl::string_view problem) {
        return Invalid("the option `inputs`: '", name, "' ", problem);
      };
      if (depths[tensor.node().id()] > 0) {
        return refuse(
            "is inside a branch or a loop; choose a tensor before or after it");
      }
      if (dtype == DT_INVALID) {
        return refuse(
            "has an unknown type; describe its op with the option `op_defs`");
      }
      if (dtype == DT_RESOURCE || dtype == DT_VARIANT) {
        return refuse(
            "is a handle, which no caller can feed; choose the tensor that is "
            "read from it, such as an IteratorGetNext");
      }
      const Shape shape = Admitting(info.shape, wanted);
      types_.emplace_back(dtype, shape.ToProto());
      if (shape.ToString() == info.shape.ToString()) continue;
      widens = true;
      cut_.notes.push_back(
          absl::StrCat("'", tensor.name(), "' had the shape ",
                       Shape::FromProto(info.shape.ToProto()).ToString(),
                       ". Any such size that the graph holds as a constant "
                       "stays as it is."));
    }
    if (!widens) return absl::OkStatus();
    // TensorFlow's importer would hold the graph to the old sizes.
    for (const Node node : graph_.nodes()) {
      if (!node.attrs().Find("_output_shapes")) continue;
      RETURN_IF_ERROR(graph_.RemoveAttr(node, "_output_shapes"));
    }
    return absl::OkStatus();
  }

  absl::Status AddPlaceholders() {
    std::vector<std::string> names;
    for (const auto& [tensor, shape] : points_) {
      names.push_back(tensor.node().name());
      if (tensor.port() > 0) absl::StrAppend(&names.back(), "_", tensor.port());
    }
    for (size_t i = 0; i < points_.size(); ++i) {
      const Output tensor = points_[i].tensor;
      NodeBuilder builder(op::kPlaceholder, names[i]);
      builder.Set({{"dtype", types_[i].first}, {"shape", types_[i].second}});
      if (IsPlaceholder(tensor.node())) {
        RETURN_IF_ERROR(builder.Update(graph_, tensor.node()));
        cut_.placeholders.push_back(tensor.node());
        continue;
      }
      if (tensor.port() == 0) RETURN_IF_ERROR(MoveAside(graph_, tensor.node()));
      ASSIGN_OR_RETURN(const Node placeholder, builder.AddTo(graph_));
      RETURN_IF_ERROR(InContext(graph_.ReplaceUses(tensor, placeholder),
                                "the option `inputs`: '", names[i], "'"));
      cut_.placeholders.push_back(placeholder);
    }
    return absl::OkStatus();
  }

  // A function's result waits for all its assertions and lookups, and so would
  // still need the old inputs and tables.
  absl::Status Detach(absl::Span<const Node> before,
                      absl::Span<const Output> outputs) {
    const std::vector<int> depths = NestingDepths(graph_);
    NodeSet needed = ValuesNeededBy(outputs, depths);
    needed.insert(cut_.placeholders.begin(), cut_.placeholders.end());
    // The saver and the initializers keep their edges.
    const NodeSet served = AncestorSet(outputs);
    NodeSet& gone = cut_.gone;
    EffectAnalysis effects(graph_.library());
    for (const Node node : before) {
      if (!needed.contains(node) && effects.Of(node) != Effect::kPure) {
        gone.insert(node);
      }
    }
    for (const Node node : graph_.TopologicalOrder()) {
      if (!needed.contains(node) &&
          std::ranges::any_of(node.inputs(), [&](Output input) {
            return gone.contains(input.node());
          })) {
        gone.insert(node);
      }
      if (gone.contains(node)) continue;
      const std::vector<Node> controls(node.controls().begin(),
                                       node.controls().end());
      for (const Node source : controls) {
        if (!gone.contains(source)) continue;
        if (depths[source.id()] > 0) {
          gone.insert(node);
        } else if (served.contains(node)) {
          RETURN_IF_ERROR(graph_.RemoveControl(node, source));
        }
      }
    }
    for (const auto& [tensor, shape] : points_) {
      const Node node = tensor.node();
      if (IsPlaceholder(node) || !needed.contains(node)) continue;
      cut_.notes.push_back(absl::StrCat(
          "The outputs still need another tensor of the ", node.op_name(),
          " node that was cut; add it to the option `inputs`."));
    }
    return absl::OkStatus();
  }

  MutableGraphView& graph_;
  const absl::Span<const CutPoint> points_;
  std::vector<std::pair<DataType, TensorShapeProto>> types_;  // By point.
  Cut cut_;
};

}  // namespace

absl::StatusOr<Cut> CutAt(MutableGraphView& graph,
                          absl::Span<const Output> inputs,
                          std::vector<Output>& outputs,
                          const ModelOptions& options) {
  std::vector<CutPoint> points;
  absl::flat_hash_set<Output> seen;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!seen.insert(inputs[i]).second) {
      return Invalid("the option `inputs` names '", inputs[i].name(),
                     "' twice");
    }
    points.push_back(
        {inputs[i], ShapeFor(options.inputs[i], inputs[i], options)});
  }
  ASSIGN_OR_RETURN(Cut cut, Cutter(graph, points).Run(outputs, options.graph));
  const NodeSet needed = AncestorSet(outputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (needed.contains(cut.placeholders[i])) continue;
    cut.notes.push_back(absl::StrCat("No output depends on the input '",
                                     options.inputs[i], "'."));
  }
  return cut;
}

}  // namespace graft
