// The last phase: names each kind of node that the target cannot run.

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "graph/analysis/call_graph.h"
#include "graph/base/status_macros.h"
#include "graph/op_families.h"
#include "optimizers/engine/context.h"
#include "optimizers/passes/passes.h"

namespace graft {
namespace {

struct Tally {
  int64_t count = 0;
  std::string example;
  std::string help;
};

// By Objection::kind.
using Tallies = std::map<std::string, Tally>;

void CountIllegalNodes(PassContext& context, Tallies& tallies) {
  const TargetInfo& target = RunOf(context).legality().target();
  GraphShapes shapes(context.graph(), ShapeOptionsFor(context));
  shapes.InferAll();
  for (const Node node : context.graph().nodes()) {
    // These stand for a function's interface, and are no ops of it.
    if (context.function() != nullptr && IsArgOrRetval(node)) continue;
    const std::optional<Objection> objection = target.objection({node, shapes});
    if (!objection) continue;
    Tally& tally = tallies[objection->kind];
    if (tally.count++ == 0) tally = {1, node.name(), objection->help};
  }
}

}  // namespace

absl::Status CheckTarget(PassContext& context) {
  // A run that is cut short to bisect a fault has not finished lowering.
  if (RunOf(context).ReachedMaxRewrites()) return absl::OkStatus();
  Tallies tallies;
  const auto count = [&](PassContext& graph) {
    CountIllegalNodes(graph, tallies);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(count(context));
  for (const std::string& name : ReachableFunctions(
           context.graph().library(), CalleesOf(context.graph()))) {
    RETURN_IF_ERROR(context.VisitFunction(name, count).status());
  }
  if (tallies.empty()) return absl::OkStatus();
  std::string message = absl::StrCat(
      "target ", RunOf(context).legality().target().name, " cannot run:");
  for (const auto& [kind, tally] : tallies) {
    absl::StrAppend(&message, "\n  ", kind, ": ", tally.count,
                    " node(s), such as '", tally.example, "'",
                    tally.help.empty() ? "" : "; ", tally.help);
  }
  return absl::FailedPreconditionError(message);
}

absl::Status FinishForTarget(PassContext& context) {
  const Run& run = RunOf(context);
  if (run.ReachedMaxRewrites()) return absl::OkStatus();
  return run.legality().target().finish(context);
}

}  // namespace graft
