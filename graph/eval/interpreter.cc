#include "graph/eval/interpreter.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "graph/constant.h"
#include "graph/eval/flow_ops.h"
#include "graph/eval/kernels/kernel_table.h"
#include "graph/eval/state_ops.h"
#include "graph/internal/weight_store.h"

namespace graft::eval {
namespace {

using State = Value::State;

// What a lowered op gets and gives where nothing needs a value.
Value Blank() { return {State::kLive}; }

bool TakesReference(Node node, int index) {
  const auto& args = node.info().signature.input_arg();
  return !args.empty() && args[0].is_ref() && (index == 0 || IsMerge(node));
}

absl::StatusOr<Values> Const(Node node) {
  ASSIGN_OR_RETURN(Tensor value, ConstValue(node).Borrow());
  if (value.dtype() != node.output().dtype()) {
    return Invalid("the value is of type ", DTypeName(value.dtype()));
  }
  RETURN_IF_ERROR(Extent(value.dims()).status());
  return Values{Value::Of(std::move(value))};
}

// A deferred weight is read when an op first needs its elements. If that fails,
// they are zeros.
absl::Status ReadFailure(const Tensor& x) {
  return x.source() ? x.source()->first_failure() : absl::OkStatus();
}

}  // namespace

Interpreter::Interpreter(const MutableGraphView& view,
                         const ExecuteOptions& options, SessionState& state)
    : view_(view),
      options_(options),
      state_(state),
      budget_(std::make_shared<EvalBudget>(options.budget)),
      effects_(view.library()),
      demands_(view, effects_) {}

absl::StatusOr<Values> Interpreter::Run(absl::Span<const Output> feeds,
                                        Values values,
                                        absl::Span<const Output> fetches) {
  steps_ = 0;
  budget_->work = options_.budget.work;
  ASSIGN_OR_RETURN(const Plan plan, MakePlan(view_, feeds, fetches, &demands_));
  return RunPlan(plan, std::move(values));
}

absl::StatusOr<Values> Interpreter::RunPlan(const Plan& plan, Values feeds) {
  RETURN_IF_ERROR(CountSteps(1));
  Values slots = std::move(feeds);
  slots.resize(plan.num_slots);
  slots[plan.blank_slot] = Blank();
  RETURN_IF_ERROR(RunFrame(plan, plan.frames[0], slots));
  Values results;
  for (const int slot : plan.fetches) results.push_back(slots[slot]);
  return results;
}

absl::Status Interpreter::CountSteps(int64_t count) {
  steps_ += count;
  if (steps_ <= options_.max_steps) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the run takes more than ", options_.max_steps, " steps"));
}

absl::Status Interpreter::RunFrame(const Plan& plan, const Plan::Frame& frame,
                                   Values& slots) {
  const absl::Cleanup leave = [this] { --depth_; };
  if (++depth_ > options_.max_depth) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "calls and loops nest more than ", options_.max_depth, " deep"));
  }
  const auto deliver = [&](const Plan::Step& step, const Value& value) {
    slots[step.slot] = {value.state};
    slots[step.slot + 1] = value;
  };
  for (const Plan::Step& exit : frame.exits) deliver(exit, {});
  for (const Plan::Step& next : frame.next_iterations) deliver(next, {});
  for (bool again = true; again;) {
    RETURN_IF_ERROR(CountSteps(std::ssize(frame.steps)));
    std::vector<std::pair<const Plan::Step*, Value>> carried;
    for (const Plan::Step& step : frame.steps) {
      if (!step.node) {
        RETURN_IF_ERROR(RunFrame(plan, plan.frames[step.frame], slots));
        continue;
      }
      const State state = StateOf(step, slots);
      ASSIGN_OR_RETURN(Values outputs, RunStep(step, state, slots));
      if (IsNextIteration(step.node)) {
        if (state == State::kLive) carried.emplace_back(&step, outputs[0]);
      } else if (!IsExit(step.node) || state > slots[step.slot].state) {
        // An Exit is dead only if it is live in no iteration.
        slots[step.slot] = {state};
        std::ranges::move(outputs, slots.begin() + step.slot + 1);
      }
    }
    for (const Plan::Step& enter : frame.enters) {
      if (!enter.node.attr<bool>("is_constant")) deliver(enter, {});
    }
    for (const Plan::Step& next : frame.next_iterations) deliver(next, {});
    for (const auto& [next, value] : carried) deliver(*next, value);
    again = !carried.empty();
  }
  return absl::OkStatus();
}

