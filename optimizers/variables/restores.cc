#include "optimizers/variables/restores.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/effects.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/edit/node_builder.h"
#include "graph/function_body.h"
#include "graph/variable_store.h"
#include "optimizers/variables/state.h"

namespace graft {

namespace {

std::optional<Tensor> StringsAt(Output tensor) {
  // Bounded, as a function's body has not been checked for cycles.
  for (int i = 0; i < 8 && tensor.node().op() == op::kIdentity; ++i) {
    tensor = tensor.node().input(0);
  }
  if (tensor.node().op() != op::kConst) return std::nullopt;
  const ConstValue constant(tensor.node());
  if (constant.dtype() != DT_STRING) return std::nullopt;
  absl::StatusOr<Tensor> value = constant.Copy();
  if (!value.ok()) return std::nullopt;
  return *std::move(value);
}

std::optional<std::string> Element(const std::optional<Tensor>& list,
                                   int index) {
  if (!list || index >= list->num_elements()) return std::nullopt;
  const auto stored = list->data<std::string>();
  return stored.empty() ? ""
                        : stored[std::min<size_t>(index, stored.size() - 1)];
}

}  // namespace

std::vector<std::optional<CheckpointKey>> KeysReadBy(Node read) {
  const std::optional<Tensor> names = StringsAt(read.input(1));
  const std::optional<Tensor> slices = read.op() == op::kRestore
                                           ? Tensor::Scalar(std::string())
                                           : StringsAt(read.input(2));
  std::vector<std::optional<CheckpointKey>> keys(read.num_outputs());
  for (int port = 0; port < read.num_outputs(); ++port) {
    const auto name = Element(names, port);
    const auto slice = Element(slices, port);
    if (name && slice) keys[port] = {*name, *slice};
  }
  return keys;
}

absl::StatusOr<Node> AddCheckpointPath(MutableGraphView& graph) {
  return NodeBuilder(op::kPlaceholder, "saver_filename")
      .Set({{"dtype", DT_STRING}, {"shape", TensorShapeProto()}})
      .AddTo(graph);
}

absl::StatusOr<Node> AddRead(MutableGraphView& graph, Output checkpoint_path,
                             absl::Span<const CheckpointKey> keys,
                             const DTypes& types) {
  constexpr char kHost[] = "/device:CPU:0";
  Outputs operands = {checkpoint_path};
  for (const auto part : {&CheckpointKey::name, &CheckpointKey::slice}) {
    std::vector<std::string> list;
    for (const CheckpointKey& key : keys) list.push_back(key.*part);
    ASSIGN_OR_RETURN(
        operands.emplace_back(),
        NodeBuilder::Const(Tensor::Vector<std::string>(list), "restore/keys")
            .On(kHost)
            .AddTo(graph));
  }
  return NodeBuilder(op::kRestoreV2, "restore/read")
      .On(kHost)
      .Inputs(operands)
      .Set({{"dtypes", types}})
      .AddTo(graph);
}

// Runs the restore op symbolically.
class RestoreTracer {
 public:
  RestoreTracer(const MutableGraphView& graph, Restores& restores)
      : graph_(graph), restores_(restores) {}

  absl::Status Run(absl::Span<const Node> nodes) {
    FindRestoringFunctions();
    Facts facts;
    for (const Node node : nodes) {
      if (HoldsState(node)) facts[node].state = node;
    }
    return Walk(nodes, facts, 0);
  }

 private:
  // What is known of a tensor; most have no entry.
  struct Fact {
    Node state;                        // It is the handle of this.
    std::optional<CheckpointKey> key;  // It is this saved tensor.
    // With neither, it is computed from saved tensors.
  };
  using Facts = absl::flat_hash_map<Output, Fact>;

  static void NoteSavedTensors(Node node, Facts& facts) {
    int port = 0;
    for (std::optional<CheckpointKey>& key : KeysReadBy(node)) {
      facts[node.output(port++)].key = std::move(key);
    }
  }

