// Stores large float32 constants as float16, or as int8 with a scale for each
// channel. Nodes behind the constant turn it into float32 again.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/edit/node_builder.h"
#include "graph/eval/convert.h"
#include "graph/op_families.h"
#include "optimizers/engine/compressed_weights.h"
#include "optimizers/engine/context.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

using enum Op;

constexpr absl::string_view kRule = "weights";

// Whether `use` takes a constant as the weights of a layer, or hands it on to
// what most likely does. There a small error in each element is tolerable,
// which it is not in a divisor or a table of thresholds.
bool IsLayerUse(const Use& use) {
  constexpr Op kLayers[] = {kConv2D,
                            kConv3D,
                            kConv2DBackpropInput,
                            kMatMul,
                            kBatchMatMul,
                            kDepthwiseConv2dNative,
                            kEinsum,
                            kBatchMatMulV2,
                            kBatchMatMulV3,
                            kGather,
                            kGatherV2,
                            kConv3DBackpropInputV2,
                            k_FusedConv2D,
                            k_FusedMatMul,
                            kEnter,
                            kWhile,
                            kStatelessWhile,
                            kPartitionedCall,
                            kStatefulPartitionedCall};
  return IsOneOf(use.node, kLayers);
}

struct Compressed {
  Tensor stored;
  std::optional<Tensor> scale;  // Broadcasts against `stored`.
  // The largest error, as a share of the largest magnitude in the weight.
  double error = 0;
};

std::optional<Compressed> AsFloat16(const Tensor& weight, bool of_layer) {
  constexpr double kCoarsest = 1e-2;
  Compressed result = {eval::Converted(weight, DT_HALF)};
  const Tensor restored = eval::Converted(result.stored, DT_FLOAT);
  const absl::Span<const float> before = weight.data<float>();
  const absl::Span<const float> after = restored.data<float>();
  double largest = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    const double error = std::abs(static_cast<double>(after[i]) - before[i]);
    if (!std::isfinite(error) ||
        (!of_layer && error > kCoarsest * std::abs(before[i]))) {
      return std::nullopt;
    }
    largest = std::max<double>(largest, std::abs(before[i]));
    result.error = std::max(result.error, error);
  }
  if (largest > 0) result.error /= largest;
  // Float16 has few digits left for a weight that is tiny throughout.
  if (result.error > kCoarsest / 4) return std::nullopt;
  return result;
}

// The axes [first, last) along which the output channels of a layer run.
std::pair<int, int> ChannelAxes(const Tensor& weight, Node layer) {
  // A shorter row of a table would gain little, after the 4 bytes of its scale.
  constexpr int64_t kShortestRow = 64;
  const int rank = weight.rank();
  if (layer.op() == kDepthwiseConv2dNative) return {rank - 2, rank};
  if (layer.op() == kConv2DBackpropInput || layer.attr<bool>("transpose_b") ||
      layer.op() == kConv3DBackpropInputV2 || layer.attr<bool>("adj_y")) {
    return {rank - 2, rank - 1};
  }
  if ((layer.op() == kGather || layer.op() == kGatherV2) &&
      weight.num_elements() / weight.dim(0) >= kShortestRow) {
    return {0, 1};
  }
  return {rank - 1, rank};
}

// The range is symmetric, so that zero stays zero.
std::optional<Compressed> AsInt8(const Tensor& weight, Node layer) {
  constexpr float kSteps = 127;
  constexpr int64_t kFewestPerChannel = 4;
  if (weight.rank() < 2 || !eval::AllFinite(weight)) return std::nullopt;
  const auto [first, last] = ChannelAxes(weight, layer);
  Ints scale_dims(weight.dims().begin() + first, weight.dims().end());
  int64_t run = 1;  // How many elements in a row belong to one channel.
  for (int axis = last; axis < weight.rank(); ++axis) {
    run *= std::exchange(scale_dims[axis - first], 1);
  }
  Compressed result = {Tensor(DT_INT8, weight.dims()),
                       Tensor(DT_FLOAT, scale_dims)};
  const absl::Span<const float> values = weight.data<float>();
  const absl::Span<float> scale = result.scale->mutable_data<float>();
  if (values.size() < kFewestPerChannel * scale.size()) return std::nullopt;
  const auto for_each_element = [&](const auto& visit) {
    for (size_t i = 0; i < values.size();) {
      for (float& of_channel : scale) {
        for (int64_t k = 0; k < run; ++k) visit(i++, of_channel);
      }
    }
  };
  for_each_element([&](size_t i, float& peak) {
    peak = std::max(peak, std::abs(values[i]));
  });
  const float largest = *std::ranges::max_element(scale);
  if (largest > std::numeric_limits<float>::max() / 2) return std::nullopt;
  for (float& step : scale) {
    step = std::max(step / kSteps, std::numeric_limits<float>::min());
  }
  const absl::Span<int8_t> stored = result.stored.mutable_data<int8_t>();
  for_each_element([&](size_t i, float step) {
    const float steps =
        std::clamp(std::rint(values[i] / step), -kSteps, kSteps);
    stored[i] = static_cast<int8_t>(steps);
    result.error =
        std::max<double>(result.error, std::abs(steps * step - values[i]));
  });
  if (largest > 0) result.error /= largest;
  return result;
}