absl::StatusOr<Values> Interpreter::RunStep(const Plan::Step& step, State state,
                                            Values& slots) {
  if (options_.cancelled != nullptr && *options_.cancelled) {
    return absl::CancelledError("the run was cancelled");
  }
  const Node node = step.node;
  if (state != State::kLive) return Values(node.num_outputs(), {state});
  const auto run = [&]() -> Outcome {
    Values inputs;
    for (int i = 0; i < node.num_inputs(); ++i) {
      Value& input = inputs.emplace_back(slots[step.inputs[i]]);
      if (input.is_reference && !TakesReference(node, i)) {
        ASSIGN_OR_RETURN(input, ReadVariable(input));
      }
    }
    for (const int slot : step.last_uses) slots[slot] = {};
    Outcome outputs = RunNode(step, std::move(inputs));
    if (!outputs.ok() || std::ssize(*outputs) == node.num_outputs()) {
      return outputs;
    }
    return Invalid("got ", outputs->size(), " results for ", node.num_outputs(),
                   " outputs");
  };
  Outcome outputs = run();
  // Nested calls that use up a limit would repeat their name at every level.
  if (outputs.ok() ||
      (depth_ > 1 && absl::IsResourceExhausted(outputs.status()))) {
    return outputs;
  }
  return InContext(outputs.status(), "node '", node.name(), "' (",
                   node.op_name(), ")");
}

absl::StatusOr<Values> Interpreter::RunNode(const Plan::Step& step,
                                            Values inputs) {
  const Node node = step.node;
  if (const std::optional<FunctionalOp> op = FunctionalOp::Of(node)) {
    return RunFunctions(*op, step.outlets, std::move(inputs));
  }
  switch (node.op()) {
    case op::kConst:
      return Const(node);
    case op::kPlaceholder:
    case op::kPlaceholderV2:
    case op::k_Arg:
      return Invalid("it is needed but not fed");
    // These pass on their first operands, which need not be tensors.
    case op::kControlTrigger:
    case op::kDisableCopyOnRead:
    case op::kEnter:
    case op::kExit:
    case op::kIdentity:
    case op::kIdentityN:
    case op::kLoopCond:
    case op::kNextIteration:
    case op::kNoOp:
    case op::kPlaceholderWithDefault:
    case op::kPrint:
    case op::kPrintV2:
    case op::kRefEnter:
    case op::kRefExit:
    case op::kRefIdentity:
    case op::kRefNextIteration:
    case op::kStopGradient:
    case op::kTensorArrayCloseV3:
    case op::k_Retval:
      inputs.resize(node.num_outputs());
      return inputs;
    case op::kSwitch:
    case op::kRefSwitch:
    case op::k_SwitchN:
      return Switch(node, inputs);
    case op::kMerge:
    case op::kRefMerge:
      return Merge(inputs);
    case op::kToBool: {
      ASSIGN_OR_RETURN(const bool truth, Truth(inputs[0].tensor));
      return Values{Value::Of(Tensor::Scalar(truth))};
    }
    default:
      break;
  }
  Outcome outputs = Compute(node, inputs);
  for (const Value& input : inputs) RETURN_IF_ERROR(ReadFailure(input.tensor));
  return outputs;
}

absl::StatusOr<Values> Interpreter::RunFunctions(
    const FunctionalOp& op, const std::vector<int>& outlets, Values inputs) {
  int taken = 0;
  switch (op.kind()) {
    using enum FunctionalOp::Kind;
    case kFor:
      return Unsupported("op For");
    case kWhile:
      return While(op, outlets, std::move(inputs));
    case kIf: {
      ASSIGN_OR_RETURN(const bool truth, Truth(inputs[0].tensor));
      taken = truth ? FunctionalOp::kThen : FunctionalOp::kElse;
      break;
    }
    case kCase: {
      ASSIGN_OR_RETURN(taken,
                       Branch(inputs[0].tensor, std::ssize(op.functions())));
      break;
    }
    case kCall:
      break;
  }
  inputs.erase(inputs.begin(), inputs.begin() + op.first_argument());
  return Call(op.function(taken), outlets, std::move(inputs));
}

absl::StatusOr<Values> Interpreter::While(const FunctionalOp& loop,
                                          const std::vector<int>& outlets,
                                          Values state) {
  std::set<int> carried;
  for (const int outlet : outlets) {
    const Demand demand = *demands_.OfOp(loop, outlet);
    carried.insert(demand.carried.begin(), demand.carried.end());
  }
  std::vector<int> of_condition;
  std::vector<int> of_body(carried.begin(), carried.end());
  if (!outlets.empty()) {
    if (carried.empty()) return state;
    of_condition = {0};
    of_body.push_back(kControlOutlet);
  }
  while (true) {
    ASSIGN_OR_RETURN(
        const Values test,
        Call(loop.function(FunctionalOp::kCondition), of_condition, state));
    if (test.size() != 1) return Invalid("the condition needs one result");
    ASSIGN_OR_RETURN(const bool again, Truth(test[0].tensor));
    if (!again) return state;
    // The body gets the only reference to a list, so that it need not copy
    // it.
    Values args = outlets.empty() ? std::exchange(state, {}) : state;
    for (const int i : carried) state[i] = {};
    ASSIGN_OR_RETURN(Values next, Call(loop.function(FunctionalOp::kBody),
                                       of_body, std::move(args)));
    for (const int i : carried) state[i] = std::move(next[i]);
    if (outlets.empty()) state = std::move(next);
  }
}

