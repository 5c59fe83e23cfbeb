// One spelling for graphs that mean the same.
#ifndef GRAFT_GRAPH_NORMALIZE_H_
#define GRAFT_GRAPH_NORMALIZE_H_

#include "graph/ops/op_registry.h"
#include "proto/graph.pb.h"

namespace graft {

// The canonical form of `graph`, which need not be valid:
//
// - Nodes, functions, gradients and control inputs are sorted, repeated control
//   inputs are listed once, and "x:0" is "x".
// - Attributes at their default, debug info and empty argument attributes are
//   dropped. `custom_ops` supplies the defaults of ops beyond TensorFlow's.
// - Each tensor value has one encoding, and every NaN the same bits. A constant
//   that mostly repeats its last element is stored compactly.
GraphDef Normalize(GraphDef graph, const OpRegistry* custom_ops = nullptr);

}  // namespace graft

#endif  // GRAFT_GRAPH_NORMALIZE_H_
