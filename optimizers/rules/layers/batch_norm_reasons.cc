// The rule in batch_norm.cc is tried on every Mul and Add, so it only
// says whether it matches. Finding out why it did not is left to this file,
// which runs only for a detailed report.

#include "optimizers/rules/layers/batch_norm_reasons.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "graph/analysis/gradients.h"
#include "graph/check.h"
#include "graph/constant.h"
#include "graph/dtype.h"
#include "graph/op_families.h"
#include "optimizers/engine/edits.h"
#include "optimizers/engine/obstacles.h"
#include "optimizers/rules/layers/linear_layer.h"
#include "optimizers/rules/operands.h"

namespace graft {
namespace {

using enum Op;

constexpr char kPass[] = "batch_norm";
constexpr char kRule[] = "fold_into_weights";

// How far in front of a norm its layer is looked for.
constexpr int kMostSteps = 8;

bool IsOtherNormOp(Node node) {
  return node.op_name() == "BatchNormWithGlobalNormalization" ||
         node.op_name() == "QuantizedBatchNormWithGlobalNormalization" ||
         node.op_name() == "_FusedBatchNormEx";
}

bool IsShift(Node node) {
  return IsOneOf(node, {kBiasAdd, kAdd, kAddV2, kSub});
}

bool Rearranges(Node node) {
  return IsOneOf(node, {kReshape, kSqueeze, kExpandDims, kBatchToSpaceND});
}

bool MayBeNorm(Node node) {
  return IsBatchNorm(node) || IsOtherNormOp(node) ||
         (node.op() == kMul &&
          std::ranges::any_of(node.output().uses(), IsShift, &Use::node));
}

// "the Conv2D 'conv'".
std::string Described(Node node) {
  return absl::StrCat("the ", node.op() == k_Arg ? "argument" : node.op_name(),
                      " '", node.name(), "'");
}

// Why no batch norm of this graph could fold.
Obstacle ObstacleInRun(const EngineContext& context) {
  Run& run = context.run();
  if (run.IsSkipped(kRule) ||
      std::ranges::count(run.report().passes, kPass, &Report::Activity::name) ==
          0) {
    return "the rule is not among the chosen passes, or is skipped";
  }
  if (run.options().float_math == FloatMath::kExact) {
    return "the float mode is 'exact', and folding changes the rounding";
  }
  if (run.ReachedMaxRewrites()) return "the limit on rewrites was reached";
  if (context.role().differentiated) {
    return "its function is differentiated while the graph runs";
  }
  return std::nullopt;
}

class Examiner {
 public:
  explicit Examiner(EngineContext& context)
      : context_(context), shapes_(context.graph(), ShapeOptionsFor(context)) {
    shapes_.InferAll();
  }

  void Examine(Node node) const {
    const Output x = node.op() == kMul ? ScaledOperand(node) : node.input(0);
    if (x) context_.Decline(kRule, node, Reason(node, x));
  }

 private:
  Node ConstantBehind(Output tensor) const {
    return shapes_.info(tensor).constant;
  }

  // A constant that varies along one axis, or what is made from a variance.
  bool IsScale(Output tensor) const {
    if (ConstantBehind(tensor)) {
      const Shape& shape = shapes_.info(tensor).shape;
      int long_axes = 0;
      for (int i = 0; i < shape.rank(); ++i) long_axes += shape[i] != Dim(1);
      return long_axes == 1;
    }
    const auto is_rsqrt = [](Output x) { return x.node().op() == kRsqrt; };
    return is_rsqrt(tensor) ||
           (tensor.node().op() == kMul &&
            std::ranges::any_of(tensor.node().inputs(), is_rsqrt));
  }

  // The `x` of `x * scale + shift`; null if `mul` is no part of that. In
  // `beta - mean * scale` the product is what is subtracted.
  Output ScaledOperand(Node mul) const {
    if (!IsFloating(mul.output().dtype())) return {};
    for (int i = 0; i < 2; ++i) {
      const Output scale = mul.input(1 - i);
      const auto shifts = [&](const Use& use) {
        return IsShift(use.node) && (use.node.op() != kSub || use.index == 0) &&
               (!ConstantBehind(scale) ||
                ConstantBehind(use.node.input(1 - use.index)));
      };
      if (IsScale(scale) && std::ranges::any_of(mul.output().uses(), shifts)) {
        return mul.input(i);
      }
    }
    return {};
  }

  std::string Reason(Node norm, Output x) const {
    if (IsOtherNormOp(norm)) return "the rule does not know this op";
    if (Obstacle obstacle = ObstacleInRun(context_)) return *obstacle;
    if (Obstacle obstacle = ObstacleInNorm(norm, x)) return *obstacle;
    return ReasonInFront(norm, x.node());
  }

  // What keeps any rule from replacing a node, or from looking through it.
  Obstacle ObstacleToMatching(Node node) const {
    if (context_.IsFed(node)) return "may be fed";
    if (AltersGradient(node)) return "has a gradient of its own";
    if (context_.EffectOf(node) != Effect::kPure) {
      return "reads a tensor that may be overwritten";
    }
    return std::nullopt;
  }

