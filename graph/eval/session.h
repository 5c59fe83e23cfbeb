// Runs a graph by the names of its feeds and fetches, and keeps its state from
// one run to the next.
#ifndef GRAFT_GRAPH_EVAL_SESSION_H_
#define GRAFT_GRAPH_EVAL_SESSION_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/eval/executor.h"
#include "graph/eval/value.h"
#include "graph/mutable_graph_view.h"

namespace graft::eval {

class Interpreter;

using Feeds = std::map<std::string, Tensor>;

// A fetch has an error of its own if it is dead, inside a loop, or a list or
// resource. Tensors own their elements.
using Fetched = std::vector<absl::StatusOr<Tensor>>;

// Runs one graph any number of times.
class Session {
 public:
  // Refers to all of these. What it stores in `state` may borrow from the
  // session, and must not be read once that is gone.
  Session(const MutableGraphView& view, const ExecuteOptions& options,
          SessionState& state);
  ~Session();

  // The outer status is the run's. What the run has done to the state takes
  // effect only if Commit follows, which it may only after a success.
  absl::StatusOr<Fetched> Try(const Feeds& feeds,
                              absl::Span<const std::string> fetches);
  void Commit();

 private:
  const MutableGraphView& view_;
  SessionState& state_;
  SessionState draft_;  // What the last run has made of `state_`.
  std::unique_ptr<Interpreter> interpreter_;
};

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_SESSION_H_
