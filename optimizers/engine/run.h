// The state of one call of Optimize: its limits, budgets and report.
#ifndef GRAFT_OPTIMIZERS_ENGINE_RUN_H_
#define GRAFT_OPTIMIZERS_ENGINE_RUN_H_

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "graph/analysis/buffers.h"
#include "graph/analysis/demand.h"
#include "graph/analysis/effects.h"
#include "optimizers/engine/customs.h"
#include "optimizers/engine/legality.h"
#include "optimizers/engine/recent_constants.h"
#include "optimizers/options.h"
#include "optimizers/report.h"

namespace graft {

// What the whole run may still spend. Past one of these, a rewrite is skipped.
struct Budgets {
  int64_t constant_growth = 0;  // Bytes that folding may add to the graph.
  int64_t fold_work = 0;        // Arithmetic that folding may do.
  int64_t inlined_nodes = 0;    // Nodes that inlining may copy.
  int64_t inlined_bytes = 0;    // Bytes of constants that it may copy.
  // Bytes of deferred weights that rewrites may bring into memory.
  int64_t loaded_bytes = std::numeric_limits<int64_t>::max();
};

// An index into Report::passes.
using PassId = size_t;

class Run {
 public:
  using Clock = std::chrono::steady_clock;

  // What holds of the main graph together with all that it calls.
  struct Survey {
    FunctionRoles roles;
    bool has_writes = false;
    VolatileBuffers::Callers callers;
  };

  struct Setup {
    TargetInfo target;
    Customs customs;
    // The names of the passes and rules that are left out.
    absl::flat_hash_set<std::string> skipped;
    Budgets budgets;
  };

  Run(const OptimizeOptions& options, const MutableGraphView& main,
      Setup setup);

  const OptimizeOptions& options() const { return options_; }
  const Customs& customs() const { return customs_; }
  const Legality& legality() const { return legality_; }
  Report& report() { return report_; }
  EffectAnalysis& effects() { return effects_; }
  DemandAnalysis& demands() { return demands_; }
  // Made when it is first needed, and again after ForgetSurvey. An old one only
  // overstates, since rewrites add no effect and no chain of calls.
  const Survey& survey();
  void ForgetSurvey() { survey_.reset(); }
  Budgets& budgets() { return budgets_; }
  RecentConstants& recent_constants() { return recent_constants_; }

  // Takes a copy of `function` out of the budgets, if they allow it.
  bool ChargeForCopy(const FunctionDef& function);
  // The names of functions made from others, by a key that says how.
  absl::flat_hash_map<std::string, std::string>& derived_functions() {
    return derived_functions_;
  }

  bool IsSkipped(absl::string_view name) const {
    return skipped_.contains(name);
  }
  bool ReachedMaxRewrites() const {
    return options_.max_rewrites && report_.rewrites >= *options_.max_rewrites;
  }

  // Fails once the run is cancelled or past its deadline.
  absl::Status Poll() const;

  // The pass that rewrites are credited to.
  const std::string& pass() const { return report_.passes[pass_].name; }
  // Lists the pass in the report, if it is new there.
  PassId AddPass(absl::string_view name);
  void EnterPass(PassId pass) { pass_ = pass; }

  void CountRewrite(absl::string_view rule);
  void Decline(Report::Declined declined);
  void Warn(std::string message);

  // Adds its lifetime to the current pass and to `rule`, in a detailed report.
  class Timer {
   public:
    explicit Timer(Run& run, absl::string_view rule = "")
        : run_(run), rule_(rule) {
      if (run_.options_.detailed_report) start_ = Clock::now();
    }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() {
      if (run_.options_.detailed_report) Record();
    }

   private:
    void Record();

    Run& run_;
    absl::string_view rule_;
    Clock::time_point start_;
  };

 private:
  Report::Activity& RuleActivity(absl::string_view rule);

  const OptimizeOptions& options_;
  const MutableGraphView& main_;
  const Customs customs_;
  const Legality legality_;
  EffectAnalysis effects_;
  DemandAnalysis demands_;
  std::optional<Survey> survey_;
  absl::flat_hash_set<std::string> skipped_;
  Budgets budgets_;
  RecentConstants recent_constants_;
  Report report_;
  PassId pass_ = 0;
  absl::flat_hash_map<std::string, size_t> rule_index_;
  absl::flat_hash_map<std::string, std::string> derived_functions_;
  // Passes repeat, but each thing is said once.
  absl::flat_hash_set<std::string> said_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_ENGINE_RUN_H_
