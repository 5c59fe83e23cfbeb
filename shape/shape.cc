#include "shape/shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace graft {

std::optional<Ints> ToInts(const Dims& dims) {
  Ints ints;
  for (const Dim dim : dims) {
    if (!dim.known()) return std::nullopt;
    ints.push_back(dim.value());
  }
  return ints;
}

Shape Shape::Scalar() {
  Shape scalar;
  scalar.has_rank_ = true;
  return scalar;
}

Shape Shape::OfRank(int64_t rank) {
  return rank < 0 || rank > kMaxRank ? Shape() : Shape(Dims(rank));
}

Shape Shape::FromProto(const TensorShapeProto& proto) {
  if (proto.unknown_rank()) return {};
  Shape shape = OfRank(proto.dim_size());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = proto.dim(axis).size();
    if (size >= 0) shape.Set(axis, size);
  }
  return shape;
}

std::optional<Ints> Shape::ToInts() const {
  return has_rank_ ? graft::ToInts(dims_) : std::nullopt;
}

TensorShapeProto Shape::ToProto() const {
  TensorShapeProto proto;
  proto.set_unknown_rank(!has_rank_);
  for (const Dim dim : dims_) {
    proto.add_dim()->set_size(dim.known() ? dim.value() : -1);
  }
  return proto;
}

std::string Shape::ToString() const {
  if (!has_rank_) return "?";
  std::string text = "[";
  for (const Dim dim : dims_) {
    if (text.size() > 1) text += ',';
    text += dim.known() ? absl::StrCat(dim.value()) : "?";
  }
  return text + "]";
}

bool ProvablyEqual(const Shape& a, const Shape& b) {
  return a.has_rank() && a == b &&
         std::ranges::none_of(a.dims(), &Dim::is_unknown);
}

bool Compatible(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return true;
  return std::ranges::equal(a.dims(), b.dims(),
                            [](Dim x, Dim y) { return Compatible(x, y); });
}

}  // namespace graft
