#include "optimizers/verification.h"

#include <algorithm>
#include <set>
#include <utility>

#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "optimizers/extensions.h"
#include "optimizers/optimize_deferred.h"
#include "optimizers/variables/frozen_signature.h"

namespace graft {
namespace {

using Outcome = Verdict::Outcome;

// How far results may move, relative to their size, when numbers are rounded to
// another type on purpose. The figures are in docs/verification.md.
double RoomFor(const OptimizeOptions& options, const Report& report) {
  constexpr double kRoomFor16Bits = 2e-2;
  constexpr double kRoomFor8Bits = 0.25;
  if (options.weights == Weights::kInt8) return kRoomFor8Bits;
  const bool changed_precision =
      std::ranges::any_of(report.passes, [](const Report::Activity& pass) {
        return pass.name == "precision" && pass.rewrites > 0;
      });
  return changed_precision || options.weights == Weights::kFloat16
             ? kRoomFor16Bits
             : 0;
}

// Options that leave a graph as the caller's own premises do: shapes narrowed,
// constants bound, and composite ops, which have no kernels, spelt out.
OptimizeOptions OnlyPremises(OptimizeOptions options) {
  options.passes = {options.composites != nullptr ? "decompose" : "none"};
  options.decompose.clear();
  options.target = Target::kPortable;
  options.layout = Layout::kUnchanged;
  options.precision = Precision::kUnchanged;
  options.weights = Weights::kUnchanged;
  options.skip.clear();
  options.max_rewrites.reset();
  return options;
}

}  // namespace

Verification::Verification(Subject original, Loader loader,
                           const OptimizeOptions& options, VerifyOptions how)
    : original_(original),
      loader_(loader),
      options_(options),
      how_(std::move(how)) {
  // Sizes that share a name have to be equal in the samples too. Of two shapes
  // for one input, the first counts.
  how_.sample_shapes.insert(how_.sample_shapes.end(),
                            options.input_shapes.begin(),
                            options.input_shapes.end());
  how_.cancelled = options.cancelled;
  if (options.extensions != nullptr) {
    how_.custom_ops = &options.extensions->ops();
    how_.custom_kernels = &options.extensions->kernels();
  }
}

absl::StatusOr<Optimized> Verification::Optimize() {
  RETURN_IF_ERROR(RunReference());
  if (options_.weights != Weights::kUnchanged) {
    // The room for the weights must not excuse a fault of any other rewrite.
    OptimizeOptions uncompressed = options_;
    uncompressed.weights = Weights::kUnchanged;
    ASSIGN_OR_RETURN(Optimized result, Rewrite(uncompressed));
    const Verdict verdict =
        Compare(std::move(result.graph), RoomFor(uncompressed, result.report));
    RETURN_IF_ERROR(Explain(verdict, uncompressed, result.report));
  }
  return Rewrite(options_);
}

absl::StatusOr<std::string> Verification::Check(Subject result,
                                                const Report& report) const {
  if (!verifier_) return absl::InternalError("nothing was optimized yet");
  const Verdict verdict = verifier_->Check(
      loader_ == Loader::kInOriginal && original_.model != nullptr
          ? Subject(result.graph, *original_.model)
          : result,
      RoomFor(options_, report));
  RETURN_IF_ERROR(Explain(verdict, options_, report));
  return verdict.message;
}

absl::StatusOr<Optimized> Verification::Rewrite(
    const OptimizeOptions& options) const {
  const Model* model = original_.model;
  return model != nullptr
             ? OptimizeDeferred(original_.graph, options, model->weights.get())
             : graft::Optimize(original_.graph, options);
}

absl::Status Verification::RunReference() {
  ASSIGN_OR_RETURN(Optimized reference, Rewrite(OnlyPremises(options_)));
  Model storage;
  verifier_.emplace(LikeOriginal(std::move(reference.graph), storage), how_);
  return absl::OkStatus();
}

Subject Verification::LikeOriginal(GraphDef graph, Model& storage) const {
  storage.graph = std::move(graph);
  if (original_.model == nullptr) return storage.graph;
  const Model& original = *original_.model;
  if (loader_ == Loader::kInOriginal) return {storage.graph, original};
  storage.meta = original.meta;
  storage.folder = original.folder;
  storage.checkpoint = original.checkpoint;
  storage.weights = original.weights;
  std::set<std::string> bound;
  for (const auto& [name, value] : options_.constants) {
    bound.emplace(ParseTensorName(name).node);
  }
  RefreshSignatures(storage, bound);
  return storage;
}

Verdict Verification::Compare(GraphDef graph, double room) const {
  Model storage;
  return verifier_->Check(LikeOriginal(std::move(graph), storage), room);
}

absl::Status Verification::Explain(const Verdict& verdict,
                                   const OptimizeOptions& options,
                                   const Report& report) const {
  if (options.cancelled != nullptr && *options.cancelled) {
    return absl::CancelledError("the verification was cancelled");
  }
  if (verdict.outcome == Outcome::kSame) return absl::OkStatus();
  if (verdict.outcome == Outcome::kNotVerified) {
    return absl::UnimplementedError(verdict.message);
  }
  ASSIGN_OR_RETURN(
      const std::string fault,
      FindFault(options, report.rewrites, RoomFor(options, report)));
  return absl::DataLossError(absl::StrCat(verdict.message, "\n", fault));
}

// The result of `count` rewrites was wrong. Finds the fewest that are.
absl::StatusOr<std::string> Verification::FindFault(OptimizeOptions options,
                                                    int64_t count,
                                                    double room) const {
  const auto is_wrong = [&](int64_t rewrites) -> absl::StatusOr<bool> {
    options.max_rewrites = rewrites;
    ASSIGN_OR_RETURN(Optimized partial, Rewrite(options));
    return Compare(std::move(partial.graph), room).outcome ==
           Outcome::kDifferent;
  };
  ASSIGN_OR_RETURN(bool wrong, is_wrong(count));
  if (!wrong) return "No rewrite is at fault, but the model made of the graph";
  for (int64_t good = 0; count - good > 1;) {
    const int64_t middle = good + (count - good) / 2;
    ASSIGN_OR_RETURN(wrong, is_wrong(middle));
    (wrong ? count : good) = middle;
  }
  options.max_rewrites = count;
  options.detailed_report = true;
  ASSIGN_OR_RETURN(const Optimized partial, Rewrite(options));
  std::string fault =
      absl::StrCat("The first rewrite at fault is number ", count);
  const auto& history = partial.report.history;
  const auto event = std::ranges::find(history, count, &Report::Event::rewrite);
  if (event == history.end()) return fault;
  absl::StrAppend(&fault, ": ", event->rule, ", on node '", event->node, "'");
  if (!event->function.empty()) {
    absl::StrAppend(&fault, " of function '", event->function, "'");
  }
  return fault;
}

}  // namespace graft
