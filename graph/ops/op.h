// Ops: their identity, signature and traits.
#ifndef GRAFT_GRAPH_OPS_OP_H_
#define GRAFT_GRAPH_OPS_OP_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "proto/node.pb.h"

namespace graft {

// TensorFlow's registered ops. The numbers are not stable between releases.
enum class Op : uint16_t {
#define GRAFT_OP(id, signature) id,
#include "graph/ops/tensorflow_ops.inc"
#undef GRAFT_OP
  kOther,  // A custom op, a direct call of a function, or an unknown op.
};

inline constexpr int kNumBuiltinOps = static_cast<int>(Op::kOther);

// Lets tables and rules say op::kTranspose.
namespace op {
using enum Op;
}  // namespace op

// Empty for Op::kOther.
absl::string_view OpName(Op op);
std::optional<Op> FindBuiltinOp(absl::string_view name);

// In increasing order of what an optimizer must respect.
enum class Effect : uint8_t {
  kPure,         // The outputs depend on the inputs and attributes alone.
  kReadsState,   // Never merged or folded, but removable if nothing uses it.
  kWritesState,  // Has to run whenever the original would.
};

// The defaults are the safe assumptions for an op that nothing is known about.
struct Traits {
  Effect effect = Effect::kWritesState;
  // The two operands may be swapped.
  bool commutative = false;
  // The output's elements depend only on the operands' elements at the same
  // position, after broadcasting.
  bool elementwise = false;
  // Switch, Merge, Enter and their kin, which create frames and dead tensors.
  bool control_flow = false;
  // Overwrites the buffer of operand 0, which must therefore not be shared.
  bool mutates_input = false;
};

struct OpInfo {
  enum class Kind : uint8_t { kBuiltin, kCustom, kFunction, kUnknown };

  Kind kind = Kind::kUnknown;
  Op op = Op::kOther;
  OpDef signature;  // Of an unknown op, only the name.
  Traits traits;
};

// Parses the op's entry in the compiled-in table, which takes microseconds.
// Views keep the result; see FunctionLibrary::FindOp.
OpInfo BuiltinOpInfo(Op op);

}  // namespace graft

#endif  // GRAFT_GRAPH_OPS_OP_H_
