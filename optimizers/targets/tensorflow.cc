// TensorFlow on any device, with its default settings: Grappler and oneDNN then
// rewrite our result once more.

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "optimizers/rules/operands.h"
#include "optimizers/targets/targets.h"

namespace graft {
namespace {

using enum Op;

bool PadsExplicitly(Node node) {
  return node.attr<absl::string_view>("padding") == "EXPLICIT";
}

bool ImageMayBeEmpty(const Site& site) {
  const Shape& image = site.shape(site.node.input(0));
  const int height = IsChannelsFirst(site.node) ? 2 : 1;
  const auto is_filled = [&](int axis) {
    return image[axis].known() && image[axis].value() > 0;
  };
  return image.rank() != 4 || !is_filled(height) || !is_filled(height + 1);
}

// Grappler drops the amounts when it fuses the op, and the process aborts.
bool PadsDepthwiseExplicitly(const Site& site) {
  return site.node.op() == kDepthwiseConv2dNative && PadsExplicitly(site.node);
}

// Grappler fuses this one too, and the fused kernel divides by the image's
// size.
bool PadsEmptyImage(const Site& site) {
  return site.node.op() == kConv2D && PadsExplicitly(site.node) &&
         ImageMayBeEmpty(site);
}

bool FusesEmptyImage(const Site& site) {
  return site.node.op() == k_FusedConv2D && ImageMayBeEmpty(site);
}

// A node without a device goes to a GPU if there is one. Its kernels refuse a
// convolution with a bias alone, and a product with any activation but Relu.
bool MayLackKernel(const Site& site) {
  const Node node = site.node;
  if (node.op() != k_FusedConv2D && node.op() != k_FusedMatMul) return false;
  const std::string device = absl::AsciiStrToLower(node.device());
  const bool on_cpu = absl::StrContains(device, "cpu");
  if (site.compiled || absl::StrContains(device, "xla") ||
      !(on_cpu || device.empty())) {
    return true;
  }
  const auto& steps = node.attrs()["fused_ops"].list().s();
  return !on_cpu &&
         (node.op() == k_FusedConv2D ? steps.size() < 2
                                     : steps.size() > 1 && steps[1] != "Relu");
}

// Before the concatenation, each activation would fuse with its layer.
bool ActivatesConcatenatedLayers(const Site& site) {
  const Node concat = site.node.input(0).node();
  return site.node.traits().elementwise && site.node.num_inputs() == 1 &&
         concat.op() == kConcatV2 &&
         std::ranges::any_of(concat.inputs(), [](Output piece) {
           return piece.node().op() == kBiasAdd;
         });
}

bool IsArgumentOfGelu(const Site& site) {
  const auto is_negation = [](Output x) { return x.node().op() == kNeg; };
  const auto is_erfc = [](const Use& use) { return use.node.op() == kErfc; };
  return site.node.op() == kMul &&
         std::ranges::any_of(site.node.inputs(), is_negation) &&
         std::ranges::any_of(site.node.output().uses(), is_erfc);
}

// Keras compiles each grouped convolution on its own, for the sake of releases
// whose CPU kernel had no groups. That kernel is several times as fast now.
bool IsLoneConvolution(const FunctionDef& function) {
  constexpr absl::string_view kTrivial[] = {
      "Const", "ExpandDims", "Identity", "NoOp", "ReadVariableOp", "Squeeze"};
  int convolutions = 0;
  for (const NodeDef& def : function.node_def()) {
    if (std::ranges::count(kTrivial, def.op()) > 0) continue;
    const Attrs attrs(def.attr());
    if (def.op() != "Conv2D" || attrs["T"].type() != DT_FLOAT ||
        attrs["data_format"].s() == "NCHW" ||
        attrs["padding"].s() == "EXPLICIT") {
      return false;
    }
    ++convolutions;
  }
  return convolutions == 1;
}

}  // namespace

Form KerasGelu() { return {"the form of Keras's GELU", IsArgumentOfGelu}; }

std::vector<Form> FormsThatCrashTensorFlow() {
  return {
      {"explicit padding on a depthwise convolution", PadsDepthwiseExplicitly},
      {"explicit padding of an image that may be empty", PadsEmptyImage},
  };
}

TargetInfo TensorFlowTarget() {
  std::vector<Form> avoided = FormsThatCrashTensorFlow();
  avoided.insert(
      avoided.end(),
      {{"a fused convolution of an image that may be empty", FusesEmptyImage},
       {"a fused op that XLA or the node's device may lack", MayLackKernel},
       {"an activation apart from its layers", ActivatesConcatenatedLayers}});
  return {.id = Target::kTensorFlow,
          .name = "tensorflow",
          .avoided = std::move(avoided),
          .recognized = {KerasGelu()},
          .is_slow_in_xla = IsLoneConvolution,
          .fusions = TensorFlowFusions,
          .preferred_passes = {"hoist_projections"}};
}

}  // namespace graft
