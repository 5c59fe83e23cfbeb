#include "optimizers/variables/freeze.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/call_graph.h"
#include "graph/analysis/needed_functions.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/edit/node_builder.h"
#include "graph/io/os/file.h"
#include "graph/io/saved_model.h"
#include "optimizers/variables/chosen_outputs.h"
#include "optimizers/variables/initial_values.h"
#include "optimizers/variables/kept_state.h"
#include "optimizers/variables/loader.h"
#include "optimizers/variables/plan_edits.h"
#include "optimizers/variables/variable_plan.h"
#include "optimizers/variables/weights.h"

namespace graft {
namespace {

std::string Listed(absl::Span<const std::string> lines) {
  constexpr size_t kShown = 8;
  std::string text = "\n  " + absl::StrJoin(lines.subspan(0, kShown), "\n  ");
  if (lines.size() > kShown) {
    absl::StrAppend(&text, "\n  and ", lines.size() - kShown, " more");
  }
  return text;
}

class Freezer {
 public:
  Freezer(Model model, MutableGraphView graph, const FreezeOptions& options)
      : result_{std::move(model)},
        graph_(std::move(graph)),
        options_(options),
        weights_(result_.model, options.moving_averages) {}

  absl::StatusOr<Frozen> Run() && {
    RETURN_IF_ERROR(Validate(graph_));
    // This goes by name, so it comes before the endpoints are renamed.
    ASSIGN_OR_RETURN(loader_, Loader::Find(graph_, result_.model));
    RETURN_IF_ERROR(TakeOutputs());
    AnalyseInitializer();
    PlanVariables();
    RETURN_IF_ERROR(DropFrozenAssignments());
    RETURN_IF_ERROR(KeepState());
    TakeLocalValues();
    const std::vector<Node> live = Live();
    for (const Node node : live) {
      if (!plan_.IsFrozen(node)) continue;
      RETURN_IF_ERROR(
          InContext(AddWeight(node), "variable '", node.name(), "'"));
    }
    RETURN_IF_ERROR(weights_.ReportShadows(result_.notes));
    RETURN_IF_ERROR(Export(live));
    return std::move(result_);
  }

 private:
  // The result's MetaGraph starts afresh, with what is true of any graph.
  absl::Status TakeOutputs() {
    MetaGraphDef source = std::exchange(result_.model.meta, {});
    ASSIGN_OR_RETURN(ChosenOutputs chosen,
                     ChooseOutputs(graph_, source, options_));
    endpoints_ = std::move(chosen.endpoints);
    roots_ = NodesOf(endpoints_);
    result_.endpoints = NamesOf(endpoints_);
    result_.has_own_signatures = chosen.are_models_own;
    result_.notes = std::move(chosen.notes);

    MetaGraphDef& meta = result_.model.meta;
    for (auto& [key, signature] : chosen.signatures) {
      (*meta.mutable_signature_def())[key] = std::move(signature);
    }
    *meta.mutable_meta_info_def() = std::move(*source.mutable_meta_info_def());
    if (result_.model.kind != ModelKind::kSavedModel &&
        meta.meta_info_def().tags().empty()) {
      meta.mutable_meta_info_def()->add_tags(kDefaultTag);
    }
    for (AssetFileDef& asset : AssetsOf(source)) {
      *meta.add_asset_file_def() = std::move(asset);
    }
    return absl::OkStatus();
  }

  // All that the roots and the initializer's steps need, in topological order.
  std::vector<Node> Live() const {
    std::vector<Node> roots = roots_;
    roots.insert(roots.end(), loader_.steps.begin(), loader_.steps.end());
    return Ancestors(graph_, roots);
  }

  void AnalyseInitializer() {
    const std::vector<Node> served = Ancestors(graph_, roots_);
    loader_.KeepStepsFor(graph_, served);
    std::vector<Node> fed;
    fed.reserve(loader_.assets.size());
    for (const Loader::Asset& asset : loader_.assets) {
      fed.push_back(asset.path.node());
    }
    initial_values_ = FindInitialValues(
        graph_, Ancestors(graph_, loader_.steps), served, fed);
  }

  // Whether the value that the initializer assigns can be frozen. In place of a
  // random one, the saved one will do.
  bool CanFreeze(const InitialValue& value) const {
    return value.kind == InitialValue::Kind::kConstant ||
           (value.kind == InitialValue::Kind::kRandom &&
            loader_.restores.Covers(value.assignment.input(0).node()));
  }

