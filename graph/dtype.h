// Facts about element types.
#ifndef GRAFT_GRAPH_DTYPE_H_
#define GRAFT_GRAPH_DTYPE_H_

#include <complex>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "proto/tensor.pb.h"

namespace graft {

constexpr bool IsRef(DataType dtype) { return dtype >= DT_FLOAT_REF; }

// The type of the value behind a reference; any other type as it is.
constexpr DataType BaseType(DataType dtype) {
  return IsRef(dtype) ? static_cast<DataType>(dtype - 100) : dtype;
}

// The name that TensorFlow's Python API uses: "float32", "bool_ref".
std::string DTypeName(DataType dtype);
std::optional<DataType> ParseDType(absl::string_view name);

// Bytes per element; 0 for strings, resources, variants and unknown types.
int DTypeSize(DataType dtype);

// float16, bfloat16, float32 or float64.
bool IsFloating(DataType dtype);
bool IsComplex(DataType dtype);
// A plain integer of 8 to 64 bits; quantized types are not.
bool IsInteger(DataType dtype);
bool IsUnsigned(DataType dtype);

template <typename T>
inline constexpr DataType kDTypeOf = DT_INVALID;
// clang-format off
template <> inline constexpr DataType kDTypeOf<bool> = DT_BOOL;
template <> inline constexpr DataType kDTypeOf<float> = DT_FLOAT;
template <> inline constexpr DataType kDTypeOf<double> = DT_DOUBLE;
template <> inline constexpr DataType kDTypeOf<int8_t> = DT_INT8;
template <> inline constexpr DataType kDTypeOf<int16_t> = DT_INT16;
template <> inline constexpr DataType kDTypeOf<int32_t> = DT_INT32;
template <> inline constexpr DataType kDTypeOf<int64_t> = DT_INT64;
template <> inline constexpr DataType kDTypeOf<uint8_t> = DT_UINT8;
template <> inline constexpr DataType kDTypeOf<uint16_t> = DT_UINT16;
template <> inline constexpr DataType kDTypeOf<uint32_t> = DT_UINT32;
template <> inline constexpr DataType kDTypeOf<uint64_t> = DT_UINT64;
template <> inline constexpr DataType kDTypeOf<std::complex<float>> = DT_COMPLEX64;
template <> inline constexpr DataType kDTypeOf<std::complex<double>> = DT_COMPLEX128;
template <> inline constexpr DataType kDTypeOf<std::string> = DT_STRING;
// clang-format on

}  // namespace graft

#endif  // GRAFT_GRAPH_DTYPE_H_
