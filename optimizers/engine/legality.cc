#include "optimizers/engine/legality.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "graph/base/status_macros.h"

namespace graft {
namespace {

// Several releases may share a producer version, so each number is that of the
// first version in which every release has the op or the attribute.
struct NewOp {
  Op op;
  int since;
};
constexpr NewOp kNewOps[] = {
    {op::kLogSoftmax, 9},
    {op::kSquaredDifference, 9},
    {op::kReciprocal, 21},
    {op::kLog1p, 21},
    {op::kExpm1, 22},
    {op::kAddV2, 26},
    {op::kIdentityN, 26},
    {op::kPartitionedCall, 27},
    {op::kStatefulPartitionedCall, 27},
};

struct NewAttr {
  const char* name;
  int since;
};
constexpr NewAttr kNewAttrs[] = {
    {"data_format", 9},
    {"Tdim", 15},
    {"Tidx", 15},
    {"Tmultiples", 15},
    {"Tpaddings", 15},
    {"Tperm", 15},
    {"Tshape", 15},
    {"out_type", 15},
    {"dilations", 26},
    {"explicit_paddings", 38},
    {"half_pixel_centers", 38},
};
constexpr int kNewestAddition = 38;

// Old tools dropped a graph's version when they froze it. Such a graph is taken
// to be from TensorFlow 1.0.
constexpr int kAssumedProducer = 21;

bool HasAttr(Node node, absl::string_view name) {
  return node && FindAttr(node.operation()->def->attr(), name) != nullptr;
}

// A node on constants is about to be folded, so its form does not matter.
bool WillFold(const Site& site) {
  return site.node.num_inputs() > 0 &&
         std::ranges::all_of(site.node.inputs(),
                             [&](Output x) { return site.is_constant(x); });
}

}  // namespace

Legality::Legality(const TargetInfo& target, int producer,
                   const std::vector<std::string>& decomposed)
    : target_(target),
      producer_(!target_.keeps_producer ? std::numeric_limits<int>::max()
                : producer > 0          ? producer
                                        : kAssumedProducer),
      decomposed_(decomposed) {}

bool Legality::Admits(Op op) const {
  return std::ranges::none_of(kNewOps, [&](const NewOp& added) {
    return added.op == op && producer_ < added.since;
  });
}

std::optional<std::string> Legality::Refusal(
    absl::Span<const Site> old, absl::Span<const Site> made) const {
  for (const Form& form : target_.recognized) {
    if (!form.matches(old[0]) || WillFold(old[0])) continue;
    return absl::StrCat("the target relies on ", form.description);
  }
  for (const Site& site : made) {
    if (std::ranges::count(decomposed_, site.node.op_name()) > 0) {
      return absl::StrCat(site.node.op_name(), " is to be decomposed");
    }
    if (auto novelty = Novelty(old, site.node)) return novelty;
    for (const Form& form : target_.avoided) {
      if (form.matches(site) && !WillFold(site) &&
          std::ranges::none_of(old, form.matches)) {
        return absl::StrCat("the target avoids ", form.description);
      }
    }
    if (target_.objection == nullptr || WillFold(site)) continue;
    const std::optional<Objection> objection = target_.objection(site);
    if (objection && std::ranges::none_of(old, [&](const Site& replaced) {
          return target_.objection(replaced).has_value();
        })) {
      return absl::StrCat("the target cannot run ", objection->kind);
    }
  }
  return std::nullopt;
}

// What one of the old nodes has, the graph's producer had after all.
std::optional<std::string> Legality::Novelty(absl::Span<const Site> old,
                                             Node made) const {
  if (producer_ >= kNewestAddition) return std::nullopt;
  const auto is_new = [&](const auto& has) {
    return has(made) && std::ranges::none_of(old, has, &Site::node);
  };
  constexpr absl::string_view kTooOld = "the graph's producer did not have ";
  if (!Admits(made.op()) &&
      is_new([&](Node node) { return node.op() == made.op(); })) {
    return absl::StrCat(kTooOld, made.op_name());
  }
  for (const NewAttr& attr : kNewAttrs) {
    if (producer_ < attr.since &&
        is_new([&](Node node) { return HasAttr(node, attr.name); })) {
      return absl::StrCat(kTooOld, "the attribute ", attr.name);
    }
  }
  return std::nullopt;
}

absl::Status Legality::OmitNewDefaults(MutableGraphView& graph, Node made,
                                       Node original) const {
  if (producer_ >= kNewestAddition) return absl::OkStatus();
  for (const OpDef::AttrDef& attr : made.info().signature.attr()) {
    const bool is_new = std::ranges::any_of(kNewAttrs, [&](const NewAttr& a) {
      return a.name == attr.name() && producer_ < a.since;
    });
    if (is_new && !HasAttr(original, attr.name()) && attr.has_default_value() &&
        SameAttr(made.attrs()[attr.name()], attr.default_value())) {
      RETURN_IF_ERROR(graph.RemoveAttr(made, attr.name()));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
