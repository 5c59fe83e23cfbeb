#include "optimizers/driver/sweep.h"

#include <algorithm>

#include "graph/base/status_macros.h"
#include "graph/op_families.h"
#include "optimizers/engine/context.h"
#include "optimizers/engine/duplicates.h"
#include "optimizers/engine/inliner.h"
#include "optimizers/engine/ordering.h"
#include "optimizers/engine/rule_runner.h"

namespace graft {
namespace {

constexpr absl::string_view kCse = "cse";

constexpr int kVisitsPerPoll = 256;
// Every rule lowers a cost, but a caller's own may not. So one node, with all
// that is made from it, is rewritten this often at most. Inlining has a budget
// of its own, and renews this one.
constexpr int kMaxRewritesPerNode = 200;

// Equal Switches select alike, and equal loop invariants enter alike.
bool IsMergeableControlFlow(Node node) {
  return node.op() == op::kSwitch || IsInvariantEnter(node);
}

}  // namespace

class Sweep::Walk {
 public:
  Walk(Sweep& sweep, PassContext& context)
      : sweep_(sweep),
        context_(context),
        run_(RunOf(context)),
        order_(context.graph().TopologicalOrder()),
        shapes_(context.graph(), ShapeOptionsFor(context)),
        ordering_(context),
        rules_(context, shapes_, ordering_),
        duplicates_(context, order_) {}

  absl::Status Finish() {
    const MutableGraphView& graph = context_.graph();
    if (graph.has_control_flow() &&
        std::ranges::any_of(order_, IsNextIteration)) {
      shapes_.InferAll();
    }
    std::vector<Node> pending;
    int64_t visits = 0;
    for (const Node origin : order_) {
      origin_ = origin;
      rewrites_left_ = kMaxRewritesPerNode;
      pending.push_back(origin);
      while (!pending.empty()) {
        const Node node = pending.back();
        pending.pop_back();
        if (node.deleted()) continue;
        if (run_.ReachedMaxRewrites()) return absl::OkStatus();
        if (++visits % kVisitsPerPoll == 0) RETURN_IF_ERROR(run_.Poll());
        const int first_new = graph.id_limit();
        RETURN_IF_ERROR(Visit(node));
        if (node.deleted()) shapes_.Forget(node);
        // New nodes have their inputs before them in order of id.
        for (int id = graph.id_limit() - 1; id >= first_new; --id) {
          if (const Node made = graph.NodeWithId(id)) pending.push_back(made);
        }
      }
    }
    for (const ShapeWarning& warning : shapes_.warnings()) {
      context_.Warn(warning.message);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Visit(Node node) {
    ordering_.Update(node);
    const Effect effect = ordering_.EffectOf(node);
    const bool wanted =
        node.has_users() || context_.IsPinned(node) ||
        (context_.function() != nullptr && effect == Effect::kWritesState);
    const bool free = wanted && !context_.IsFed(node);
    if (free && sweep_.inlining_ && IsCall(node)) {
      run_.EnterPass(*sweep_.inlining_);
      const int before = context_.graph().id_limit();
      ASSIGN_OR_RETURN(const bool inlined,
                       TryInline(context_, node, ordering_));
      rewrites_left_ +=
          int64_t{kMaxRewritesPerNode} * (context_.graph().id_limit() - before);
      if (inlined) return absl::OkStatus();
    }
    shapes_.Update(node);
    if (!free || rewrites_left_ <= 0 || node.has_foreign_attrs()) {
      return absl::OkStatus();
    }
    const bool pure = effect == Effect::kPure;
    if (!node.traits().control_flow) {
      for (const auto& [pass, rule] : sweep_.RulesFor(node.info())) {
        if (!pure && !rule->roots.with_effects) continue;
        ASSIGN_OR_RETURN(const bool replaced, Apply(pass, *rule, node));
        if (replaced) return absl::OkStatus();
      }
    }
    return pure && sweep_.merging_ ? Merge(node) : absl::OkStatus();
  }

  absl::StatusOr<bool> Apply(PassId pass, const Rule& rule, Node node) {
    run_.EnterPass(pass);
    absl::StatusOr<bool> replaced = rules_.Apply(rule, node);
    if (replaced.value_or(false)) --rewrites_left_;
    return replaced;
  }

  absl::Status Merge(Node node) {
    const std::vector<Op>& never_merged = run_.legality().target().never_merged;
    if ((node.traits().control_flow && !IsMergeableControlFlow(node)) ||
        std::ranges::count(never_merged, node.op()) > 0) {
      return absl::OkStatus();
    }
    // A fetched duplicate becomes an Identity, which the cheapest already are.
    const bool pinned = context_.IsPinned(node);
    if (pinned && (node.num_outputs() != 1 || node.op() == op::kIdentity ||
                   node.traits().control_flow)) {
      return absl::OkStatus();
    }
    twin_ = duplicates_.FindTwin(node);
    const bool identical = static_cast<bool>(twin_);
    if (!twin_ && node.num_outputs() == 1 && node.op() != op::kIdentity &&
        !node.traits().control_flow) {
      twin_ = duplicates_.FindSameValue(node, shapes_.info(node),
                                        ordering_.GuardOf(node), origin_);
    }
    // A default fetch has to stay a node that nothing consumes, or the next run
    // would not keep it.
    if (!twin_ ||
        (context_.IsPinned(twin_) && context_.options().fetches.empty())) {
      return absl::OkStatus();
    }
    return identical && !pinned
               ? MergeTwins(node)
               : Apply(*sweep_.merging_, use_twin_, node).status();
  }

  // Twins have the same edges, so there is nothing for the Rewriter to check.
  absl::Status MergeTwins(Node node) {
    run_.EnterPass(*sweep_.merging_);
    const Run::Timer timer(run_, kCse);
    if (!context_.Allow(kCse, node)) return absl::OkStatus();
    return context_.Replace(node, twin_);
  }

  Sweep& sweep_;
  PassContext& context_;
  Run& run_;
  const std::vector<Node> order_;
  GraphShapes shapes_;
  Ordering ordering_;
  RuleRunner rules_;
  DuplicateFinder duplicates_;
  Node origin_;  // The node of `order_` that is being worked on.
  int64_t rewrites_left_ = 0;
  Node twin_;
  const Rule use_twin_ = {
      .name = std::string(kCse),
      .apply = [this](Node, Rewriter&) { return Replacement(twin_); }};
};

void Sweep::AddRule(PassId pass, const Rule& rule) {
  rules_.push_back({pass, &rule});
}

absl::Span<const Sweep::Entry> Sweep::RulesFor(const OpInfo& info) {
  const auto [found, added] = by_op_.try_emplace(&info);
  if (!added) return found->second;
  for (const Entry& entry : rules_) {
    const Rule::Roots& roots = entry.rule->roots;
    if (roots.all || (roots.elementwise && info.traits.elementwise) ||
        std::ranges::count(roots.ops, info.op) > 0 ||
        std::ranges::count(roots.custom_ops, info.signature.name()) > 0) {
      found->second.push_back(entry);
    }
  }
  return found->second;
}

absl::Status Sweep::Perform(PassContext& context) {
  return Walk(*this, context).Finish();
}

}  // namespace graft
