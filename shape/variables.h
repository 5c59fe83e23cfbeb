// Finds the variables that may not keep the shape that they declare.
#ifndef GRAFT_SHAPE_VARIABLES_H_
#define GRAFT_SHAPE_VARIABLES_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/mutable_graph_view.h"
#include "shape/inference_context.h"

namespace graft {

// An assignment that does not validate its shape can give a variable any other.
// Its readers need not come after it, so inference runs again when one is
// found.
class VariableWatch {
 public:
  static bool IsVariable(Op op);
  // Whether the graph or its functions may have such an assignment.
  static bool IsNeeded(const MutableGraphView& view);

  // To be called for each node after its shape function. Names the handle of
  // a variable or a TensorArray, and withdraws a shape that may not last.
  void Observe(Node node, InferenceContext& c);

  // Grows when a variable loses its shape.
  int num_findings() const { return static_cast<int>(reshaped_.size()); }
  void DistrustAll() { reshaped_.insert(kEveryVariable); }

 private:
  static constexpr char kEveryVariable[] = "";

  void ObserveVariable(Node node, InferenceContext& c);
  void ObserveAssignment(Node node, const InferenceContext& c);

  absl::flat_hash_map<std::string, Shape> declared_;
  absl::flat_hash_set<std::string> reshaped_;
};

}  // namespace graft

#endif  // GRAFT_SHAPE_VARIABLES_H_
