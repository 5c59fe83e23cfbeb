// The optimizer's entry points for a whole model, whose weights may still be in
// their files.
#ifndef GRAFT_OPTIMIZERS_OPTIMIZE_DEFERRED_H_
#define GRAFT_OPTIMIZERS_OPTIMIZE_DEFERRED_H_

#include "absl/status/statusor.h"
#include "graph/internal/packed_nodes.h"
#include "graph/internal/weight_store.h"
#include "optimizers/optimize.h"

namespace graft {

// Like Optimize, which would load every weight first. Here a weight that no
// rule changes stays deferred, so the result too depends on `weights`. Fails if
// one of them could not be read. `weights` is null if none is deferred.
//
// If there are `packed` nodes, they are the graph's, and are replaced by the
// result's.
absl::StatusOr<Optimized> OptimizeDeferred(GraphDef graph,
                                           const OptimizeOptions& options,
                                           const WeightStore* weights,
                                           PackedNodes* packed = nullptr);

// Whether `options` select the phase that comes before a graph is optimized.
// False if they are invalid.
bool SelectsFreezing(const OptimizeOptions& options);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_OPTIMIZE_DEFERRED_H_
