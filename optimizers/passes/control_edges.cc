// Removes the control edges that order no effect, and decide neither a frame
// nor whether a node is dead.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/functional.h"
#include "graph/base/status_macros.h"
#include "graph/op_families.h"
#include "optimizers/engine/ordering.h"
#include "optimizers/engine/reachability.h"
#include "optimizers/passes/liveness.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

// By id: whether the node has an effect, or depends on one.
std::vector<bool> AfterEffects(const PassContext& context,
                               absl::Span<const Node> nodes) {
  std::vector<bool> marked(context.graph().id_limit());
  std::vector<Node> pending;
  const auto mark = [&](Node node) {
    if (marked[node.id()]) return;
    marked[node.id()] = true;
    pending.push_back(node);
  };
  for (const Node node : nodes) {
    if (HasOrderedEffect(context, node)) mark(node);
  }
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    for (const Node user : node.control_users()) mark(user);
    for (int port = 0; port < node.num_outputs(); ++port) {
      for (const Use& use : node.output(port).uses()) mark(use.node);
    }
  }
  return marked;
}

// Nodes that `node` waits for by some path other than a control edge of its
// own. The search is bounded, so it may miss some. It ends at a lowered op,
// which need not wait for an operand, and whose results do not wait for all of
// it.
absl::flat_hash_set<Node> Implied(const PassContext& context, Node node) {
  absl::flat_hash_set<Node> implied;
  std::vector<Node> pending(node.controls().begin(), node.controls().end());
  int64_t budget = 64 + 4 * std::ssize(pending);
  const auto reach = [&](Node source) {
    if (implied.insert(source).second) pending.push_back(source);
  };
  const auto follow_operands = [&](Node user) {
    if (IsLowered(user)) return;
    for (const Output input : user.inputs()) {
      const Node source = input.node();
      if (!context.IsFed(source) && !IsLowered(source)) reach(source);
    }
  };
  follow_operands(node);
  for (size_t i = 0; i < pending.size(); ++i) {
    const Node user = pending[i];
    const int64_t edges = user.num_inputs() + std::ssize(user.controls());
    // A Merge does not wait for all its inputs, and the others change frames.
    if (edges > budget || (user.traits().control_flow && !IsSwitch(user)) ||
        context.IsFed(user)) {
      continue;
    }
    budget -= edges;
    follow_operands(user);
    for (const Node source : user.controls()) reach(source);
  }
  return implied;
}

Nodes NeedlessControls(const PassContext& context, Node node,
                       const std::vector<bool>& after_effects,
                       Liveness& liveness) {
  Nodes needless;
  Nodes harmless;  // They matter only for when and where the node is alive.
  Nodes ordering;
  for (const Node source : node.controls()) {
    (after_effects[source.id()] ? ordering : harmless).push_back(source);
  }
  if (IsMerge(node)) return harmless;

  absl::flat_hash_set<int> known;
  const auto learn = [&](const Liveness::Conditions& conditions) {
    const size_t before = known.size();
    known.insert(conditions.begin(), conditions.end());
    return known.size() > before;
  };
  for (const Output input : node.inputs()) learn(liveness.OfTensor(input));
  if (!ordering.empty()) {
    const absl::flat_hash_set<Node> implied = Implied(context, node);
    for (const Node source : ordering) {
      if (implied.contains(source)) {
        needless.push_back(source);
      } else {
        learn(liveness.OfNode(source));
      }
    }
  }
  std::ranges::stable_sort(harmless, std::greater(), [&](Node source) {
    return liveness.OfNode(source).size();
  });
  for (const Node source : harmless) {
    if (!learn(liveness.OfNode(source))) needless.push_back(source);
  }
  return needless;
}

}  // namespace

absl::Status RemoveControlEdges(PassContext& context) {
  if (!context.graph().has_control_edges()) return absl::OkStatus();
  const std::vector<Node> nodes = context.graph().nodes();
  const std::vector<bool> after_effects = AfterEffects(context, nodes);
  Liveness liveness(context);
  for (const Node node : nodes) {
    if (node.deleted() || node.controls().empty() ||
        node.op() == op::kControlTrigger || node.op() == op::k_XlaMerge ||
        node.info().kind == OpInfo::Kind::kUnknown) {
      continue;
    }
    const Nodes needless =
        NeedlessControls(context, node, after_effects, liveness);
    if (needless.empty() || !context.Allow("control_edges", node)) continue;
    for (const Node source : needless) {
      RETURN_IF_ERROR(context.graph().RemoveControl(node, source));
    }
    for (const Node source : needless) context.DeleteIfUnused(source);
  }
  return absl::OkStatus();
}

}  // namespace graft
