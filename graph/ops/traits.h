// What we know about ops beyond their signatures.
#ifndef GRAFT_GRAPH_OPS_TRAITS_H_
#define GRAFT_GRAPH_OPS_TRAITS_H_

#include "graph/ops/op.h"

namespace graft {

// What a signature alone implies. A reference, a resource or a lack of outputs
// means an effect, whatever `is_stateful` says.
Traits TraitsFromSignature(const OpDef& signature);

Traits BuiltinTraits(Op op, const OpDef& signature);

}  // namespace graft

#endif  // GRAFT_GRAPH_OPS_TRAITS_H_