class Compressor {
 public:
  absl::Status Visit(PassContext& context) {
    for (const Node node : context.graph().nodes()) {
      if (node.op() != kConst || node.output().dtype() != DT_FLOAT ||
          context.IsPinned(node) || node.num_uses() == 0) {
        continue;
      }
      const std::optional<Tensor> weight = ValueOfConst(node);
      if (!weight || weight->is_compact() ||
          weight->num_elements() < kSmallestCompressedWeight) {
        continue;
      }
      const absl::Span<const Use> uses = node.output().uses();
      const bool of_layer = std::ranges::all_of(uses, IsLayerUse);
      std::optional<Compressed> small =
          context.options().weights == Weights::kFloat16
              ? AsFloat16(*weight, of_layer)
          : of_layer ? AsInt8(*weight, uses[0].node)
                     : std::nullopt;
      if (!small) {
        context.Decline(kRule, node, "its values would suffer too much");
      } else if (context.Allow(kRule, node)) {
        Count(node, *small);
        RETURN_IF_ERROR(Replace(context, node, *std::move(small)));
      }
    }
    return absl::OkStatus();
  }

  std::string Summary(Weights kind) const {
    const char* type = kind == Weights::kFloat16 ? "float16" : "int8";
    if (count_ == 0) {
      return absl::StrFormat("No weight was fit to be stored as %s.", type);
    }
    return absl::StrFormat(
        "Stored %d weight(s) as %s, which saves %d KiB. The largest error is "
        "%.2g%% of a weight's largest value, in '%s'.",
        count_, type, saved_ >> 10, 100 * error_, worst_);
  }

 private:
  void Count(Node node, const Compressed& small) {
    ++count_;
    saved_ += StoredBytes(node) - small.stored.num_bytes() -
              (small.scale ? small.scale->num_bytes() : 0);
    if (small.error < error_) return;
    error_ = small.error;
    worst_ = node.name();
  }

  static absl::Status Replace(PassContext& context, Node node,
                              Compressed small) {
    MutableGraphView& graph = context.graph();
    const std::string name = node.name();
    const auto constant = [&](Tensor value, const char* suffix) {
      return NodeBuilder::Const(std::move(value), name + suffix)
          .On(node.device())
          .After(node.controls())
          .AddTo(graph);
    };
    ASSIGN_OR_RETURN(const Node stored,
                     constant(std::move(small.stored), "/stored"));
    ASSIGN_OR_RETURN(Node expanded, NodeBuilder(kCast, name + "/expanded")
                                        .On(node.device())
                                        .Inputs({stored})
                                        .Set({{"DstT", DT_FLOAT}})
                                        .AddTo(graph));
    if (small.scale) {
      ASSIGN_OR_RETURN(const Node scale, constant(*small.scale, "/scale"));
      ASSIGN_OR_RETURN(expanded, NodeBuilder(kMul, name + "/scaled")
                                     .On(node.device())
                                     .Inputs({expanded, scale})
                                     .AddTo(graph));
    }
    return context.Replace(node, expanded);
  }

  int64_t count_ = 0;
  int64_t saved_ = 0;
  double error_ = 0;
  std::string worst_;
};

}  // namespace

absl::Status CompressWeights(PassContext& context) {
  Compressor compressor;
  RETURN_IF_ERROR(compressor.Visit(context));
  RETURN_IF_ERROR(context.ForEachFunction(
      [&](PassContext& body) { return compressor.Visit(body); }));
  RunOf(context).report().notes.push_back(
      compressor.Summary(context.options().weights));
  return absl::OkStatus();
}

}  // namespace graft
