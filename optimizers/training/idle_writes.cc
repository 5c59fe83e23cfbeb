#include "optimizers/training/idle_writes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "graph/analysis/ancestors.h"
#include "graph/analysis/effects.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/constant.h"
#include "graph/edit/node_builder.h"
#include "graph/io/saved_model.h"
#include "graph/op_families.h"
#include "optimizers/model/constant_text.h"
#include "optimizers/model/input_keys.h"
#include "optimizers/report/labels.h"
#include "optimizers/training/served_part.h"
#include "optimizers/training/unread_writes.h"
#include "optimizers/variables/chosen_outputs.h"
#include "optimizers/variables/loader.h"
#include "optimizers/variables/variable_plan.h"
#include "optimizers/variables/weights.h"

namespace graft {
namespace {

// Each round can find the flags that are read one If deeper.
constexpr int kMaxRounds = 8;

// The StateNames of the variables that the endpoints keep from being frozen.
std::set<std::string> KeptVariables(const MutableGraphView& graph,
                                    const Endpoints& endpoints) {
  const std::vector<Node> served = Ancestors(graph, NodesOf(endpoints));
  EffectAnalysis effects(graph.library());
  std::set<std::string> names;
  if (std::ranges::none_of(served, [&](Node node) {
        return effects.Of(node) == Effect::kWritesState;
      })) {
    return names;
  }
  VariablePlan plan;
  plan.Update(graph, served, endpoints.fetches);
  for (const auto& [name, reason] : plan.kept) names.insert(name);
  return names;
}

absl::Status BindConstants(MutableGraphView& graph, const Model& model,
                           const ModelOptions& options) {
  const InputKeys keys(model.meta);
  std::map<std::string, Tensor> values =
      keys.Translate(options.graph.constants);
  ASSIGN_OR_RETURN(
      auto typed, ParseConstants(keys.Translate(options.constants), model.graph,
                                 keys.Translate(options.graph.input_shapes)));
  values.merge(typed);
  for (auto& [name, value] : values) {
    // The optimizer reports a constant that does not fit.
    const absl::StatusOr<Output> tensor = graph.FindOutput(name);
    if (!tensor.ok() || !IsPlaceholder(tensor->node()) ||
        tensor->dtype() != value.dtype()) {
      continue;
    }
    ASSIGN_OR_RETURN(
        const Node constant,
        NodeBuilder::Const(std::move(value), tensor->node().name() + "/value")
            .AddTo(graph));
    RETURN_IF_ERROR(graph.ReplaceUses(*tensor, constant));
  }
  return absl::OkStatus();
}

// A flag is a variable that holds one bool or integer, and that neither the
// outputs nor the model's initializer change.
class Flags {
 public:
  absl::Status Load(const MutableGraphView& graph, const Model& model,
                    const Endpoints& endpoints) {
    ASSIGN_OR_RETURN(Loader loader, Loader::Find(graph, model));
    const std::vector<Node> served = Ancestors(graph, NodesOf(endpoints));
    loader.KeepStepsFor(graph, served);
    FrozenWeights weights(model);
    for (const Node node : served) {
      if (!IsVariable(node.op()) || !IsScalarFlag(node)) continue;
      const std::string name = StateName(node.def());
      if (loader.initialized.contains(name)) continue;
      std::optional<Tensor> value;
      if (const auto local = loader.local_values.find(node);
          local != loader.local_values.end()) {
        if (local->second.node().op() != op::kConst) continue;
        ASSIGN_OR_RETURN(value, ConstValue(local->second.node()).Copy());
      } else if (auto saved = weights.ReadScalar(node, loader.restores);
                 saved.ok()) {
        // The freezer reports a value that cannot be read, if it is needed.
        value = *std::move(saved);
      }
      if (value) values_.emplace(name, *std::move(value));
    }
    return absl::OkStatus();
  }

  // Makes constants of the reads in the main graph. Returns whether it found
  // any.
  absl::StatusOr<bool> Bind(MutableGraphView& graph,
                            const Endpoints& endpoints) {
    if (values_.empty()) return false;
    const std::set<std::string> kept = KeptVariables(graph, endpoints);
    bool found = false;
    for (const Node node : Ancestors(graph, NodesOf(endpoints))) {
      const bool reads = node.op() == op::kReadVariableOp;
      if (!reads && node.op() != op::kIdentity) continue;
      const Output source = node.input(0);
      const Node variable = VariableBehind(source);
      if (!variable || !(reads || IsRef(source.dtype()))) continue;
      const auto value = values_.find(StateName(variable.def()));
      if (value == values_.end() || kept.contains(value->first) ||
          std::ranges::count(endpoints.feeds, source) > 0) {
        continue;
      }
      if (source.node() != variable) {
        // The constant has to be in the branch or the loop of the read.
        ASSIGN_OR_RETURN(const Node anchor,
                         NodeBuilder(op::kIdentity, node.name() + "/anchor")
                             .Inputs({source})
                             .Set({{"T", BaseType(source.dtype())}})
                             .AddTo(graph));
        RETURN_IF_ERROR(graph.AddControl(node, anchor));
      }
      RETURN_IF_ERROR(NodeBuilder::Const(value->second).Update(graph, node));
      found = true;
    }
    return found;
  }

