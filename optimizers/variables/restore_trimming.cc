#include "optimizers/variables/restore_trimming.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/effects.h"
#include "graph/analysis/functional.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/function_body.h"
#include "graph/ops/signature.h"
#include "optimizers/variables/restores.h"
#include "optimizers/variables/state.h"

namespace graft {
namespace {

// What is known of a tensor; most have no entry.
enum class Fact : uint8_t {
  kGone,  // It is the handle of state that is gone.
  kPath,  // It is computed from the checkpoint's path.
};
using Facts = absl::flat_hash_map<Output, Fact>;

// Those that waited for `node` now wait for `sources`.
absl::Status Redirect(MutableGraphView& graph, Node node,
                      const std::vector<Node>& sources) {
  for (const Node user :
       std::vector(node.control_users().begin(), node.control_users().end())) {
    RETURN_IF_ERROR(graph.RemoveControl(user, node));
    for (const Node source : sources) {
      RETURN_IF_ERROR(graph.AddControl(user, source));
    }
  }
  return absl::OkStatus();
}

// Nothing waits for `node` any more, but all else keeps its order.
absl::Status Bypass(MutableGraphView& graph, Node node) {
  return Redirect(graph, node,
                  {node.controls().begin(), node.controls().end()});
}

class Trimmer {
 public:
  explicit Trimmer(const FunctionLibrary& library) : effects_(library) {}

  // Returns the nodes that are still needed. Recurses into calls.
  absl::StatusOr<std::vector<Node>> Trim(MutableGraphView& graph,
                                         std::vector<Node> roots, Facts facts,
                                         int depth) {
    std::vector<Node> reads;
    absl::flat_hash_set<Node> dropped;
    for (const Node node : Ancestors(graph, roots)) {
      const auto takes = [&](Fact fact) {
        return std::ranges::any_of(node.inputs(), [&](Output input) {
          const auto found = facts.find(input);
          return found != facts.end() && found->second == fact;
        });
      };
      if (node.op() == op::k_Retval) continue;
      if (node.op() == op::kRestoreV2) {
        reads.push_back(node);
      } else if (IsIdentity(node)) {
        for (int i = 0; i < node.num_inputs(); ++i) {
          Forward(facts, node.input(i), facts, node.output(i));
        }
      } else if (IsCall(node) && (takes(Fact::kGone) || takes(Fact::kPath))) {
        if (takes(Fact::kPath)) NotePaths(node, facts);
        RETURN_IF_ERROR(TrimCall(graph, node, facts, depth));
      } else if (takes(Fact::kGone) && node.num_uses() == 0 &&
                 effects_.Of(node) == Effect::kWritesState) {
        RETURN_IF_ERROR(Bypass(graph, node));
        dropped.insert(node);
      } else if (takes(Fact::kPath)) {
        use_.reads_unknown |= effects_.Of(node) != Effect::kPure;
        NotePaths(node, facts);
      }
    }
    std::erase_if(roots, [&](Node root) { return dropped.contains(root); });
    const std::vector<Node> live = UnorderedAncestors(roots);
    const absl::flat_hash_set<Node> is_live(live.begin(), live.end());
    for (const Node read : reads) {
      RETURN_IF_ERROR(Narrow(graph, read, is_live));
    }
    return UnorderedAncestors(roots);
  }

  CheckpointUse TakeUse() { return std::move(use_); }

 private:
  static void Forward(const Facts& source, Output from, Facts& target,
                      Output to) {
    const auto found = source.find(from);
    if (found != source.end()) target.insert_or_assign(to, Fact(found->second));
  }

  static void NotePaths(Node node, Facts& facts) {
    for (int port = 0; port < node.num_outputs(); ++port) {
      facts[node.output(port)] = Fact::kPath;
    }
  }

