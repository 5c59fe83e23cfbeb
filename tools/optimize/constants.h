// The flag --constant.
#ifndef GRAFT_TOOLS_OPTIMIZE_CONSTANTS_H_
#define GRAFT_TOOLS_OPTIMIZE_CONSTANTS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/tensor.h"
#include "proto/graph.pb.h"

namespace graft {

// Parses "is_training=false;mean:0=0.5,0.4,0.4" into values for the
// placeholders of `graph`, in their types. The elements are in row-major order,
// with or without brackets, and a single one fills a placeholder of known
// shape.
absl::StatusOr<std::map<std::string, Tensor>> ParseConstants(
    absl::string_view text, const GraphDef& graph);

}  // namespace graft

#endif  // GRAFT_TOOLS_OPTIMIZE_CONSTANTS_H_
