#include "graph/eval/kernel_util.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_join.h"

namespace graft::eval {

Results Collect(Result only) {
  if (!only.ok()) return std::move(only).status();
  std::vector<Tensor> tensors;
  tensors.push_back(*std::move(only));
  return tensors;
}

Results Collect(std::initializer_list<Operand> operands) {
  std::vector<Tensor> tensors;
  for (const Operand operand : operands) {
    if (!operand.ok()) return operand.error();
    tensors.push_back(*operand);
  }
  return tensors;
}

absl::Status Unsupported(DataType dtype) {
  return Unsupported(DTypeName(dtype));
}

absl::Status Unsupported(absl::string_view what) {
  return absl::UnimplementedError(absl::StrCat("no kernel for ", what));
}

absl::Status PlatformDependent(absl::string_view what) {
  return absl::OutOfRangeError(absl::StrCat(what, " depends on the platform"));
}

absl::Status BadShape(absl::string_view what, const Tensor& tensor) {
  return Invalid(what, " cannot have the shape ", DimsText(tensor.dims()));
}

absl::Status Mismatch(const Tensor& a, const Tensor& b) {
  return Invalid("the shapes ", DimsText(a.dims()), " and ", DimsText(b.dims()),
                 " do not fit together");
}

std::string DimsText(IntSpan dims) {
  return absl::StrCat("[", absl::StrJoin(dims, ","), "]");
}

absl::StatusOr<int64_t> Extent(IntSpan dims) {
  if (dims.size() > kMaxRank) return Invalid("a shape has too many axes");
  int64_t extent = 1;
  for (const int64_t size : dims) {
    if (size < 0) return Invalid(DimsText(dims), " has a negative size");
    if (__builtin_mul_overflow(extent, std::max<int64_t>(size, 1), &extent) ||
        extent > kMaxExtent) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the shape ", DimsText(dims), " is too large"));
    }
  }
  return extent;
}

int64_t Product(IntSpan dims) { return ElementCount(dims).value_or(0); }

IntSpan DimsOf(const Tensor& tensor, int first, int last) {
  first = std::min(first, tensor.rank());
  return IntSpan(tensor.dims()).subspan(first, last - first);
}

Ints Joined(std::initializer_list<IntSpan> parts) {
  Ints all;
  for (const IntSpan part : parts) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Ints Iota(int64_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

absl::StatusOr<Ints> IntValues(const Tensor& tensor) {
  if (!IsInteger(tensor.dtype())) return Unsupported(tensor.dtype());
  std::optional<Ints> values = tensor.ToInts(tensor.num_stored() + kMaxRank);
  if (!values) return BadShape("a list of integers", tensor);
  return *std::move(values);
}

absl::StatusOr<Ints> IntVector(const Tensor& tensor) {
  if (tensor.rank() != 1) return BadShape("a vector", tensor);
  return IntValues(tensor);
}

absl::StatusOr<int64_t> IntScalar(const Tensor& tensor) {
  if (tensor.rank() != 0) return BadShape("a scalar", tensor);
  ASSIGN_OR_RETURN(const Ints values, IntValues(tensor));
  return values[0];
}

absl::StatusOr<int> Axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("there is no axis ", axis, " at rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

absl::StatusOr<int> Axis(const Tensor& scalar, int rank) {
  ASSIGN_OR_RETURN(const int64_t axis, IntScalar(scalar));
  return Axis(axis, rank);
}

absl::Status CheckIndices(IntSpan indices, int64_t limit) {
  for (const int64_t index : indices) {
    if (index < 0 || index >= limit) {
      return Invalid("index ", index, " is not in [0, ", limit, ")");
    }
  }
  return absl::OkStatus();
}

Result IndexTensor(KernelContext& c, DataType dtype, Ints dims,
                   IntSpan values) {
  if (dtype != DT_INT32 && dtype != DT_INT64) return Unsupported(dtype);
  for (const int64_t value : values) {
    if (dtype == DT_INT32 && !std::in_range<int32_t>(value)) {
      return Invalid(value, " does not fit an int32");
    }
  }
  RETURN_IF_ERROR(c.Reserve(dtype, dims));
  return Tensor::FromInts(dtype, std::move(dims), values);
}

Result IndexVector(KernelContext& c, DataType dtype, IntSpan values) {
  return IndexTensor(c, dtype, {std::ssize(values)}, values);
}

Tensor ScalarLike(Operand like, double value) {
  return Tensor::FromDoubles(like.ok() ? like->dtype() : DT_FLOAT, {}, {value});
}

Result Reshaped(Operand x, Ints dims) {
  if (!x.ok()) return x.error();
  RETURN_IF_ERROR(Extent(dims).status());
  if (Product(dims) != x->num_elements()) {
    return Invalid("cannot reshape ", DimsText(x->dims()), " to ",
                   DimsText(dims));
  }
  return x->Reshaped(std::move(dims));
}

Result Uniform(const Tensor& value, Ints dims) {
  RETURN_IF_ERROR(Extent(dims).status());
  return value.Reshaped(std::move(dims));
}

}  // namespace graft::eval
