// Marking the nodes that others depend on.
#ifndef GRAFT_OPTIMIZERS_ENGINE_REACHABILITY_H_
#define GRAFT_OPTIMIZERS_ENGINE_REACHABILITY_H_

#include <cstdint>
#include <vector>

#include "optimizers/pass.h"

namespace graft {

// Calls `visit` on the source of each edge into `node`.
template <typename Visitor>
void ForEachSource(Node node, const Visitor& visit) {
  for (const Output input : node.inputs()) visit(input.node());
  for (const Node source : node.controls()) visit(source);
}

// A set of nodes that is closed under "depends on".
class Needed {
 public:
  explicit Needed(const MutableGraphView& graph) : needed_(graph.id_limit()) {}

  bool contains(Node node) const { return needed_[node.id()]; }

  // Adds `root` and all that it depends on, and returns the nodes that are new.
  const std::vector<Node>& Add(Node root) {
    added_.clear();
    const auto add = [this](Node node) {
      if (contains(node)) return;
      needed_[node.id()] = true;
      pending_.push_back(node);
    };
    // Depth first, which stays among neighbours in memory.
    for (add(root); !pending_.empty();) {
      added_.push_back(pending_.back());
      pending_.pop_back();
      ForEachSource(added_.back(), add);
    }
    return added_;
  }

  // What a function does even if no result depends on it.
  void AddEffects(const PassContext& context, const FunctionBody& body) {
    for (const Node node : body.control_results()) Add(node);
    for (const Node node : body.view().nodes()) {
      if (node.op() != op::k_Retval &&
          context.EffectOf(node) == Effect::kWritesState) {
        Add(node);
      }
    }
  }

  // The other nodes, apart from a function's arguments.
  std::vector<Node> Rest(const MutableGraphView& graph,
                         bool in_function) const {
    std::vector<Node> rest = graph.nodes();
    std::erase_if(rest, [&](Node node) {
      return contains(node) || (in_function && node.op() == op::k_Arg);
    });
    return rest;
  }

 private:
  std::vector<uint8_t> needed_;  // By id.
  std::vector<Node> pending_;
  std::vector<Node> added_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_ENGINE_REACHABILITY_H_
