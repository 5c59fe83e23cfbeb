// Prints docs/ops.md.
#include <iostream>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "graph/eval/evaluate.h"
#include "shape/shape_registry.h"

namespace graft {
namespace {

constexpr char kIntroduction[] = R"(# Supported ops

Graft knows the signatures of TensorFlow's %d ops, and keeps any node that it cannot reason about.

| Column | Meaning |
|---|---|
| Shape | The op has a [shape function](shapes.md) (%d ops), or no outputs (`-`). Otherwise its shapes are unknown |
| Kernel | Graft can compute the op from its operands, to fold it or to verify a rewrite (%d ops). The executor runs constants, control flow and state itself, so those have no mark |
| Effect | `pure` nodes may be folded, merged and removed; `reads` nodes may only be removed when unused; `writes` nodes run whenever the original would. A call adds the effects of its functions |

This page is generated: `./bazelw run //tests/shape:ops_page > docs/ops.md`.

| Op | Shape | Kernel | Effect |
|---|---|---|---|
)";

absl::string_view EffectName(Effect effect) {
  return effect == Effect::kPure         ? "pure"
         : effect == Effect::kReadsState ? "reads"
                                         : "writes";
}

std::string Page() {
  std::string rows;
  int shape_functions = 0;
  int kernels = 0;
  for (int i = 0; i < kNumBuiltinOps; ++i) {
    const OpInfo info = BuiltinOpInfo(static_cast<Op>(i));
    const bool shape = HasShapeFunction(info.op);
    const bool kernel = HasKernel(info);
    shape_functions += shape ? 1 : 0;
    kernels += kernel ? 1 : 0;
    const char* otherwise = info.signature.output_arg().empty() ? "-" : "";
    absl::StrAppend(&rows, "| `", info.signature.name(), "` | ",
                    shape ? "yes" : otherwise, " | ", kernel ? "yes" : "",
                    " | ", EffectName(info.traits.effect), " |\n");
  }
  return absl::StrFormat(kIntroduction, kNumBuiltinOps, shape_functions,
                         kernels) +
         rows;
}

}  // namespace
}  // namespace graft

int main() { std::cout << graft::Page(); }