  static bool ReadsCheckpoint(Op op) {
    return op == op::kRestoreV2 || op == op::kRestore ||
           op == op::kRestoreSlice;
  }

  void FindRestoringFunctions() {
    const FunctionLibrary& library = graph_.library();
    for (const std::string& name :
         ReachableFunctions(library, library.names())) {
      const auto function = library.Find(name);
      for (const NodeDef& def : function->node_def()) {
        if (ReadsCheckpoint(library.FindOp(def.op()).op))
          restoring_.insert(name);
        ForEachCallee(def, library, [&](const std::string& callee) {
          if (restoring_.contains(callee)) restoring_.insert(name);
        });
      }
    }
  }

  // Recurses into calls.
  absl::Status Walk(absl::Span<const Node> nodes, Facts& facts, int depth) {
    const auto is_saved_data = [&](Output input) {
      const auto fact = facts.find(input);
      return fact != facts.end() && !fact->second.state;
    };
    for (const Node node : nodes) {
      const bool takes_data = std::ranges::any_of(node.inputs(), is_saved_data);
      if (ReadsCheckpoint(node.op())) {
        restores_.has_restore_op_ = true;
        NoteSavedTensors(node, facts);
      } else if (node.op() == op::kIdentity || node.op() == op::kIdentityN) {
        for (int i = 0; i < node.num_inputs(); ++i) {
          Forward(facts, node.input(i), facts, node.output(i));
        }
      } else if (const auto function = CalledFunction(node)) {
        if (!takes_data && !restoring_.contains(function->name())) continue;
        RETURN_IF_ERROR(Enter(node, *function, facts, depth));
      } else if (takes_data) {
        NoteUse(node, facts);
      }
    }
    return absl::OkStatus();
  }

  static void Forward(const Facts& source, Output from, Facts& target,
                      Output to) {
    const auto found = source.find(from);
    if (found != source.end()) target.insert_or_assign(to, Fact(found->second));
  }

  absl::Status Enter(Node call, const NameAttrList& function, Facts& facts,
                     int depth) {
    ASSIGN_OR_RETURN(const FunctionBody::Shared body,
                     FunctionBody::Read(function, graph_));
    budget_ -= body->view().num_nodes();
    if (depth == kMaxCallDepth || budget_ < 0) {
      return Invalid("the calls of the restore op nest too deeply to follow");
    }
    const std::vector<Node> nodes = body->view().TopologicalOrder();
    Facts inside;
    for (int i = 0; i < std::ssize(body->args()); ++i) {
      Forward(facts, call.input(i), inside, body->args()[i]);
    }
    RETURN_IF_ERROR(Walk(nodes, inside, depth + 1));
    for (int i = 0; i < std::ssize(body->results()); ++i) {
      Forward(inside, body->results()[i].input(0), facts, call.output(i));
    }
    return absl::OkStatus();
  }

  void NoteUse(Node node, Facts& facts) {
    std::vector<Node> states;
    std::vector<CheckpointKey> keys;
    for (const Output input : node.inputs()) {
      const auto fact = facts.find(input);
      if (fact == facts.end()) continue;
      if (fact->second.state) states.push_back(fact->second.state);
      if (fact->second.key) keys.push_back(*fact->second.key);
    }
    const auto first = facts.find(node.input(0));
    if (first == facts.end() || !first->second.state ||
        std::ssize(keys) != node.num_inputs() - 1) {
      keys.clear();
    }
    for (const Node state : states) {
      restores_.by_node_[state].push_back(
          {keys.empty() ? NodeDef() : node.def(), keys});
      restores_.by_name_.emplace(StateName(state.def()), state);
    }
    if (!states.empty()) return;
    for (int port = 0; port < node.num_outputs(); ++port) {
      facts[node.output(port)] = {};
    }
  }

