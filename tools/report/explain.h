// What became of one node, for a terminal.
#ifndef GRAFT_TOOLS_REPORT_EXPLAIN_H_
#define GRAFT_TOOLS_REPORT_EXPLAIN_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/report/fates.h"

namespace graft {

// A paragraph for each node of this name, in the main graph and in functions.
// For one in a function, also for the nodes that are named like inlined copies.
// A tensor's name stands for its node. If there is none, the error is kNotFound
// and suggests similar names.
absl::StatusOr<std::string> Explain(const Fates& fates, absl::string_view name);

}  // namespace graft

#endif  // GRAFT_TOOLS_REPORT_EXPLAIN_H_
