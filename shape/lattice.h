// Comparing and combining what is known about tensors.
#ifndef GRAFT_SHAPE_LATTICE_H_
#define GRAFT_SHAPE_LATTICE_H_

#include "absl/functional/function_ref.h"
#include "shape/shape.h"

namespace graft {

// Whether the two state the same facts.
bool SameFacts(const TensorInfo& a, const TensorInfo& b);

// What is true of a tensor that is either `a` or `b`.
Shape Join(const Shape& a, const Shape& b);
TensorInfo Join(const TensorInfo& a, const TensorInfo& b);

// `info`, less each fact whose counterpart in `mask` is unknown.
TensorInfo Masked(const TensorInfo& info, const TensorInfo& mask);

// `info` with each symbol replaced, wherever it stands.
TensorInfo MapSymbols(TensorInfo info, absl::FunctionRef<Dim(Dim)> replace);

}  // namespace graft

#endif  // GRAFT_SHAPE_LATTICE_H_
