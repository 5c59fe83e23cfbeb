#include "optimizers/engine/obstacles.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/analysis/gradients.h"
#include "graph/op_families.h"
#include "optimizers/engine/context.h"
#include "optimizers/engine/reachability.h"

namespace graft {
namespace {

std::string SharesStateOf(absl::string_view node) {
  return absl::StrCat("its calls share the state of '", node, "'");
}

// Of a body, which need not be in the library.
FunctionSummary StateOf(const PassContext& context, const FunctionBody& body) {
  FunctionSummary most;
  for (const Node node : body.view().nodes()) {
    FunctionSummary state = RunOf(context).effects().OfCallees(node);
    const PrivateState own =
        PrivateStateOf(*node.operation()->def, node.info());
    if (own > state.private_state) {
      state = {.private_state = own, .state_holder = node.name()};
    }
    if (state.private_state > most.private_state) most = std::move(state);
  }
  return most;
}

// A generator may move to another function if only one chain of calls leads to
// it: it then has no other user to lose, and meets no copy of itself.
Obstacle ObstacleToMoving(const PassContext& context, const std::string& name,
                          const FunctionSummary& state) {
  if (state.private_state == PrivateState::kNone) return std::nullopt;
  Run& run = RunOf(context);
  const FunctionLibrary& library = context.graph().library();
  const auto is_shared = [&](const std::string& function) {
    return run.effects().OfFunction(function).private_state !=
               PrivateState::kNone &&
           run.survey().roles.Of(*library.Find(function)).shared;
  };
  if (state.private_state == PrivateState::kInKernel && library.Find(name) &&
      std::ranges::none_of(ReachableFunctions(library, {name}), is_shared)) {
    return std::nullopt;
  }
  return SharesStateOf(state.state_holder);
}

bool Writes(const PassContext& context, Node node) {
  return node.op() != op::k_Retval &&
         context.EffectOf(node) == Effect::kWritesState;
}

// A call runs the nodes that are registered as stateful, and what they and the
// results need. An assignment to a reference is not so registered.
bool HasWriteThatNeverRuns(const PassContext& context,
                           const FunctionBody& body) {
  const std::vector<Node> nodes = body.view().nodes();
  Needed runs(body.view());
  for (const Node node : body.control_results()) runs.Add(node);
  for (const Node node : nodes) {
    if (node.info().signature.is_stateful() ||
        node.info().kind == OpInfo::Kind::kUnknown) {
      runs.Add(node);
    }
  }
  return std::ranges::any_of(nodes, [&](Node node) {
    return !runs.contains(node) && Writes(context, node);
  });
}

// The outlets that something waits for. A fetch may ask for any one result.
std::vector<int> UsedOutlets(const PassContext& context, Node node) {
  const bool pinned = context.IsPinned(node);
  std::vector<int> outlets;
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (pinned || !node.output(port).uses().empty()) outlets.push_back(port);
  }
  if (!node.control_users().empty() || (pinned && outlets.empty())) {
    outlets.push_back(kControlOutlet);
  }
  return outlets;
}

}  // namespace

Obstacle ObstacleToCopying(const PassContext& context,
                           const FunctionBody& body) {
  const FunctionSummary state = StateOf(context, body);
  if (state.private_state == PrivateState::kNone) return std::nullopt;
  return SharesStateOf(state.state_holder);
}

Obstacle ObstacleToInlining(const PassContext& context,
                            const FunctionBody& body) {
  if (body.has_unknown_ports()) return "it uses the outputs of an unknown op";
  bool branches = false;
  bool effects = false;
  bool writes = false;
  size_t interface = 0;
  for (const Node node : body.view().nodes()) {
    if (IsArgOrRetval(node)) {
      ++interface;
      continue;
    }
    branches |= node.traits().control_flow;
    if (node.op() == op::kPlaceholder) return "it holds a placeholder";
    if (IsMerge(node) && std::ranges::all_of(node.inputs(), [&](Output input) {
          return IsBackEdge(input.node(), node);
        })) {
      return "it holds a loop with no entry";
    }
    if (!HasOrderedEffect(context, node)) continue;
    effects = true;
    if (!Writes(context, node)) continue;
    writes = true;
    if (IsLowered(node) &&
        !OutletAfterAllWrites(context, *FunctionalOp::Of(node))) {
      return absl::StrCat("only a call runs all the effects of '", node.name(),
                          "'");
    }
  }
  if (interface != body.args().size() + body.results().size()) {
    return "it holds an _Arg or _Retval node";
  }
  // Waiting for an effect in an untaken branch would kill the results.
  if (branches && effects) return "it mixes effects with Switch and Merge";
  if (writes && HasWriteThatNeverRuns(context, body)) {
    return "it holds an effect that a call does not run";
  }
  return ObstacleToMoving(context, body.original().signature().name(),
                          StateOf(context, body));
}

