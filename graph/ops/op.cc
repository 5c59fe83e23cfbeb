#include "graph/ops/op.h"

#include <algorithm>
#include <utility>

#include "graph/ops/signature.h"
#include "graph/ops/traits.h"

namespace graft {
namespace {

struct Entry {
  absl::string_view name;
  absl::string_view signature;
};

template <size_t kSize>
constexpr Entry MakeEntry(const char (&signature)[kSize]) {
  size_t length = 0;
  while (signature[length] != '(') ++length;
  return {{signature, length}, {signature, kSize - 1}};
}

constexpr Entry kEntries[] = {
#define GRAFT_OP(id, signature) MakeEntry(signature),
#include "graph/ops/tensorflow_ops.inc"
#undef GRAFT_OP
};

}  // namespace

absl::string_view OpName(Op op) {
  return op == Op::kOther ? "" : kEntries[static_cast<int>(op)].name;
}

std::optional<Op> FindBuiltinOp(absl::string_view name) {
  const Entry* found =
      std::ranges::lower_bound(kEntries, name, std::less<>(), &Entry::name);
  if (found == std::end(kEntries) || found->name != name) return std::nullopt;
  return static_cast<Op>(found - kEntries);
}

OpInfo BuiltinOpInfo(Op op) {
  if (op == Op::kOther) return {};
  // A test parses every entry.
  OpDef signature = ParseSignature(kEntries[static_cast<int>(op)].signature)
                        .value_or(OpDef());
  const Traits traits = BuiltinTraits(op, signature);
  return {OpInfo::Kind::kBuiltin, op, std::move(signature), traits};
}

}  // namespace graft
