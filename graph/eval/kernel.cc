#include "graph/eval/kernel.h"

#include <algorithm>
#include <utility>

#include "graph/eval/kernel_util.h"

namespace graft {

absl::Status KernelContext::Spend(int64_t count, int64_t cost) {
  int64_t work = 0;
  if (__builtin_mul_overflow(count, cost, &work) || work > budget_.work) {
    return absl::ResourceExhaustedError("the budget for work is used up");
  }
  budget_.work -= std::max<int64_t>(work, 0);
  return absl::OkStatus();
}

absl::Status KernelContext::Reserve(DataType dtype,
                                    absl::Span<const int64_t> dims) {
  ASSIGN_OR_RETURN(const int64_t extent, eval::Extent(dims));
  const int64_t size = dtype == DT_STRING ? BytesPerString() : DTypeSize(dtype);
  if (size == 0) return eval::Unsupported(dtype);
  int64_t bytes = 0;
  if (__builtin_mul_overflow(*ElementCount(dims), size, &bytes) ||
      bytes > budget_.bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the budget has no room for a ", DTypeName(dtype),
                     eval::DimsText(dims)));
  }
  RETURN_IF_ERROR(Spend(extent));
  budget_.bytes -= bytes;
  return absl::OkStatus();
}

absl::StatusOr<Tensor> KernelContext::Allocate(DataType dtype, Ints dims) {
  RETURN_IF_ERROR(Reserve(dtype, dims));
  return Tensor(dtype, std::move(dims));
}

absl::StatusOr<Tensor> KernelContext::Expand(const Tensor& tensor) {
  if (!tensor.is_compact()) return tensor;
  RETURN_IF_ERROR(Reserve(tensor.dtype(), tensor.dims()));
  return tensor.Expanded();
}

// Any element of a result could be a copy of the longest input.
int64_t KernelContext::BytesPerString() {
  if (bytes_per_string_ == 0) {
    int64_t longest = 0;
    for (const Tensor& input : inputs_) {
      for (const std::string& text : input.data<std::string>()) {
        longest = std::max<int64_t>(longest, std::ssize(text));
      }
    }
    bytes_per_string_ = longest + int64_t{sizeof(std::string)};
  }
  return bytes_per_string_;
}

absl::Status KernelRegistry::Register(absl::string_view op, Kernel kernel) {
  if (!kernel) return Invalid("the kernel for '", op, "' is empty");
  if (FindBuiltinOp(op)) {
    return absl::AlreadyExistsError(
        absl::StrCat("'", op, "' is one of TensorFlow's ops"));
  }
  if (!kernels_.emplace(op, std::move(kernel)).second) {
    return absl::AlreadyExistsError(
        absl::StrCat("'", op, "' already has a kernel"));
  }
  return absl::OkStatus();
}

const Kernel* KernelRegistry::Find(absl::string_view op) const {
  const auto found = kernels_.find(op);
  return found == kernels_.end() ? nullptr : &found->second;
}

}  // namespace graft
