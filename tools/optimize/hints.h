// Flags that would do more for a graph, which a newcomer may not know of.
#ifndef GRAFT_TOOLS_OPTIMIZE_HINTS_H_
#define GRAFT_TOOLS_OPTIMIZE_HINTS_H_

#include <string>
#include <vector>

#include "graph/io/model.h"
#include "optimizers/options.h"
#include "optimizers/report.h"

namespace graft {

// Sentences about `model`, which OptimizeModel gave along with `report`.
std::vector<std::string> Hints(const Model& model, const Report& report,
                               const OptimizeOptions& options);

}  // namespace graft

#endif  // GRAFT_TOOLS_OPTIMIZE_HINTS_H_
