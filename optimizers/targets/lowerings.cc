#include "optimizers/targets/lowerings.h"

#include <optional>

#include "optimizers/rules/operands.h"
#include "optimizers/targets/support.h"

namespace graft {
namespace {

using enum Op;

// Erfc(x) => Erf(x) * -1 + 1
Replacement ErfcToErf(Node erfc, Rewriter& r) {
  if (erfc.output().dtype() != DT_FLOAT) return kNoMatch;
  const Node erf = r.Add(kErf, erfc.inputs());
  return r.Add(kAddV2,
               {r.Add(kMul, {erf, FloatScalar(-1, r)}), FloatScalar(1, r)});
}

// Conv(x, EXPLICIT) => Conv(Pad(x), VALID)
Replacement PaddingToPad(Node conv, Rewriter& r) {
  const auto amounts = conv.attr<IntSpan>("explicit_paddings");
  if (conv.attr<absl::string_view>("padding") != "EXPLICIT" ||
      amounts.size() != 8) {
    return kNoMatch;
  }
  return PaddedConvolution(conv, {amounts.begin(), amounts.end()}, r);
}

// Softplus(x) => Relu(x) + Log(Exp(-Abs(x)) + 1). A runtime that takes it for
// Log(Exp(x) + 1) overflows where x is above 88.
Replacement ExpandSoftplus(Node node, Rewriter& r) {
  const Output x = node.input(0);
  const Node decay = r.Add(kExp, {r.Add(kNeg, {r.Add(kAbs, {x})})});
  const Node excess = r.Add(kLog, {r.Add(kAddV2, {decay, FloatScalar(1, r)})});
  return r.Add(kAddV2, {r.Add(kRelu, {x}), excess});
}

// Softsign(x) => x / (Abs(x) + 1)
Replacement ExpandSoftsign(Node node, Rewriter& r) {
  const Output x = node.input(0);
  return r.Add(kRealDiv,
               {x, r.Add(kAddV2, {r.Add(kAbs, {x}), FloatScalar(1, r)})});
}

// EnsureShape(x) => x
Replacement DropShapeCheck(Node check, Rewriter&) { return check.input(0); }

}  // namespace

Node PaddedConvolution(Node conv, const Ints& amounts, Rewriter& r) {
  Output x = conv.input(0);
  if (amounts != Ints(8, 0)) {
    x = r.Add(kPad, {x, r.Const(Tensor::FromInts(DT_INT32, {4, 2}, amounts))});
  }
  if (!conv.def().attr().contains("explicit_paddings")) {
    return r.Like(conv, WithInput(conv, 0, x), {{"padding", "VALID"}});
  }
  return r.Like(conv, WithInput(conv, 0, x),
                {{"padding", "VALID"}, {"explicit_paddings", Ints()}});
}

Node AsDepthwise(Node conv, Rewriter& r) {
  const Shape& image = r.shape(conv.input(0));
  std::optional<Ints> dims = r.shape(conv.input(1)).ToInts();
  const auto strides = conv.attr<IntSpan>("strides");
  if (!dims || dims->size() != 4 || (*dims)[2] != 1 || image.rank() != 4 ||
      image[3].value() < 2 || (*dims)[3] % image[3].value() != 0 ||
      IsChannelsFirst(conv) || strides.size() != 4 ||
      strides[1] != strides[2] ||
      conv.attr<absl::string_view>("padding") == "EXPLICIT" ||
      IsDilated(conv)) {
    return {};
  }
  (*dims)[2] = image[3].value();
  (*dims)[3] /= image[3].value();
  const std::optional<Tensor> weights = r.Constant(conv.input(1));
  const Node filter =
      weights ? r.Const(weights->Reshaped(*dims))
              : r.Add(kReshape, {conv.input(1), r.IntVector(*dims)});
  return r.Add(kDepthwiseConv2dNative, {conv.input(0), filter},
               {{"strides", strides}, {"padding", conv.attrs()["padding"]}});
}

Rule ErfcLowering() {
  return {"erfc_to_erf",
          {{kErfc}},
          ErfcToErf,
          "Erfc(x) => Erf(x) * -1 + 1",
          FloatMath::kInference};
}

Rule PaddingLowering() {
  return {"padding_to_pad",
          {{kConv2D, kDepthwiseConv2dNative}},
          PaddingToPad,
          "Conv(x, EXPLICIT) => Conv(Pad(x), VALID)"};
}

Rule SoftplusLowering() {
  return {
      "expand_softplus",
      {{kSoftplus}},
      ExpandSoftplus,
      "Softplus(x) => Relu(x) + Log(Exp(-Abs(x)) + 1), which cannot overflow",
      FloatMath::kInference};
}

Rule SoftsignLowering() {
  return {"expand_softsign",
          {{kSoftsign}},
          ExpandSoftsign,
          "Softsign(x) => x / (Abs(x) + 1)"};
}

Rule EnsureShapeLowering() {
  return {"drop_shape_check",
          {{kEnsureShape}},
          DropShapeCheck,
          "EnsureShape(x) => x"};
}

std::vector<std::string> PassesForInferenceRuntimes() {
  return {"strip_gradient_ops", "debug_stripper", "clear_devices",
          "precision",          "unroll",         "layout"};
}

}  // namespace graft
