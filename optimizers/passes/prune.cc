// Removes the nodes and functions that the fetches do not need.

#include <string>
#include <utility>
#include <vector>

#include "graph/analysis/call_graph.h"
#include "graph/analysis/needed_functions.h"
#include "graph/base/status_macros.h"
#include "optimizers/engine/reachability.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

// Without a loop, whatever is unneeded leads to a node that nothing uses. There
// are few of those, so starting from them spares a walk of all the rest.
void PruneFromEnds(PassContext& context) {
  std::vector<Node> ends = context.graph().nodes();
  std::erase_if(ends, [&](Node node) {
    return node.has_users() || context.IsPinned(node);
  });
  if (ends.empty() || !context.Allow("prune", {})) return;
  for (const Node node : ends) context.DeleteIfUnused(node);
}

absl::Status PruneNodes(PassContext& context) {
  if (context.function() == nullptr && !context.graph().has_control_flow()) {
    PruneFromEnds(context);
    return absl::OkStatus();
  }
  Needed needed(context.graph());
  for (const Node node : context.fetches()) needed.Add(node);
  for (const Output feed : context.feeds()) needed.Add(feed.node());
  const FunctionBody* function = context.function();
  if (function != nullptr) needed.AddEffects(context, *function);
  const std::vector<Node> unused =
      needed.Rest(context.graph(), function != nullptr);
  if (unused.empty() || !context.Allow("prune", {})) return absl::OkStatus();
  return context.graph().DeleteNodes(unused);
}

void PruneFunctions(PassContext& context) {
  FunctionLibrary& library = context.graph().library();
  std::vector<std::string> roots = CalleesOf(context.graph());
  for (const auto& entry : library.gradients().registered_gradients()) {
    roots.push_back(entry.gradient_func());
  }
  const std::vector<std::string> unused =
      UnneededFunctions(library, std::move(roots));
  if (unused.empty() || !context.Allow("prune", {})) return;
  for (const std::string& name : unused) library.Remove(name);
}

}  // namespace

absl::Status Prune(PassContext& context) {
  RETURN_IF_ERROR(PruneNodes(context));
  if (context.function() == nullptr && context.graph().library().size() > 0) {
    PruneFunctions(context);
  }
  return absl::OkStatus();
}

}  // namespace graft
