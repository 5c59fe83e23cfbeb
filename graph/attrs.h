// Reading, making and comparing attribute values.
#ifndef GRAFT_GRAPH_ATTRS_H_
#define GRAFT_GRAPH_ATTRS_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/node.pb.h"

namespace graft {

namespace internal {
struct Operation;
}  // namespace internal

using AttrMap = google::protobuf::Map<std::string, AttrValue>;
using IntSpan = absl::Span<const int64_t>;

// Lists the nodes that a node has to be placed with, each as "loc:@name".
inline constexpr char kColocationAttr[] = "_class";

// Null if `attrs` has no entry `name`.
const AttrValue* FindAttr(const AttrMap& attrs, absl::string_view name);

// A node's attributes, with its signature's defaults behind them. Refers to
// both.
class Attrs {
 public:
  explicit Attrs(const AttrMap& values, const OpDef* signature = nullptr)
      : values_(&values), signature_(signature) {}

  // Null if `name` is not set and has no default.
  const AttrValue* Find(absl::string_view name) const;

  // The same, but an empty value in place of null.
  const AttrValue& operator[](absl::string_view name) const {
    const AttrValue* value = Find(name);
    return value != nullptr ? *value : AttrValue::default_instance();
  }

  // T is bool, int64_t, float, DataType, absl::string_view or IntSpan. A
  // missing attribute, or one of another kind, reads as zero or empty.
  template <typename T>
  T Get(absl::string_view name) const;

 private:
  friend struct internal::Operation;
  struct Entry {
    absl::string_view name;
    const AttrValue* value;
  };

  const AttrMap* values_;  // Null if `listed_` has them all, with defaults.
  const OpDef* signature_;
  absl::Span<const Entry> listed_;
  const AttrValue* colocation_ = nullptr;  // If that is kept apart.
};

// Makes an attribute from a bool, an integer, a float, a DataType, a string, a
// shape, tensor or function proto, or a list of integers, types or strings.
template <typename T>
AttrValue MakeAttr(T value);

// One entry of an attribute list: {{"T", DT_FLOAT}, {"keep_dims", true}}.
struct NamedAttr {
  template <typename T>
  NamedAttr(absl::string_view name, T value)
      : name(name), value(MakeAttr(std::move(value))) {}

  absl::string_view name;
  AttrValue value;
};

// Equality of values: a tensor's encoding does not count, and floats are equal
// if their bits are.
bool SameAttr(const AttrValue& a, const AttrValue& b);

// Calls `visit` on every function that `value` names, nested ones included.
// `Value` is AttrValue, const or not.
template <typename Value, typename Visitor>
void ForEachFunction(Value& value, const Visitor& visit);

// Implementation details follow.

namespace internal {

// Most names differ at once, and many are a single letter.
inline bool SameName(absl::string_view a, absl::string_view b) {
  return a.size() == b.size() &&
         (a.empty() || (a[0] == b[0] && (a.size() == 1 || a == b)));
}

// The place of the attribute `name` in `signature`; -1 if it has none.
inline int AttrIndex(const OpDef& signature, absl::string_view name) {
  for (int i = 0; i < signature.attr_size(); ++i) {
    if (SameName(signature.attr(i).name(), name)) return i;
  }
  return -1;
}

}  // namespace internal

template <typename T>
T Attrs::Get(absl::string_view name) const {
  const AttrValue& value = (*this)[name];
  if constexpr (std::is_same_v<T, bool>) {
    return value.b();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return value.i();
  } else if constexpr (std::is_same_v<T, float>) {
    return value.f();
  } else if constexpr (std::is_same_v<T, DataType>) {
    return value.type();
  } else if constexpr (std::is_same_v<T, absl::string_view>) {
    return value.s();
  } else {
    static_assert(std::is_same_v<T, IntSpan>);
    const auto& ints = value.list().i();
    return ints.empty() ? IntSpan() : IntSpan(ints.data(), ints.size());
  }
}

template <typename T>
AttrValue MakeAttr(T value) {
  AttrValue attr;
  if constexpr (std::is_same_v<T, AttrValue>) {
    attr = std::move(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    attr.set_b(value);
  } else if constexpr (std::is_same_v<T, DataType>) {
    attr.set_type(value);
  } else if constexpr (std::is_integral_v<T>) {
    attr.set_i(static_cast<int64_t>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    attr.set_f(static_cast<float>(value));
  } else if constexpr (std::is_convertible_v<T, absl::string_view>) {
    attr.set_s(std::string(std::move(value)));
  } else if constexpr (std::is_same_v<T, TensorShapeProto>) {
    *attr.mutable_shape() = std::move(value);
  } else if constexpr (std::is_same_v<T, TensorProto>) {
    *attr.mutable_tensor() = std::move(value);
  } else if constexpr (std::is_same_v<T, NameAttrList>) {
    *attr.mutable_func() = std::move(value);
  } else {
    using Item = typename T::value_type;
    AttrValue::ListValue* list = attr.mutable_list();
    for (const Item& item : value) {
      if constexpr (std::is_same_v<Item, DataType>) {
        list->add_type(item);
      } else if constexpr (std::is_integral_v<Item>) {
        list->add_i(item);
      } else {
        list->add_s(std::string(item));
      }
    }
  }
  return attr;
}

template <typename Value, typename Visitor>
void ForEachFunction(Value& value, const Visitor& visit) {
  // The depth is that of the message, which protobuf's parser limits.
  if constexpr (std::is_const_v<Value>) {
    const auto enter = [&](const NameAttrList& function) {
      visit(function);
      for (const auto& entry : function.attr()) {
        ForEachFunction(entry.second, visit);
      }
    };
    if (value.has_func()) enter(value.func());
    if (!value.has_list()) return;
    for (const NameAttrList& function : value.list().func()) enter(function);
  } else {
    ForEachFunction(std::as_const(value), [&](const NameAttrList& function) {
      visit(const_cast<NameAttrList&>(function));
    });
  }
}

}  // namespace graft

#endif  // GRAFT_GRAPH_ATTRS_H_
