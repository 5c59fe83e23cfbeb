// The default target. Whatever ran the input has to run the result, be it
// OpenCV, TensorFlow Lite, TensorFlow.js or the TensorFlow that wrote the
// graph.

#include <iterator>
#include <utility>

#include "optimizers/targets/support.h"
#include "optimizers/targets/targets.h"

namespace graft {
namespace {

using enum Op;

template <Op kOp>
bool Is(const Site& site) {
  return site.node.op() == kOp;
}

bool IsDilatedConvolution(const Site& site) {
  return (Is<kConv2D>(site) || Is<kDepthwiseConv2dNative>(site)) &&
         IsDilated(site.node);
}

bool TransposesOperand(const Site& site) {
  const Node node = site.node;
  if (Is<kMatMul>(site)) {
    return node.attr<bool>("transpose_a") || node.attr<bool>("transpose_b");
  }
  return (Is<kBatchMatMul>(site) || Is<kBatchMatMulV2>(site)) &&
         (node.attr<bool>("adj_x") || node.attr<bool>("adj_y"));
}

bool SubtractsFromConstant(const Site& site) {
  return Is<kSub>(site) && site.is_constant(site.node.input(0));
}

bool MakesFloatZeros(const Site& site) {
  return Is<kZerosLike>(site) && IsFloating(site.node.output().dtype());
}

// OpenCV ignores or miscomputes the first three, and lacks the others.
constexpr Form kUnportable[] = {
    {"a dilated convolution", IsDilatedConvolution},
    {"a product that transposes an operand", TransposesOperand},
    {"a subtraction from a constant", SubtractsFromConstant},
    {"Neg", Is<kNeg>},
    {"SquaredDifference", Is<kSquaredDifference>},
    {"Rsqrt", Is<kRsqrt>},
    {"Log1p", Is<kLog1p>},
    {"Expm1", Is<kExpm1>},
    {"LogSoftmax", Is<kLogSoftmax>},
    {"ZerosLike of floats", MakesFloatZeros},
};

}  // namespace

TargetInfo PortableTarget() {
  std::vector<Form> avoided = FormsThatCrashTensorFlow();
  avoided.insert(avoided.end(), std::begin(kUnportable), std::end(kUnportable));
  return {.id = Target::kPortable,
          .name = "portable",
          .avoided = std::move(avoided),
          .recognized = {KerasGelu()},
          // The lists of TensorFlow.js are mutable.
          .never_merged = {kEmptyTensorList, kTensorListFromTensor,
                           kTensorListReserve, kTensorListScatter,
                           kTensorListScatterV2, kTensorListSplit},
          .keeps_producer = true};
}

}  // namespace graft
