#include "optimizers/unroll/iterations.h"

#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "optimizers/engine/context.h"
#include "optimizers/engine/predicates.h"
#include "optimizers/unroll/steps.h"

namespace graft::unroll {
namespace {

// This figure is in docs/limits.md.
constexpr int kMostTrips = 1024;

// A float counter is left out, since its rounding may depend on the platform.
bool IsCounter(const std::optional<Tensor>& value) {
  return value && value->num_elements() <= kMaxValues &&
         (IsInteger(value->dtype()) || value->dtype() == DT_BOOL);
}

// None if the count is unknown, and kMostTrips + 1 if it is larger than that.
std::optional<int> CountTrips(const Loop& loop, const PassContext& context) {
  absl::flat_hash_map<Output, Tensor> values;
  const auto value_of = [&](Output tensor, const GraphShapes& shapes) {
    return EvaluateExpression(tensor, context, [&](Output x) {
      const auto found = values.find(x);
      return found != values.end() ? std::optional(found->second)
                                   : InferredValue(x, shapes);
    });
  };
  std::vector<std::optional<Tensor>> state;
  state.reserve(loop.variables.size());
  for (const Loop::Variable& v : loop.variables) {
    state.push_back(v.initial_value);
  }
  for (int trips = 0; trips <= kMostTrips; ++trips) {
    values.clear();
    for (size_t i = 0; i < state.size(); ++i) {
      if (!IsCounter(state[i])) continue;
      values[loop.variables[i].in_condition] = *state[i];
      values[loop.variables[i].in_body] = *state[i];
    }
    const auto predicate = value_of(loop.predicate, *loop.condition_shapes);
    const auto goes_on = predicate ? Truth(*predicate) : std::nullopt;
    if (!goes_on) return std::nullopt;
    if (!*goes_on) return trips;
    for (size_t i = 0; i < state.size(); ++i) {
      if (!IsCounter(state[i])) continue;
      state[i] = value_of(loop.variables[i].next, *loop.body_shapes);
    }
  }
  return kMostTrips + 1;
}

}  // namespace

std::optional<int> PlanTrips(const Loop& loop, PassContext& context) {
  const auto decline = [&](absl::string_view reason) {
    context.Decline(kRule, loop.node, reason);
    return std::nullopt;
  };
  const std::optional<int> trips = CountTrips(loop, context);
  if (!trips) return decline("its trip count is not known");
  if (*trips > kMostTrips) {
    return decline(absl::StrCat("it makes more than ", kMostTrips, " trips"));
  }
  int64_t& budget = RunOf(context).budgets().inlined_nodes;
  const int64_t copies = *trips * static_cast<int64_t>(loop.body_size);
  if (copies > budget) return decline("the budget for copied nodes is spent");
  if (!context.Allow(kRule, loop.node)) return std::nullopt;
  budget -= copies;
  return trips;
}

std::optional<std::string> ObstacleToRepeating(Node node,
                                               PassContext& context) {
  const Effect effect = context.EffectOf(node);
  if (effect == Effect::kPure) return std::nullopt;
  // Edges alone order the ops of a TensorArray, and the copies keep them all.
  const bool on_array = node.op() != op::kTensorArrayV3 &&
                        node.info().kind == OpInfo::Kind::kBuiltin &&
                        absl::StartsWith(node.op_name(), "TensorArray");
  if (effect == Effect::kWritesState && !on_array) {
    return absl::StrCat("'", node.name(), "' has an effect");
  }
  if (PrivateStateOf(node.def(), node.info()) != PrivateState::kNone ||
      RunOf(context).effects().OfCallees(node).private_state !=
          PrivateState::kNone) {
    return absl::StrCat("its trips share the state of '", node.name(), "'");
  }
  return std::nullopt;
}

std::string TripCopier::NameFor(Node node) const {
  return absl::StrCat(loop_, "/trip_", trip_, "/",
                      absl::StripPrefix(node.name(), loop_ + "/"));
}

Output TripCopier::CopyOf(Output tensor) const {
  const auto found = copies_.find(tensor.node());
  if (found == copies_.end()) return {};
  // One Identity stands for both outputs of a loop's Switch.
  const Node copy = found->second;
  return {copy, copy.op() == op::kIdentity ? 0 : tensor.port()};
}

absl::StatusOr<Node> TripCopier::Forward(Node node, Output value,
                                         Nodes controls) {
  for (const Node source : node.controls()) {
    controls.push_back(CopyOf(source).node());
  }
  ASSIGN_OR_RETURN(const Node copy, NodeBuilder(op::kIdentity, NameFor(node))
                                        .On(DeviceFor(node))
                                        .Inputs({value})
                                        .After(controls)
                                        .AddTo(graph_));
  if (node.op() != op::kConst) history_.NoteCopy(function_, node, copy);
  return copies_[node] = copy;
}

absl::StatusOr<Node> TripCopier::Copy(Node node) {
  const bool is_constant = node.op() == op::kConst;
  if (is_constant && constants_.contains(node)) {
    return Forward(node, constants_[node]);
  }
  Outputs inputs;
  for (const Output input : node.inputs()) inputs.push_back(CopyOf(input));
  Nodes controls;
  if (inputs.empty()) controls.push_back(start_);
  for (const Node source : node.controls()) {
    if (!is_constant) controls.push_back(CopyOf(source).node());
  }
  NodeBuilder builder = NodeBuilder::Like(node, NameFor(node));
  builder.def().mutable_attr()->erase(
      kColocationAttr);  // It names the originals.
  ASSIGN_OR_RETURN(
      const Node copy,
      builder.On(DeviceFor(node)).Inputs(inputs).After(controls).AddTo(graph_));
  history_.NoteCopy(function_, node, copy);
  if (is_constant) return Forward(node, constants_[node] = copy);
  return copies_[node] = copy;
}

}  // namespace graft::unroll
