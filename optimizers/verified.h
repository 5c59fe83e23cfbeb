// Optimizing, and then checking the result on sample inputs.
#ifndef GRAFT_OPTIMIZERS_VERIFIED_H_
#define GRAFT_OPTIMIZERS_VERIFIED_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "optimizers/optimize.h"

namespace graft {

// Optimizes, and runs both graphs on seeded inputs whose open sizes are those
// of `sample_shapes`. `summary`, if given, says what was compared.
//
// If a fetch differs, the error is kDataLoss and names it and the first rewrite
// at fault. If the graphs cannot be run, it is kUnimplemented and says why.
absl::StatusOr<Optimized> OptimizeVerified(
    const GraphDef& graph, const OptimizeOptions& options,
    const std::vector<InputShape>& sample_shapes = {},
    std::string* summary = nullptr);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VERIFIED_H_
