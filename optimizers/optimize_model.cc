#include "optimizers/optimize_model.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/internal/weight_store.h"
#include "graph/io/checkpoint.h"
#include "graph/io/os/file.h"
#include "graph/io/saved_model.h"
#include "optimizers/custom_registries.h"
#include "optimizers/model/constant_text.h"
#include "optimizers/model/default_attrs.h"
#include "optimizers/model/input_keys.h"
#include "optimizers/model/saved_model_builder.h"
#include "optimizers/optimize_deferred.h"
#include "optimizers/report/fates.h"
#include "optimizers/report/labels.h"
#include "optimizers/report/run_options.h"
#include "optimizers/surgery/interface.h"
#include "optimizers/training/idle_writes.h"
#include "optimizers/variables/checkpoint_store.h"
#include "optimizers/variables/freeze.h"
#include "optimizers/variables/frozen_signature.h"
#include "optimizers/verification.h"

namespace graft {
namespace {

bool OnlyConverts(const OptimizeOptions& options) {
  return options.passes == std::vector<std::string>{"none"};
}

// If not, the model is taken as a graph and no more.
bool HasVariablesToTreat(const Model& model, const ModelOptions& options) {
  return model.kind == ModelKind::kSavedModel || !model.checkpoint.empty() ||
         !options.signatures.empty() ||
         options.format != ModelFormat::kGraphDef;
}

// Whether only the passes will look at the nodes, which may then stay packed.
bool GoesStraightToPasses(const Model& model, const ModelOptions& options) {
  return !HasVariablesToTreat(model, options) && options.inputs.empty() &&
         options.rename.empty() && options.constants.empty() &&
         !options.verify && !options.trace_nodes;
}

// One call of OptimizeModel.
class ModelRun {
 public:
  // ChangeInterface has seen to `options`, and left these `notes`.
  ModelRun(Model model, const ModelOptions& options,
           std::vector<std::string> notes)
      : options_(options),
        graph_options_(options.graph),
        constants_(options.constants),
        sample_shapes_(options.sample_shapes),
        model_(std::move(model)),
        notes_(std::move(notes)) {
    report_.title = model_.name;
    report_.input_bytes = model_.file_bytes;
    graph_options_.detailed_report |= options.trace_nodes;
    if (options.format == ModelFormat::kTfJs) {
      graph_options_.target = Target::kTfJs;
    }
  }

  absl::StatusOr<OptimizedModel> Run() && {
    const bool stays_deferred =
        model_.weights != nullptr && !HasVariablesToTreat(model_, options_);
    // Freezing has a store of its own.
    if (!stays_deferred) RETURN_IF_ERROR(LoadWeights());
    RETURN_IF_ERROR(TreatVariables());
    if (!saved_model_ && !OnlyConverts(options_.graph)) {
      RestoreDefaultAttrs(model_);
    }
    ASSIGN_OR_RETURN(const std::set<std::string> bound, BindConstants());
    RETURN_IF_ERROR(OptimizeGraph());
    if (is_frozen_) RefreshSignatures(model_, bound);
    if (saved_model_) {
      ASSIGN_OR_RETURN(const std::vector<std::string> notes,
                       std::move(*saved_model_).Finish(model_));
      notes_.insert(notes_.end(), notes.begin(), notes.end());
    } else {
      model_.kind = ModelKind::kGraph;
    }
    RETURN_IF_ERROR(FinishVerification());
    model_.is_for_tfjs = options_.format == ModelFormat::kTfJs;
    if (graph_options_.target == Target::kTfJs && !model_.is_for_tfjs) {
      notes_.emplace_back(
          "TensorFlow.js itself loads only an output named DIR/model.json.");
    }
    if (!stays_deferred) RETURN_IF_ERROR(LoadWeights());
    if (has_signatures_) {
      ReportSignatures();
    } else {
      ReportOwnNames();
    }
    return OptimizedModel{std::move(model_), std::move(report_),
                          std::move(notes_)};
  }

 private:
  void Show(absl::string_view activity) const {
    if (graph_options_.progress) graph_options_.progress(activity);
  }

  // A SavedModel's inputs are not renamed after their keys, so the options are.
  void TranslateKeys() {
    const InputKeys keys(model_.meta);
    graph_options_.input_shapes = keys.Translate(graph_options_.input_shapes);
    graph_options_.constants = keys.Translate(graph_options_.constants);
    sample_shapes_ = keys.Translate(sample_shapes_);
    constants_ = keys.Translate(constants_);
  }

