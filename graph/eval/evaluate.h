// Computes one op, as TensorFlow's CPU kernel would.
#ifndef GRAFT_GRAPH_EVAL_EVALUATE_H_
#define GRAFT_GRAPH_EVAL_EVALUATE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/attrs.h"
#include "graph/eval/kernel.h"
#include "graph/ops/op.h"
#include "graph/tensor.h"

namespace graft {

// False for Const, control flow and ops with state, which executor.h runs.
bool HasKernel(const OpInfo& op, const KernelRegistry* custom = nullptr);

// Inputs may be borrowed or compact. An output may share its elements with an
// input, and may be compact: those of Fill are, at no cost to the budget.
//
// Work stays spent even on failure; bytes are charged for new outputs only.
// Every error means that the node has to be left to TensorFlow:
//   kInvalidArgument    TensorFlow rejects these inputs too.
//   kOutOfRange         Its result depends on the platform.
//   kUnimplemented      There is no kernel for the op, type or attribute.
//   kResourceExhausted  The budget is short.
absl::StatusOr<std::vector<Tensor>> Evaluate(
    const OpInfo& op, const Attrs& attrs, absl::Span<const Tensor> inputs,
    EvalBudget& budget, const KernelRegistry* custom = nullptr);

}  // namespace graft

#endif  // GRAFT_GRAPH_EVAL_EVALUATE_H_
