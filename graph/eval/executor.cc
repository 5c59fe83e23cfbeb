#include "graph/eval/executor.h"

#include <utility>

#include "graph/base/status_macros.h"
#include "graph/eval/session.h"

namespace graft {

absl::StatusOr<std::vector<Tensor>> Execute(
    const GraphDef& graph, const std::map<std::string, Tensor>& feeds,
    absl::Span<const std::string> fetches, const ExecuteOptions& options) {
  ASSIGN_OR_RETURN(const MutableGraphView view,
                   MutableGraphView::Borrow(graph, options.custom_ops));
  eval::SessionState state;
  ASSIGN_OR_RETURN(eval::Fetched fetched,
                   eval::Session(view, options, state).Try(feeds, fetches));
  std::vector<Tensor> results;
  for (absl::StatusOr<Tensor>& result : fetched) {
    ASSIGN_OR_RETURN(results.emplace_back(), std::move(result));
  }
  return results;
}

}  // namespace graft
