#include "optimizers/driver/pass_table.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "optimizers/composite/decomposer.h"
#include "optimizers/data/data_passes.h"
#include "optimizers/passes/annotate_shapes.h"
#include "optimizers/passes/passes.h"
#include "optimizers/rules/rules.h"
#include "optimizers/unroll/unroll.h"
#include "optimizers/variables/mark_initialized.h"

namespace graft {
namespace {

using enum Phase;
using enum PassEntry::When;
using work::Once;
using work::Repeated;
using work::Rules;

// Passes that only work well in this order.
struct Precedence {
  const char* first;
  const char* second;
  const char* reason;
};
constexpr Precedence kOrder[] = {
    {"prune", "inline", "a call that nothing needs would be copied in vain"},
    {"branches", "inline", "a call in a dead branch would be copied in vain"},
    {"identity", "constfold", "folding an Identity would copy its constant"},
    {"constfold", "algebra", "removing a node is better than improving it"},
    {"transpose", "contraction", "transposes cancel before any is absorbed"},
    {"batch_norm", "fusion", "a fused op takes no further folding"},
};

// Each rule once, though targets may share it.
Rules RulesOf(absl::Span<const TargetInfo> targets,
              std::vector<Rule> (*TargetInfo::*list)()) {
  Rules all;
  for (const TargetInfo& target : targets) {
    if (target.*list == nullptr) continue;
    for (Rule& rule : (target.*list)()) {
      if (std::ranges::count(all.rules, rule.name, &Rule::name) > 0) continue;
      all.rules.push_back(std::move(rule));
    }
  }
  return all;
}

PassEntry WhereNamed(const Pass& pass) {
  PassEntry entry = {std::nullopt, kIfNamed, pass.name, pass.summary,
                     Once{pass.run}};
  if (pass.schedule == Pass::Schedule::kToFixedPoint) {
    entry.work = Repeated{pass.run};
  }
  return entry;
}

}  // namespace

std::vector<PassEntry> AllPasses(const OptimizeOptions& options,
                                 const Customs& customs,
                                 absl::Span<const TargetInfo> targets) {
  const auto any_target_has = [&](auto TargetInfo::* field) {
    return std::ranges::any_of(
        targets, [&](const TargetInfo& t) { return t.*field != nullptr; });
  };
  const auto as_targets_prefer = [&](const char* name) {
    const auto prefers = [&](const TargetInfo& target) {
      return std::ranges::count(target.preferred_passes, name) > 0;
    };
    return std::ranges::all_of(targets, prefers) ? kByDefault : kIfNamed;
  };
  std::vector<PassEntry> table;
  const auto add = [&](PassEntry entry) { table.push_back(std::move(entry)); };
  const auto simplify = [&](const char* name, const char* summary, auto work) {
    add({kSimplify, kByDefault, name, summary, std::move(work)});
  };

  // Freezing goes with any passes but the one that works on variables.
  const bool keeps_variables =
      options.passes == std::vector<std::string>{"none"} ||
      std::ranges::count(options.passes, "mark_initialized_variables") > 0;
  add({kFreeze, keeps_variables ? kIfNamed : kAlways, "freeze",
       "Turns the variables of a model into constants", work::OnModel{}});
  add({kDecompose, options.composites ? kByDefault : kNever, "decompose",
       "Replaces composite ops by their definitions", Once{DecomposePass}});

  simplify("prune", "Removes nodes and functions that no fetch needs",
           Repeated{Prune, /*drops_unused_functions=*/true});
  simplify("branches", "Removes branches that a Switch never takes",
           Repeated{RemoveDeadBranches});
  simplify("control_edges", "Removes control edges that order or guard nothing",
           Repeated{RemoveControlEdges});
  simplify("inline", "Replaces calls by the bodies of their functions",
           work::Inlining{});
  simplify("identity", "Bypasses Identity and NoOp nodes",
           Rules{IdentityRules()});
  simplify("constfold", "Computes what does not depend on the inputs",
           Rules{FoldRules()});
  simplify("custom_rules", "The rules that a program has registered",
           Rules{{customs.rules.begin(), customs.rules.end()}});
  simplify("functional", "Resolves If, Case and While where it can",
           Rules{FunctionalRules()});
  simplify("algebra", "Exact identities of binary ops", Rules{AlgebraRules()});
  simplify("unary", "Exact identities of unary ops and casts",
           Rules{UnaryRules()});
  simplify("dropout", "Removes dropout that keeps every element",
           Rules{DropoutRules()});
  simplify("reshape", "Removes and merges reshapes and their arithmetic",
           Rules{ReshapeRules()});
  simplify("slice", "Simplifies slices, packs, splits, concats and pads",
           Rules{SliceRules()});
  simplify("transpose", "Moves transposes on until they cancel",
           Rules{TransposeRules()});
  simplify("regions", "Cancels layout changes around elementwise ops",
           Rules{RegionRules()});
  simplify("contraction", "Lets MatMul and Einsum absorb layout changes",
           Rules{ContractionRules()});
  simplify("batch_norm", "Folds constant scales and shifts into weights",
           Rules{BatchNormRules()});
  simplify("norms", "Keeps TensorFlow from fusing a norm wrongly",
           Rules{NormRules()});
  simplify("reshaped_layers", "Sees through the reshapes around Keras's layers",
           Rules{ReshapedLayerRules()});
  simplify("convolution", "Lets convolutions absorb padding and dilation",
           Rules{ConvolutionRules()});
  simplify("fast_math", "Identities that are exact only for integers",
           Rules{FastMathRules()});
  simplify("cse", "Merges equal nodes, constants and shape computations",
           work::Merging{});
  simplify("loops",
           "Simplifies Switch/Merge loops that never run, and their invariant "
           "variables",
           Repeated{SimplifyLoops});
  simplify("signatures", "Drops unused arguments, results and While variables",
           Repeated{TrimSignatures});
  add({kSimplify, as_targets_prefer("hoist_projections"), "hoist_projections",
       "Multiplies all of a recurrent layer's inputs by their weights at once",
       Repeated{HoistProjections}});
  add({kSimplify, kIfNamed, "strip_gradient_ops",
       "Removes StopGradient, PreventGradient and custom gradients",
       Repeated{StripGradientOps}});
  add({kSimplify, kIfNamed, "debug_stripper",
       "Removes Assert, CheckNumerics and Print", Rules{DebugRules()}});
  add({kSimplify, kIfNamed, "clear_devices", "Forgets devices and colocation",
       Repeated{ClearDevices}});
  add({kSimplify, kIfNamed, "unroll",
       "Unrolls loops of a known trip count, with their lists and arrays",
       Repeated{Unroll}});
  add({kSimplify,
       options.precision == Precision::kUnchanged ? kIfNamed : kAlways,
       "precision", "Computes in float32 what was float16 or bfloat16",
       Repeated{ComputeInFloat32}});

  add({kRelayout, options.layout == Layout::kUnchanged ? kIfNamed : kAlways,
       "layout", "Gives images the chosen layout, which by default is NHWC",
       Rules{LayoutRules()}});
  add({kLower, any_target_has(&TargetInfo::lowerings) ? kAlways : kNever,
       "lower", "Replaces what the target cannot run",
       RulesOf(targets, &TargetInfo::lowerings)});
  add({kFuse, any_target_has(&TargetInfo::fusions) ? kByDefault : kNever,
       "fusion", "Uses the target's fused kernels",
       RulesOf(targets, &TargetInfo::fusions)});
  add({kCompress, options.weights == Weights::kUnchanged ? kNever : kAlways,
       "weights", "Stores large weights in the chosen type",
       Once{CompressWeights}});
  add({kCheck, kByDefault, "hide_contradictions",
       "Hides from TensorFlow's importer the shapes that it would refuse, "
       "as in a branch that never runs",
       Once{HideContradictions}});
  add({kCheck, any_target_has(&TargetInfo::objection) ? kAlways : kNever,
       "check_target", "Fails if a node is left that the target cannot run",
       Once{CheckTarget}});
  add({kCheck, any_target_has(&TargetInfo::finish) ? kAlways : kNever,
       "finish_target", "Spells the graph as the target's importer needs it",
       Once{FinishForTarget}});

  add(WhereNamed({"annotate_shapes", "Writes inferred shapes to _output_shapes",
                  AnnotateShapes}));
  add(WhereNamed(
      {"mark_initialized_variables",
       "Sets _is_initialized on each VarHandleOp, from a variable store",
       MarkInitializedVariablesPass}));
  for (const Pass& pass : DataPasses()) add(WhereNamed(pass));
  for (const Pass& pass : customs.passes) add(WhereNamed(pass));
  return table;
}

std::vector<PassGroup> AllGroups(absl::Span<const PassEntry> passes) {
  std::vector<std::string> defaults;
  for (const PassEntry& pass : passes) {
    if (pass.when == kByDefault) defaults.push_back(pass.name);
  }
  return {
      {"default", "All that is safe for any graph", std::move(defaults)},
      {"none", "Only converts the file", {}},
      {"tf_data",
       "The tf.data rewrites that keep the elements and their order",
       {std::begin(kTfDataGroup), std::end(kTfDataGroup)}},
      // Grappler's names.
      {"arithmetic",
       "",
       {"algebra", "unary", "reshape", "slice", "transpose", "regions",
        "contraction", "fast_math", "cse"}},
      {"common_subgraph_elimination", "", {"cse"}},
      {"dependency", "", {"control_edges", "identity"}},
      {"function", "", {"inline", "signatures"}},
      {"loop", "", {"functional", "branches", "loops", "signatures"}},
      {"pruning", "", {"prune"}},
      {"remap", "", {"batch_norm", "reshaped_layers", "convolution", "fusion"}},
      {"shape", "", {"reshape", "slice"}},
  };
}

absl::Status CheckOrder(absl::Span<const PassEntry> passes) {
  Phase latest = kFreeze;
  for (const PassEntry& pass : passes) {
    if (pass.phase.value_or(latest) < latest) {
      return absl::InternalError(
          absl::StrCat("pass ", pass.name, " is listed after a later phase"));
    }
    latest = pass.phase.value_or(latest);
  }
  for (const auto& [first, second, reason] : kOrder) {
    const auto a = std::ranges::find(passes, first, &PassEntry::name);
    const auto b = std::ranges::find(passes, second, &PassEntry::name);
    if (b == passes.end() || a >= b) {
      return absl::InternalError(absl::StrCat(
          "pass ", first, " must come before ", second, ": ", reason));
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