  void PlanVariables() {
    absl::flat_hash_set<Node> harmless;
    for (const auto& [name, value] : initial_values_) {
      if (CanFreeze(value)) harmless.insert(value.assignment);
    }
    std::vector<Node> nodes = Live();
    std::erase_if(nodes, [&](Node node) { return harmless.contains(node); });
    plan_.Update(graph_, nodes, endpoints_.fetches);
  }

  absl::Status DropFrozenAssignments() {
    std::vector<std::string> random;
    for (const auto& [name, value] : initial_values_) {
      if (plan_.kept.contains(name) || !CanFreeze(value)) continue;
      if (value.kind == InitialValue::Kind::kConstant) {
        computed_[name] = value.assignment.input(1);
        roots_.push_back(computed_[name].node());
      } else {
        random.push_back(name);
      }
      RETURN_IF_ERROR(NodeBuilder(op::kNoOp).Update(graph_, value.assignment));
    }
    std::erase_if(loader_.steps,
                  [](Node step) { return step.op() == op::kNoOp; });
    if (random.empty()) return absl::OkStatus();
    result_.notes.push_back(
        "The model's initializer overwrites these with random values on every "
        "load; they are frozen with their saved values:" +
        Listed(random));
    return absl::OkStatus();
  }

  // Other ways to do without the state that the outputs need.
  std::string FurtherAdvice() const {
    std::string advice;
    const std::vector<Node> served = Ancestors(graph_, roots_);
    const auto flag = std::ranges::find_if(served, [](Node node) {
      return IsPlaceholder(node) && node.output().dtype() == DT_BOOL &&
             node.has_users() && node.attrs()["shape"].shape().dim().empty();
    });
    if (!plan_.kept.empty() && flag != served.end()) {
      absl::StrAppend(&advice, "\nIf only training writes them, bind '",
                      flag->name(), "' to false with the option `constants`.");
    }
    if (std::ranges::any_of(StateOpenedBy(graph_, served), [](const auto& use) {
          return absl::StrContains(use.second.op_name, "Table");
        })) {
      advice +=
          "\nTo look the values up yourself, cut the graph after the table "
          "with the option `inputs`.";
    }
    return advice;
  }

  void DropUnusedAssets() {
    const std::vector<Node> live = Live();
    const absl::flat_hash_set<Node> is_live(live.begin(), live.end());
    Model& model = result_.model;
    const std::vector<AssetFileDef> listed = AssetsOf(model.meta);
    model.meta.clear_asset_file_def();
    std::erase_if(loader_.assets, [&](const Loader::Asset& asset) {
      return !is_live.contains(asset.path.node());
    });
    for (const AssetFileDef& asset : listed) {
      const auto path = graph_.FindOutput(asset.tensor_info().name());
      if (path.ok() && is_live.contains(path->node())) {
        *model.meta.add_asset_file_def() = asset;
      } else if (std::ranges::count(loader_.assets, asset.filename(),
                                    &Loader::Asset::file) == 0) {
        model.dropped_assets.insert(asset.filename());
      }
    }
  }

  void TakeLocalValues() {
    if (loader_.local_values.empty()) return;
    std::vector<std::string> names;
    for (const Node node : Live()) {
      const auto local = loader_.local_values.find(node);
      if (local == loader_.local_values.end() || !plan_.IsFrozen(node) ||
          !computed_.emplace(StateName(node.def()), local->second).second) {
        continue;
      }
      roots_.push_back(local->second.node());
      names.push_back(node.name());
    }
    if (names.empty()) return;
    result_.notes.push_back(
        "No saver covers these, so they are frozen with their initial values:" +
        Listed(names));
  }

