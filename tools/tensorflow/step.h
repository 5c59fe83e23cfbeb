// Optimizing a step: a graph that a runtime has placed and is about to run.
#ifndef GRAFT_TOOLS_TENSORFLOW_STEP_H_
#define GRAFT_TOOLS_TENSORFLOW_STEP_H_

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/graph.pb.h"

namespace graft {

// Each node in `preserved` may be fetched or fed, since TensorFlow does not say
// which. It keeps its name, op and device, and nothing is assumed about its
// values. The function library is neither read nor changed, so any call may
// have effects.
//
// Gives nothing if there is nothing to change, or if a node has no device yet.
// A device other than a CPU is an error.
absl::StatusOr<std::optional<GraphDef>> OptimizeStep(
    GraphDef graph, const std::vector<std::string>& preserved,
    const std::atomic<bool>* cancelled = nullptr);

}  // namespace graft

#endif  // GRAFT_TOOLS_TENSORFLOW_STEP_H_
