#include "graph/attrs.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "graph/tensor.h"

namespace graft {
namespace {

bool SameFloat(float a, float b) {
  return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

bool SameShape(const TensorShapeProto& a, const TensorShapeProto& b) {
  return a.unknown_rank() == b.unknown_rank() &&
         std::ranges::equal(a.dim(), b.dim(), [](const auto& x, const auto& y) {
           return x.size() == y.size();
         });
}

bool SameTensor(const TensorProto& a, const TensorProto& b) {
  const absl::StatusOr<Tensor> x = Tensor::Borrow(a);
  const absl::StatusOr<Tensor> y = Tensor::Borrow(b);
  if (x.ok() && y.ok()) return *x == *y;
  return a.SerializeAsString() == b.SerializeAsString();
}

bool SameFunction(const NameAttrList& a, const NameAttrList& b) {
  return a.name() == b.name() && a.attr().size() == b.attr().size() &&
         std::all_of(a.attr().begin(), a.attr().end(), [&](const auto& entry) {
           const AttrValue* other = FindAttr(b.attr(), entry.first);
           return other != nullptr && SameAttr(entry.second, *other);
         });
}

bool SameList(const AttrValue::ListValue& a, const AttrValue::ListValue& b) {
  using std::ranges::equal;
  return equal(a.i(), b.i()) && equal(a.s(), b.s()) && equal(a.b(), b.b()) &&
         equal(a.type(), b.type()) && equal(a.f(), b.f(), SameFloat) &&
         equal(a.shape(), b.shape(), SameShape) &&
         equal(a.tensor(), b.tensor(), SameTensor) &&
         equal(a.func(), b.func(), SameFunction);
}

[[gnu::noinline]] const AttrValue* FindOrDefault(const AttrMap& values,
                                                 const OpDef* signature,
                                                 absl::string_view name) {
  if (const AttrValue* value = FindAttr(values, name)) return value;
  const int index = signature ? internal::AttrIndex(*signature, name) : -1;
  if (index < 0 || !signature->attr(index).has_default_value()) return nullptr;
  return &signature->attr(index).default_value();
}

}  // namespace

const AttrValue* FindAttr(const AttrMap& attrs, absl::string_view name) {
  // Most nodes have so few that a look at each is faster than hashing.
  if (attrs.size() <= 2) {
    for (const auto& entry : attrs) {
      if (entry.first == name) return &entry.second;
    }
    return nullptr;
  }
  const auto found = attrs.find(std::string_view(name.data(), name.size()));
  return found == attrs.end() ? nullptr : &found->second;
}

const AttrValue* Attrs::Find(absl::string_view name) const {
  for (const Entry& entry : listed_) {
    if (internal::SameName(entry.name, name)) return entry.value;
  }
  if (colocation_ != nullptr && name == kColocationAttr) return colocation_;
  return values_ == nullptr ? nullptr
                            : FindOrDefault(*values_, signature_, name);
}

bool SameAttr(const AttrValue& a, const AttrValue& b) {
  // Early graphs leave an empty list unset.
  const auto kind = [](const AttrValue& value) {
    return value.value_case() == AttrValue::VALUE_NOT_SET ? AttrValue::kList
                                                          : value.value_case();
  };
  if (kind(a) != kind(b)) return false;
  // clang-format off
  switch (kind(a)) {
    case AttrValue::kS: return a.s() == b.s();
    case AttrValue::kI: return a.i() == b.i();
    case AttrValue::kF: return SameFloat(a.f(), b.f());
    case AttrValue::kB: return a.b() == b.b();
    case AttrValue::kType: return a.type() == b.type();
    case AttrValue::kShape: return SameShape(a.shape(), b.shape());
    case AttrValue::kTensor: return SameTensor(a.tensor(), b.tensor());
    case AttrValue::kFunc: return SameFunction(a.func(), b.func());
    case AttrValue::kPlaceholder: return a.placeholder() == b.placeholder();
    default: return SameList(a.list(), b.list());
  }
  // clang-format on
}

}  // namespace graft
