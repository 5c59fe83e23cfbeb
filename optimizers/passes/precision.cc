// Computes in float32 what a graph computes in float16 or bfloat16.
//
// Each such node gets a float32 twin, and a Cast hands the twin's result to the
// node's users. A twin looks through these Casts, and through the graph's own,
// so they remain only where a tensor has to keep its type: at inputs and
// outputs, and at ops with state, functions or control flow.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/edit/node_builder.h"
#include "graph/eval/convert.h"
#include "graph/op_families.h"
#include "optimizers/engine/edits.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

using enum Op;

constexpr absl::string_view kRule = "precision";

bool IsNarrow(DataType dtype) {
  return dtype == DT_HALF || dtype == DT_BFLOAT16;
}

bool HasNarrowOperand(Node node) {
  return std::ranges::any_of(node.inputs(),
                             [](Output x) { return IsNarrow(x.dtype()); });
}

// Whether the op means the same in any float type. It does not if it looks at
// bits or bytes, or hands its elements on inside a handle.
bool HasTwin(Node node) {
  constexpr Op kTypeMatters[] = {kBitcast, kNextAfter, kFingerprint, kAsString,
                                 kSerializeTensor};
  const auto is_number = [](DataType dtype) {
    return DTypeSize(dtype) > 0 && !IsRef(dtype);
  };
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (!is_number(node.output(port).dtype())) return false;
  }
  return node.info().kind == OpInfo::Kind::kBuiltin &&
         !node.traits().control_flow && !node.has_function_attrs() &&
         !IsOneOf(node, kTypeMatters) &&
         !absl::StartsWith(node.op_name(), "Stateless") &&
         std::ranges::all_of(node.inputs(),
                             [&](Output x) { return is_number(x.dtype()); });
}

class Widener {
 public:
  explicit Widener(PassContext& context)
      : context_(context), graph_(context.graph()) {}

  absl::Status Visit(Node node) {
    if (node.deleted() || !HasNarrowOperand(node) || !IsFree(node) ||
        !HasTwin(node)) {
      return absl::OkStatus();
    }
    // These compute nothing, and gain only if they follow a rounding. That also
    // leaves weights alone that are merely stored in 16 bits.
    const bool copies = node.op() == kCast || IsIdentity(node);
    if (copies && !IsRounding(node.input(0))) return absl::OkStatus();
    if (IsIdentity(node) && context_.IsPinned(node)) {
      return absl::OkStatus();
    }
    if (node.op() == kCast && IsNarrow(node.output().dtype())) {
      return absl::OkStatus();
    }
    if (!context_.Allow(kRule, node)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Node twin, Twin(node));
    return Replace(node, twin);
  }

 private:
  bool IsFree(Node node) const {
    return !context_.IsFed(node) && context_.EffectOf(node) == Effect::kPure;
  }

  bool IsRounding(Output x) const {
    return x.node().op() == kCast && IsFree(x.node());
  }

  absl::StatusOr<Node> Cast(Output x, DataType dtype, Node beside,
                            absl::Span<const Node> controls = {}) {
    NodeBuilder cast(x.dtype() == dtype ? kIdentity : kCast,
                     beside.name() + "/" + DTypeName(dtype));
    if (x.dtype() != dtype) cast.Set({{"DstT", dtype}});
    return cast.On(beside.device()).Inputs({x}).After(controls).AddTo(graph_);
  }

  absl::StatusOr<Output> Wide(Output x) {
    if (!IsNarrow(x.dtype())) return x;
    if (const auto known = wide_.find(x); known != wide_.end()) {
      if (!known->second.deleted()) return known->second;
    }
    const Node source = x.node();
    const std::optional<Tensor> value =
        IsFree(source) ? ValueOfConst(source) : std::nullopt;
    Node wide;
    if (value) {
      ASSIGN_OR_RETURN(wide,
                       NodeBuilder::Const(eval::Converted(*value, DT_FLOAT),
                                          source.name() + "/float32")
                           .On(source.device())
                           .After(source.controls())
                           .AddTo(graph_));
    } else if (IsRounding(x)) {
      const Output before = source.input(0);
      if (before.dtype() == DT_FLOAT && source.controls().empty()) {
        return before;
      }
      ASSIGN_OR_RETURN(wide, Cast(before, DT_FLOAT, source, source.controls()));
    } else {
      ASSIGN_OR_RETURN(wide, Cast(x, DT_FLOAT, source));
    }
    return wide_[x] = wide;
  }

  absl::StatusOr<Node> Twin(Node node) {
    Outputs inputs;
    for (const Output input : node.inputs()) {
      ASSIGN_OR_RETURN(inputs.emplace_back(), Wide(input));
    }
    if (node.op() == kCast) {
      return Cast(inputs[0], node.output().dtype(), node, node.controls());
    }
    NodeBuilder twin = NodeBuilder::Like(node, node.name() + "/float32");
    for (const OpDef::AttrDef& attr : node.info().signature.attr()) {
      if (attr.type() == "type" && IsNarrow(node.attr<DataType>(attr.name()))) {
        twin.Set({{attr.name(), DT_FLOAT}});
      }
    }
    return twin.Inputs(inputs).After(node.controls()).AddTo(graph_);
  }

  absl::Status Replace(Node node, Node twin) {
    Outputs results;
    for (int port = 0; port < node.num_outputs(); ++port) {
      Output& result = results.emplace_back(twin, port);
      const DataType dtype = node.output(port).dtype();
      if (result.dtype() == dtype) continue;
      ASSIGN_OR_RETURN(result, Cast(result, dtype, node));
    }
    if (results.size() == 1) return context_.Replace(node, results[0].node());
    if (context_.IsPinned(node)) {
      ASSIGN_OR_RETURN(const Node all,
                       NodeBuilder(kIdentityN, node.name() + "/results")
                           .On(node.device())
                           .Inputs(results)
                           .AddTo(graph_));
      return context_.Replace(node, all);
    }
    for (int port = 0; port < node.num_outputs(); ++port) {
      RETURN_IF_ERROR(graph_.ReplaceUses(node.output(port), results[port]));
    }
    RETURN_IF_ERROR(MoveControlUsers(graph_, node, {twin}));
    RETURN_IF_ERROR(context_.Delete(node));
    for (const Output result : results) context_.DeleteIfUnused(result.node());
    return absl::OkStatus();
  }

  PassContext& context_;
  MutableGraphView& graph_;
  absl::flat_hash_map<Output, Node> wide_;
};

}  // namespace

absl::Status ComputeInFloat32(PassContext& context) {
  Widener widener(context);
  for (const Node node : context.graph().TopologicalOrder()) {
    RETURN_IF_ERROR(widener.Visit(node));
  }
  return absl::OkStatus();
}

}  // namespace graft
