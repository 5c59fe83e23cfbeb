#include "graph/check.h"

#include <vector>

#include "graph/constant.h"
#include "graph/internal/view_internal.h"

namespace graft {
namespace {

absl::Status CheckConstant(Node node) {
  const absl::Status status = ConstValue(node).Borrow().status();
  return absl::IsUnimplemented(status) ? absl::OkStatus() : status;
}

}  // namespace

absl::Status Validate(const MutableGraphView& view) {
  std::vector<bool> done(view.id_limit());
  for (const Node node : view.TopologicalOrder()) {
    const auto check_edge = [&](Node source) {
      if (done[source.id()] || IsBackEdge(source, node))
        return absl::OkStatus();
      return InNode(Invalid("it is on a cycle with '", source.name(), "'"),
                    node);
    };
    for (const Output input : node.inputs()) {
      RETURN_IF_ERROR(check_edge(input.node()));
    }
    for (const Node source : node.controls()) {
      RETURN_IF_ERROR(check_edge(source));
    }
    if (node.op() == op::kConst) {
      RETURN_IF_ERROR(InNode(CheckConstant(node), node));
    }
    done[node.id()] = true;
  }
  return absl::OkStatus();
}

}  // namespace graft
