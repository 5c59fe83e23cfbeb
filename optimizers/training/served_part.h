// Running passes on a model that still has its variables.
//
// Its *served part* is what the outputs need. The rest, such as the saver and
// the initializers, has to stay as the freezer expects to find it.
#ifndef GRAFT_OPTIMIZERS_TRAINING_SERVED_PART_H_
#define GRAFT_OPTIMIZERS_TRAINING_SERVED_PART_H_

#include "absl/status/statusor.h"
#include "graph/endpoints.h"
#include "graph/io/model.h"
#include "optimizers/options.h"

namespace graft {

// Options under which passes change only the served part of `graph`, which is
// that of `model`, and keep the nodes that open state. They take over the
// extensions and the means of stopping from `outer`.
OptimizeOptions OptionsForServedPart(const MutableGraphView& graph,
                                     const Model& model,
                                     const Endpoints& endpoints,
                                     const OptimizeOptions& outer);

// Optimize, from one view to another.
absl::StatusOr<MutableGraphView> Simplify(MutableGraphView graph,
                                          const OptimizeOptions& options);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_TRAINING_SERVED_PART_H_
