#include "graph/eval/convert.h"

#include <algorithm>
#include <cmath>

#include "Eigen/Core"

namespace graft::eval {
namespace {

// A bool as it is stored: a file may hold any byte there.
struct Bool {
  uint8_t byte;
};

template <typename Visitor>
void VisitStored(DataType dtype, const Visitor& visit) {
  // clang-format off
  switch (dtype) {
    case DT_BOOL: return visit(Bool{});
    case DT_INT8: return visit(int8_t{});
    case DT_INT16: return visit(int16_t{});
    case DT_INT32: return visit(int32_t{});
    case DT_UINT8: return visit(uint8_t{});
    case DT_UINT16: return visit(uint16_t{});
    case DT_UINT32: return visit(uint32_t{});
    case DT_HALF: return visit(Eigen::half{});
    case DT_BFLOAT16: return visit(Eigen::bfloat16{});
    default: return VisitWide(dtype, visit);
  }
  // clang-format on
}

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_same_v<From, Bool>) {
    return value.byte != 0;
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {value != 0};
  } else if constexpr (std::is_class_v<From> || std::is_class_v<To>) {
    return To(static_cast<float>(value));  // TensorFlow goes through float too.
  } else {
    return static_cast<To>(value);
  }
}

template <typename From, typename To>
[[gnu::noinline]] void ConvertAll(const void* from, void* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<To*>(to)[i] = Convert<To>(static_cast<const From*>(from)[i]);
  }
}

using Converter = void (*)(const void* from, void* to, int64_t count);

Tensor Apply(Converter convert, const Tensor& x, DataType dtype) {
  Tensor y(dtype, x.is_compact() ? Ints{x.num_stored()} : x.dims());
  if (convert != nullptr) {
    convert(x.bytes().data(), y.mutable_bytes(), x.num_stored());
  }
  if (x.is_compact()) y = y.Reshaped(x.dims());
  return y;
}

bool FitsAfterTruncation(const Tensor& floats, DataType dtype) {
  const int bits = DTypeSize(dtype) * 8 - (IsUnsigned(dtype) ? 0 : 1);
  const double end = std::ldexp(1.0, bits);
  const double begin = IsUnsigned(dtype) ? 0 : -end;
  const Tensor doubles = Converted(floats, DT_DOUBLE);
  return std::ranges::all_of(doubles.data<double>(), [=](double value) {
    return std::trunc(value) >= begin && value < end;
  });
}

}  // namespace

DataType WideType(DataType dtype) {
  if (dtype == DT_DOUBLE || dtype == DT_UINT64) return dtype;
  if (IsFloating(dtype)) return DT_FLOAT;
  return IsInteger(dtype) || dtype == DT_BOOL ? DT_INT64 : DT_INVALID;
}

Tensor Widened(const Tensor& x) {
  const DataType wide = WideType(x.dtype());
  if (wide == x.dtype() || wide == DT_INVALID) return x;
  Converter convert = nullptr;
  VisitStored(x.dtype(), [&]<typename From>(From) {
    constexpr bool kIntegral =
        std::is_integral_v<From> || std::is_same_v<From, Bool>;
    if constexpr (sizeof(From) < sizeof(int64_t)) {
      convert = ConvertAll<From, std::conditional_t<kIntegral, int64_t, float>>;
    }
  });
  return Apply(convert, x, wide);
}

Tensor Converted(const Tensor& x, DataType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor wide = Widened(x);
  if (wide.dtype() == dtype) return wide;
  Converter convert = nullptr;
  VisitWide(x.dtype(), [&]<typename From>(From) {
    VisitStored(dtype,
                [&]<typename To>(To) { convert = ConvertAll<From, To>; });
  });
  return Apply(convert, wide, dtype);
}

Tensor Lowest(DataType dtype) {
  if (IsFloating(dtype)) return Tensor::FromDoubles(dtype, {}, {-HUGE_VAL});
  if (!IsInteger(dtype) || IsUnsigned(dtype)) return {dtype, {}};
  const int unused_bits = 64 - 8 * DTypeSize(dtype);
  return Tensor::FromInts(dtype, {}, {INT64_MIN >> unused_bits});
}

Tensor Highest(DataType dtype) {
  if (IsFloating(dtype)) return Tensor::FromDoubles(dtype, {}, {HUGE_VAL});
  if (!IsInteger(dtype) || IsUnsigned(dtype)) {
    return Tensor::FromInts(dtype, {}, {-1});
  }
  const int unused_bits = 64 - 8 * DTypeSize(dtype);
  return Tensor::FromInts(dtype, {}, {INT64_MAX >> unused_bits});
}

bool AllFinite(const Tensor& x) {
  return !IsFloating(x.dtype()) ||
         std::ranges::all_of(Converted(x, DT_DOUBLE).data<double>(),
                             [](double value) { return std::isfinite(value); });
}

Result Cast(KernelContext& c, Operand x, DataType dtype) {
  if (!x.ok()) return x.error();
  if (x->dtype() == dtype) return *x;
  if (WideType(x->dtype()) == DT_INVALID) return Unsupported(x->dtype());
  if (WideType(dtype) == DT_INVALID) return Unsupported(dtype);
  RETURN_IF_ERROR(c.Reserve(dtype, {x->num_stored()}));
  if (IsFloating(x->dtype()) && IsInteger(dtype) &&
      !FitsAfterTruncation(*x, dtype)) {
    return PlatformDependent("a cast of a float beyond the integer's range");
  }
  return Converted(*x, dtype);
}

}  // namespace graft::eval
