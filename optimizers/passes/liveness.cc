#include "optimizers/passes/liveness.h"

#include <algorithm>
#include <iterator>

#include "graph/op_families.h"

namespace graft {
namespace {

// Keeps the analysis linear on a long series of loops or conditions.
constexpr size_t kLongestSet = 24;

// The index of the operand that closes a loop; -1 if there is none.
int BackEdgeOf(Node node) {
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (IsBackEdge(node.input(i).node(), node)) return i;
  }
  return -1;
}

}  // namespace

Liveness::Liveness(const PassContext& context)
    : context_(context), set_of_(context.graph().id_limit()) {
  Intern({});
  if (!context.graph().has_control_flow()) return;
  const std::vector<Node> order = context.graph().TopologicalOrder();
  for (const Node node : order) frames_.Add(node);
  if (!Analyze(order, true)) Analyze(order, false);
}

// With `trust_loops`, assumes that variables which enter a loop together stay
// alive together. Returns whether induction bears that out.
bool Liveness::Analyze(absl::Span<const Node> order, bool trust_loops) {
  for (const Node node : order) {
    Conditions set = Compute(node, trust_loops);
    if (set.size() > kLongestSet) set = {Condition(Kind::kAllOf, Intern(set))};
    set_of_[node.id()] = Intern(set);
  }
  absl::flat_hash_map<int, int> next_sets;
  for (const Node node : order) {
    const int back = IsMerge(node) ? BackEdgeOf(node) : -1;
    if (back < 0) continue;
    const Conditions next = OfTensor(node.input(back));
    const int next_id = Intern(next);
    if (next_sets.try_emplace(set_of_[node.id()], next_id).first->second !=
            next_id ||
        !std::ranges::includes(next, OfNode(node))) {
      return false;
    }
  }
  return true;
}

Liveness::Conditions Liveness::OfTensor(Output tensor) {
  const Node node = tensor.node();
  if (context_.IsFed(node) && (IsSwitch(node) || !OfNode(node).empty())) {
    return {Condition(Kind::kOpaque, node.id(), tensor.port() + 1)};
  }
  if (!IsSwitch(node)) return OfNode(node);
  // The ports of a _SwitchN mean nothing to another with more of them.
  const Output predicate = node.op() == op::k_SwitchN ? node : node.input(1);
  const int branch = Condition(
      Kind::kBranch, predicate.node().id(),
      node.op() == op::k_SwitchN ? -1 : predicate.port(), tensor.port());
  return Union(OfNode(node), {branch});
}

Liveness::Conditions Liveness::Compute(Node node, bool trust_loops) {
  if (IsMerge(node)) return OfMerge(node, trust_loops);
  if (node.op() == op::kControlTrigger || node.op() == op::k_XlaMerge) {
    return {Condition(Kind::kOpaque, node.id())};
  }
  Conditions set;
  const auto add = [&](const Conditions& more) {
    if (more.empty() || more == set) return;
    set = Union(set, more);
    if (set.size() > kLongestSet) set = {Condition(Kind::kAllOf, Intern(set))};
  };
  for (const Output input : node.inputs()) add(OfTensor(input));
  for (const Node source : node.controls()) add(OfNode(source));
  if (IsEnter(node)) {
    add({Condition(Kind::kFrame, frames_.DeliversTo(node))});
    if (!node.attr<bool>("is_constant")) {
      add({Condition(Kind::kFirstIteration, frames_.DeliversTo(node))});
    }
  }
  if (IsExit(node)) {
    return {Condition(Kind::kExit, Intern(set))};
  }
  return set;
}

Liveness::Conditions Liveness::OfMerge(Node merge, bool trust_loops) {
  Conditions opaque = {Condition(Kind::kOpaque, merge.id())};
  if (merge.num_inputs() != 2) return opaque;
  if (const int back = BackEdgeOf(merge); back >= 0) {
    const Output entry = merge.input(1 - back);
    if (!trust_loops || !IsEnter(entry.node())) return opaque;
    Conditions set = OfTensor(entry);
    const int loop = Condition(Kind::kLoop, Intern(set));
    const auto first = std::ranges::find(
        set,
        Condition(Kind::kFirstIteration, frames_.DeliversTo(entry.node())));
    if (first == set.end()) return opaque;
    set.erase(first);
    return Union(set, {loop});
  }
  // The two branches of one Switch are together as alive as what they share.
  const Conditions a = OfTensor(merge.input(0));
  const Conditions b = OfTensor(merge.input(1));
  Conditions shared;
  Conditions apart;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(apart));
  if (apart.size() != 2 || a.size() != b.size()) return opaque;
  const auto [kind, node, port, taken] = conditions_[apart[0]];
  const bool complementary =
      kind == Kind::kBranch && port >= 0 &&
      conditions_[apart[1]] == std::tuple(kind, node, port, 1 - taken);
  return complementary ? shared : opaque;
}

Liveness::Conditions Liveness::Union(const Conditions& a, const Conditions& b) {
  Conditions both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

int Liveness::Condition(Kind kind, int a, int b, int c) {
  const auto [entry, added] =
      condition_ids_.try_emplace({kind, a, b, c}, conditions_.size());
  if (added) conditions_.push_back(entry->first);
  return entry->second;
}

int Liveness::Intern(const Conditions& set) {
  const auto [entry, added] = set_ids_.try_emplace(set, sets_.size());
  if (added) sets_.push_back(set);
  return entry->second;
}

}  // namespace graft
