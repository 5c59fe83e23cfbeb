// The nodes of a view by name. Not part of the public interface.
#ifndef GRAFT_GRAPH_INTERNAL_NAME_INDEX_H_
#define GRAFT_GRAPH_INTERNAL_NAME_INDEX_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/node.h"

namespace graft::internal {

struct HashedName {
  explicit HashedName(absl::string_view text)
      : text(text), hash(absl::HashOf(text)) {}

  absl::string_view text;
  uint32_t hash;
};

// In a large graph each look at this table misses the cache, and most nodes are
// deleted in the end. So deleting or renaming a node does not look: the entry
// stays, matches nothing, and is dropped when the table is next rebuilt.
//
// `by_id` is the view's list of nodes, with a null for each deleted one.
class NameIndex {
 public:
  void Reserve(size_t count, absl::Span<const Node> by_id) {
    slots_.assign(std::bit_ceil(std::max<size_t>(2 * count, 16)), Slot());
    used_ = 0;
    for (const Node node : by_id) {
      if (node) Place(node, by_id);
    }
  }

  void Prefetch(uint32_t hash) const {
    __builtin_prefetch(&slots_[Home(hash)]);
  }

  Node Find(const HashedName& name, absl::Span<const Node> by_id) const {
    if (slots_.empty()) return {};
    for (size_t i = Home(name.hash); slots_[i].id >= 0; i = Home(i + 1)) {
      if (slots_[i].hash != name.hash) continue;
      const Node node = by_id[slots_[i].id];
      if (node && node.name() == name.text) return node;
    }
    return {};
  }

  // Lists a node of `by_id` that is new, or has a new name.
  void Insert(Node node, uint32_t hash, absl::Span<const Node> by_id) {
    node.data_->name_hash = hash;
    if (4 * used_ < 3 * slots_.size()) return Place(node, by_id);
    Reserve(by_id.size(), by_id);
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    int id = -1;
  };

  size_t Home(size_t hash) const { return hash & (slots_.size() - 1); }

  // A name that comes back takes its old slot, or those would pile up.
  void Place(Node node, absl::Span<const Node> by_id) {
    const uint32_t hash = node.data_->name_hash;
    const auto is_vacated = [&](const Slot& slot) {
      return slot.hash == hash && (slot.id == node.id() || !by_id[slot.id] ||
                                   by_id[slot.id].data_->name_hash != hash);
    };
    size_t i = Home(hash);
    while (slots_[i].id >= 0 && !is_vacated(slots_[i])) i = Home(i + 1);
    used_ += slots_[i].id < 0 ? 1 : 0;
    slots_[i] = {hash, node.id()};
  }

  std::vector<Slot> slots_;  // A power of two, of which some are always empty.
  size_t used_ = 0;
};

}  // namespace graft::internal

#endif  // GRAFT_GRAPH_INTERNAL_NAME_INDEX_H_