absl::StatusOr<Values> Interpreter::Call(const NameAttrList& callee,
                                         const std::vector<int>& outlets,
                                         Values args) {
  ASSIGN_OR_RETURN(const Function* function, Instantiate(callee, outlets));
  const std::vector<Node>& params = function->body.args();
  const auto fits = [&](const Value& arg, Node param) {
    const DataType dtype = arg.list       ? DT_VARIANT
                           : arg.resource ? DT_RESOURCE
                                          : arg.tensor.dtype();
    return dtype == param.output().dtype() ||
           (dtype == DT_INVALID && !outlets.empty());
  };
  if (!std::ranges::equal(args, params, fits)) {
    return Invalid("the arguments do not fit function '", callee.name(), "'");
  }
  const absl::string_view caller = std::exchange(function_, callee.name());
  const absl::Cleanup leave = [&] { function_ = caller; };
  ASSIGN_OR_RETURN(Values fetched, RunPlan(function->plan, std::move(args)));
  Values results(function->body.results().size(), Blank());
  for (size_t next = 0; const int i : function->results) {
    results[i] = std::move(fetched[next++]);
    if (results[i].is_reference) {
      ASSIGN_OR_RETURN(results[i], ReadVariable(results[i]));
    }
    if (!results[i].live()) {
      return Invalid("result ", i, " of '", callee.name(), "' has no value");
    }
  }
  return results;
}

absl::StatusOr<const Interpreter::Function*> Interpreter::Instantiate(
    const NameAttrList& callee, const std::vector<int>& outlets) {
  std::vector<std::string> key = {callee.name()};
  if (const auto definition = view_.library().Find(callee.name())) {
    for (const OpDef::AttrDef& attr : definition->signature().attr()) {
      key.push_back(Attrs(callee.attr())[attr.name()].SerializeAsString());
    }
  }
  std::unique_ptr<Function>& function = functions_[{key, outlets}];
  if (function != nullptr) return function.get();

  ASSIGN_OR_RETURN(FunctionBody body, FunctionBody::Open(callee, view_));
  const bool whole = outlets.empty();
  const auto is_needed = [&](int outlet) {
    return whole || std::ranges::count(outlets, outlet) > 0;
  };
  std::vector<int> results;
  std::vector<Output> fetches;
  for (int i = 0; i < std::ssize(body.results()); ++i) {
    if (!is_needed(i)) continue;
    results.push_back(i);
    fetches.push_back(body.results()[i].input(0));
  }
  for (const Node node : body.control_results()) {
    if (is_needed(kControlOutlet)) fetches.emplace_back(node, kControlOutlet);
  }
  // A call runs a function's stateful nodes whether or not they are used.
  for (const Node node : body.view().nodes()) {
    if (whole && node.info().signature.is_stateful() &&
        effects_.Of(node) == Effect::kWritesState) {
      fetches.emplace_back(node, kControlOutlet);
    }
  }
  const std::vector<Output> args(body.args().begin(), body.args().end());
  ASSIGN_OR_RETURN(Plan plan, MakePlan(body.view(), args, fetches,
                                       whole ? nullptr : &demands_));
  function = std::make_unique<Function>(std::move(body), std::move(plan),
                                        std::move(results));
  return function.get();
}

absl::StatusOr<Values> Interpreter::Compute(Node node, const Values& inputs) {
  std::vector<Tensor> tensors;
  for (const Value& input : inputs) tensors.push_back(input.tensor);
  const Attrs attrs = node.attrs();
  const int64_t bytes_before = budget_->bytes;
  Values outputs;
  if (const StateOp run = FindStateOp(node.op())) {
    // A state op may drop values, so it must not share their account.
    EvalBudget budget = *budget_;
    KernelContext context(attrs, tensors, budget, /*strict=*/false);
    ASSIGN_OR_RETURN(outputs, run({node, function_, inputs, context, state_}));
    budget_->work = budget.work;
    Lease(bytes_before - budget.bytes, outputs);
    return outputs;
  }
  if (FindKernel(node.op()) != nullptr &&
      !std::ranges::all_of(inputs, &Value::is_tensor)) {
    return Unsupported(absl::StrCat(node.op_name(), " of a list or resource"));
  }
  ASSIGN_OR_RETURN(tensors, RunKernel(node.info(), attrs, tensors, *budget_,
                                      options_.custom_kernels, false));
  const int64_t bytes =
      bytes_before - std::exchange(budget_->bytes, bytes_before);
  for (Tensor& tensor : tensors) {
    outputs.push_back(Value::Of(std::move(tensor)));
    // Without new bytes, it shares those of its operand.
    if (bytes == 0 && !inputs.empty()) outputs.back().lease = inputs[0].lease;
  }
  Lease(bytes, outputs);
  return outputs;
}

void Interpreter::Lease(int64_t bytes, Values& outputs) {
  if (bytes <= 0) return;
  budget_->bytes -= bytes;
  const std::shared_ptr<const void> lease(
      budget_.get(),
      [budget = budget_, bytes](const void*) { budget->bytes += bytes; });
  for (Value& output : outputs) output.lease = lease;
}

}  // namespace graft::eval
