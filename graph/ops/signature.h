// Op signatures: a one-line notation for them, and applying one to attributes.
#ifndef GRAFT_GRAPH_OPS_SIGNATURE_H_
#define GRAFT_GRAPH_OPS_SIGNATURE_H_

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/attrs.h"
#include "proto/node.pb.h"

namespace graft {

// Parses a signature such as
//
//   Pack(values: N * $T) -> (output: $T) [N: int >= 1, T: type, axis: int = 0]
//
// An argument's type is a dtype or `$attribute` (a type or a list of types);
// `N *` before it repeats it and `&` after it makes it a reference. An
// attribute's kind may be followed by its allowed values in braces, a minimum
// and a default. Strings are in single quotes, and an unknown shape is `?`.
// The words `stateful` and `commutative` may end the line.
absl::StatusOr<OpDef> ParseSignature(absl::string_view text);

// Parses one value in that notation; `kind` is "int", "list(shape)" and so on.
absl::StatusOr<AttrValue> ParseAttrValue(absl::string_view kind,
                                         absl::string_view text);

using DTypes = absl::InlinedVector<DataType, 4>;
using ArgDefs = google::protobuf::RepeatedPtrField<OpDef::ArgDef>;

// The most tensors that one argument may stand for.
inline constexpr int kMaxArgLength = 1 << 24;

// Whether `arg` stands for a list of tensors, rather than exactly one.
inline bool IsList(const OpDef::ArgDef& arg) {
  return !arg.number_attr().empty() || !arg.type_list_attr().empty();
}

// How many tensors `arg` stands for on a node with these attributes.
absl::StatusOr<int> ArgLength(const OpDef::ArgDef& arg, const Attrs& attrs);

// The type of tensor `index` of `arg`, which must be below its ArgLength.
DataType ArgType(const OpDef::ArgDef& arg, int index, const Attrs& attrs);

// The type of each tensor that `args` stand for.
absl::StatusOr<DTypes> ArgTypes(const ArgDefs& args, const Attrs& attrs);

// Whether `value` is of the kind that `attr` declares.
bool HasKind(const AttrValue& value, const OpDef::AttrDef& attr);

}  // namespace graft

#endif  // GRAFT_GRAPH_OPS_SIGNATURE_H_