  // Replaces a RestoreV2 by one that reads only what live nodes use.
  absl::Status Narrow(MutableGraphView& graph, Node read,
                      const absl::flat_hash_set<Node>& live) {
    const std::vector<std::optional<CheckpointKey>> keys = KeysReadBy(read);
    if (std::ranges::any_of(keys, [](const auto& key) { return !key; })) {
      use_.reads_unknown = true;
      return absl::OkStatus();
    }
    std::vector<CheckpointKey> kept;
    DTypes types;
    std::vector<std::vector<Use>> uses_by_port;
    for (int port = 0; port < read.num_outputs(); ++port) {
      const Output tensor = read.output(port);
      std::vector<Use> uses(tensor.uses().begin(), tensor.uses().end());
      std::erase_if(uses, [&](Use use) { return !live.contains(use.node); });
      const CheckpointKey key = keys[port].value_or(CheckpointKey());
      (uses.empty() ? use_.no_longer_read : use_.read).insert(key.name);
      if (uses.empty()) continue;
      kept.push_back(key);
      types.push_back(tensor.dtype());
      uses_by_port.push_back(std::move(uses));
    }
    if (kept.size() == keys.size()) return absl::OkStatus();
    if (kept.empty()) return Bypass(graph, read);
    ASSIGN_OR_RETURN(const Node narrow,
                     AddRead(graph, read.input(0), kept, types));
    RETURN_IF_ERROR(graph.SetDevice(narrow, read.device()));
    for (const Node source : read.controls()) {
      RETURN_IF_ERROR(graph.AddControl(narrow, source));
    }
    for (int port = 0; port < narrow.num_outputs(); ++port) {
      for (const Use use : uses_by_port[port]) {
        RETURN_IF_ERROR(
            graph.SetInput(use.node, use.index, narrow.output(port)));
      }
    }
    return Redirect(graph, read, {narrow});
  }

  // A function runs its effects even if no result waits for them.
  std::vector<Node> RootsOf(const FunctionBody& body) {
    std::vector<Node> roots = body.view().nodes();
    std::erase_if(roots, [&](Node node) {
      return node.op() == op::kRestoreV2 || node.op() == op::k_Arg ||
             effects_.Of(node) != Effect::kWritesState;
    });
    roots.insert(roots.end(), body.results().begin(), body.results().end());
    roots.insert(roots.end(), body.control_results().begin(),
                 body.control_results().end());
    return roots;
  }

  absl::Status TrimCall(MutableGraphView& graph, Node call, const Facts& facts,
                        int depth) {
    const NameAttrList callee = CalledFunction(call).value_or(NameAttrList());
    ASSIGN_OR_RETURN(FunctionBody body, FunctionBody::Open(callee, graph));
    budget_ -= body.view().num_nodes();
    if (depth == kMaxCallDepth || budget_ < 0) {
      return Invalid("the calls of the restore op nest too deeply to follow");
    }
    if (std::ssize(body.args()) != call.num_inputs()) {
      return Invalid("node '", call.name(), "' does not fit the arguments of '",
                     callee.name(), "'");
    }
    Facts inside;
    for (int i = 0; i < call.num_inputs(); ++i) {
      Forward(facts, call.input(i), inside, body.args()[i]);
    }
    ASSIGN_OR_RETURN(
        std::vector<Node> live,
        Trim(body.view(), RootsOf(body), std::move(inside), depth + 1));
    live.insert(live.end(), body.args().begin(), body.args().end());
    RETURN_IF_ERROR(KeepOnlyNodes(body.view(), live));

    Outputs operands;
    DTypes types;
    for (const Output operand : call.inputs()) {
      const Node arg = body.args()[operands.size()];
      if (!arg.has_users()) {
        RETURN_IF_ERROR(body.RemoveArg(static_cast<int>(operands.size())));
        continue;
      }
      operands.push_back(operand);
      types.push_back(arg.output().dtype());
    }
    ASSIGN_OR_RETURN(FunctionDef function, body.ToFunctionDef());
    const std::string name =
        graph.library().UniqueName(callee.name() + "_trimmed");
    function.mutable_signature()->set_name(name);
    RETURN_IF_ERROR(graph.library().Add(std::move(function)));

    NodeBuilder trimmed = NodeBuilder::Like(call);
    if (const auto named = MutableFunctions(trimmed.def()); named.empty()) {
      trimmed.def().set_op(name);
    } else {
      named[0]->Clear();
      named[0]->set_name(name);
      trimmed.Set({{"Tin", types}});
    }
    return trimmed.Inputs(operands).Update(graph, call);
  }

  EffectAnalysis effects_;
  CheckpointUse use_;
  int64_t budget_ = 1 << 22;  // Nodes in called functions.
};

}  // namespace

absl::StatusOr<CheckpointUse> TrimRestoreOp(
    MutableGraphView& graph, Node root, Output checkpoint_path,
    absl::FunctionRef<bool(Node)> is_gone) {
  Facts facts = {{checkpoint_path, Fact::kPath}};
  for (const Node node : UnorderedAncestors({root})) {
    if (HoldsState(node) && is_gone(node)) facts[node] = Fact::kGone;
  }
  Trimmer trimmer(graph.library());
  RETURN_IF_ERROR(trimmer.Trim(graph, {root}, std::move(facts), 0).status());
  return trimmer.TakeUse();
}

}  // namespace graft
