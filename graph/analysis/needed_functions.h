// Which functions of a library have to stay.
#ifndef GRAFT_GRAPH_ANALYSIS_NEEDED_FUNCTIONS_H_
#define GRAFT_GRAPH_ANALYSIS_NEEDED_FUNCTIONS_H_

#include <string>
#include <vector>

#include "graph/function_library.h"

namespace graft {

// All functions but those that `roots` reach. A function that stays keeps its
// gradient, so that it can still be trained, and the alternatives that
// TensorFlow may run in its place.
std::vector<std::string> UnneededFunctions(const FunctionLibrary& library,
                                           std::vector<std::string> roots);

// Removes all functions but those that `roots` need.
void KeepOnlyFunctions(FunctionLibrary& library,
                       const std::vector<std::string>& roots);

}  // namespace graft

#endif  // GRAFT_GRAPH_ANALYSIS_NEEDED_FUNCTIONS_H_
