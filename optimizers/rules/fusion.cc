// TensorFlow's fused CPU kernels, which add the bias and apply the activation
// while each block of the result is still in the cache.

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "optimizers/rules/operands.h"
#include "optimizers/rules/rules.h"

namespace graft {
namespace {

using enum Op;

bool RunsOnCpu(Node node) {
  return node.device().empty() ||
         absl::StrContains(absl::AsciiStrToLower(node.device()), "cpu");
}

// The fused kernel does not do grouped convolutions.
bool IsPlainConvolution(Node conv, Rewriter& r) {
  const Shape& input = r.shape(conv.input(0));
  const Shape& filter = r.shape(conv.input(1));
  return !IsChannelsFirst(conv) && input.rank() == 4 && filter.rank() == 4 &&
         ProvablyEqual(input[3], filter[2]);
}

// With nothing to sum, the fused kernels skip the bias as well.
bool HasWeights(Node layer, Rewriter& r) {
  const std::optional<Ints> dims = r.shape(layer.input(1)).ToInts();
  return dims && ElementCount(*dims) > 0;
}

// BiasAdd(Conv2D(x, w), b) => _FusedConv2D(x, w, b); likewise MatMul.
Replacement FuseBias(Node add, Rewriter& r) {
  const Node layer = r.MatchSole(add.input(0), {kConv2D, kMatMul});
  if (!layer || add.output().dtype() != DT_FLOAT || IsChannelsFirst(add) ||
      !RunsOnCpu(add) || !RunsOnCpu(layer) || !HasWeights(layer, r)) {
    return kNoMatch;
  }
  const Outputs inputs = {layer.input(0), layer.input(1), add.input(1)};
  const NamedAttr fused_ops = {"fused_ops",
                               std::vector<std::string>{"BiasAdd"}};
  const auto copy = [&](const char* name) {
    return NamedAttr(name, layer.attrs()[name]);
  };
  if (layer.op() == kMatMul) {
    return r.Add(k_FusedMatMul, inputs,
                 {fused_ops, copy("transpose_a"), copy("transpose_b")});
  }
  if (!IsPlainConvolution(layer, r)) return kNoMatch;
  return r.Add(k_FusedConv2D, inputs,
               {fused_ops,
                {"num_args", 1},
                copy("strides"),
                copy("padding"),
                copy("explicit_paddings"),
                copy("dilations")});
}

// Relu(_FusedConv2D(x, w, b)) => _FusedConv2D(x, w, b), with the Relu inside.
Replacement FuseActivation(Node activation, Rewriter& r) {
  const Node fused =
      r.MatchSole(activation.input(0), {k_FusedConv2D, k_FusedMatMul});
  if (!fused || !RunsOnCpu(fused) || fused.output().dtype() != DT_FLOAT) {
    return kNoMatch;
  }
  // Only the matrix product has these two.
  const bool squashes = activation.op() == kTanh || activation.op() == kSigmoid;
  if (squashes && fused.op() != k_FusedMatMul) return kNoMatch;
  const auto& steps = fused.attrs()["fused_ops"].list().s();
  if (steps.size() != 1 || steps[0] != "BiasAdd") return kNoMatch;
  const NamedAttr fused_ops = {
      "fused_ops", std::vector<std::string>{"BiasAdd", activation.op_name()}};
  if (activation.op() != kLeakyRelu) {
    return r.Like(fused, fused.inputs(), {fused_ops});
  }
  return r.Like(fused, fused.inputs(),
                {fused_ops, {"leakyrelu_alpha", activation.attrs()["alpha"]}});
}

}  // namespace

std::vector<Rule> FusionRules() {
  return {
      {"fuse_bias",
       {{kBiasAdd}},
       FuseBias,
       "BiasAdd(Conv2D) => _FusedConv2D; BiasAdd(MatMul) => _FusedMatMul"},
      {"fuse_activation",
       {{kRelu, kRelu6, kElu, kLeakyRelu, kTanh, kSigmoid}},
       FuseActivation,
       "Moves an activation into the fused op before it"},
  };
}

}  // namespace graft