  absl::Status KeepState() {
    const std::vector<std::string> state =
        DescribeState(graph_, UnorderedAncestors(roots_), loader_, plan_);
    result_.model.kept_tensors.emplace();
    result_.has_state = !state.empty();
    if (state.empty()) loader_.steps.clear();
    if (options_.format == ModelFormat::kGraphDef) {
      if (state.empty()) return absl::OkStatus();
      return absl::FailedPreconditionError(absl::StrCat(
          "the outputs need state that a frozen graph cannot hold:",
          Listed(state),
          "\nWrite a SavedModel, which keeps it, with the option `format`; or "
          "choose other outputs with the option `signatures` or the option "
          "`fetches`.",
          FurtherAdvice()));
    }

    Endpoints loading;
    if (!state.empty()) {
      result_.notes.push_back("Kept as state:" + Listed(state));
      StateKeeper keeper(graph_, loader_, plan_, weights_, result_.model,
                         result_.notes);
      // An initial value may depend on other variables.
      for (;; PlanVariables()) {
        ASSIGN_OR_RETURN(const bool added, keeper.AddInitialValues(Live()));
        if (!added) break;
      }
      ASSIGN_OR_RETURN(loading, keeper.Finish(Live()));
    }
    if (options_.drops_unused_assets) DropUnusedAssets();
    // A loader feeds every asset, whether or not the outputs need it.
    for (const Loader::Asset& asset : loader_.assets) {
      loading.feeds.push_back(asset.path);
    }
    for (const Node node : NodesOf(loading)) roots_.push_back(node);
    result_.loader = NamesOf(loading);
    // The restore op may read a variable that is frozen.
    if (result_.model.meta.has_saver_def()) PlanVariables();
    return absl::OkStatus();
  }

  absl::Status AddWeight(Node variable) {
    const auto computed = computed_.find(StateName(variable.def()));
    if (computed != computed_.end()) {
      weights_.AddComputed(variable, computed->second);
      return absl::OkStatus();
    }
    if (!plan_.values.read.contains(variable.id())) {
      weights_.AddUnread(variable);
      return absl::OkStatus();
    }
    return weights_.AddSaved(variable, loader_.restores);
  }

  absl::Status KeepOnly(absl::Span<const Node> live) {
    ValuePlan& plan = plan_.values;
    FunctionLibrary& library = graph_.library();
    for (FunctionDef& twin : plan.twins) {
      RETURN_IF_ERROR(library.Add(std::move(twin)));
    }
    std::vector<std::string> callees;
    for (const Node node : live) {
      const auto edit = plan.edits.find(node.name());
      ForEachCallee(edit == plan.edits.end() ? node.def() : edit->second.def,
                    library,
                    [&](const std::string& name) { callees.push_back(name); });
    }
    KeepOnlyFunctions(library, callees);
    return KeepOnlyNodes(graph_, live);
  }

  absl::Status Export(absl::Span<const Node> live) {
    RETURN_IF_ERROR(KeepOnly(live));
    Model& model = result_.model;
    model.graph = std::move(graph_).Release();
    ApplyPlan(plan_.values, model.graph);

    result_.checkpoint = weights_.prefix();
    result_.num_tensors = weights_.num_tensors();
    result_.num_bytes = weights_.num_bytes();
    if (options_.format == ModelFormat::kGraphDef) {
      RETURN_IF_ERROR(CheckSize(model.graph));
    }
    ASSIGN_OR_RETURN(model.weights, weights_.Fill(model.graph));
    return absl::OkStatus();
  }

  absl::Status CheckSize(const GraphDef& graph) const {
    const int64_t bytes =
        static_cast<int64_t>(graph.ByteSizeLong()) + weights_.num_bytes();
    if (bytes <= kMaxMessageBytes) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrCat(
        "the frozen graph would take ", HumanBytes(bytes), " (", bytes,
        " bytes), but a GraphDef is limited to ", HumanBytes(kMaxMessageBytes),
        "; write a SavedModel with the option `format`, or choose outputs that "
        "need fewer weights"));
  }

  Frozen result_;
  MutableGraphView graph_;
  const FreezeOptions& options_;
  FrozenWeights weights_;
  Loader loader_;
  std::map<std::string, InitialValue> initial_values_;

  Endpoints endpoints_;
  std::vector<Node> roots_;  // What must stay, besides the loader's steps.
  VariablePlan plan_;
  // By StateName: the tensor that the initializer makes a variable equal to.
  std::map<std::string, Output> computed_;
};

}  // namespace

absl::StatusOr<Frozen> Freeze(Model model, const FreezeOptions& options) {
  ASSIGN_OR_RETURN(
      MutableGraphView graph,
      MutableGraphView::Create(std::move(model.graph), options.custom_ops));
  return Freezer(std::move(model), std::move(graph), options).Run();
}

}  // namespace graft
