// The executor's core: runs the steps of a plan, and the functions that they
// call.
#ifndef GRAFT_GRAPH_EVAL_INTERPRETER_H_
#define GRAFT_GRAPH_EVAL_INTERPRETER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/analysis/demand.h"
#include "graph/analysis/effects.h"
#include "graph/analysis/functional.h"
#include "graph/eval/executor.h"
#include "graph/eval/plan.h"
#include "graph/eval/value.h"
#include "graph/function_body.h"
#include "graph/mutable_graph_view.h"

namespace graft::eval {

class Interpreter {
 public:
  // Refers to all of these.
  Interpreter(const MutableGraphView& view, const ExecuteOptions& options,
              SessionState& state);

  // Gives each of `feeds` its value, and returns those of `fetches`, which must
  // not outlive `this`. The limits on steps and work hold for each run on its
  // own.
  absl::StatusOr<Values> Run(absl::Span<const Output> feeds, Values values,
                             absl::Span<const Output> fetches);

 private:
  using Outcome = absl::StatusOr<Values>;

  struct Function {
    FunctionBody body;
    Plan plan;
    std::vector<int> results;  // Those that the plan fetches first.
  };

  Outcome RunPlan(const Plan& plan, Values feeds);
  absl::Status CountSteps(int64_t count);
  absl::Status RunFrame(const Plan& plan, const Plan::Frame& frame,
                        Values& slots);
  Outcome RunStep(const Plan::Step& step, Value::State state, Values& slots);
  Outcome RunNode(const Plan::Step& step, Values inputs);

  // Here and below, `outlets` are those that a lowered op is needed for. With
  // none, the op or the function runs whole.
  Outcome RunFunctions(const FunctionalOp& op, const std::vector<int>& outlets,
                       Values inputs);
  Outcome While(const FunctionalOp& loop, const std::vector<int>& outlets,
                Values state);
  Outcome Call(const NameAttrList& callee, const std::vector<int>& outlets,
               Values args);
  absl::StatusOr<const Function*> Instantiate(const NameAttrList& callee,
                                              const std::vector<int>& outlets);

  // Runs a kernel or a state op, and ties the bytes it took to its outputs.
  Outcome Compute(Node node, const Values& inputs);
  void Lease(int64_t bytes, Values& outputs);

  const MutableGraphView& view_;
  const ExecuteOptions& options_;
  SessionState& state_;
  std::shared_ptr<EvalBudget> budget_;  // Leases in `state_` refer to it too.
  absl::string_view function_;          // The one that is running, if any.
  int64_t steps_ = 0;
  int depth_ = 0;
  EffectAnalysis effects_;
  DemandAnalysis demands_;
  // By name and attribute values, and by outlets.
  std::map<std::pair<std::vector<std::string>, std::vector<int>>,
           std::unique_ptr<Function>>
      functions_;
};

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_INTERPRETER_H_
