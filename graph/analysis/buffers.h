// Which tensors may change after they were computed.
//
// Most ops never touch their operands, but an assignment to a first-generation
// variable overwrites the variable's buffer, and an in-place op its operand's.
// A tensor is *volatile* if it may share such a buffer. What a node reads from
// it depends on when the node runs: `Identity(variable) * 1` is a snapshot, and
// the Identity alone is not.
#ifndef GRAFT_GRAPH_ANALYSIS_BUFFERS_H_
#define GRAFT_GRAPH_ANALYSIS_BUFFERS_H_

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "graph/analysis/effects.h"
#include "graph/node.h"

namespace graft {

class VolatileBuffers {
 public:
  // What the callers of a function may do with its arguments and results.
  struct Callers {
    bool have_references = false;
    bool overwrite = false;
  };

  // For a graph in which nothing is volatile.
  VolatileBuffers() = default;
  // `nodes` are all those of a graph or a function body.
  VolatileBuffers(absl::Span<const Node> nodes, EffectAnalysis& effects,
                  Callers callers);

  bool empty() const { return volatile_.empty(); }

  // Takes in a new node that overwrites nothing. Its inputs come first.
  void Add(Node node) {
    if (!empty()) AddIfVolatile(node);
  }

  // Whether `node` reads or makes a volatile tensor. Such a node keeps its
  // place in the order, and is neither merged nor folded nor bypassed.
  bool Touches(Node node) const { return !empty() && TouchesAny(node); }

  // Whether an in-place op may overwrite an output of `node`.
  bool IsOverwritten(Node node) const { return overwritten_.contains(node); }

 private:
  bool HasVolatileOperand(Node node) const;
  void AddIfVolatile(Node node);
  bool TouchesAny(Node node) const;

  absl::flat_hash_set<Node> overwritten_;
  absl::flat_hash_set<Node> volatile_;  // Nodes with a volatile output.
};

}  // namespace graft

#endif  // GRAFT_GRAPH_ANALYSIS_BUFFERS_H_
