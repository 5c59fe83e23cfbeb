// Kernels: functions that compute an op's outputs from its inputs.
#ifndef GRAFT_GRAPH_EVAL_KERNEL_H_
#define GRAFT_GRAPH_EVAL_KERNEL_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/attrs.h"
#include "graph/tensor.h"

namespace graft {

namespace eval {
class ScratchScope;
}  // namespace eval

// What evaluation may still use. Both are checked before anything is allocated
// or computed, and a shortage gives kResourceExhausted.
struct EvalBudget {
  // For results. Scratch space, a small multiple of the operands and results,
  // comes on top.
  int64_t bytes = 0;
  // Roughly multiply-adds, or elements touched.
  int64_t work = 0;
};

// One call of a kernel. Refers to all of its arguments.
class KernelContext {
 public:
  // A `strict` call refuses to choose where TensorFlow's result depends on how
  // it was built, such as the sign of Maximum(0, -0).
  KernelContext(const Attrs& attrs, absl::Span<const Tensor> inputs,
                EvalBudget& budget, bool strict = true)
      : attrs_(attrs), inputs_(inputs), budget_(budget), strict_(strict) {}

  // They fit the op's signature. Those of a custom kernel are never compact.
  absl::Span<const Tensor> inputs() const { return inputs_; }
  const Tensor& input(int i) const { return inputs_[i]; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }

  const Attrs& attrs() const { return attrs_; }
  template <typename T>
  T attr(absl::string_view name) const {
    return attrs_.Get<T>(name);
  }

  bool strict() const { return strict_; }

  // Charges the budget for `count` steps of `cost` each.
  absl::Status Spend(int64_t count, int64_t cost = 1);
  // Charges it for a tensor and for writing each element once.
  absl::Status Reserve(DataType dtype, absl::Span<const int64_t> dims);
  // The same, and returns the tensor, full of zeros.
  absl::StatusOr<Tensor> Allocate(DataType dtype, Ints dims);
  // `tensor` with every element stored.
  absl::StatusOr<Tensor> Expand(const Tensor& tensor);

 private:
  friend class eval::ScratchScope;

  int64_t BytesPerString();

  const Attrs& attrs_;
  absl::Span<const Tensor> inputs_;
  EvalBudget& budget_;
  bool strict_;
  int64_t bytes_per_string_ = 0;
};

// Returns one tensor for each output, or an error, which leaves the node as it
// is. It may be called from several threads at once.
using Kernel =
    std::function<absl::StatusOr<std::vector<Tensor>>(KernelContext&)>;

// Kernels for the ops of an OpRegistry. Once filled, it may be shared between
// threads.
class KernelRegistry {
 public:
  // Fails if `op` is one of TensorFlow's or already has a kernel.
  absl::Status Register(absl::string_view op, Kernel kernel);

  // Null if there is none.
  const Kernel* Find(absl::string_view op) const;

 private:
  std::map<std::string, Kernel, std::less<>> kernels_;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_EVAL_KERNEL_H_
