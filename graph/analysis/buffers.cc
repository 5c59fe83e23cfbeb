#include "graph/analysis/buffers.h"

#include <algorithm>
#include <vector>

#include "graph/dtype.h"
#include "graph/op_families.h"

namespace graft {
namespace {

using enum Op;

// clang-format off
// Besides most elementwise ops. Reductions, Pad, Tile, Transpose and the like
// are missing because they return their operand when there is nothing to do.
constexpr Op kAllocating[] = {
    kArgMax, kArgMin, kAvgPool, kBatchMatMul, kBatchMatMulV2, kBatchMatMulV3,
    kBiasAdd, kConv2D, kConv2DBackpropFilter, kConv2DBackpropInput, kConv3D,
    kDeepCopy, kDepthwiseConv2dNative, kFill, kFusedBatchNorm,
    kFusedBatchNormV2, kFusedBatchNormV3, kGather, kGatherNd, kGatherV2,
    kL2Loss, kLogSoftmax, kMatMul, kMaxPool, kOneHot, kOnesLike, kRange, kRank,
    kShape, kShapeN, kSize, kSoftmax, kZerosLike,
};
// clang-format on

// Whether the outputs of `node` surely have buffers of their own. Any other
// node may hand on the buffer of an operand.
bool Allocates(Node node) {
  if (node.op() == kCast) {
    return BaseType(node.input(0).dtype()) != node.output().dtype();
  }
  if (node.op() == kAddN) return node.num_inputs() > 1;
  return node.traits().elementwise || IsOneOf(node, kAllocating);
}

bool IgnoresElements(Node node) {
  return node.op() == kShape || node.op() == kShapeN || node.op() == kSize ||
         node.op() == kRank;
}

}  // namespace

VolatileBuffers::VolatileBuffers(absl::Span<const Node> nodes,
                                 EffectAnalysis& effects, Callers callers) {
  std::vector<Node> sources;  // Of volatile buffers.
  std::vector<Node> pending;
  const auto overwrite = [&](absl::Span<const Output> tensors) {
    for (const Output tensor : tensors) {
      if (!overwritten_.insert(tensor.node()).second) continue;
      pending.push_back(tensor.node());
      sources.push_back(tensor.node());
    }
  };
  for (const Node node : nodes) {
    const FunctionSummary callees = effects.OfCallees(node);
    if (node.traits().mutates_input) overwrite(node.inputs().first(1));
    if (callees.overwrites || (callers.overwrite && node.op() == k_Retval)) {
      overwrite(node.inputs());
    }
    const bool is_exposed =
        node.op() == k_Arg && (callers.have_references || callers.overwrite);
    if (is_exposed || callees.has_references || IsRef(node.output().dtype())) {
      sources.push_back(node);
    }
  }
  // Back to the nodes that allocate the buffers, then on to all that share
  // them.
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    if (!Allocates(node)) overwrite(node.inputs());
  }
  while (!sources.empty()) {
    const Node node = sources.back();
    sources.pop_back();
    if (!volatile_.insert(node).second) continue;
    for (int port = 0; port < node.num_outputs(); ++port) {
      for (const Use& use : node.output(port).uses()) {
        if (!Allocates(use.node)) sources.push_back(use.node);
      }
    }
  }
}

bool VolatileBuffers::HasVolatileOperand(Node node) const {
  return std::ranges::any_of(node.inputs(), [&](Output input) {
    return volatile_.contains(input.node());
  });
}

void VolatileBuffers::AddIfVolatile(Node node) {
  if (IsRef(node.output().dtype()) ||
      (HasVolatileOperand(node) && !Allocates(node))) {
    volatile_.insert(node);
  }
}

bool VolatileBuffers::TouchesAny(Node node) const {
  // The users of an Identity would read the same buffer without it.
  if (IsIdentity(node)) return false;
  return volatile_.contains(node) ||
         (!IgnoresElements(node) && HasVolatileOperand(node));
}

}  // namespace graft
