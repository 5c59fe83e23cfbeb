// Conversions between element types.
//
// Arithmetic is compiled for four *wide* types only. A kernel widens its
// operands, computes, and converts back, which wraps an integer around and
// rounds a 16-bit float just as computing in the narrow type would.
#ifndef GRAFT_GRAPH_EVAL_CONVERT_H_
#define GRAFT_GRAPH_EVAL_CONVERT_H_

#include <cstdint>
#include <type_traits>

#include "graph/eval/kernel_util.h"

namespace graft::eval {

// float32, float64, int64 or uint64: one that holds every value of `dtype`.
// DT_INVALID unless that is a floating, integer or bool type.
DataType WideType(DataType dtype);

// Both types must have a WideType, and a float must be in the range of an
// integer type that it becomes. A compact tensor stays compact. This is scratch
// space as far as the budget goes.
Tensor Converted(const Tensor& x, DataType dtype);
Tensor Widened(const Tensor& x);

// The least and the greatest value of a type: infinities, for a floating one.
Tensor Lowest(DataType dtype);
Tensor Highest(DataType dtype);

// Whether no element is a NaN or an infinity.
bool AllFinite(const Tensor& x);

// The Cast op: Converted, with its conditions checked and the budget charged.
Result Cast(KernelContext& c, Operand x, DataType dtype);

// Calls `visit(T{})` with the wide type of `dtype`, if there is one.
template <typename Visitor>
void VisitWide(DataType dtype, const Visitor& visit) {
  // clang-format off
  switch (WideType(dtype)) {
    case DT_FLOAT: return visit(float{});
    case DT_DOUBLE: return visit(double{});
    case DT_INT64: return visit(int64_t{});
    case DT_UINT64: return visit(uint64_t{});
    default: return;
  }
  // clang-format on
}

// The type in which sums and products of T wrap around.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <typename T>
T Plus(T a, T b) {
  return static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b);
}

template <typename T>
T Minus(T a, T b) {
  return static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b);
}

template <typename T>
T Times(T a, T b) {
  return static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
}

// These two propagate NaN, the only value that differs from itself.
// NOLINTBEGIN(misc-redundant-expression)
template <typename T>
T Larger(T a, T b) {
  return a < b || b != b ? b : a;
}

template <typename T>
T Smaller(T a, T b) {
  return b < a || b != b ? b : a;
}
// NOLINTEND(misc-redundant-expression)

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_CONVERT_H_