Obstacle ObstacleToDissolving(const PassContext& context, Node call,
                              const FunctionDef& function) {
  Run& run = RunOf(context);
  const TargetInfo& target = run.legality().target();
  // XLA's kernels round in their own way.
  const bool leaves_xla =
      target.is_slow_in_xla != nullptr &&
      context.options().float_math >= FloatMath::kInference &&
      IsMarkedForXla(Attrs(function.attr())) && target.is_slow_in_xla(function);
  for (const Attrs& attrs : {call.attrs(), Attrs(function.attr())}) {
    // These marks speak to TensorFlow's own compilers and optimizers.
    if (!target.has_xla) break;
    if (!leaves_xla) {
      if (attrs.Get<bool>("_noinline")) return "it is marked _noinline";
      if (IsMarkedForXla(attrs)) return "it is marked for XLA";
    }
    for (const char* note : {"_implements", "api_implements"}) {
      if (attrs.Find(note)) return absl::StrCat("it is marked ", note);
    }
  }
  if (!call.attr<absl::string_view>("executor_type").empty()) {
    return "it asks for an executor of its own";
  }
  if (IsLowered(call)) return "TensorFlow inlines it in a way of its own";
  const std::string& name = function.signature().name();
  if (AltersGradient(call) ||
      HasCustomGradient(name, context.graph().library())) {
    return "it has a custom gradient";
  }
  const FunctionSummary summary = run.effects().OfFunction(name);
  if (summary.recursive) return "it leads to recursion";
  if (summary.overwrites ||
      EngineContext::Of(context).buffers().IsOverwritten(call)) {
    return "an in-place op overwrites its tensors";
  }
  if (context.IsPinned(call) &&
      !run.legality().Admits(RelayOp(call.num_outputs()))) {
    return "the graph's producer had no op that could keep its outputs";
  }
  return std::nullopt;
}

Obstacle ObstacleToRunningWhole(const PassContext& context,
                                const Ordering& ordering,
                                const FunctionalOp& op,
                                const NameAttrList* taken) {
  Run& run = RunOf(context);
  const Node node = op.node();
  if (taken != nullptr) {
    const FunctionSummary state = run.effects().OfFunction(taken->name());
    if (auto reason = ObstacleToMoving(context, taken->name(), state)) {
      return reason;
    }
  }
  if (!IsLowered(node) || !ordering.FollowsWrite(node)) return std::nullopt;
  for (const int outlet : UsedOutlets(context, node)) {
    const std::optional<Demand> demand = run.demands().OfOp(op, outlet);
    if (!demand) return "it is not known which of its effects run";
    for (int i = 0; i < node.num_inputs(); ++i) {
      if (!demand->operands[i] && ordering.FollowsWrite(node.input(i).node())) {
        return "an effect before an operand runs only if that is needed";
      }
    }
    if (taken == nullptr) continue;
    const std::optional<Demand> branch =
        run.demands().OfFunction(*taken, outlet);
    if (!branch || !branch->runs_all_writes) {
      return "the branch has an effect that not all its users wait for";
    }
  }
  return std::nullopt;
}

std::optional<int> OutletAfterAllWrites(const PassContext& context,
                                        const FunctionalOp& op) {
  for (int outlet = kControlOutlet; outlet < op.node().num_outputs();
       ++outlet) {
    const std::optional<Demand> demand =
        RunOf(context).demands().OfOp(op, outlet);
    if (demand && demand->runs_all_writes) return outlet;
  }
  return std::nullopt;
}

}  // namespace graft
