// The Rewriter's side that rules see: matching and building.

#include "optimizers/rewriter.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "graph/analysis/gradients.h"
#include "graph/edit/node_builder.h"
#include "graph/eval/evaluate.h"
#include "graph/op_families.h"
#include "optimizers/engine/context.h"
#include "optimizers/engine/edits.h"
#include "optimizers/engine/ordering.h"
#include "optimizers/engine/predicates.h"

namespace graft {
namespace {

// A name that has grown past this is replaced rather than extended.
constexpr size_t kLongestName = 600;

}  // namespace

Node Rewriter::Match(Output tensor) {
  const Node node = tensor.node();
  if (!node || node.traits().control_flow || context_.IsFed(node) ||
      ordering_.EffectOf(node) != Effect::kPure || !DevicesAgree(node, root_) ||
      AltersGradient(node)) {
    return {};
  }
  matched_.push_back(node);
  return node;
}

Node Rewriter::Match(Output tensor, Op op) { return Match(tensor, {op}); }

Node Rewriter::Match(Output tensor, std::initializer_list<Op> ops) {
  return tensor && IsOneOf(tensor.node(), ops) ? Match(tensor) : Node();
}

Node Rewriter::MatchSole(Output tensor) {
  const Node node = tensor.node();
  const bool sole = node && node.num_uses() == 1 && !context_.IsPinned(node);
  return sole ? Match(tensor) : Node();
}

Node Rewriter::MatchSole(Output tensor, Op op) {
  return MatchSole(tensor, {op});
}

Node Rewriter::MatchSole(Output tensor, std::initializer_list<Op> ops) {
  return tensor && IsOneOf(tensor.node(), ops) ? MatchSole(tensor) : Node();
}

std::optional<Tensor> Rewriter::Constant(Output tensor) {
  const Node node = info(tensor).constant;
  if (!node || node.deleted()) return std::nullopt;
  std::optional<Tensor> value = ValueOfConst(node);
  if (!value || value->dtype() != tensor.dtype()) return std::nullopt;
  if (value->source() != nullptr &&
      value->num_bytes() > context_.run().budgets().loaded_bytes) {
    return std::nullopt;
  }
  constants_read_.push_back(node);
  return value;
}

std::optional<Ints> Rewriter::IntsOf(Output tensor) {
  if (const std::optional<Dims>& values = info(tensor).values) {
    Ints ints;
    for (const Dim value : *values) {
      if (!value.known()) return std::nullopt;
      ints.push_back(value.value());
    }
    return ints;
  }
  const std::optional<Tensor> value = Constant(tensor);
  return value ? value->ToInts() : std::nullopt;
}

std::optional<int> Rewriter::Axis(Output tensor, int rank) {
  const std::optional<Ints> axis = IntsOf(tensor);
  if (!axis || axis->size() != 1 || (*axis)[0] < -rank || (*axis)[0] >= rank) {
    return std::nullopt;
  }
  return ((*axis)[0] + rank) % rank;
}

std::optional<Ints> Rewriter::Permutation(Output tensor) {
  std::optional<Ints> axes = IntsOf(tensor);
  if (!axes || shape(tensor).rank() != 1) return std::nullopt;
  Ints sorted = *axes;
  std::ranges::sort(sorted);
  for (int64_t i = 0; i < std::ssize(sorted); ++i) {
    if (sorted[i] != i) return std::nullopt;
  }
  return axes;
}

std::optional<double> Rewriter::Uniform(Output tensor) {
  const DataType dtype = tensor.dtype();
  if (!IsFloating(dtype) && !IsInteger(dtype) && dtype != DT_BOOL) {
    return std::nullopt;
  }
  if (Match(tensor, op::kZerosLike)) return 0;
  if (Match(tensor, op::kOnesLike)) return 1;
  if (const Node fill = Match(tensor, op::kFill)) tensor = fill.input(1);
  if (const Node wide = Match(tensor, op::kBroadcastTo)) tensor = wide.input(0);
  const std::optional<Tensor> value = Constant(tensor);
  if (!value || !value->IsUniform()) return std::nullopt;
  return value->DoubleAt(0);
}

bool Rewriter::FitsInto(Output small, Output large) const {
  const Shape& s = shape(small);
  const Shape& l = shape(large);
  if (s.rank() == 0) return true;
  if (!s.has_rank() || s.rank() > l.rank()) return false;
  for (int i = 1; i <= s.rank(); ++i) {
    const Dim size = s[s.rank() - i];
    if (size != Dim(1) && !ProvablyEqual(size, l[l.rank() - i])) return false;
  }
  return true;
}

const OptimizeOptions& Rewriter::options() const { return context_.options(); }

bool Rewriter::Allows(FloatMath mode) const {
  const DataType dtype = root_.attr<DataType>("T");
  return IsInteger(dtype) || dtype == DT_BOOL ||
         (IsFloating(dtype) && options().float_math >= mode);
}

NoMatch Rewriter::Decline(absl::string_view reason) {
  context_.Decline(rule_->name, root_, reason);
  return kNoMatch;
}

bool Rewriter::IsPinned(Node node) const { return context_.IsPinned(node); }

bool Rewriter::CanReuse(Node node) const {
  const Guard guard = ordering_.GuardOf(node);
  return node != root_ && ordering_.IsKnown(node) &&
         (!guard || std::ranges::any_of(root_.inputs(), [&](Output operand) {
           return ordering_.GuardOf(operand) == guard;
         }));
}

bool Rewriter::CanEvaluate(Node node) const {
  return HasKernel(node.info(), context_.run().customs().kernels);
}

absl::StatusOr<std::vector<Tensor>> Rewriter::Evaluate(
    Node node, absl::Span<const Tensor> operands, int64_t memory) {
  Run& run = context_.run();
  EvalBudget budget = {.bytes = memory, .work = run.budgets().fold_work};
  absl::StatusOr<std::vector<Tensor>> results = graft::Evaluate(
      node.info(), node.attrs(), operands, budget, run.customs().kernels);
  run.budgets().fold_work = budget.work;
  return results;
}

std::optional<bool> Rewriter::Test(const NameAttrList& condition,
                                   absl::Span<const Output> operands) {
  const FunctionBody::Shared body =
      FunctionBody::Read(condition, context_.graph()).value_or(nullptr);
  if (!body || body->results().size() != 1 ||
      body->args().size() != operands.size() ||
      context_.run().effects().OfFunction(condition.name()).effect ==
          Effect::kWritesState) {
    return std::nullopt;
  }
  const auto argument = [&](Output tensor) -> std::optional<Tensor> {
    if (tensor.node().op() != op::k_Arg) return std::nullopt;
    return Constant(operands[tensor.node().attr<int64_t>("index")]);
  };
  return EvaluatePredicate(body->results()[0].input(0), context_, argument);
}

// An old name is never given to a tensor with another value: someone who
// fetches it by mistake should get an error, not a wrong result.
std::string Rewriter::StagedName(Node base) const {
  return base.name().size() < kLongestName
             ? absl::StrCat(base.name(), "/", rule_->name)
             : rule_->name;
}

Node Rewriter::Stage(NodeBuilder& builder, Node original) {
  MutableGraphView& graph = context_.graph();
  const absl::StatusOr<Node> node = builder.AddTo(graph);
  if (!node.ok() ||
      !context_.run().legality().OmitNewDefaults(graph, *node, original).ok()) {
    return {};
  }
  return Analyze(*node);
}

Node Rewriter::Stage(std::string name, internal::SharedOperation operation,
                     absl::Span<const Output> inputs) {
  MutableGraphView& graph = context_.graph();
  if (graph.FindNode(name)) name = graph.UniqueName(name);
  const absl::StatusOr<Node> node =
      graph.AddNode(std::move(name), std::move(operation), inputs);
  return node.ok() ? Analyze(*node) : Node();
}

Node Rewriter::Analyze(Node staged) {
  context_.buffers().Add(staged);
  shapes_.Update(staged);
  return staged;
}

Node Rewriter::Add(Op op, absl::Span<const Output> inputs, AttrList attrs) {
  return Add(OpName(op), inputs, attrs);
}

Node Rewriter::Add(absl::string_view custom_op, absl::Span<const Output> inputs,
                   AttrList attrs) {
  return Stage(NodeBuilder(custom_op, StagedName(root_))
                   .On(root_.device())
                   .Inputs(inputs)
                   .Set(attrs));
}

Node Rewriter::Like(Node node, absl::Span<const Output> inputs,
                    AttrList attrs) {
  if (!node) return {};
  if (std::empty(attrs) && NodeBuilder::WouldRepeat(node, inputs)) {
    return Stage(StagedName(node), node.operation(), inputs);
  }
  return Stage(
      NodeBuilder::Like(node, StagedName(node)).Inputs(inputs).Set(attrs),
      node);
}

Node Rewriter::Const(Tensor value) {
  std::string name = StagedName(root_) + "/value";
  internal::SharedOperation* const known =
      context_.run().recent_constants().Find(value, root_.device());
  if (known != nullptr && *known) return Stage(std::move(name), *known, {});
  const Node node = Stage(
      NodeBuilder::Const(std::move(value), std::move(name)).On(root_.device()));
  if (known != nullptr && node) *known = node.operation();
  return node;
}

Node Rewriter::IntVector(const Ints& values, DataType dtype) {
  const auto too_wide = [](int64_t v) { return v != static_cast<int32_t>(v); };
  if (dtype != DT_INT64 && std::ranges::any_of(values, too_wide)) return {};
  return Const(Tensor::FromInts(dtype, {std::ssize(values)}, values));
}

Output Rewriter::Transpose(Output x, const Ints& permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  return Add(op::kTranspose, {x, IntVector(permutation)});
}

}  // namespace graft
