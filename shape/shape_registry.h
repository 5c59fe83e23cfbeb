// Shape functions for custom ops.
#ifndef GRAFT_SHAPE_SHAPE_REGISTRY_H_
#define GRAFT_SHAPE_SHAPE_REGISTRY_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "graph/node.h"
#include "proto/graph.pb.h"
#include "shape/inference_context.h"

namespace graft {

// Once filled, a registry may be shared between threads if its callbacks may.
class ShapeRegistry {
 public:
  using ShapeFunction = std::function<void(InferenceContext&)>;
  // A function that computes what the node does, given the node's attributes;
  // or null. Results are cached by the pointer, so return the same one again.
  using Definitions = std::function<std::shared_ptr<const FunctionDef>(Node)>;

  // Fails if the op has a shape function already.
  absl::Status Register(absl::string_view op, ShapeFunction function);
  // Null if `op` was not registered here.
  const ShapeFunction* Find(absl::string_view op) const;

  // Consulted for the nodes of a graph whose op has no shape function.
  void set_fallback(Definitions fallback) { fallback_ = std::move(fallback); }
  const Definitions& fallback() const { return fallback_; }

 private:
  std::map<std::string, ShapeFunction, std::less<>> functions_;
  Definitions fallback_;
};

// Whether Graft itself infers the outputs of `op`.
bool HasShapeFunction(Op op);

}  // namespace graft

#endif  // GRAFT_SHAPE_SHAPE_REGISTRY_H_
