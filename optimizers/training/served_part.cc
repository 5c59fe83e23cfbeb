#include "optimizers/training/served_part.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/ancestors.h"
#include "graph/base/status_macros.h"
#include "graph/io/saved_model.h"
#include "optimizers/custom_registries.h"
#include "optimizers/optimize.h"
#include "optimizers/variables/state.h"

namespace graft {

OptimizeOptions OptionsForServedPart(const MutableGraphView& graph,
                                     const Model& model,
                                     const Endpoints& endpoints,
                                     const OptimizeOptions& outer) {
  const std::vector<Node> nodes = UnorderedAncestors(NodesOf(endpoints));
  const absl::flat_hash_set<Node> served(nodes.begin(), nodes.end());
  // No pass changes a node that may be fed.
  Endpoints kept = endpoints;
  for (const Node node : graph.nodes()) {
    if (served.contains(node) && !HoldsState(node)) continue;
    const bool can_feed = !served.contains(node) && node.num_outputs() > 0;
    (can_feed ? kept.feeds : kept.fetches).emplace_back(node);
  }
  for (const AssetFileDef& asset : AssetsOf(model.meta)) {
    const auto path = graph.FindOutput(asset.tensor_info().name());
    if (path.ok()) kept.feeds.push_back(*path);
  }
  EndpointNames names = NamesOf(kept);
  return {.fetches = std::move(names.fetches),
          .feeds = std::move(names.feeds),
          .float_math = FloatMath::kExact,
          .extensions = outer.extensions,
          .deadline = outer.deadline,
          .cancelled = outer.cancelled,
          .check_invariants = outer.check_invariants};
}

absl::StatusOr<MutableGraphView> Simplify(MutableGraphView graph,
                                          const OptimizeOptions& options) {
  ASSIGN_OR_RETURN(Optimized result,
                   Optimize(std::move(graph).Release(), options));
  return MutableGraphView::Create(std::move(result.graph),
                                  CustomOpsOf(options));
}

}  // namespace graft
