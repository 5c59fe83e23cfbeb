// What differs between two graphs, by node and field.
#ifndef GRAFT_GRAPH_DIFF_H_
#define GRAFT_GRAPH_DIFF_H_

#include <iosfwd>
#include <string>
#include <vector>

#include "graph/ops/op_registry.h"
#include "proto/graph.pb.h"

namespace graft {

struct Difference {
  // Empty outside the function library.
  std::string function;
  // Empty for a field of the function or of the graph.
  std::string node;
  // "op", "input 1", "attr T", "signature" and so on. Empty if one graph lacks
  // the whole node or function.
  std::string field;
  // Short descriptions of the two values, for people. Empty if there is none.
  std::string a;
  std::string b;

  // One line: "node 'y': op: Relu vs Tanh".
  std::string ToString() const;
};

std::ostream& operator<<(std::ostream& out, const Difference& difference);

// Empty exactly if the graphs have the same canonical form; see Normalize.
// Nodes and functions are paired by name. The graphs need not be valid.
std::vector<Difference> Diff(GraphDef a, GraphDef b,
                             const OpRegistry* custom_ops = nullptr);

}  // namespace graft

#endif  // GRAFT_GRAPH_DIFF_H_
