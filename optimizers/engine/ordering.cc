#include "optimizers/engine/ordering.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/by_id.h"
#include "graph/analysis/functional.h"
#include "graph/base/status_macros.h"
#include "graph/dtype.h"
#include "graph/edit/node_builder.h"
#include "graph/op_families.h"
#include "graph/ops/signature.h"
#include "optimizers/engine/context.h"

namespace graft {
namespace {

// Keeps control edges from piling up along a chain of rewrites.
constexpr size_t kMaxExpandedEdges = 8;

// An unknown op's output has the type that a known user takes it for.
DataType TypeAsUsed(Output tensor) {
  if (tensor.dtype() != DT_INVALID) return BaseType(tensor.dtype());
  for (const auto& [user, index] : tensor.uses()) {
    const absl::StatusOr<DTypes> types =
        ArgTypes(user.info().signature.input_arg(), user.attrs());
    if (types.ok() && index < std::ssize(*types))
      return BaseType((*types)[index]);
  }
  return DT_INVALID;
}

bool IsOrdered(const PassContext& context, Node node, Effect effect) {
  switch (node.op()) {
    // These only name something that exists already.
    case op::kPlaceholder:
    case op::kPlaceholderV2:
    case op::kPlaceholderWithDefault:
    case op::kVarHandleOp:
    case op::kVariable:
    case op::kVariableV2:
      return false;
    case op::k_Arg:
      return EngineContext::Of(context).has_ordered_arguments();
    default:
      return effect != Effect::kPure;
  }
}

}  // namespace

bool HasOrderedEffect(const PassContext& context, Node node) {
  return IsOrdered(context, node, context.EffectOf(node));
}

absl::StatusOr<Node> AnchorOf(PassContext& context, Output tensor) {
  const Node node = tensor.node();
  if (!IsSwitch(node) && !IsLowered(node) && !context.IsFed(node)) return node;
  const DataType dtype = TypeAsUsed(tensor);
  if (dtype == DT_INVALID) return node;
  return NodeBuilder(op::kIdentity, node.name() + "/anchor")
      .On(node.device())
      .Inputs({tensor})
      .Set({{"T", dtype}})
      .AddTo(context.graph());
}

const Ordering::Facts& Ordering::FactsOf(Node node) const {
  static constexpr Facts kNone;
  return node.id() < std::ssize(facts_) ? facts_[node.id()] : kNone;
}

Guard Ordering::GuardOf(Output tensor) const {
  const Node node = tensor.node();
  const Facts& facts = FactsOf(node);
  if (facts.guard && (facts.by_port || context_.IsFed(node))) {
    return {node, tensor.port()};
  }
  return facts.guard;
}

Guard Ordering::GuardOfControl(Node source) const {
  const Guard guard = FactsOf(source).guard;
  return guard && context_.IsFed(source) ? Guard{source} : guard;
}

void Ordering::Update(Node node) {
  EngineContext::Of(context_).buffers().Add(node);
  Facts facts = {.effect = context_.EffectOf(node), .known = true};
  const auto inherit = [&](Node source, Guard guard) {
    if (!guard) return;
    const Facts& from = FactsOf(source);
    facts.conditional |= from.conditional;
    facts.follows_write |= from.follows_write;
    facts.joins |= facts.guard && facts.guard != guard;
    facts.guard = guard;
  };
  for (const Output input : node.inputs())
    inherit(input.node(), GuardOf(input));
  for (const Node source : node.controls()) {
    inherit(source, GuardOfControl(source));
  }
  const bool ordered = IsOrdered(context_, node, facts.effect);
  facts.follows_write |= ordered && (node.op() == op::k_Arg ||
                                     facts.effect == Effect::kWritesState);
  // Each outlet of a lowered op waits for other operands and other effects.
  facts.by_port =
      IsSwitch(node) ||
      ((ordered || facts.joins || facts.follows_write) && IsLowered(node));
  if (facts.joins) facts.guard = {node};
  if (ordered || facts.by_port || node.traits().control_flow) {
    facts.guard = {node};
    facts.joins = false;
    facts.conditional |= node.traits().control_flow;
  }
  if (facts.conditional) frames_.Add(node);

  EntryOf(node, facts_, context_.graph().id_limit()) = facts;
  if (IsAnchor(node)) anchors_.try_emplace(node.input(0), node);
}

bool Ordering::IsAnchor(Node node) const {
  return node.op() == op::kIdentity && node.controls().empty() &&
         GuardOf(node.input(0)).port != Guard::kWholeNode &&
         GuardOf(node.input(0)).node == node.input(0).node() &&
         !context_.IsFed(node);
}

Guards Ordering::Requirements(Node node, absl::Span<const Node> doomed) const {
  Guards found;
  if (!FactsOf(node).guard) return found;
  absl::flat_hash_set<std::pair<Node, int>> seen;
  Nodes pending = {node};
  const auto require = [&](Guard guard) {
    if (!guard || !seen.insert({guard.node, guard.port}).second) return;
    const Node join = guard.node;
    const bool expand =
        guard.port == Guard::kWholeNode && FactsOf(join).joins &&
        !context_.IsFed(join) &&
        join.inputs().size() + join.controls().size() <= kMaxExpandedEdges &&
        (join.op() == op::kConst || std::ranges::count(doomed, join) > 0);
    expand ? pending.push_back(join) : found.push_back(guard);
  };
  while (!pending.empty()) {
    const Node next = pending.back();
    pending.pop_back();
    for (const Output input : next.inputs()) require(GuardOf(input));
    for (const Node source : next.controls()) require(GuardOfControl(source));
  }
  return found;
}

absl::StatusOr<Nodes> Ordering::Anchors(absl::Span<const Guard> guards) {
  Nodes sources;
  for (const Guard guard : guards) {
    if (guard.port == Guard::kWholeNode) {
      sources.push_back(guard.node);
      continue;
    }
    const Output tensor(guard.node, guard.port);
    Node anchor = anchors_[tensor];
    if (!anchor || anchor.deleted() || !IsAnchor(anchor)) {
      ASSIGN_OR_RETURN(anchor, AnchorOf(context_, tensor));
      anchors_[tensor] = anchor;
      if (anchor != guard.node) Update(anchor);
    }
    sources.push_back(anchor);
  }
  return sources;
}

}  // namespace graft
