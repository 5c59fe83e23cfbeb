#include "optimizers/variables/state.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "graph/analysis/call_graph.h"
#include "graph/variable_store.h"

namespace graft {
namespace {

// TensorFlow's word for state that is shared with no other node.
constexpr char kAnonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

bool IsCustomWithEffects(const OpInfo& info) {
  return info.op == Op::kOther && info.kind != OpInfo::Kind::kFunction &&
         info.traits.effect != Effect::kPure;
}

bool OpensStateByName(const NodeDef& def, const OpInfo& info) {
  return OpensState(info) ||
         (IsCustomWithEffects(info) && FindAttr(def.attr(), "shared_name"));
}

}  // namespace

bool OpensState(const OpInfo& info) {
  return std::ranges::any_of(
      info.signature.attr(),
      [](const OpDef::AttrDef& attr) { return attr.name() == "shared_name"; });
}

bool HoldsState(Node node) {
  if (OpensStateByName(node.def(), node.info())) return true;
  if (node.info().kind == OpInfo::Kind::kUnknown) return node.num_inputs() == 0;
  return node.output().dtype() == DT_RESOURCE && !IsPlaceholder(node) &&
         std::ranges::none_of(node.inputs(), [](Output input) {
           return input.dtype() == DT_RESOURCE || input.dtype() == DT_INVALID;
         });
}

std::string StateName(const NodeDef& def) {
  const VariableId id = VariableId::Of(def);
  const std::string& name =
      id.shared_name == kAnonymous ? def.name() : id.shared_name;
  return id.container.empty() ? name : absl::StrCat(id.container, ":", name);
}

StateUses StateOpenedBy(const MutableGraphView& graph,
                        absl::Span<const Node> nodes) {
  const FunctionLibrary& library = graph.library();
  StateUses state;
  const auto note = [&](const NodeDef& def, const OpInfo& info, bool opens,
                        const std::string& function) {
    if (opens) state[StateName(def)] = {info.op, def.op(), function};
    if (IsCustomWithEffects(info)) {
      state[kCustomState] = {info.op, def.op(), function};
    }
  };
  std::vector<std::string> callees;
  for (const Node node : nodes) {
    note(node.def(), node.info(), HoldsState(node), "");
    ForEachCallee(node.def(), library,
                  [&](const std::string& name) { callees.push_back(name); });
  }
  for (const std::string& name : ReachableFunctions(library, callees)) {
    const auto function = library.Find(name);
    for (const NodeDef& def : function->node_def()) {
      const OpInfo& info = library.FindOp(def.op());
      note(def, info, OpensStateByName(def, info), name);
    }
  }
  return state;
}

}  // namespace graft
