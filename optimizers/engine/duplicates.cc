#include "optimizers/engine/duplicates.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

#include "absl/hash/hash.h"
#include "graph/analysis/by_id.h"
#include "graph/analysis/gradients.h"
#include "graph/constant.h"

namespace graft {
namespace {

// Nodes that hash alike but differ are rare. The cap keeps a graph that is made
// of them linear.
constexpr int kLongestList = 32;
constexpr int kMostPerOperand = 4;

// Up to eight bytes of an element. Copies of a fixed size need no call.
uint64_t Leading(const char* element, size_t size) {
  uint64_t bits = 0;
  if (size >= 8) {
    std::memcpy(&bits, element, 8);
  } else if (size == 4) {
    std::memcpy(&bits, element, 4);
  } else {
    std::memcpy(&bits, element, size);
  }
  return bits;
}

// Samples the elements, so that weights are read only when they may be equal.
// One run from the middle takes a single read of a file.
size_t HashOfConstant(Node node) {
  constexpr int64_t kRunLength = 32;
  const std::optional<Tensor> value = ValueOfConst(node);
  if (!value) return 0;
  const absl::Span<const std::string> strings = value->data<std::string>();
  const size_t size = DTypeSize(value->dtype());
  const int64_t count = value->num_elements();
  const int64_t last = value->num_stored() - 1;
  const int64_t taken = std::min(count, kRunLength);
  const int64_t first = (count - taken) / 2;
  const bool peeks = value->source() != nullptr && taken < count;
  std::array<char, kRunLength * sizeof(std::complex<double>)> peeked;
  if (peeks) value->Peek(first * size, {peeked.data(), taken * size});
  const char* const bytes = peeks ? peeked.data() : value->bytes().data();
  std::array<uint64_t, kRunLength> samples;
  for (int64_t i = 0; i < taken; ++i) {
    const int64_t at = peeks ? i : std::min(first + i, last);
    samples[i] = size == 0 ? absl::HashOf(strings[at])
                           : Leading(bytes + at * size, size);
  }
  return absl::HashOf(value->dtype(), value->dims(),
                      absl::MakeConstSpan(samples).first(taken));
}

uint32_t HashOf(Node node) {
  size_t hash = absl::HashOf(&node.info());
  if (node.op() == op::kConst) hash += HashOfConstant(node);
  int position = 0;
  for (const Output input : node.inputs()) {
    hash += absl::HashOf(input, node.traits().commutative ? 0 : position++);
  }
  for (const Node source : node.controls()) hash += absl::HashOf(source);
  return hash;
}

bool SameEdges(Node a, Node b, const MutableGraphView& graph) {
  const bool swapped = a.traits().commutative && a.num_inputs() == 2 &&
                       a.input(0) == b.input(1) && a.input(1) == b.input(0);
  return (swapped || a.inputs() == b.inputs()) &&
         a.controls().size() == b.controls().size() &&
         std::ranges::all_of(a.controls(), [&](Node source) {
           return graph.HasControl(b, source);
         });
}

bool SameGradient(Node a, Node b) {
  return a.operation() == b.operation() ||
         (!AltersGradient(a) && !AltersGradient(b)) ||
         SameAttr(a.attrs()[kGradientOverrideAttr],
                  b.attrs()[kGradientOverrideAttr]);
}

}  // namespace

bool SameAttrs(Node a, Node b) {
  if (a.operation() == b.operation()) return true;
  return std::ranges::all_of(
      a.info().signature.attr(), [&](const OpDef::AttrDef& attr) {
        return SameAttr(a.attrs()[attr.name()], b.attrs()[attr.name()]);
      });
}

DuplicateFinder::DuplicateFinder(const PassContext& context,
                                 absl::Span<const Node> order)
    : graph_(context.graph()) {
  offered_.reserve(order.size());
  if (context.function() != nullptr) return;
  // What a fed node needs runs only if it is not fed: a fetch of its own.
  std::vector<Node> roots = context.fetches();
  for (const Output feed : context.feeds()) {
    if (feed.node().num_inputs() > 0) roots.push_back(feed.node());
  }
  too_many_fetches_ = roots.size() > 64;
  if (roots.size() <= 1 || too_many_fetches_) return;
  fetches_.resize(graph_.id_limit());
  for (size_t i = 0; i < roots.size(); ++i) {
    fetches_[roots[i].id()] = uint64_t{1} << i;
  }
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    const uint64_t bits = fetches_[node->id()];
    const auto reach = [&](Node source) {
      if (!context.IsFed(source)) fetches_[source.id()] |= bits;
    };
    for (const Output input : node->inputs()) reach(input.node());
    for (const Node source : node->controls()) reach(source);
  }
}

Node DuplicateFinder::Search(List& list, Node node, int& length) {
  length = 0;
  for (int* link = &list.head; *link != kEnd;) {
    auto& [other, next] = offered_[*link];
    if (other.deleted()) {
      *link = next;
      continue;
    }
    if (other != node && &other.info() == &node.info() &&
        SameEdges(node, other, graph_) && other.device() == node.device() &&
        SameAttrs(node, other) && SameGradient(node, other)) {
      return other;
    }
    link = &next;
    ++length;
  }
  return {};
}

void DuplicateFinder::Add(List& list, Node node) {
  offered_.push_back({node, list.head});
  list.head = static_cast<int>(offered_.size()) - 1;
  ++list.num_added;
}

Node DuplicateFinder::FindTwin(Node node) {
  int length = 0;
  if (node.num_inputs() > 0) {
    const auto id_of = [](Output input) { return input.node().id(); };
    const Node youngest = std::ranges::max(node.inputs(), {}, id_of).node();
    List& near = EntryOf(youngest, by_operand_, graph_.id_limit());
    if (const Node twin = Search(near, node, length)) return twin;
    if (near.num_added < kMostPerOperand) {
      Add(near, node);
      return {};
    }
  }
  List& list = by_hash_[HashOf(node)];
  if (const Node twin = Search(list, node, length)) return twin;
  if (length < kLongestList) Add(list, node);
  return {};
}

Node DuplicateFinder::FindSameValue(Node node, const TensorInfo& info,
                                    Guard guard, Node origin) {
  if (too_many_fetches_ || !info.values ||
      std::ranges::any_of(*info.values, &Dim::is_unknown) ||
      std::ranges::none_of(*info.values, &Dim::is_symbol)) {
    return {};
  }
  const uint64_t fetches = fetches_.empty() ? 1 : fetches_[origin.id()];
  Value& earlier = values_[{info.dtype, info.shape.rank(), *info.values,
                            guard.node, guard.port}];
  // The earlier node may have other inputs, so it has to be one that runs
  // anyway: a caller who fetches less may also feed less.
  if (earlier.node && !earlier.node.deleted() && earlier.node != node &&
      (fetches & ~earlier.fetches) == 0) {
    return earlier.node;
  }
  earlier = {node, fetches};
  return {};
}

}  // namespace graft
