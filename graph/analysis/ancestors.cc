#include "graph/analysis/ancestors.h"

#include "absl/container/flat_hash_set.h"

namespace graft {

std::vector<Node> UnorderedAncestors(absl::Span<const Node> roots) {
  absl::flat_hash_set<Node> seen;
  std::vector<Node> nodes;
  const auto reach = [&](Node node) {
    if (seen.insert(node).second) nodes.push_back(node);
  };
  for (const Node root : roots) reach(root);
  for (size_t next = 0; next < nodes.size();) {
    const Node node = nodes[next++];
    for (const Output input : node.inputs()) reach(input.node());
    for (const Node source : node.controls()) reach(source);
  }
  return nodes;
}

std::vector<Node> Ancestors(const MutableGraphView& graph,
                            absl::Span<const Node> roots) {
  if (roots.empty()) return {};
  std::vector<bool> reached(graph.id_limit());
  for (const Node node : UnorderedAncestors(roots)) reached[node.id()] = true;
  std::vector<Node> order = graph.TopologicalOrder();
  std::erase_if(order, [&](Node node) { return !reached[node.id()]; });
  return order;
}

absl::flat_hash_set<Node> AncestorSet(absl::Span<const Output> tensors) {
  std::vector<Node> roots;
  for (const Output tensor : tensors) roots.push_back(tensor.node());
  const std::vector<Node> nodes = UnorderedAncestors(roots);
  return {nodes.begin(), nodes.end()};
}

absl::Status KeepOnlyNodes(MutableGraphView& graph,
                           absl::Span<const Node> live) {
  const absl::flat_hash_set<Node> kept(live.begin(), live.end());
  std::vector<Node> unused = graph.nodes();
  std::erase_if(unused, [&](Node node) { return kept.contains(node); });
  return graph.DeleteNodes(unused);
}

}  // namespace graft
