#include "shape/lattice.h"

#include <memory>
#include <utility>

namespace graft {
namespace {

using Combiner = Dim (*)(Dim, Dim);

Dim Common(Dim a, Dim b) { return a == b ? a : Dim(); }
Dim UnlessUnknown(Dim dim, Dim mask) { return mask.is_unknown() ? mask : dim; }

Dims Combine(Dims a, const Dims& b, Combiner combine) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = combine(a[i], b[i]);
  return a;
}

Shape Combine(const Shape& a, const Shape& b, Combiner combine) {
  if (!a.has_rank() || a.rank() != b.rank()) return {};
  return Combine(a.dims(), b.dims(), combine);
}

std::shared_ptr<const HandleData> Combine(const HandleData& a,
                                          const HandleData& b,
                                          Combiner combine) {
  if (a.items.size() != b.items.size() || a.name != b.name) return nullptr;
  auto data = std::make_shared<HandleData>(a);
  for (size_t i = 0; i < a.items.size(); ++i) {
    if (a.items[i].dtype != b.items[i].dtype) return nullptr;
    data->items[i].shape = Combine(a.items[i].shape, b.items[i].shape, combine);
  }
  data->declared = Combine(a.declared, b.declared, combine);
  data->length = combine(a.length, b.length);
  data->uniform = a.uniform && b.uniform;
  return data;
}

TensorInfo Combine(const TensorInfo& a, const TensorInfo& b, Combiner combine) {
  TensorInfo info{.dtype = a.dtype,
                  .shape = Combine(a.shape, b.shape, combine)};
  if (a.values && b.values && a.shape == b.shape) {
    info.values = Combine(*a.values, *b.values, combine);
  }
  if (a.constant == b.constant) info.constant = a.constant;
  if (a.handle && b.handle) {
    info.handle = a.handle == b.handle ? a.handle
                                       : Combine(*a.handle, *b.handle, combine);
  }
  return info;
}

}  // namespace

bool SameFacts(const TensorInfo& a, const TensorInfo& b) {
  return a.shape == b.shape && a.values == b.values &&
         a.constant == b.constant &&
         (a.handle == b.handle ||
          (a.handle && b.handle && *a.handle == *b.handle));
}

Shape Join(const Shape& a, const Shape& b) { return Combine(a, b, Common); }

TensorInfo Join(const TensorInfo& a, const TensorInfo& b) {
  return Combine(a, b, Common);
}

TensorInfo Masked(const TensorInfo& info, const TensorInfo& mask) {
  return Combine(info, mask, UnlessUnknown);
}

TensorInfo MapSymbols(TensorInfo info, absl::FunctionRef<Dim(Dim)> replace) {
  const auto map = [&](Dim dim) {
    return dim.is_symbol() ? replace(dim) : dim;
  };
  const auto map_shape = [&](Shape& shape) {
    for (int i = 0; i < shape.rank(); ++i) shape.Set(i, map(shape[i]));
  };
  map_shape(info.shape);
  if (info.values) {
    for (Dim& value : *info.values) value = map(value);
  }
  if (info.handle) {
    auto data = std::make_shared<HandleData>(*info.handle);
    for (HandleData::Item& item : data->items) map_shape(item.shape);
    map_shape(data->declared);
    data->length = map(data->length);
    info.handle = std::move(data);
  }
  return info;
}

}  // namespace graft
