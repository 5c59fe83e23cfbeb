// Finding nodes that compute the same as an earlier one.
#ifndef GRAFT_OPTIMIZERS_ENGINE_DUPLICATES_H_
#define GRAFT_OPTIMIZERS_ENGINE_DUPLICATES_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "optimizers/engine/ordering.h"
#include "shape/shape.h"

namespace graft {

// Whether two nodes of one op have equal attributes, defaults included.
bool SameAttrs(Node a, Node b);

// Each call returns an equal node that was offered before, or else remembers
// the one that it is given and returns null.
class DuplicateFinder {
 public:
  // `order` is the graph's nodes in topological order.
  DuplicateFinder(const PassContext& context, absl::Span<const Node> order);

  // Equal in op, device, attributes, operands and control inputs.
  Node FindTwin(Node node);

  // For a small integer tensor whose elements are all symbolic or known: one
  // with the same elements, however it was computed. `origin` is the node of
  // the original order that `node` came from.
  Node FindSameValue(Node node, const TensorInfo& info, Guard guard,
                     Node origin);

 private:
  static constexpr int kEnd = -1;
  struct Offered {
    Node node;
    int next;
  };
  // A list of nodes, linked through `offered_`.
  struct List {
    int head = kEnd;
    int num_added = 0;
  };
  struct Value {
    Node node;
    uint64_t fetches;
  };

  // Returns a twin of `node`, or else counts the nodes in `length`.
  Node Search(List& list, Node node, int& length);
  void Add(List& list, Node node);

  const MutableGraphView& graph_;
  // Twins have the same operands, so a node is listed with the youngest one, by
  // its id. That is near in memory, as a slot of a large hash table is not.
  std::vector<List> by_operand_;
  // For nodes without operands, and those whose operand has a full list.
  absl::flat_hash_map<uint32_t, List> by_hash_;
  std::vector<Offered> offered_;
  // Keyed by dtype, rank, elements and guard.
  absl::flat_hash_map<std::tuple<DataType, int, Dims, Node, int>, Value>
      values_;
  // By id, a bit for each fetch that needs the node. Empty if all run together.
  std::vector<uint64_t> fetches_;
  bool too_many_fetches_ = false;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_ENGINE_DUPLICATES_H_
