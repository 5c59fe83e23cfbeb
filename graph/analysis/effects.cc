#include "graph/analysis/effects.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace graft {
namespace {

void Include(FunctionSummary& whole, const FunctionSummary& part) {
  whole.effect = std::max(whole.effect, part.effect);
  whole.recursive |= part.recursive;
  whole.overwrites |= part.overwrites;
  whole.has_references |= part.has_references;
  if (part.private_state > whole.private_state) {
    whole.private_state = part.private_state;
    whole.state_holder = part.state_holder;
  }
}

// Of the node's own op, without the functions that it runs.
FunctionSummary SummaryOfOp(const NodeDef& def, const OpInfo& info) {
  FunctionSummary summary = {.effect = info.traits.effect};
  if (summary.effect == Effect::kPure) return summary;
  summary.overwrites = info.traits.mutates_input;
  summary.has_references =
      std::ranges::any_of(info.signature.output_arg(), &OpDef::ArgDef::is_ref);
  summary.private_state = PrivateStateOf(def, info);
  if (summary.private_state != PrivateState::kNone) {
    summary.state_holder = def.name();
  }
  return summary;
}

}  // namespace

PrivateState PrivateStateOf(const NodeDef& def, const OpInfo& info) {
  if (info.traits.effect == Effect::kPure || info.op == op::k_Arg ||
      info.op == op::k_Retval || info.kind == OpInfo::Kind::kFunction) {
    return PrivateState::kNone;
  }
  const Attrs attrs(def.attr(), &info.signature);
  if (const AttrValue* name = attrs.Find("shared_name");
      name != nullptr && name->s().empty()) {
    return PrivateState::kNamedAfterNode;
  }
  // A generic function may leave the seed to its caller.
  const auto is_set = [&](const char* seed) {
    return attrs[seed].i() != 0 || !attrs[seed].placeholder().empty();
  };
  return is_set("seed") || is_set("seed2") ||
                 info.kind != OpInfo::Kind::kBuiltin
             ? PrivateState::kInKernel
             : PrivateState::kNone;
}

Effect EffectAnalysis::OfCall(Node node) {
  Effect effect = node.traits().effect;
  ForEachCallee(*node.operation()->def, library_, [&](const std::string& name) {
    effect = std::max(effect, Summarize(name).effect);
  });
  return effect;
}

FunctionSummary EffectAnalysis::OfFunction(const std::string& name) {
  return Summarize(name);
}

FunctionSummary EffectAnalysis::OfCallees(Node node) {
  FunctionSummary summary = {.effect = Effect::kPure};
  if (!NamesFunctions(node)) return summary;
  ForEachCallee(*node.operation()->def, library_, [&](const std::string& name) {
    Include(summary, Summarize(name));
  });
  return summary;
}

const FunctionSummary& EffectAnalysis::Summarize(const std::string& name) {
  if (const auto known = summaries_.find(name); known != summaries_.end()) {
    return known->second;
  }
  // An entry starts as the worst case. A caller sees that only if it is reached
  // from its own callee, which is recursion.
  const auto enter = [&](const std::string& function) {
    const FunctionSummary worst = {.recursive =
                                       library_.Find(function) != nullptr};
    return summaries_.try_emplace(function, worst).second;
  };
  const auto leave = [&](const FunctionDef& function,
                         const std::vector<std::string>& callees) {
    FunctionSummary summary = {.effect = Effect::kPure};
    for (const NodeDef& def : function.node_def()) {
      Include(summary, SummaryOfOp(def, library_.FindOp(def.op())));
    }
    for (const std::string& callee : callees) {
      Include(summary, summaries_[callee]);
    }
    summaries_[function.signature().name()] = std::move(summary);
  };
  WalkCalls(library_, name, enter, leave);
  return summaries_[name];
}

}  // namespace graft