 private:
  static bool IsScalarFlag(Node variable) {
    const DataType dtype = variable.attr<DataType>("dtype");
    return (dtype == DT_BOOL || IsInteger(dtype)) &&
           variable.attrs()["shape"].shape().dim().empty();
  }

  std::map<std::string, Tensor> values_;  // By StateName.
};

// A fetched Merge keeps all its operands, since its second output tells them
// apart. Where only the first is fetched, an Identity takes over its name.
absl::Status UnpinMerges(MutableGraphView& graph, Endpoints& endpoints) {
  for (const Output fetch : std::vector(endpoints.fetches)) {
    const Node merge = fetch.node();
    if (merge.op() != op::kMerge ||
        std::ranges::count(endpoints.fetches, merge.output(0)) == 0 ||
        std::ranges::count(endpoints.fetches, merge.output(1)) > 0 ||
        std::ranges::count(endpoints.feeds, merge, &Output::node) > 0) {
      continue;
    }
    std::string name = merge.name();
    RETURN_IF_ERROR(graph.Rename(merge, graph.UniqueName(name)));
    ASSIGN_OR_RETURN(const Node copy,
                     NodeBuilder(op::kIdentity, std::move(name))
                         .Inputs({fetch})
                         .AddTo(graph));
    std::ranges::replace(endpoints.fetches, fetch, Output(copy));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> DropIdleWrites(
    Model& model, FreezeOptions& how, const ModelOptions& options,
    const std::vector<std::string>& opaque) {
  std::vector<std::string> notes;
  ASSIGN_OR_RETURN(MutableGraphView graph,
                   MutableGraphView::Borrow(model.graph, how.custom_ops));
  RETURN_IF_ERROR(Validate(graph));
  // The freezer reports an endpoint that is missing, and knows more names.
  absl::StatusOr<Endpoints> endpoints = PeekOutputs(graph, model.meta, how);
  if (!endpoints.ok()) return notes;
  const std::set<std::string> written = KeptVariables(graph, *endpoints);
  if (written.empty()) return notes;

  const EndpointNames names = NamesOf(*endpoints);
  RETURN_IF_ERROR(UnpinMerges(graph, *endpoints));
  Flags flags;
  RETURN_IF_ERROR(flags.Load(graph, model, *endpoints));
  OptimizeOptions passes =
      OptionsForServedPart(graph, model, *endpoints, options.graph);
  for (const std::string& tensor : opaque) {
    if (graph.FindOutput(tensor).ok()) passes.feeds.push_back(tensor);
  }
  passes.passes = {"prune",      "branches", "control_edges",
                   "inline",     "identity", "constfold",
                   "functional", "algebra",  "dropout"};
  for (const Node node : graph.nodes()) {
    if (IsPlaceholder(node)) passes.feeds.push_back(node.name());
  }
  RETURN_IF_ERROR(BindConstants(graph, model, options));
  for (int round = 0; round < kMaxRounds; ++round) {
    ASSIGN_OR_RETURN(const bool found, flags.Bind(graph, *endpoints));
    if (!found && round > 0) break;
    ASSIGN_OR_RETURN(graph, Simplify(std::move(graph), passes));
    ASSIGN_OR_RETURN(endpoints, FindEndpoints(graph, names));
  }
  if (how.format != ModelFormat::kSavedModel) {
    RETURN_IF_ERROR(DropUnreadWrites(graph, *endpoints));
  }

  const std::set<std::string> left = KeptVariables(graph, *endpoints);
  std::vector<std::string> freed;
  std::ranges::set_difference(written, left, std::back_inserter(freed));
  if (freed.empty()) return notes;
  notes.push_back(
      "These variables are written only where that has no effect on the "
      "outputs: " +
      ShortList(freed));
  model.graph = std::move(graph).Release();
  // What nothing uses is now another guess.
  if (how.endpoints.fetches.empty() && SignatureKeys(model.meta).empty()) {
    how.endpoints.fetches = names.fetches;
  }
  return notes;
}

}  // namespace graft
