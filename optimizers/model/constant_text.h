// The placeholders that the options bind to values.
#ifndef GRAFT_OPTIMIZERS_MODEL_CONSTANT_TEXT_H_
#define GRAFT_OPTIMIZERS_MODEL_CONSTANT_TEXT_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/input_shape.h"
#include "graph/tensor.h"
#include "optimizers/model_options.h"
#include "proto/graph.pb.h"

namespace graft {

// Whether the options give a value, as a text or as a tensor, to the input of
// this name.
bool IsBound(const std::string& input, const ModelOptions& options);

// From the names of placeholders of `graph`, and texts such as "false" or
// "0.5,0.4,0.4", to node names and values of the placeholders' types. The
// elements are in row-major order, with or without brackets, and a single one
// fills a placeholder of known shape. That shape is the declared one, as
// `input_shapes` narrow it.
absl::StatusOr<std::map<std::string, Tensor>> ParseConstants(
    const std::map<std::string, std::string>& texts, const GraphDef& graph,
    absl::Span<const InputShape> input_shapes = {});

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_MODEL_CONSTANT_TEXT_H_
