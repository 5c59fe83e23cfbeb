// Names for the tensors inside a signature.
//
// A SavedModel of TensorFlow 2 computes a signature by one call. Once that is
// inlined, each node has the name that it had in Python, behind those of the
// calls. A *layer* is a name scope from which one tensor leaves.
#ifndef GRAFT_OPTIMIZERS_SURGERY_LAYERS_H_
#define GRAFT_OPTIMIZERS_SURGERY_LAYERS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/endpoints.h"
#include "graph/io/model.h"
#include "graph/mutable_graph_view.h"
#include "optimizers/options.h"

namespace graft {

// The graph of `model`, with the calls inlined that `endpoints` need. Of
// `options`, only the extensions and the means of stopping count.
absl::StatusOr<MutableGraphView> InlineSignature(
    const Model& model, const EndpointNames& endpoints,
    const OptimizeOptions& options);

// InlineSignature leaves a call that XLA compiles. If that hides all the layers
// of its `graph`, this inlines such calls too, and returns true. It does not if
// they hold an op that only XLA runs.
absl::StatusOr<bool> InlineCompiledSignature(MutableGraphView& graph,
                                             const Model& model,
                                             const EndpointNames& endpoints,
                                             const OptimizeOptions& options);

class Layers {
 public:
  struct Layer {
    std::string name;
    Output tensor;
  };

  // Refers to `graph`.
  Layers(const MutableGraphView& graph, const Endpoints& endpoints);

  // In order of execution. A scope that several tensors leave has an entry for
  // each, under the tensor's name.
  const std::vector<Layer>& list() const { return list_; }

  // Takes a name of list(), a layer's whole path, or the name of any tensor
  // without those of the calls. The error suggests names, also from `others`.
  absl::StatusOr<Output> Find(const std::string& name,
                              const std::vector<std::string>& others) const;

 private:
  std::vector<Layer> list_;
  // A name that is ambiguous has several entries.
  std::multimap<std::string, Output> layers_;
  std::multimap<std::string, Node> nodes_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_SURGERY_LAYERS_H_
