// TensorFlow Lite: what its converter turns into built-in ops alone.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "graph/constant.h"
#include "optimizers/targets/lowerings.h"
#include "optimizers/targets/support.h"
#include "optimizers/targets/targets.h"

namespace graft {
namespace {

using enum Op;

bool IsScalarNear(Output x, double value) {
  const std::optional<Tensor> constant = ValueOfConst(x.node());
  return constant && constant->rank() == 0 &&
         std::abs(constant->DoubleAt(0) - value) < 1e-6;
}

// The converter knows Erfc only in (0.5 * x) * Erfc(-x * sqrt(1/2)), which is
// how Keras writes GELU.
bool IsInGelu(Node erfc) {
  const Node scaled = erfc.input(0).node();
  if (erfc.op() != kErfc || erfc.num_uses() != 1 || scaled.op() != kMul) {
    return false;
  }
  const Node negated = scaled.input(0).node();
  const Node gelu = erfc.output().uses()[0].node;
  const Node half = gelu.input(0).node();
  return negated.op() == kNeg && gelu.op() == kMul && half.op() == kMul &&
         IsScalarNear(scaled.input(1), std::numbers::sqrt2 / 2) &&
         IsScalarNear(half.input(0), 0.5) &&
         half.input(1) == negated.input(0) && scaled.num_uses() == 1 &&
         negated.num_uses() == 1 && half.num_uses() == 1;
}

bool IsGelu(const Site& site) { return IsInGelu(site.node); }

bool HasKnownRank(const Site& site) { return site.shape(site.node).has_rank(); }

bool HasFiveAxesAtMost(const Site& site) {
  return site.shape(site.node).rank() <= 5 &&
         site.shape(site.node.input(0)).rank() <= 5;
}

bool HasFourAxesAtMost(const Site& site) {
  return site.shape(site.node).rank() <= 4;
}

bool IsPlainConvolution(const Site& site) {
  return HasPlainWindow(site) && site.shape(site.node.input(1)).ToInts() &&
         (site.node.op() == kConv2D ||
          site.node.op() == kDepthwiseConv2dNative || !IsDilated(site.node));
}

bool HasConstantAxes(const Site& site) {
  return IntsOperand(site, 1).has_value();
}

bool BlocksImage(const Site& site) {
  const int rank = site.shape(site.node.input(0)).rank();
  const std::optional<Ints> block = IntsOperand(site, 1);
  return block && (rank == 3 || rank == 4) && std::ssize(*block) == rank - 2 &&
         site.node.input(1).dtype() == DT_INT32 && IntsOperand(site, 2) &&
         site.node.input(2).dtype() == DT_INT32;
}

bool SlicesPlainly(const Site& site) {
  return HasFiveAxesAtMost(site) && site.node.input(1).dtype() == DT_INT32;
}

bool MapsStringsAndIntegers(const Site& site) {
  const auto keys = site.node.attr<DataType>("key_dtype");
  const auto values = site.node.attr<DataType>("value_dtype");
  return (keys == DT_STRING && values == DT_INT64) ||
         (keys == DT_INT64 && values == DT_STRING);
}

bool PadsItsOutput(const Site& site) {
  return site.node.attr<bool>("pad_to_max_output_size");
}

SupportTable MakeTable() {
  const Types real = {DT_FLOAT};
  const Types narrow = {DT_FLOAT, DT_INT32};
  const Types numbers = {DT_FLOAT, DT_INT32, DT_INT64};
  const Types plain = {DT_FLOAT, DT_INT32, DT_INT64, DT_BOOL};
  const char* const five = "on at most five axes";
  // clang-format off
  return {
    .types = {DT_FLOAT, DT_HALF, DT_INT32, DT_INT64, DT_UINT8, DT_BOOL,
              DT_STRING, DT_RESOURCE, DT_VARIANT},
    .highest_rank = 6,
    .rows = {
      {{kConst, kIdentity, kIdentityN, kNoOp, kReshape, kSqueeze, kExpandDims,
        kShape, kWhile, kStatelessWhile, kIf, kStatelessIf}},
      {{kPlaceholder}, {}, "with a known rank", HasKnownRank},
      {{kCast, kConcatV2, kTranspose, kTile, kFill, kGatherV2, kPack}, plain},
      {{kUnpack}, {DT_FLOAT, DT_INT32, DT_BOOL}},
      {{kZerosLike, kSplitV, kGatherNd}, numbers},
      {{kSplit, kRange, kOneHot, kTopKV2, kArgMax, kArgMin, kAddN},
       narrow},
      {{kAbs, kCeil, kCos, kElu, kExp, kFloor, kLeakyRelu, kLog, kLog1p,
        kLogSoftmax, kReciprocal, kRelu, kRelu6, kRound, kRsqrt, kSelu,
        kSigmoid, kSign, kSin, kSoftmax, kSqrt, kSquare,
        kTanh, kMatMul, kResizeBilinear, kResizeNearestNeighbor, kLRN}, real},
      {{kErfc}, real, "as part of Keras's GELU", IsGelu},
      {{kAdd, kAddV2, kSub, kMul, kNeg, kMaximum, kMinimum, kPad, kPadV2,
        kMirrorPad}, numbers, five, HasFiveAxesAtMost},
      {{kRealDiv, kSquaredDifference, kBatchMatMul, kBatchMatMulV2}, real, five, HasFiveAxesAtMost},
      {{kSelect, kSelectV2, kBroadcastTo}, plain, five, HasFiveAxesAtMost},
      {{kEqual, kNotEqual}, plain, "on at most four axes", HasFourAxesAtMost},
      {{kLess, kLessEqual, kGreater, kGreaterEqual, kFloorMod},
       numbers, "on at most four axes", HasFourAxesAtMost},
      {{kLogicalAnd, kLogicalOr, kLogicalNot}, {DT_BOOL},
       "on at most four axes", HasFourAxesAtMost},
      {{kFloorDiv}, narrow, "on at most four axes", HasFourAxesAtMost},
      {{kPow, kDivNoNan}, real, "on at most four axes", HasFourAxesAtMost},
      {{kSlice, kStridedSlice}, plain, "on at most five axes, at int32 places",
       SlicesPlainly},
      {{kSum, kMax, kMin, kProd, kCumsum, kReverseV2}, narrow,
       "along constant axes", HasConstantAxes},
      {{kAll, kAny}, {DT_BOOL}, "along constant axes", HasConstantAxes},
      {{kMean}, real, "along constant axes", HasConstantAxes},
      {{kWhere}, {DT_BOOL}},
      {{kConv2D, kDepthwiseConv2dNative, kConv2DBackpropInput, kConv3D}, real,
       "with channels last, SAME or VALID padding and a filter of known shape; "
       "the last two without dilation", IsPlainConvolution},
      {{kMaxPool, kAvgPool}, real,
       "with channels last and SAME or VALID padding", IsPlainPool},
      {{kBiasAdd, kDepthToSpace, kSpaceToDepth}, real, "with channels last",
       HasChannelsLast},
      {{kFusedBatchNorm, kFusedBatchNormV3}, real,
       "for inference, with channels last", IsInferenceNorm},
      {{kSpaceToBatchND, kBatchToSpaceND}, real,
       "on a sequence or an image, with constant int32 amounts", BlocksImage},
      {{kNonMaxSuppressionV4}, real, "with a padded output", PadsItsOutput},
      {{kTensorListReserve}, real, "with a known element shape",
       HasKnownElementShape},
      {{kTensorListFromTensor, kTensorListGetItem, kTensorListSetItem,
        kTensorListStack}, real},
      {{kHashTableV2}, {}, "from string to int64, or the reverse",
       MapsStringsAndIntegers},
      {{kLookupTableImportV2, kLookupTableFindV2}},
    }};
  // clang-format on
}

// Erfc(x) => p(t) * Exp(-x * x) with t = 1 / (1 + c * |x|), reflected for a
// negative x. This is formula 7.1.26 of Abramowitz and Stegun's handbook, whose
// error is below 1.5e-7.
Replacement ApproximateErf(Node node, Rewriter& r) {
  constexpr float kC = 0.3275911F;
  constexpr float kHighestFirst[] = {1.061405429F, -1.453152027F, 1.421413741F,
                                     -0.284496736F, 0.254829592F};
  if (node.output().dtype() != DT_FLOAT || IsInGelu(node)) return kNoMatch;
  const Output x = node.input(0);
  const Node one = FloatScalar(1, r);
  const Node scaled = r.Add(kMul, {r.Add(kAbs, {x}), FloatScalar(kC, r)});
  const Node t = r.Add(kRealDiv, {one, r.Add(kAddV2, {scaled, one})});
  Node p;
  for (const float coefficient : kHighestFirst) {
    const Node c = FloatScalar(coefficient, r);
    p = r.Add(kMul, {t, p ? r.Add(kAddV2, {p, c}) : c});
  }
  const Node bell = r.Add(kExp, {r.Add(kNeg, {r.Add(kSquare, {x})})});
  const Node height = r.Add(kSub, {one, r.Add(kMul, {p, bell})});
  const Node erf = r.Add(kMul, {r.Add(kSign, {x}), height});
  return node.op() == kErf ? erf : r.Add(kSub, {one, erf});
}

// NonMaxSuppressionV3 => the valid part of a padded NonMaxSuppressionV4. The
// converter would pad the former too, and hand on the padding as results.
Replacement PadSuppression(Node node, Rewriter& r) {
  const Node padded = r.Add(kNonMaxSuppressionV4, node.inputs(),
                            {{"pad_to_max_output_size", true}});
  if (!padded) return kNoMatch;
  return r.Add(kSlice, {padded.output(0), r.IntVector({0}),
                        r.Add(kPack, {padded.output(1)})});
}

// ClipByValue(x, low, high) => Maximum(Minimum(x, high), low)
Replacement ClipAsBounds(Node clip, Rewriter& r) {
  return r.Add(kMaximum, {r.Add(kMinimum, {clip.input(0), clip.input(2)}),
                          clip.input(1)});
}

std::vector<Rule> Lowerings() {
  return {EinsumLowering(),
          PaddingLowering(),
          EnsureShapeLowering(),
          SoftplusLowering(),
          SoftsignLowering(),
          {"pad_suppression",
           {{kNonMaxSuppressionV3}},
           PadSuppression,
           "NonMaxSuppressionV3 => the valid part of a padded V4"},
          {"clip_as_bounds",
           {{kClipByValue}},
           ClipAsBounds,
           "ClipByValue(x, low, high) => Maximum(Minimum(x, high), low)"},
          {"approximate_erf",
           {{kErf, kErfc}},
           ApproximateErf,
           "Erf or Erfc, outside Keras's GELU => a polynomial and an Exp",
           FloatMath::kInference}};
}

}  // namespace

const SupportTable& TfLiteSupport() {
  static const SupportTable& table = *new SupportTable(MakeTable());
  return table;
}

TargetInfo TfLiteTarget() {
  return {
      .id = Target::kTfLite,
      .name = "tflite",
      .avoided = FormsThatCrashTensorFlow(),
      .recognized = {KerasGelu()},
      .has_xla = false,
      .objection =
          [](const Site& site) { return ObjectionFrom(TfLiteSupport(), site); },
      .lowerings = Lowerings,
      .passes = PassesForInferenceRuntimes()};
}

}  // namespace graft
