#include "optimizers/data/stage_function.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "graph/analysis/effects.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/graph_utils.h"
#include "graph/op_families.h"
#include "graph/ops/signature.h"

namespace graft::data {
namespace {

using Types = std::vector<DataType>;

StateUse::Level LevelOf(const OpInfo& info) {
  const OpDef& signature = info.signature;
  if (info.traits.effect == Effect::kPure || info.op == op::kAssert) {
    return StateUse::kNone;
  }
  // TensorFlow calls the sources of datasets stateful only to keep them from
  // being folded.
  const auto is_resource = [](const auto& arg) {
    return arg.type() == DT_RESOURCE;
  };
  if (MakesDataset(signature) &&
      std::ranges::none_of(signature.input_arg(), is_resource)) {
    return StateUse::kNone;
  }
  if (info.traits.effect == Effect::kWritesState) return StateUse::kWrites;
  const auto is_seed = [](const auto& attr) { return attr.name() == "seed2"; };
  return std::ranges::any_of(signature.attr(), is_seed) ? StateUse::kRandom
                                                        : StateUse::kReads;
}

void Raise(StateUse& use, const StateUse& other) {
  if (other.level > use.level) use = other;
}

Types TypesOf(const ArgDefs& args) {
  Types types;
  for (const OpDef::ArgDef& arg : args) types.push_back(arg.type());
  return types;
}

absl::Status CheckFit(Node stage, const StageFunction& function) {
  Types args = TypesOf(function.def.signature().input_arg());
  const Types results = TypesOf(function.def.signature().output_arg());
  const auto& captured = stage.attrs()["Targuments"].list().type();
  const int components = function.num_components();
  if (components < 1 || !std::equal(captured.begin(), captured.end(),
                                    args.begin() + components)) {
    return Invalid("does not take the captured inputs");
  }
  args.resize(components);
  const bool filters = stage.attrs().Find("predicate") != nullptr;
  ASSIGN_OR_RETURN(const Types own, DatasetOutputTypes(stage));
  const Node input = InputNode(stage);
  if ((MakesDataset(input.info().signature) &&
       DatasetOutputTypes(input).value_or(args) != args) ||
      (filters && own != args)) {
    return Invalid("does not take the input's elements");
  }
  const bool maps = stage.attrs().Find("preserve_cardinality") != nullptr;
  if (results != (maps ? own : Types{filters ? DT_BOOL : DT_VARIANT})) {
    return Invalid("has the wrong results");
  }
  return absl::OkStatus();
}

}  // namespace

bool MakesDataset(const OpDef& signature) {
  return signature.output_arg_size() == 1 &&
         signature.output_arg(0).type() == DT_VARIANT &&
         absl::StrContains(signature.name(), "Dataset");
}

StateAnalysis::StateAnalysis(const FunctionLibrary& library)
    : library_(library) {
  Analyze(library.names());
}

void StateAnalysis::Analyze(const std::vector<std::string>& roots) {
  for (const std::string& name : ReachableFunctions(library_, roots)) {
    StateUse use;
    for (const NodeDef& def : library_.Find(name)->node_def()) {
      Raise(use, OfNode(def));
    }
    functions_[name] = std::move(use);
  }
}

StateUse StateAnalysis::OfFunction(const std::string& name) {
  if (!functions_.contains(name)) Analyze({name});
  return functions_.try_emplace(name, StateUse{StateUse::kWrites, name})
      .first->second;
}

StateUse StateAnalysis::OfNode(const NodeDef& def) const {
  StateUse use = {LevelOf(library_.FindOp(def.op())), def.op()};
  ForEachCallee(def, library_, [&](const std::string& callee) {
    // A callee that is not yet known is missing or recursive.
    const auto found = functions_.find(callee);
    Raise(use, found != functions_.end() ? found->second
                                         : StateUse{StateUse::kWrites, callee});
  });
  return use;
}

void AddAncestors(const FunctionBody& body,
                  absl::flat_hash_set<std::string>& names) {
  const std::vector<Node> order = body.view().TopologicalOrder();
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (!names.contains(node->name())) continue;
    for (const Output input : node->inputs()) names.insert(input.node().name());
    for (const Node source : node->controls()) names.insert(source.name());
  }
}

absl::StatusOr<StageFunction> StageFunction::Of(Node stage,
                                                PassContext& context) {
  const Attrs attrs = stage.attrs();
  const NameAttrList& reference =
      attrs[attrs.Find("predicate") != nullptr ? "predicate" : "f"].func();
  ASSIGN_OR_RETURN(FunctionBody::Shared body,
                   FunctionBody::Read(reference, context.graph()));
  RETURN_IF_ERROR(
      InContext(Validate(body->view()), "function '", reference.name(), "'"));
  ASSIGN_OR_RETURN(FunctionDef def, body->ToFunctionDef());
  const auto captures =
      stage.inputs().subspan(1, attrs["Targuments"].list().type_size());
  StageFunction function = {.reference = reference,
                            .captures = {captures.begin(), captures.end()},
                            .body = std::move(body),
                            .def = std::move(def)};
  if (const absl::Status fit = CheckFit(stage, function); !fit.ok()) {
    return Invalid("function '", reference.name(), "' ", fit.message());
  }
  for (const Node node : function.body->view().nodes()) {
    if (IsArgOrRetval(node)) continue;
    function.has_frames |= node.traits().control_flow;
    if (context.EffectOf(node) != Effect::kPure) {
      function.nodes_with_effects.insert(node.name());
    }
  }
  return function;
}

bool StageFunction::NeedsAllComponents() const {
  absl::flat_hash_set<std::string> needed;
  for (const Node result : body->results()) needed.insert(result.name());
  AddAncestors(*body, needed);
  return std::all_of(body->args().begin(),
                     body->args().begin() + num_components(),
                     [&](Node arg) { return needed.contains(arg.name()); });
}

int StageFunction::ForwardedArg(int index) const {
  Node node = InputNode(body->results()[index]);
  while (node.op() == op::kIdentity && node.controls().empty()) {
    node = InputNode(node);
  }
  return node.op() == op::k_Arg ? static_cast<int>(node.attr<int64_t>("index"))
                                : -1;
}

}  // namespace graft::data
