// What flows along an edge while a graph runs.
#ifndef GRAFT_GRAPH_EVAL_VALUE_H_
#define GRAFT_GRAPH_EVAL_VALUE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/tensor.h"

namespace graft::eval {

struct TensorList;
struct Resource;

// A live value is a tensor, a list or a resource; on a control edge, nothing.
struct Value {
  enum class State : uint8_t {
    kAbsent,  // Its node has not run, and its users will not.
    kDead,    // It is on a branch that was not taken.
    kLive,
  };

  static Value Of(Tensor tensor) { return {State::kLive, std::move(tensor)}; }

  bool live() const { return state == State::kLive; }
  bool is_tensor() const { return tensor.dtype() != DT_INVALID; }

  State state = State::kAbsent;
  Tensor tensor;
  std::shared_ptr<TensorList> list;  // Never changed while it is shared.
  std::shared_ptr<Resource> resource;
  // An old-style reference to the variable in `resource`, which is read only
  // when an op needs its value.
  bool is_reference = false;
  // Gives the value's bytes back to the budget when its last copy goes.
  std::shared_ptr<const void> lease;
};

using Values = std::vector<Value>;

struct TensorList {
  DataType dtype = DT_INVALID;
  std::optional<Ints> element_dims;  // None for any rank, -1 for any size.
  int64_t max_size = -1;             // -1 for no limit.
  Values items;                      // Absent until they are set.
};

// A variable, which uses `value`, or a TensorArray, which uses the rest.
struct Resource {
  Value value;
  TensorList array;
  bool grows = false;
  bool clears_after_read = false;
};

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_VALUE_H_
