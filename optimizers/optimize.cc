#include "optimizers/optimize.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "graph/base/canonical_bytes.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/constant.h"
#include "optimizers/composite/library.h"
#include "optimizers/driver/premises.h"
#include "optimizers/driver/schedule.h"
#include "optimizers/driver/selection.h"
#include "optimizers/engine/context.h"
#include "optimizers/extensions.h"
#include "optimizers/optimize_deferred.h"
#include "optimizers/report/measure.h"
#include "optimizers/rules/layers/batch_norm_reasons.h"

namespace graft {
namespace {

// In proportion to the graph, with room to spare for a small one. The figures
// are in docs/limits.md.
Budgets BudgetsFor(const MutableGraphView& graph) {
  int64_t nodes = graph.num_nodes();
  int64_t bytes = 0;
  for (const Node node : graph.nodes()) bytes += StoredBytes(node);
  for (const auto& function : graph.library().functions()) {
    nodes += function->node_def_size();
    for (const NodeDef& def : function->node_def()) bytes += StoredBytes(def);
  }
  // Weights that no GraphDef could hold may not fit in memory either.
  const bool is_huge = bytes > std::numeric_limits<int32_t>::max();
  return {.constant_growth = (256 << 10) + bytes / 2 + 16 * nodes,
          .fold_work = (int64_t{1} << 28) + 64 * bytes + 1024 * nodes,
          .inlined_nodes = 50'000 + 16 * nodes,
          .inlined_bytes = (16 << 20) + 4 * bytes,
          .loaded_bytes = is_huge ? bytes / 20 : Budgets().loaded_bytes};
}

Customs CustomsOf(const Extensions* extensions) {
  if (extensions == nullptr) return {};
  return {&extensions->ops(), &extensions->shape_functions(),
          &extensions->kernels(), extensions->rules(), extensions->passes()};
}

// Batch norms are examined right after simplification, before a later phase
// lowers them or changes the layers in front of them.
absl::Status RunSteps(absl::Span<const Selection::Step> steps,
                      EngineContext& main) {
  const size_t early = std::ranges::count_if(
      steps, [](const auto& step) { return step.phase <= Phase::kSimplify; });
  RETURN_IF_ERROR(RunSchedule(steps.first(early), main));
  if (main.options().detailed_report) ExplainRemainingBatchNorms(main);
  return RunSchedule(steps.subspan(early), main);
}

// If there are `packed` nodes, the result's nodes take their place.
absl::StatusOr<Optimized> RunPasses(GraphDef graph, PackedNodes* packed,
                                    const OptimizeOptions& options,
                                    const Customs& customs) {
  ASSIGN_OR_RETURN(Selection selection, SelectPasses(options, customs));
  const bool is_packed = packed != nullptr && !packed->empty();
  ASSIGN_OR_RETURN(
      MutableGraphView view,
      is_packed ? MutableGraphView::Create(std::move(graph), std::move(*packed),
                                           customs.ops)
                : MutableGraphView::Create(std::move(graph), customs.ops));
  RETURN_IF_ERROR(Validate(view));
  ASSIGN_OR_RETURN(Endpoints endpoints,
                   PrepareEndpoints(view, options, customs.shape_functions));

  Run run(options, view,
          {std::move(selection.target), customs, std::move(selection.skipped),
           BudgetsFor(view)});
  EngineContext main(run, view, nullptr,
                     NodesOf({.fetches = endpoints.fetches}),
                     std::move(endpoints.feeds));
  Report& report = run.report();
  report.fetches = options.fetches.empty()
                       ? NamesOf({.fetches = endpoints.fetches}).fetches
                       : options.fetches;
  report.before = Measure(main);
  RETURN_IF_ERROR(RunSteps(selection.steps, main));
  report.after = Measure(main);
  return Optimized{
      is_packed ? std::move(view).Release(*packed) : std::move(view).Release(),
      std::move(report)};
}

absl::StatusOr<Optimized> RunWithComposites(GraphDef graph, PackedNodes* packed,
                                            const OptimizeOptions& options) {
  Customs customs = CustomsOf(options.extensions);
  if (options.composites == nullptr && options.decompose.empty()) {
    return RunPasses(std::move(graph), packed, options, customs);
  }
  const CompositeLibrary none;
  ASSIGN_OR_RETURN(const CompositeLibrary library,
                   (options.composites ? *options.composites : none)
                       .WithBuiltins(options.decompose));
  // The run has to know the signatures and shapes of the composite ops.
  OpRegistry ops = customs.ops ? *customs.ops : OpRegistry();
  ShapeRegistry shape_functions =
      customs.shape_functions ? *customs.shape_functions : ShapeRegistry();
  library.RegisterOps(ops);
  shape_functions.set_fallback(library.ShapeFallback());
  customs.ops = &ops;
  customs.shape_functions = &shape_functions;
  OptimizeOptions widened = options;
  widened.composites = &library;
  widened.decompose = library.ops();
  return RunPasses(std::move(graph), packed, widened, customs);
}

}  // namespace

absl::StatusOr<Optimized> Optimize(GraphDef graph,
                                   const OptimizeOptions& options) {
  RETURN_IF_ERROR(LoadDeferredWeights(graph));
  return RunWithComposites(std::move(graph), nullptr, options);
}

absl::StatusOr<Optimized> OptimizeDeferred(GraphDef graph,
                                           const OptimizeOptions& options,
                                           const WeightStore* weights,
                                           PackedNodes* packed) {
  absl::StatusOr<Optimized> result =
      RunWithComposites(std::move(graph), packed, options);
  if (weights != nullptr) RETURN_IF_ERROR(weights->status());
  return result;
}

absl::StatusOr<std::string> OptimizeSerialized(absl::string_view graph,
                                               const OptimizeOptions& options,
                                               Report* report) {
  constexpr size_t kLargest = std::numeric_limits<int>::max();
  GraphDef parsed;
  if (graph.size() > kLargest ||
      !parsed.ParseFromArray(graph.data(), static_cast<int>(graph.size()))) {
    return Invalid("the bytes are not a binary GraphDef");
  }
  ASSIGN_OR_RETURN(Optimized result, Optimize(std::move(parsed), options));
  if (result.graph.ByteSizeLong() > kLargest) {
    return absl::ResourceExhaustedError("the result is larger than 2 GiB");
  }
  if (report != nullptr) *report = std::move(result.report);
  return CanonicalBytes(result.graph);
}

absl::Status CheckOptions(const OptimizeOptions& options) {
  return SelectPasses(options, CustomsOf(options.extensions)).status();
}

bool SelectsFreezing(const OptimizeOptions& options) {
  const absl::StatusOr<Selection> selection =
      SelectPasses(options, CustomsOf(options.extensions));
  return selection.ok() && selection->Runs(Phase::kFreeze);
}

std::vector<PassListing> ListPasses(const Extensions* extensions) {
  return ListNames(CustomsOf(extensions));
}

}  // namespace graft
