// The ops that only a running graph has: lists, variables, TensorArrays,
// Assert.
#ifndef GRAFT_GRAPH_EVAL_STATE_OPS_H_
#define GRAFT_GRAPH_EVAL_STATE_OPS_H_

#include <map>
#include <memory>
#include <string>

#include "graph/eval/kernel_util.h"
#include "graph/eval/value.h"
#include "graph/node.h"

namespace graft::eval {

// By container and name. They last for one run.
using Variables =
    std::map<std::pair<std::string, std::string>, std::shared_ptr<Resource>>;

struct StateCall {
  Node node;
  const Values& inputs;
  KernelContext& context;  // Its inputs are the tensors of `inputs`.
  Variables& variables;

  const Tensor& tensor(int i) const { return inputs[i].tensor; }
};

using StateOp = absl::StatusOr<Values> (*)(const StateCall&);

// Null if `op` is not one of them.
StateOp FindStateOp(Op op);

// The value of the variable that `handle` refers to.
absl::StatusOr<Value> ReadVariable(const Value& handle);

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_STATE_OPS_H_
