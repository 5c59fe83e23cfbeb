// The inputs and outputs of a frozen graph.
#ifndef GRAFT_OPTIMIZERS_VARIABLES_FROZEN_SIGNATURE_H_
#define GRAFT_OPTIMIZERS_VARIABLES_FROZEN_SIGNATURE_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/endpoints.h"
#include "graph/io/saved_model.h"
#include "graph/mutable_graph_view.h"

namespace graft {

inline constexpr char kPredictMethod[] = "tensorflow/serving/predict";

// Describes `tensor`, and leaves its shape open.
TensorInfoProto InfoOf(Output tensor);

// Gives `node` another name, so that its own is free.
absl::Status MoveAside(MutableGraphView& graph, Node node);

// In order of key.
EndpointNames EndpointsOfSignature(SignatureDef signature);
absl::StatusOr<Endpoints> FindSignature(const MutableGraphView& graph,
                                        SignatureDef signature);

// The same, after making a placeholder of each input that the graph computes.
// It keeps its name if it was its node's only output.
absl::StatusOr<Endpoints> CutAtInputs(MutableGraphView& graph,
                                      SignatureDef& signature);

// Makes each input of `signature` a placeholder and each output a node, named
// after its key, and updates `signature` to match. Nodes that are in the way
// get other names.
absl::StatusOr<Endpoints> NameAfterKeys(MutableGraphView& graph,
                                        SignatureDef& signature);

// A signature for a graph that came without one. Its inputs are the feeds and
// the placeholders that the fetches need.
SignatureDef SignatureOf(const MutableGraphView& graph,
                         const Endpoints& endpoints);

// After optimizing: drops the inputs whose nodes were `bound` to constants, and
// takes over the placeholders' narrower shapes.
void RefreshSignatures(Model& model, const std::set<std::string>& bound);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_FROZEN_SIGNATURE_H_
