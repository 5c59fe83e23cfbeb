// The executor's core, which also reports the values that are not tensors.
#ifndef GRAFT_GRAPH_EVAL_INTERPRETER_H_
#define GRAFT_GRAPH_EVAL_INTERPRETER_H_

#include <map>
#include <string>
#include <vector>

#include "graph/eval/executor.h"
#include "graph/mutable_graph_view.h"

namespace graft::eval {

using Feeds = std::map<std::string, Tensor>;

// The outer status is the run's. A fetch has an error of its own if it is dead,
// inside a loop, or a list or resource. Tensors own their elements.
using Fetched = std::vector<absl::StatusOr<Tensor>>;
absl::StatusOr<Fetched> Interpret(const MutableGraphView& view,
                                  const Feeds& feeds,
                                  absl::Span<const std::string> fetches,
                                  const ExecuteOptions& options);

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_INTERPRETER_H_