  Obstacle ObstacleInNorm(Node norm, Output x) const {
    if (norm.attr<bool>("is_training")) {
      return "it is in training mode, and takes its mean and variance from "
             "each batch";
    }
    if (Obstacle obstacle = ObstacleToMatching(norm)) return "it " + *obstacle;
    if (norm.has_foreign_attrs()) return "it has an unknown attribute";
    if (norm.num_outputs() > 1 && context_.IsPinned(norm)) {
      return "it is fetched, so all of its outputs have to stay";
    }
    if (norm.num_uses() != std::ssize(norm.output().uses())) {
      return "other outputs than its first are used";
    }
    constexpr std::array kRoles = {"scale", "scale", "offset", "mean",
                                   "variance"};
    for (int i = 0; i < norm.num_inputs(); ++i) {
      if (norm.input(i) == x || ConstantBehind(norm.input(i))) continue;
      return absl::StrCat("its ", kRoles[i],
                          " is not a constant, but comes from ",
                          Described(norm.input(i).node()));
    }
    return std::nullopt;
  }

  // The node that `shift` adds a constant to; null if it adds anything else.
  Node Biased(Node shift) const {
    if (ConstantBehind(shift.input(1))) return shift.input(0).node();
    return shift.op() != kSub && ConstantBehind(shift.input(0))
               ? shift.input(1).node()
               : Node();
  }

  // Walks from the norm towards a layer, through biases and reshapes.
  std::string ReasonInFront(Node norm, Node input) const {
    Nodes path = {input};
    while (std::ssize(path) < kMostSteps) {
      const Node last = path.back();
      const Node next = Rearranges(last) ? last.input(0).node()
                        : IsShift(last)  ? Biased(last)
                                         : Node();
      if (!next) break;
      path.push_back(next);
    }
    const Node layer = path.back();
    if (!LinearLayer::IsLayer(layer)) {
      return absl::StrCat("it follows ", Described(layer),
                          ", which is no convolution or matrix product that "
                          "the rule can scale");
    }
    for (const Node node : path) {
      if (Obstacle obstacle = ObstacleToChanging(node, norm)) {
        return absl::StrCat(Described(node), " in front of it ", *obstacle);
      }
    }
    if (Obstacle obstacle = ObstacleInWeights(layer)) return *obstacle;
    const auto step = std::ranges::find_if(path, Rearranges);
    if (step != path.end()) {
      return absl::StrCat("it cannot be moved through ", Described(*step),
                          " to ", Described(layer));
    }
    return absl::StrCat(
        "its constants, or those of the bias, are not one "
        "number for each output channel of ",
        Described(layer));
  }

  Obstacle ObstacleToChanging(Node node, Node norm) const {
    if (Obstacle obstacle = ObstacleToMatching(node)) return obstacle;
    if (context_.IsPinned(node)) return "is fetched, so its value has to stay";
    if (node.num_uses() > 1) return "has other users, which need its value";
    if (!DevicesAgree(node, norm)) return "runs on another device";
    return std::nullopt;
  }

  Obstacle ObstacleInWeights(Node layer) const {
    const DataType dtype = layer.output().dtype();
    if (dtype != DT_FLOAT && dtype != DT_DOUBLE) {
      return absl::StrCat(Described(layer), " computes in ", DTypeName(dtype),
                          "; only float32 and float64 weights are scaled");
    }
    const auto because = [&](absl::string_view cause) {
      return absl::StrCat("the weights of ", Described(layer), " ", cause);
    };
    const Node constant = ConstantBehind(layer.input(1));
    const std::optional<Tensor> weights =
        constant ? ValueOfConst(constant) : std::nullopt;
    if (!weights) {
      return because("are not a constant, but come from " +
                     Described(layer.input(1).node()));
    }
    if (weights->source() != nullptr &&
        weights->num_bytes() > context_.run().budgets().loaded_bytes) {
      return because("would exceed the budget for loading weights");
    }
    if (!LinearLayer::CanExpand(*weights)) {
      return because("repeat one value, and would grow too much");
    }
    if (layer.op() == kBatchMatMulV2 && weights->rank() != 2) {
      return because("are not a single matrix");
    }
    return std::nullopt;
  }

  EngineContext& context_;
  GraphShapes shapes_;
};

void ExplainIn(EngineContext& context) {
  std::optional<Examiner> examiner;
  for (const Node node : context.graph().nodes()) {
    if (!MayBeNorm(node)) continue;
    if (!examiner) examiner.emplace(context);
    examiner->Examine(node);
  }
}

}  // namespace

void ExplainRemainingBatchNorms(EngineContext& main) {
  ExplainIn(main);
  for (const auto& function : main.graph().library().functions()) {
    absl::StatusOr<FunctionBody> body =
        FunctionBody::Open(function, main.graph());
    if (!body.ok() || !Validate(body->view()).ok()) continue;
    EngineContext context(main.run(), body->view(), &*body, body->results(),
                          {});
    ExplainIn(context);
  }
}

}  // namespace graft
