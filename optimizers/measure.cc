#include "optimizers/measure.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "optimizers/shape_options.h"
#include "optimizers/staging.h"

namespace graft {
namespace {

double Size(Dim size) {
  return size.known() ? static_cast<double>(size.value()) : 1;
}

double Elements(const Shape& shape) {
  double count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) count *= Size(shape[axis]);
  return count;
}

// Counted from the end: 1 is the last axis.
double SizeFromEnd(const Shape& shape, int place) {
  return shape.rank() >= place
             ? std::max(Size(shape[shape.rank() - place]), 1.0)
             : 1;
}

// The number of distinct index combinations in a product of two operands.
double EinsumTerms(Node node, const GraphShapes& shapes) {
  const auto equation = node.attr<absl::string_view>("equation");
  const absl::string_view result = equation.substr(equation.find('>') + 1);
  const absl::string_view last = equation.substr(0, equation.find('-'));
  const Shape& operand = shapes.info(node.inputs().back()).shape;
  double terms = Elements(shapes.info(node).shape);
  int place = 1;
  for (auto c = last.rbegin(); c != last.rend() && *c != ',' && *c != '.';
       ++c) {
    if (result.find(*c) == result.npos) terms *= SizeFromEnd(operand, place);
    ++place;
  }
  return terms;
}

// Two for each multiply-add, and one for each element of other arithmetic.
double Flops(Node node, const GraphShapes& shapes) {
  if (node.num_outputs() == 0 || node.num_inputs() == 0) return 0;
  const auto operand = [&](int i) -> const Shape& {
    return shapes.info(node.input(i)).shape;
  };
  const double outputs = Elements(shapes.info(node).shape);
  switch (node.op()) {
    using enum Op;
    case kConv2D:
    case kConv3D:
    case k_FusedConv2D:
      return 2 * outputs * Elements(operand(1)) / SizeFromEnd(operand(1), 1);
    case kDepthwiseConv2dNative:
      return 2 * outputs * SizeFromEnd(operand(1), 3) *
             SizeFromEnd(operand(1), 4);
    case kConv2DBackpropInput:
      return 2 * Elements(operand(2)) * Elements(operand(1)) /
             SizeFromEnd(operand(1), 1);
    case kMatMul:
    case k_FusedMatMul:
    case kBatchMatMul:
    case kBatchMatMulV2:
    case kBatchMatMulV3: {
      const bool turned =
          node.attr<bool>("transpose_b") || node.attr<bool>("adj_y");
      return 2 * outputs * SizeFromEnd(operand(1), turned ? 1 : 2);
    }
    case kEinsum:
      return 2 * EinsumTerms(node, shapes);
    case kFusedBatchNorm:
    case kFusedBatchNormV2:
    case kFusedBatchNormV3:
      return 2 * outputs;
    case kBiasAdd:
    case kSoftmax:
    case kSum:
    case kMean:
    case kMax:
    case kMin:
    case kProd:
    case kMaxPool:
    case kAvgPool:
      return Elements(operand(0));
    default:
      return node.traits().elementwise ? outputs : 0;
  }
}

}  // namespace

Report::Size Measure(const PassContext& main) {
  const MutableGraphView& graph = main.graph();
  const bool detailed = main.options().detailed_report;
  Report::Size size = {.functions = graph.library().size()};
  absl::flat_hash_map<const OpInfo*, int64_t> ops;
  const auto count = [&](const OpInfo& info, const NodeDef& def) {
    ++size.nodes;
    ++ops[&info];
    if (detailed) size.parameter_bytes += StoredBytes(def);
  };
  const std::vector<Node> nodes = graph.nodes();
  for (const Node node : nodes) count(node.info(), node.def());
  for (const auto& function : graph.library().functions()) {
    for (const NodeDef& def : function->node_def()) {
      count(graph.library().FindOp(def.op()), def);
    }
  }
  for (const auto& [op, number] : ops) size.ops[op->signature.name()] += number;
  if (!detailed) return size;
  GraphShapes shapes(graph, ShapeOptionsFor(main));
  shapes.InferAll();
  for (const Node node : nodes) size.flops += Flops(node, shapes);
  return size;
}

}  // namespace graft
