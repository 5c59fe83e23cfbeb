// Forgets where nodes were placed.

#include "graph/base/status_macros.h"
#include "optimizers/passes/passes.h"

namespace graft {

absl::Status ClearDevices(PassContext& context) {
  MutableGraphView& graph = context.graph();
  for (const Node node : graph.nodes()) {
    if (node.device().empty() && !node.attrs().Find(kColocationAttr)) continue;
    if (!context.Allow("clear_devices", node)) break;
    RETURN_IF_ERROR(graph.SetDevice(node, ""));
    RETURN_IF_ERROR(graph.RemoveAttr(node, kColocationAttr));
  }
  return absl::OkStatus();
}

}  // namespace graft
