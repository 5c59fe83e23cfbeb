#include "graph/internal/operation.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "graph/base/status_macros.h"

namespace graft::internal {
namespace {

// With more attributes than this, a search of the map is the faster one.
constexpr size_t kLongestList = 48;

// Attributes that start with an underscore are notes, except these: they
// choose another kernel, or hand the node to another compiler.
bool ChangesMeaning(absl::string_view attr) {
  return attr == "_kernel" || attr == "_tpu_replicate" ||
         attr == "_xla_outside_compilation" || attr == "_XlaSharding" ||
         attr == "_replication_info" || attr == "_xla_compile_id" ||
         attr == "_grappler_do_not_remove";
}

// A tf.data stage that lacks an attribute is accepted, as an opaque node: the
// rest of its pipeline can still be rewritten, and the passes warn about it.
bool MayLackAttrs(const OpDef& signature) {
  return signature.output_arg_size() == 1 &&
         signature.output_arg(0).type() == DT_VARIANT &&
         absl::StrContains(signature.name(), "Dataset");
}

}  // namespace

absl::Status Operation::Fit(const OpInfo& op) {
  const OpDef& signature = op.signature;
  const AttrMap& values = def->attr();
  info = &op;
  device = &def->device();
  foreign_attrs = function_attrs = false;
  takes_any_operands = op.kind == OpInfo::Kind::kUnknown;
  attrs = Attrs(values, &signature);
  listed.clear();
  operands.reset();

  const bool lists = signature.attr_size() + values.size() <= kLongestList;
  int required = 0;
  for (const OpDef::AttrDef& attr : signature.attr()) {
    const bool has_default = attr.has_default_value();
    required += has_default ? 0 : 1;
    if (!lists) continue;
    listed.push_back(
        {attr.name(), has_default ? &attr.default_value() : nullptr});
  }
  for (const auto& [name, value] : values) {
    function_attrs |=
        value.has_func() || (value.has_list() && value.list().func_size() > 0);
    const int index = AttrIndex(signature, name);
    if (index < 0) {
      foreign_attrs |= !name.starts_with('_') || ChangesMeaning(name);
      if (lists) listed.push_back({name, &value});
      continue;
    }
    const OpDef::AttrDef& attr = signature.attr(index);
    if (!HasKind(value, attr)) {
      return Invalid("attribute '", name, "' must be of kind ", attr.type());
    }
    required -= attr.has_default_value() ? 0 : 1;
    if (lists) listed[index].value = &value;
  }
  if (lists) {
    attrs.values_ = nullptr;
    attrs.listed_ = listed;
  }
  for (int i = 0; required > 0 && i < signature.attr_size(); ++i) {
    const std::string& name = signature.attr(i).name();
    if (attrs.Find(name) != nullptr) continue;
    if (!MayLackAttrs(signature)) {
      return Invalid("attribute '", name, "' is missing");
    }
    foreign_attrs = takes_any_operands = true;
  }
  ASSIGN_OR_RETURN(outputs, ArgTypes(signature.output_arg(), attrs));
  return absl::OkStatus();
}

absl::Status Operation::ExpectOperands(size_t count) const {
  if (operands && operands->size() == count) return absl::OkStatus();
  ASSIGN_OR_RETURN(DTypes types,
                   takes_any_operands
                       ? DTypes(count, DT_INVALID)
                       : ArgTypes(info->signature.input_arg(), attrs));
  if (types.size() != count) {
    return Invalid("it takes ", types.size(), " input(s), but has ", count);
  }
  operands = std::move(types);
  return absl::OkStatus();
}

}  // namespace graft::internal
