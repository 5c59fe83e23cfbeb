// What the files that implement MutableGraphView share.
#ifndef GRAFT_GRAPH_INTERNAL_VIEW_INTERNAL_H_
#define GRAFT_GRAPH_INTERNAL_VIEW_INTERNAL_H_

#include <memory>
#include <string>
#include <utility>

#include "graph/base/status_macros.h"
#include "graph/mutable_graph_view.h"
#include "graph/ops/signature.h"

namespace graft {

inline absl::Status InNode(const absl::Status& status, const std::string& name,
                           const internal::Operation& operation) {
  if (status.ok()) return absl::OkStatus();
  return InContext(status, "node '", name, "' (", operation.def->op(), ")");
}

inline absl::Status InNode(const absl::Status& status, Node node) {
  if (status.ok()) return absl::OkStatus();
  return InNode(status, node.name(), *node.operation());
}

// An operation that refers to `def`, which `owner` keeps alive. Without an
// owner, the caller has to.
inline std::shared_ptr<internal::Operation> Borrowing(
    const NodeDef& def, const std::shared_ptr<const void>& owner = nullptr) {
  return std::make_shared<internal::Operation>(
      std::shared_ptr<const NodeDef>(owner, &def));
}

}  // namespace graft

#endif  // GRAFT_GRAPH_INTERNAL_VIEW_INTERNAL_H_
