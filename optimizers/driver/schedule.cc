#include "optimizers/driver/schedule.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/analysis/effects.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "optimizers/driver/sweep.h"

namespace graft {
namespace {

// Real graphs settle in a few rounds. The caps bound the time on the others,
// which are then left correct but not fully optimized.
constexpr size_t kMaxRoundsPerGraph = 24;
constexpr int kMaxRoundsOverFunctions = 8;

// A pass, or a sweep of several.
struct Step {
  PassId id;
  const std::function<absl::Status(PassContext&)>* run = nullptr;
  std::unique_ptr<Sweep> sweep;
};

absl::Status CheckGraph(const PassContext& context) {
  RETURN_IF_ERROR(context.graph().CheckInvariants());
  if (std::ranges::any_of(context.fetches(), &Node::deleted)) {
    return Invalid("a fetched node was deleted");
  }
  return Validate(context.graph());
}

// Returns whether the step changed anything.
absl::StatusOr<bool> RunStep(const Step& step, EngineContext& context) {
  Run& run = context.run();
  const int64_t rewrites = run.report().rewrites;
  const int64_t edits = context.graph().num_edits();
  run.EnterPass(step.id);
  RETURN_IF_ERROR(run.Poll());
  context.RefreshBuffers();
  if (step.sweep) {
    RETURN_IF_ERROR(step.sweep->Perform(context));
  } else {
    const Run::Timer timer(run);
    RETURN_IF_ERROR((*step.run)(context));
  }
  context.history().EndPass(run.pass());
  if (context.options().check_invariants) {
    if (const absl::Status status = CheckGraph(context); !status.ok()) {
      return absl::InternalError(
          absl::StrCat(step.sweep ? "the sweep" : run.pass(),
                       " broke the graph: ", status.message()));
    }
  }
  // The sweep also edits when it stages a replacement and drops it.
  return run.report().rewrites > rewrites ||
         (!step.sweep && context.graph().num_edits() > edits);
}

class Stage {
 public:
  bool empty() const { return steps_.empty(); }

  void Add(const work::Repeated& work, PassId id, Run&) {
    drops_unused_functions_ |= work.drops_unused_functions;
    steps_.push_back({id, &work.run});
  }
  void Add(work::Inlining, PassId id, Run&) { SweepOf(id).EnableInlining(id); }
  void Add(work::Merging, PassId id, Run&) { SweepOf(id).EnableMerging(id); }
  void Add(const work::Rules& work, PassId id, Run& run) {
    Sweep& sweep = SweepOf(id);
    for (const Rule& rule : work.rules) {
      if (rule.float_math <= run.options().float_math &&
          !run.IsSkipped(rule.name)) {
        sweep.AddRule(id, rule);
      }
    }
  }

  // The main graph goes first, so that functions which it inlines or drops are
  // never optimized on their own. A changed function may let its callers trim.
  absl::Status Finish(EngineContext& main) {
    for (int round = 0; round < kMaxRoundsOverFunctions && !empty(); ++round) {
      RETURN_IF_ERROR(Settle(main).status());
      main.run().ForgetSurvey();
      ASSIGN_OR_RETURN(const bool changed, SettleFunctions(main));
      if (!changed) break;
    }
    return absl::OkStatus();
  }

 private:
  // A name alone would not do: a new function may get that of a pruned one.
  struct Settled {
    std::weak_ptr<const FunctionDef> function;
    FunctionRole role;
  };

  // The sweep that the local pass `id` joins.
  Sweep& SweepOf(PassId id) {
    if (steps_.empty() || !steps_.back().sweep) {
      steps_.push_back({.id = id, .sweep = std::make_unique<Sweep>()});
    }
    return *steps_.back().sweep;
  }

  absl::StatusOr<bool> Settle(EngineContext& context) const {
    bool changed = false;
    size_t quiet = 0;
    for (size_t i = 0;
         quiet < steps_.size() && i < kMaxRoundsPerGraph * steps_.size() &&
         !context.run().ReachedMaxRewrites();
         ++i) {
      ASSIGN_OR_RETURN(const bool step_changed,
                       RunStep(steps_[i % steps_.size()], context));
      quiet = step_changed ? 0 : quiet + 1;
      changed |= step_changed;
    }
    return changed;
  }

  absl::StatusOr<bool> SettleFunctions(PassContext& main) {
    const FunctionLibrary& library = main.graph().library();
    if (library.size() == 0) return false;
    const FunctionRoles roles = RunOf(main).survey().roles;
    std::vector<std::string> pending = CalleesOf(main.graph());
    if (!drops_unused_functions_) {
      std::ranges::move(library.names(), std::back_inserter(pending));
    }
    absl::flat_hash_set<std::string> seen;
    absl::flat_hash_set<std::string> changed;
    for (size_t i = 0; i < pending.size(); ++i) {
      const std::string name = pending[i];
      if (!seen.insert(name).second || !library.Find(name)) continue;
      const auto was_changed = [&](const std::string& callee) {
        return changed_.contains(callee);
      };
      // A new function starts with a cautious role, which the next round lifts.
      const FunctionRole role = roles.Of(*library.Find(name));
      Settled& settled = settled_[name];
      if (settled.function.lock() != library.Find(name) ||
          settled.role != role ||
          std::ranges::any_of(CalleesOf(*library.Find(name), library),
                              was_changed)) {
        const auto settle = [&](PassContext& body) -> absl::Status {
          // A rewrite that keeps the values need not keep the gradient that
          // TensorFlow derives from the nodes.
          if (EngineContext::Of(body).role().differentiated) {
            return absl::OkStatus();
          }
          ASSIGN_OR_RETURN(const bool body_changed,
                           Settle(EngineContext::Of(body)));
          if (body_changed) changed.insert(name);
          return absl::OkStatus();
        };
        RETURN_IF_ERROR(main.VisitFunction(name, settle).status());
        settled = {library.Find(name), role};
      }
      for (std::string& callee : CalleesOf(*library.Find(name), library)) {
        pending.push_back(std::move(callee));
      }
    }
    changed_ = std::move(changed);
    return !changed_.empty();
  }

  std::vector<Step> steps_;
  bool drops_unused_functions_ = false;
  absl::flat_hash_map<std::string, Settled> settled_;
  absl::flat_hash_set<std::string> changed_;  // In the last round.
};

}  // namespace

absl::Status RunSchedule(absl::Span<const Selection::Step> steps,
                         EngineContext& main) {
  Run& run = main.run();
  Stage stage;
  const auto end_stage = [&] { return std::exchange(stage, {}).Finish(main); };
  for (size_t i = 0; i < steps.size(); ++i) {
    if (i > 0 && steps[i].phase != steps[i - 1].phase) {
      RETURN_IF_ERROR(end_stage());
    }
    const PassEntry& pass = *steps[i].pass;
    const auto schedule = [&]<typename Work>(const Work& work) -> absl::Status {
      if constexpr (std::is_same_v<Work, work::Once>) {
        RETURN_IF_ERROR(end_stage());
        RETURN_IF_ERROR(
            RunStep({run.AddPass(pass.name), &work.run}, main).status());
        run.ForgetSurvey();
        main.FindBuffers();
      } else if constexpr (!std::is_same_v<Work, work::OnModel>) {
        stage.Add(work, run.AddPass(pass.name), run);
      }
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(std::visit(schedule, pass.work));
  }
  return end_stage();
}

}  // namespace graft
