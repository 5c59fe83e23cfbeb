// Relabelling the axes of an Einsum.
#ifndef GRAFT_OPTIMIZERS_RULES_EINSUM_H_
#define GRAFT_OPTIMIZERS_RULES_EINSUM_H_

#include "optimizers/rewriter.h"

namespace graft {

// Both are null if the equation has an ellipsis, or does not fit.

// Transpose(einsum, permutation), as one Einsum.
Node TransposedEinsum(Node einsum, const Ints& permutation, Rewriter& r);

// `einsum`, whose operand `index` is Transpose(x, permutation), on x itself.
Node EinsumOfUntransposed(Node einsum, int index, Output x,
                          const Ints& permutation, Rewriter& r);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_RULES_EINSUM_H_
