#include "tools/mlir/outputs.h"

#include <algorithm>

#include "graph/ops/op.h"
#include "graph/ops/signature.h"

namespace graft::tfg {

std::optional<std::vector<NodeOutput>> ListOutputs(const OpDef& signature,
                                                   const AttrMap& attrs,
                                                   int64_t limit) {
  if (signature.name().empty()) return std::nullopt;
  const Attrs values(attrs, &signature);
  std::vector<NodeOutput> outputs;
  for (const OpDef::ArgDef& arg : signature.output_arg()) {
    const absl::StatusOr<int> length = ArgLength(arg, values);
    if (!length.ok() || *length > limit - std::ssize(outputs))
      return std::nullopt;
    for (int i = 0; i < *length; ++i) {
      outputs.push_back({arg.name(), i, ArgType(arg, i, values)});
    }
  }
  return outputs;
}

bool MustBeSpelt(const OpDef& signature, const OpDef::AttrDef& attr) {
  switch (FindBuiltinOp(signature.name()).value_or(op::kOther)) {
    // TensorFlow registers these operations, with required attributes.
    case op::kCase:
    case op::kIf:
    case op::kStatelessCase:
    case op::kStatelessIf:
    case op::kStatelessWhile:
    case op::kWhile:
      return true;
    default:
      return std::ranges::any_of(signature.output_arg(), [&](const auto& arg) {
        return arg.number_attr() == attr.name() ||
               arg.type_list_attr() == attr.name();
      });
  }
}

}  // namespace graft::tfg
