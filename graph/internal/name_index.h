// The nodes of a view by name. Not part of the public interface.
#ifndef GRAFT_GRAPH_INTERNAL_NAME_INDEX_H_
#define GRAFT_GRAPH_INTERNAL_NAME_INDEX_H_

#include <cstddef>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "graph/node.h"

namespace graft::internal {

struct HashedName {
  explicit HashedName(absl::string_view text)
      : text(text), hash(absl::HashOf(text)) {}

  absl::string_view text;
  uint32_t hash;
};

// Each node keeps the hash of its name, so only a search reads any text.
class NameIndex {
 public:
  size_t size() const { return nodes_.size(); }
  void Reserve(size_t count) { nodes_.reserve(count); }

  Node Find(const HashedName& name) const {
    const auto found = nodes_.find(name);
    return found == nodes_.end() ? Node() : Node(*found);
  }

  // The node's name must be free, and must not change while it is listed.
  void Insert(Node node, uint32_t name_hash) {
    node.data_->name_hash = name_hash;
    nodes_.insert(node.data_);
  }
  void Erase(Node node) { nodes_.erase(node.data_); }

 private:
  struct Hash {
    using is_transparent = void;
    size_t operator()(const NodeData* node) const { return node->name_hash; }
    size_t operator()(const HashedName& name) const { return name.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const NodeData* a, const NodeData* b) const {
      return a == b;
    }
    bool operator()(const NodeData* node, const HashedName& name) const {
      return node->name_hash == name.hash && node->name == name.text;
    }
  };

  absl::flat_hash_set<NodeData*, Hash, Equal> nodes_;
};

}  // namespace graft::internal

#endif  // GRAFT_GRAPH_INTERNAL_NAME_INDEX_H_