  absl::Status TreatVariables() {
    if (!HasVariablesToTreat(model_, options_)) {
      if (model_.meta.has_saver_def() && SelectsFreezing(options_.graph)) {
        notes_.emplace_back(
            "Not freezing: to turn the variables into constants, give their "
            "values with the option `checkpoint`.");
      }
      return absl::OkStatus();
    }
    return SelectsFreezing(options_.graph) ? FreezeVariables()
                                           : OpenVariables();
  }

  absl::Status FreezeVariables() {
    Show("Freezing");
    FreezeOptions how = {
        .format = options_.format,
        .signatures = options_.signatures,
        .endpoints = {graph_options_.fetches, graph_options_.feeds},
        .moving_averages = options_.moving_averages,
        .drops_unused_assets = !options_.inputs.empty(),
        .custom_ops = CustomOpsOf(graph_options_)};
    if (options_.format == ModelFormat::kSavedModel) {
      // The inputs of the signatures are fed anyway.
      if (how.endpoints.fetches.empty()) {
        const InputKeys keys(model_.meta);
        std::erase_if(how.endpoints.feeds,
                      [&](const std::string& feed) { return keys.Has(feed); });
      }
      ASSIGN_OR_RETURN(saved_model_, SavedModelBuilder::Start(model_, how));
    }
    // These must outlast freezing, even if nothing uses them by then.
    for (const NodeDef& def : model_.graph.node()) {
      if (absl::StartsWith(def.op(), "Placeholder") &&
          IsBound(def.name(), options_)) {
        how.endpoints.feeds.push_back(def.name());
      }
    }
    ASSIGN_OR_RETURN(
        const std::vector<std::string> notes,
        DropIdleWrites(model_, how, options_,
                       saved_model_ ? saved_model_->CapturedTensors()
                                    : std::vector<std::string>()));
    notes_.insert(notes_.end(), notes.begin(), notes.end());
    ASSIGN_OR_RETURN(Frozen frozen, Freeze(std::move(model_), how));
    if (saved_model_) RETURN_IF_ERROR(saved_model_->Pin(frozen));
    TakeFrozen(std::move(frozen));
    if (saved_model_ && has_signatures_) TranslateKeys();
    return absl::OkStatus();
  }

  void TakeFrozen(Frozen frozen) {
    notes_.insert(notes_.end(), frozen.notes.begin(), frozen.notes.end());
    if (frozen.num_tensors > 0) {
      notes_.push_back(absl::StrCat("Read ", frozen.num_tensors, " tensor(s), ",
                                    HumanBytes(frozen.num_bytes),
                                    ", from the checkpoint ", frozen.checkpoint,
                                    "."));
    }
    is_frozen_ = true;
    has_signatures_ = frozen.has_own_signatures;
    auto& [fetches, feeds] = frozen.endpoints;
    if (graph_options_.fetches.empty() && !(saved_model_ && has_signatures_)) {
      std::vector<std::string> unbound = feeds;
      std::erase_if(unbound,
                    [&](const auto& feed) { return IsBound(feed, options_); });
      if (!unbound.empty()) notes_.push_back("Feeds: " + ShortList(unbound));
      notes_.push_back("Fetches: " + ShortList(fetches));
    }
    own_fetches_ = fetches;
    loader_feeds_ = frozen.loader.feeds;
    frozen.endpoints.Append(frozen.loader);
    graph_options_.fetches = std::move(fetches);
    graph_options_.feeds = std::move(feeds);
    model_ = std::move(frozen.model);
    report_.input_bytes += frozen.num_bytes;
  }

  // The variables stay, and the checkpoint only says which are initialized.
  absl::Status OpenVariables() {
    if (model_.checkpoint.empty()) return absl::OkStatus();
    notes_.push_back(
        absl::StrCat("Not freezing: the variables' values stay in ",
                     model_.checkpoint, ", and are not in the output."));
    if (OnlyConverts(graph_options_) || graph_options_.variables != nullptr) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(Checkpoint checkpoint,
                     Checkpoint::Open(model_.checkpoint));
    ASSIGN_OR_RETURN(variables_,
                     CheckpointVariableStore::Create(
                         std::move(checkpoint), model_.graph,
                         model_.meta.saver_def().restore_op_name()));
    graph_options_.variables = &*variables_;
    return absl::OkStatus();
  }

  // Returns the nodes that are bound. Such a placeholder is no longer an input,
  // even if a signature lists it.
  absl::StatusOr<std::set<std::string>> BindConstants() {
    ASSIGN_OR_RETURN(auto typed, ParseConstants(constants_, model_.graph,
                                                graph_options_.input_shapes));
    graph_options_.constants.merge(typed);
    std::set<std::string> bound;
    for (const auto& [name, value] : graph_options_.constants) {
      bound.emplace(ParseTensorName(name).node);
    }
    std::erase_if(graph_options_.feeds, [&](const std::string& feed) {
      return bound.contains(std::string(ParseTensorName(feed).node)) &&
             std::ranges::count(options_.graph.feeds, feed) == 0;
    });
    return bound;
  }

