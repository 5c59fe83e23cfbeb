#include "graph/dtype.h"

#include <iterator>

#include "absl/strings/str_cat.h"

namespace graft {
namespace {

enum class Kind : uint8_t { kOther, kFloating, kComplex, kSigned, kUnsigned };

struct Facts {
  absl::string_view name;
  int size = 0;
  Kind kind = Kind::kOther;
};

// Indexed by DataType.
constexpr Facts kFacts[] = {
    {"invalid"},
    {"float32", 4, Kind::kFloating},
    {"float64", 8, Kind::kFloating},
    {"int32", 4, Kind::kSigned},
    {"uint8", 1, Kind::kUnsigned},
    {"int16", 2, Kind::kSigned},
    {"int8", 1, Kind::kSigned},
    {"string"},
    {"complex64", 8, Kind::kComplex},
    {"int64", 8, Kind::kSigned},
    {"bool", 1},
    {"qint8", 1},
    {"quint8", 1},
    {"qint32", 4},
    {"bfloat16", 2, Kind::kFloating},
    {"qint16", 2},
    {"quint16", 2},
    {"uint16", 2, Kind::kUnsigned},
    {"complex128", 16, Kind::kComplex},
    {"float16", 2, Kind::kFloating},
    {"resource"},
    {"variant"},
    {"uint32", 4, Kind::kUnsigned},
    {"uint64", 8, Kind::kUnsigned},
    {"float8_e5m2", 1},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e4m3b11fnuz", 1},
    {"float8_e5m2fnuz", 1},
    {"int4", 1},
    {"uint4", 1},
};

const Facts& FactsOf(DataType dtype) {
  return kFacts[dtype > 0 && dtype < std::ssize(kFacts) ? dtype : 0];
}

}  // namespace

std::string DTypeName(DataType dtype) {
  return absl::StrCat(FactsOf(BaseType(dtype)).name,
                      IsRef(dtype) ? "_ref" : "");
}

std::optional<DataType> ParseDType(absl::string_view name) {
  for (int i = 0; i < std::ssize(kFacts); ++i) {
    if (kFacts[i].name == name) return static_cast<DataType>(i);
  }
  return std::nullopt;
}

int DTypeSize(DataType dtype) { return FactsOf(dtype).size; }

bool IsFloating(DataType dtype) {
  return FactsOf(dtype).kind == Kind::kFloating;
}

bool IsComplex(DataType dtype) { return FactsOf(dtype).kind == Kind::kComplex; }

bool IsInteger(DataType dtype) {
  return FactsOf(dtype).kind == Kind::kSigned || IsUnsigned(dtype);
}

bool IsUnsigned(DataType dtype) {
  return FactsOf(dtype).kind == Kind::kUnsigned;
}

}  // namespace graft
