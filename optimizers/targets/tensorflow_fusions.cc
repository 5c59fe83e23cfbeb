// TensorFlow's fused kernels, which add the bias and apply the activation
// while each block of the result is still in the cache. They sum in another
// order than the separate kernels, and round Tanh and its kin differently.

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/constant.h"
#include "graph/op_families.h"
#include "optimizers/rules/operands.h"
#include "optimizers/targets/lowerings.h"
#include "optimizers/targets/support.h"
#include "optimizers/targets/targets.h"

namespace graft {
namespace {

using enum Op;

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

// One op for a BiasAdd and the layer before it. Null if there is none.
Node FusedWithBias(Node add, Rewriter& r) {
  const Node layer = r.MatchSole(add.input(0), {kConv2D, kMatMul});
  if (!layer || add.output().dtype() != DT_FLOAT || IsChannelsFirst(add) ||
      layer.device() != add.device() || !HasWeights(layer, r)) {
    return {};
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
  if (!IsPlainConvolution(layer, r)) return {};
  return r.Add(k_FusedConv2D, inputs,
               {fused_ops,
                {"num_args", 1},
                copy("strides"),
                copy("padding"),
                copy("explicit_paddings"),
                copy("dilations")});
}

// Null unless `node` has one use, of its value.
Node SoleUser(Node node) {
  const auto uses = node.output().uses();
  return node.num_uses() == 1 && uses.size() == 1 ? uses[0].node : Node();
}

// Whether a Relu or one of its kin follows the bias of a product, perhaps after
// a Reshape.
bool ActivatesProduct(Node add) {
  constexpr Op kRectifiers[] = {kRelu, kRelu6, kElu, kLeakyRelu};
  Node next = SoleUser(add);
  if (next && next.op() == kReshape) next = SoleUser(next);
  return add.input(0).node().op() == kMatMul && next &&
         IsOneOf(next, kRectifiers);
}

// BiasAdd(Conv2D(x, w), b) => _FusedConv2D(x, w, b); likewise MatMul.
Replacement FuseBias(Node add, Rewriter& r) {
  // TensorFlow fuses a GELU too, and activations that a GPU would refuse from
  // us, unless the bias is fused already.
  const auto starts_gelu = [](const Use& use) { return use.node.op() == kNeg; };
  if (std::ranges::any_of(add.output().uses(), starts_gelu) ||
      ActivatesProduct(add)) {
    return kNoMatch;
  }
  return FusedWithBias(add, r);
}

// `x` as a matrix with this many columns.
Output AsMatrix(Output x, int64_t columns, Rewriter& r) {
  const Node reshape = r.Match(x, kReshape);
  if (reshape && r.shape(reshape.input(0)).rank() == 2 &&
      r.shape(reshape.input(0))[1] == Dim(columns)) {
    return reshape.input(0);
  }
  return r.Add(kReshape, {x, r.IntVector({-1, columns})});
}

// Whether `conv` multiplies each pixel by one matrix.
bool IsPointwise(Node conv, Rewriter& r) {
  const auto is_one = [](int64_t step) { return step == 1; };
  const Shape& filter = r.shape(conv.input(1));
  return IsPlainConvolution(conv, r) && HasWeights(conv, r) &&
         filter[0] == Dim(1) && filter[1] == Dim(1) &&
         conv.attr<absl::string_view>("padding") != "EXPLICIT" &&
         std::ranges::all_of(conv.attr<IntSpan>("strides"), is_one) &&
         !IsDilated(conv);
}

// Conv2D(x, w), with a 1x1 filter => Reshape(MatMul(Reshape(x), w)). oneDNN
// takes up to three times as long for the convolution.
Replacement PointwiseToProduct(Node conv, Rewriter& r) {
  const std::optional<Ints> image = ConstantTarget(r.shape(conv));
  if (conv.output().dtype() != DT_FLOAT || !image || !IsPointwise(conv, r)) {
    return kNoMatch;
  }
  const Output filter = conv.input(1);
  const int64_t depth = r.shape(filter)[2].value();
  const int64_t width = r.shape(filter)[3].value();
  // A filter that others use too is not copied.
  const std::optional<Tensor> own =
      r.MatchSole(filter, kConst) ? r.Constant(filter) : std::nullopt;
  const Output pixels = AsMatrix(conv.input(0), depth, r);
  const Output weights = own ? Output(r.Const(own->Reshaped({depth, width})))
                             : AsMatrix(filter, width, r);
  return r.Add(kReshape,
               {r.Add(kMatMul, {pixels, weights}), r.IntVector(*image)});
}

// Relu(Reshape(BiasAdd(MatMul))) => Reshape(Relu(BiasAdd(MatMul))), and the
// same for the bias itself. Only neighbours fuse.
Replacement TowardsProduct(Node node, Rewriter& r) {
  const Node reshape = r.MatchSole(node.input(0), kReshape);
  if (!reshape || node.output().dtype() != DT_FLOAT) return kNoMatch;
  const Output rows = reshape.input(0);
  const bool is_bias = node.op() == kBiasAdd;
  const Node bias = is_bias ? node : r.MatchSole(rows, kBiasAdd);
  if (!bias || !r.MatchSole(is_bias ? rows : bias.input(0), kMatMul)) {
    return kNoMatch;
  }
  if (is_bias && (IsChannelsFirst(node) || r.shape(reshape).rank() < 2 ||
                  !ProvablyEqual(r.shape(rows)[1], r.shape(reshape)[-1]))) {
    return kNoMatch;
  }
  const Node inner = r.Like(node, WithInput(node, 0, rows));
  return r.Like(reshape, WithInput(reshape, 0, inner));
}

// Conv2D(x, w), in groups of one channel => DepthwiseConv2dNative(x, w)
Replacement GroupsToDepthwise(Node conv, Rewriter& r) {
  return conv.output().dtype() == DT_FLOAT ? AsDepthwise(conv, r) : Node();
}

// Where `slice` starts on the last axis of its operand, if it takes a run of
// `width` elements there and all of the other axes.
std::optional<int64_t> StartOfRun(Node slice, int64_t width, Rewriter& r) {
  const Shape& from = r.shape(slice.input(0));
  const int last = from.rank() - 1;
  const auto operand = [&](int index) {
    const std::optional<Tensor> value = ValueOfConst(slice.input(index).node());
    const bool is_known = value && r.Match(slice.input(index));
    return is_known ? value->ToInts().value_or(Ints()) : Ints();
  };
  const Ints begin = operand(1);
  const Ints end = operand(2);
  if (std::ssize(begin) != from.rank() || end.size() != begin.size() ||
      operand(3) != Ints(begin.size(), 1)) {
    return std::nullopt;
  }
  for (const char* mask :
       {"ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    if (slice.attr<int64_t>(mask) != 0) return std::nullopt;
  }
  const auto begin_mask = slice.attr<int64_t>("begin_mask");
  const auto end_mask = slice.attr<int64_t>("end_mask");
  const int64_t others = (int64_t{1} << last) - 1;
  const int64_t start = (begin_mask >> last & 1) != 0 ? 0 : begin[last];
  const int64_t stop =
      (end_mask >> last & 1) != 0 ? from[last].value() : end[last];
  if ((begin_mask & end_mask & others) != others || start < 0 ||
      stop > from[last].value() || start > stop || stop - start != width ||
      start % width != 0) {
    return std::nullopt;
  }
  return start;
}

// x[:, :n], x[:, n:] => Split(x). Each slice has three constants of its own,
// which in a loop are nodes that run on every trip.
Replacement SlicesToSplit(Node slice, Rewriter& r) {
  constexpr int kHighestRank = 5;
  constexpr int64_t kMostPieces = 8;
  const Output x = slice.input(0);
  const int rank = r.shape(x).rank();
  if (x.dtype() != DT_FLOAT || rank < 1 || rank > kHighestRank) return kNoMatch;
  const int64_t width = r.shape(slice)[-1].value();
  const int64_t length = r.shape(x)[-1].value();
  if (width < 1 || length % width != 0 || length / width < 2 ||
      length / width > kMostPieces || std::ssize(x.uses()) > 2 * kMostPieces) {
    return kNoMatch;
  }
  const int64_t pieces = length / width;
  const std::optional<int64_t> start = StartOfRun(slice, width, r);
  if (!start) return kNoMatch;
  const auto port = static_cast<int>(*start / width);
  std::set<int64_t> starts;
  for (const Use& use : x.uses()) {
    const Node other = use.node;
    if (other.op() == kSplit && other.num_outputs() == pieces &&
        r.CanReuse(other) && r.Axis(other.input(0), rank) == rank - 1) {
      return other.output(port);
    }
    if (other.op() != kStridedSlice || use.index != 0) continue;
    if (const auto own = StartOfRun(other, width, r)) starts.insert(*own);
  }
  if (std::ssize(starts) != pieces) return kNoMatch;
  const Node split =
      r.Add(kSplit, {IntScalar(rank - 1, r), x}, {{"num_split", pieces}});
  return split ? Replacement(split.output(port)) : kNoMatch;
}

// Relu(BiasAdd(Conv2D(x, w), b)) => _FusedConv2D(x, w, b), with the Relu
// inside. The bias may have been fused already.
Replacement FuseActivation(Node activation, Rewriter& r) {
  const bool squashes = activation.op() == kTanh || activation.op() == kSigmoid;
  Node fused = r.MatchSole(activation.input(0),
                           {kBiasAdd, k_FusedConv2D, k_FusedMatMul});
  if (!fused || fused.device() != activation.device()) return kNoMatch;
  if (fused.op() == kBiasAdd) fused = FusedWithBias(fused, r);
  // Only the matrix product has Tanh and Sigmoid.
  if (!fused || fused.output().dtype() != DT_FLOAT ||
      (squashes && fused.op() != k_FusedMatMul)) {
    return kNoMatch;
  }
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

std::vector<Rule> TensorFlowFusions() {
  return {
      {"groups_to_depthwise",
       {{kConv2D}},
       GroupsToDepthwise,
       "Conv2D in groups of one channel => DepthwiseConv2dNative",
       FloatMath::kInference},
      {"pointwise_to_product",
       {{kConv2D}},
       PointwiseToProduct,
       "Conv2D with a 1x1 filter => MatMul between reshapes",
       FloatMath::kInference},
      {"towards_product",
       {{kBiasAdd, kRelu, kRelu6, kElu, kLeakyRelu}},
       TowardsProduct,
       "Moves a product's bias and activation before its Reshape",
       FloatMath::kInference},
      {"slices_to_split",
       {{kStridedSlice}},
       SlicesToSplit,
       "Slices that cut the last axis into equal pieces => Split"},
      {"fuse_bias",
       {{kBiasAdd}},
       FuseBias,
       "BiasAdd(Conv2D) => _FusedConv2D; BiasAdd(MatMul) => _FusedMatMul",
       FloatMath::kInference},
      {"fuse_activation",
       {{kRelu, kRelu6, kElu, kLeakyRelu, kTanh, kSigmoid}},
       FuseActivation,
       "Fuses an activation with the layer and the bias before it",
       FloatMath::kInference},
  };
}

}  // namespace graft