  absl::StatusOr<Outline> OutlineIfTraced() const {
    if (!options_.trace_nodes) return Outline();
    Show("Outlining the graph");
    return OutlineOf(model_.graph, graph_options_);
  }

  // The signatures if the model has its own, and otherwise the fetches.
  VerifyOptions WhatToVerify() const {
    VerifyOptions how = {
        .endpoints = {is_frozen_ ? own_fetches_ : graph_options_.fetches,
                      graph_options_.feeds},
        .sample_shapes = sample_shapes_};
    if (has_signatures_) how.signatures = SignatureKeys(original_.meta);
    const InputKeys keys(model_.meta);
    std::erase_if(how.endpoints.feeds, [&](const std::string& feed) {
      return std::ranges::count(loader_feeds_, feed) > 0 ||
             (has_signatures_ && keys.Has(feed));
    });
    return how;
  }

  absl::StatusOr<Optimized> StartVerification() {
    // The original has to stay for the search for a fault.
    GraphDef graph = std::exchange(model_.graph, {});
    original_ = model_;
    original_.graph = std::move(graph);
    if (saved_model_) {
      for (const auto& [alias, first] : saved_model_->Aliases()) {
        (*original_.meta.mutable_signature_def())[alias] =
            model_.meta.signature_def().at(first);
      }
    }
    using enum Verification::Loader;
    return verification_
        .emplace(original_, is_frozen_ ? kInEachGraph : kInOriginal,
                 graph_options_, WhatToVerify())
        .Optimize();
  }

  // Checks the model as it is going to be written.
  absl::Status FinishVerification() {
    if (!verification_) return absl::OkStatus();
    Show("Verifying");
    ASSIGN_OR_RETURN(notes_.emplace_back(),
                     verification_->Check(model_, report_));
    verification_.reset();
    original_ = {};
    return absl::OkStatus();
  }

  absl::StatusOr<Optimized> RunPasses() {
    if (options_.verify) return StartVerification();
    return OptimizeDeferred(std::move(model_.graph), graph_options_,
                            model_.weights.get(), &model_.packed_nodes);
  }

  absl::Status OptimizeGraph() {
    ASSIGN_OR_RETURN(Outline before, OutlineIfTraced());
    ASSIGN_OR_RETURN(Optimized result, RunPasses());
    model_.graph = std::move(result.graph);
    static_cast<Report&>(report_) = std::move(result.report);
    if (is_frozen_) report_.fetches = own_fetches_;
    notes_.insert(notes_.end(), report_.notes.begin(), report_.notes.end());
    if (graph_options_.fetches.empty() && !OnlyConverts(graph_options_)) {
      notes_.push_back(
          "Without the option `fetches`, these are kept as outputs: " +
          ShortList(report_.fetches));
    }
    if (!options_.trace_nodes) return absl::OkStatus();
    ASSIGN_OR_RETURN(Outline after, OutlineIfTraced());
    report_.fates = std::make_shared<Fates>(
        TraceFates(std::move(before), std::move(after), report_));
    return absl::OkStatus();
  }

  // A caller who gave a graph that stands alone gets one back. Only the tensors
  // of a new checkpoint stay in their files.
  absl::Status LoadWeights() {
    if (model_.weights == nullptr) return absl::OkStatus();
    Show("Reading weights");
    RETURN_IF_ERROR(LoadDeferredWeights(model_.graph));
    return model_.weights->status();
  }

  // The keys of the default signature, or of the only one, stand alone. Any
  // other's follow its own key: "embed/features".
  void ReportSignatures() {
    const std::vector<std::string> keys = SignatureKeys(model_.meta);
    for (const std::string& key : keys) {
      SignatureDef signature = model_.meta.signature_def().at(key);
      const bool is_main = keys.size() == 1 || key == kDefaultSignature;
      const std::string prefix = is_main ? "" : key + "/";
      for (const auto& input : TensorsOf(*signature.mutable_inputs())) {
        report_.inputs[prefix + input.key] = *input.name;
      }
      for (const auto& output : TensorsOf(*signature.mutable_outputs())) {
        report_.outputs[prefix + output.key] = *output.name;
      }
    }
    if (saved_model_) notes_.push_back("Signatures: " + ShortList(keys));
  }

