#include "optimizers/rules/layers/linear_layer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "graph/op_families.h"
#include "optimizers/rules/layers/scaled_weights.h"
#include "optimizers/rules/operands.h"

namespace graft {
namespace {

using enum Op;

// A compact constant, or one number for all channels, repeats its last element.
PerChannel Spread(const Tensor& value, int64_t channels) {
  PerChannel values;
  if (value.dtype() == DT_FLOAT) {
    values.assign(value.data<float>().begin(), value.data<float>().end());
  } else {
    values.assign(value.data<double>().begin(), value.data<double>().end());
  }
  values.resize(channels, value.DoubleAt(value.num_stored() - 1));
  return values;
}

}  // namespace

bool LinearLayer::IsLayer(Node node) {
  constexpr Op kOps[] = {
      kConv2D, kConv3D,       kDepthwiseConv2dNative, kConv2DBackpropInput,
      kMatMul, kBatchMatMulV2};
  return node && IsOneOf(node, kOps);
}

bool LinearLayer::CanExpand(const Tensor& weights) {
  constexpr int64_t kMostExpanded = 1 << 16;
  return !weights.is_compact() || weights.num_elements() <= kMostExpanded;
}

std::optional<LinearLayer> LinearLayer::MatchDilated(Node to_space,
                                                     Rewriter& r) {
  const Node squeeze =
      r.MatchSole(to_space.input(0), kSqueeze);  // In a Conv1D.
  const Output conv = (squeeze ? squeeze : to_space).input(0);
  if (conv.node().op() == kBatchToSpaceND) return std::nullopt;
  std::optional<LinearLayer> layer = Match(conv, r);
  const Shape& shape = r.shape(to_space);
  const Dim blocked_axes = r.shape(to_space.input(1))[0];
  if (!layer || layer->channels_first() || !blocked_axes.known() ||
      blocked_axes.value() != shape.rank() - 2 ||
      shape[-1] != Dim(layer->channels_)) {
    return std::nullopt;
  }
  if (squeeze) layer->after_.push_back(squeeze);
  layer->after_.push_back(to_space);
  layer->rank_ = shape.rank();
  layer->channel_axis_ = shape.rank() - 1;
  return layer;
}

std::optional<LinearLayer> LinearLayer::Match(Output tensor, Rewriter& r) {
  if (const Node to_space = r.MatchSole(tensor, kBatchToSpaceND)) {
    return MatchDilated(to_space, r);
  }
  const Node node = IsLayer(tensor.node()) ? r.MatchSole(tensor) : Node();
  if (!node || (tensor.dtype() != DT_FLOAT && tensor.dtype() != DT_DOUBLE)) {
    return std::nullopt;
  }
  std::optional<Tensor> weights = r.Constant(node.input(1));
  const bool is_product = node.op() == kMatMul || node.op() == kBatchMatMulV2;
  const int weight_rank = is_product ? 2 : node.op() == kConv3D ? 5 : 4;
  if (!weights || weights->rank() != weight_rank ||
      weights->dtype() != tensor.dtype() || weights->num_elements() == 0 ||
      !CanExpand(*weights)) {
    return std::nullopt;
  }
  LinearLayer layer;
  layer.node_ = node;
  layer.weights_ = weights->Expanded();
  layer.rank_ = std::max(weight_rank, r.shape(node).rank());
  const bool first =
      absl::StartsWith(node.attr<absl::string_view>("data_format"), "NC");
  layer.channel_axis_ = first ? 1 : layer.rank_ - 1;
  const int64_t last = weights->dims().back();
  const int64_t before_last = weights->dim(weight_rank - 2);
  if (node.op() == kConv2DBackpropInput || node.attr<bool>("transpose_b") ||
      node.attr<bool>("adj_y")) {
    layer.channels_ = before_last;
    layer.run_ = last;
  } else {
    layer.channels_ =
        node.op() == kDepthwiseConv2dNative ? before_last * last : last;
  }
  // A grouped transposed convolution has more channels than its filter shows.
  const Shape& shape = r.shape(node);
  if (node.op() == kConv2DBackpropInput &&
      (shape.rank() != 4 ||
       shape[layer.channel_axis_] != Dim(layer.channels_))) {
    return std::nullopt;
  }
  return layer;
}

std::optional<PerChannel> LinearLayer::Broadcast(Output constant,
                                                 Rewriter& r) const {
  const std::optional<Tensor> value = r.Constant(constant);
  if (!value || value->rank() > rank_) return std::nullopt;
  for (int i = 0; i < value->rank(); ++i) {
    const bool is_channel = i + rank_ - value->rank() == channel_axis_;
    if (value->dim(i) != 1 && !(is_channel && value->dim(i) == channels_)) {
      return std::nullopt;
    }
  }
  return Spread(*value, channels_);
}

std::optional<PerChannel> LinearLayer::Vector(Output constant,
                                              Rewriter& r) const {
  const std::optional<Tensor> value = r.Constant(constant);
  if (!value || value->dims() != Ints{channels_}) return std::nullopt;
  return Spread(*value, channels_);
}

Node LinearLayer::Scaled(const PerChannel& scale, Rewriter& r) const {
  std::optional<Tensor> scaled = ScaleChannels(weights_, scale, run_);
  if (!scaled) return {};
  Node result = r.Like(node_, WithInput(node_, 1, r.Const(*std::move(scaled))));
  for (const Node step : after_) {
    result = r.Like(step, WithInput(step, 0, result));
  }
  return result;
}

}  // namespace graft
