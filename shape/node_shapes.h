// Shape inference on a single node, for a caller with an IR of its own.
#ifndef GRAFT_SHAPE_NODE_SHAPES_H_
#define GRAFT_SHAPE_NODE_SHAPES_H_

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graph/ops/op_registry.h"
#include "shape/shape.h"
#include "shape/shape_registry.h"

namespace graft {

struct NodeQuery {
  std::string name;  // For messages.
  std::string op;    // A ".sink" or ".Sink" at its end is ignored.
  AttrMap attrs;     // Those left out take their defaults.
  // Shapes, and `handle` for resources and variants. No symbols.
  std::vector<TensorInfo> inputs;
  int producer_version = std::numeric_limits<int>::max();

  // The callbacks are optional. These two are called only for an input that the
  // shape function asks about, and at most once: first for its value, and
  // failing that, if it is a vector of sizes, for what is known of them.
  std::function<std::optional<Tensor>(int input)> constant_value;
  std::function<Shape(int input)> value_as_shape;
  // The dtype of an output, or DT_INVALID to take it from the signature.
  std::function<DataType(int output)> output_dtype;
  // Needed only if the signature and the attributes do not tell.
  int num_outputs = 0;

  const OpRegistry* custom_ops = nullptr;
  const ShapeRegistry* custom_shapes = nullptr;
};

// A query with the name, op and attributes of `def`.
NodeQuery QueryFor(const NodeDef& def);

struct NodeShapes {
  // kNotFound for an unregistered op, kUnimplemented for one with no shape
  // function, and kInvalidArgument for a mismatch.
  absl::Status status;
  // Their shapes are unknown unless `status` is OK.
  std::vector<TensorInfo> outputs;
};

NodeShapes InferNode(const NodeQuery& query);

}  // namespace graft

#endif  // GRAFT_SHAPE_NODE_SHAPES_H_