  // Without a signature, inputs and outputs keep their names.
  void ReportOwnNames() {
    const OptimizeOptions& given = options_.graph;
    for (const std::string& feed : given.feeds) report_.inputs[feed] = feed;
    ForEachNode(model_, [&](const std::string& name, const NodeDef& def) {
      if (!saved_model_ && absl::StartsWith(def.op(), "Placeholder") &&
          !report_.inputs.contains(name)) {
        report_.inputs[name + ":0"] = name + ":0";
      }
    });
    if (saved_model_) {
      const auto& signature = model_.meta.signature_def().at(kDefaultSignature);
      for (const auto& [key, input] : signature.inputs()) {
        const std::string node(ParseTensorName(input.name()).node);
        if (!report_.inputs.contains(node))
          report_.inputs[input.name()] = input.name();
      }
    }
    for (const std::string& fetch :
         given.fetches.empty() ? report_.fetches : given.fetches) {
      report_.outputs[fetch] = fetch;
    }
  }

  const ModelOptions& options_;
  // These three are in the terms of the frozen graph.
  OptimizeOptions graph_options_;
  std::map<std::string, std::string> constants_;
  std::vector<InputShape> sample_shapes_;

  bool is_frozen_ = false;
  bool has_signatures_ = false;           // Of the model's own.
  std::vector<std::string> own_fetches_;  // Without those of the loader.
  std::vector<std::string> loader_feeds_;
  std::optional<SavedModelBuilder> saved_model_;
  std::optional<CheckpointVariableStore> variables_;
  Model model_;
  Model original_;  // Before the passes, while they are being verified.
  std::optional<Verification> verification_;
  ModelReport report_;
  std::vector<std::string> notes_;
};

absl::StatusOr<OptimizedModel> ChangeAndRun(Model model, ModelOptions options) {
  const bool freezes =
      HasVariablesToTreat(model, options) && SelectsFreezing(options.graph);
  if (options.moving_averages == true && !freezes) {
    return Invalid(
        "the option `moving_averages` needs the option `checkpoint`");
  }
  if (!GoesStraightToPasses(model, options)) {
    Unpack(std::exchange(model.packed_nodes, {}), model.graph);
  }
  ASSIGN_OR_RETURN(std::vector<std::string> notes,
                   ChangeInterface(model, options, freezes));
  return ModelRun(std::move(model), options, std::move(notes)).Run();
}

}  // namespace

absl::Status CheckModelOptions(const ModelOptions& options) {
  const bool has_signatures = !options.signatures.empty();
  // Optimize checks the names anyway, and building its table takes time.
  if (options.graph.passes != OptimizeOptions().passes ||
      !options.graph.skip.empty()) {
    RETURN_IF_ERROR(CheckOptions(options.graph));
  }
  if ((has_signatures || options.format != ModelFormat::kGraphDef) &&
      !SelectsFreezing(options.graph)) {
    return Invalid(has_signatures ? "the option `signatures`"
                   : options.format == ModelFormat::kTfJs
                       ? "writing a model.json"
                       : "writing a SavedModel",
                   " needs freezing; add 'freeze' to the option `passes`");
  }
  const Target target = options.graph.target;
  if (options.format == ModelFormat::kTfJs && target != Target::kTfJs &&
      target != Target::kPortable) {
    return Invalid(
        "a model.json is for TensorFlow.js, but the option `target` names "
        "another runtime");
  }
  if (options.format == ModelFormat::kSavedModel && target == Target::kOpenCv) {
    return Invalid("OpenCV reads no SavedModel; name the output FILE.pb");
  }
  if (options.moving_averages == true && !SelectsFreezing(options.graph)) {
    return Invalid(
        "the option `moving_averages` needs freezing; add 'freeze' to the "
        "option `passes`");
  }
  if (!options.verify && !options.sample_shapes.empty()) {
    return Invalid("the option `sample_shapes` needs the option `verify`");
  }
  return absl::OkStatus();
}

absl::StatusOr<OptimizedModel> OptimizeModel(Model model,
                                             const ModelOptions& options) {
  RETURN_IF_ERROR(CheckModelOptions(options));
  if (!model.new_tensors.empty()) {
    return Invalid(
        "the model's new checkpoint is not written yet; write it and read it "
        "again");
  }
  const std::string name = model.name;
  absl::StatusOr<OptimizedModel> result =
      ChangeAndRun(std::move(model), options);
  if (!name.empty()) RETURN_IF_ERROR(InContext(result.status(), name));
  if (result.ok() && (options.graph.detailed_report || options.trace_nodes)) {
    result->report.notes = result->notes;
    result->report.options = DescribeOptions(options);
  }
  return result;
}

}  // namespace graft