  const MutableGraphView& graph_;
  Restores& restores_;
  absl::flat_hash_set<std::string> restoring_;  // Functions.
  int64_t budget_ = 1 << 22;                    // Nodes in called functions.
};

bool Restore::IsAssignment() const {
  return values.size() == 1 &&
         (op.op() == "Assign" || op.op() == "AssignVariableOp");
}

absl::StatusOr<Restores> Restores::Trace(const MutableGraphView& graph,
                                         const std::string& restore_op) {
  Restores restores;
  const Node root = graph.FindNode(ParseTensorName(restore_op).node);
  RETURN_IF_ERROR(
      RestoreTracer(graph, restores)
          .Run(root ? Ancestors(graph, {root}) : graph.TopologicalOrder()));
  return restores;
}

const std::vector<Restore>* Restores::Candidates(Node state) const {
  if (!by_node_.contains(state)) {
    const auto twin = by_name_.find(StateName(state.def()));
    if (twin == by_name_.end()) return nullptr;
    state = twin->second;
  }
  return &by_node_.at(state);
}

void Restores::AddSavedCopies(const MutableGraphView& graph) {
  for (const Node node : graph.nodes()) {
    if (node.op() != op::kAssignVariableOp) continue;
    const Node copy = node.input(0).node();
    const Node read = node.input(1).node();
    if (read.op() != op::kReadVariableOp || !IsVariable(copy.op())) continue;
    const Node original = read.input(0).node();
    if (IsVariable(original.op()) && Covers(copy) && !Covers(original)) {
      copies_.emplace(original, copy);
    }
  }
}

Node Restores::SavedAs(Node variable) const {
  const auto found = copies_.find(variable);
  return found == copies_.end() ? variable : found->second;
}

absl::StatusOr<std::optional<Restore>> Restores::Find(
    Node state, const Checkpoint& checkpoint, bool shadows_yield) const {
  const std::string name = VariableId::Of(state.def()).shared_name;
  if (!has_restore_op_ && IsVariable(state.op())) {
    Restore restore;
    const bool is_resource = state.op() == op::kVarHandleOp;
    restore.op.set_op(is_resource ? "AssignVariableOp" : "Assign");
    (*restore.op.mutable_attr())[is_resource ? "dtype" : "T"] =
        state.attrs()["dtype"];
    restore.values = {{checkpoint.Contains(name) ? name : state.name()}};
    if (!checkpoint.Contains(restore.values[0].name)) return std::nullopt;
    return restore;
  }
  const std::vector<Restore>* candidates = Candidates(state);
  if (candidates == nullptr) return std::nullopt;

  // A training graph may have several savers, such as one for moving averages.
  std::vector<const Restore*> rivals;
  for (const Restore& restore : *candidates) {
    if (!restore.values.empty() &&
        checkpoint.Contains(restore.values[0].name) &&
        std::ranges::none_of(rivals, [&](const Restore* other) {
          return other->values == restore.values;
        })) {
      rivals.push_back(&restore);
    }
  }
  const auto is_shadow = [](const Restore* restore) {
    return restore->values[0].name.ends_with(kShadowSuffix);
  };
  if (shadows_yield && !std::ranges::all_of(rivals, is_shadow)) {
    std::erase_if(rivals, is_shadow);
  }
  if (rivals.size() > 1) {
    return Invalid(
        "the graph restores it both from '", rivals[0]->values[0].name,
        "' and from '", rivals[1]->values[0].name, "'; ",
        std::ranges::any_of(rivals, is_shadow)
            ? "set the option `moving_averages` to true for the averages or to "
              "false for the last values, or "
            : "",
        "pass the .meta file, which says which saver to use");
  }
  const Restore* chosen = rivals.empty() ? &candidates->front() : rivals[0];
  if (chosen->values.empty()) {
    return absl::UnimplementedError(
        "its restore op computes the value, rather than reading it from the "
        "checkpoint as it is");
  }
  return *chosen;
}

}  // namespace graft
