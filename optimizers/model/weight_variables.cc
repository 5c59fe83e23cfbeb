#include "optimizers/model/weight_variables.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/dtype.h"
#include "graph/edit/node_builder.h"
#include "graph/endpoints.h"
#include "optimizers/variables/restores.h"
#include "optimizers/variables/state.h"

namespace graft {
namespace {

// Up to this size, the nodes of a variable cost more than a constant does.
constexpr int64_t kSmallBytes = 4 << 10;

bool IsWeight(Node node) {
  if (StoredBytes(node) <= kSmallBytes) return false;
  const std::optional<Tensor> value = ValueOfConst(node);
  return value && !value->is_compact() &&
         (IsFloating(value->dtype()) || IsInteger(value->dtype()) ||
          IsComplex(value->dtype()));
}

// oneDNN keeps a constant filter or matrix in its own layout from call to call.
// Other kernels, such as those of Einsum and Gather, gain nothing from one.
bool IsFasterAsConstant(Node weight) {
  using enum Op;
  constexpr Op kCaching[] = {kConv2D, kConv3D,       kDepthwiseConv2dNative,
                             kMatMul, k_FusedConv2D, k_FusedMatMul};
  return std::ranges::any_of(weight.output().uses(), [&](const Use& use) {
    return use.index == 1 && std::ranges::count(kCaching, use.node.op()) > 0;
  });
}

// Weights that come first in this order gain most, for their size, from staying
// constants. Of two matrices of one size, that is the wider.
auto RankAsConstant(Node weight) {
  const Ints dims = ValueOfConst(weight)->dims();
  return std::tuple(!IsFasterAsConstant(weight), StoredBytes(weight),
                    dims.empty() ? 0 : -dims.back(), weight.id());
}

// The rest of the model has no use for a name with this prefix, neither as a
// node, nor as state, nor in its checkpoint.
std::string FreePrefix(const MutableGraphView& graph, const Model& model) {
  auto taken = model.kept_tensors.value_or(std::set<std::string>());
  for (const auto& [name, use] : StateOpenedBy(graph, graph.nodes())) {
    taken.insert(name);
  }
  for (const Node node : graph.nodes()) taken.insert(node.name());
  std::string prefix = "weights";
  for (;; prefix += '_') {
    const auto next = taken.lower_bound(prefix + "/");
    if (next == taken.end() || !next->starts_with(prefix + "/")) break;
  }
  return prefix + "/";
}

// A saver has to name a tensor for saving. This one fails and says why.
absl::StatusOr<Node> AddRefusalToSave(MutableGraphView& graph, Output path) {
  ASSIGN_OR_RETURN(
      const Node never,
      NodeBuilder::Const(Tensor::Scalar(false), "save/possible").AddTo(graph));
  const std::string text = "An optimized model cannot save a checkpoint.";
  ASSIGN_OR_RETURN(
      const Node reason,
      NodeBuilder::Const(Tensor::Scalar(text), "save/reason").AddTo(graph));
  ASSIGN_OR_RETURN(const Node refusal, NodeBuilder(op::kAssert, "save/refusal")
                                           .Inputs({never, reason})
                                           .AddTo(graph));
  return NodeBuilder(op::kIdentity, "save/path")
      .Inputs({path})
      .After({refusal})
      .AddTo(graph);
}

}  // namespace

absl::StatusOr<std::vector<WeightVariable>> MoveWeightsToVariables(
    MutableGraphView& graph, absl::Span<const Node> fixed, int64_t graph_bytes,
    Model& model) {
  const absl::flat_hash_set<Node> stays(fixed.begin(), fixed.end());
  std::vector<Node> candidates;
  const std::vector<Node> nodes = graph.nodes();
  const bool has_frames = std::ranges::any_of(nodes, IsEnter);
  for (const Node node : nodes) {
    // A constant that waits for a node may be in a loop, where no handle is.
    if (has_frames && !node.controls().empty()) continue;
    if (IsWeight(node) && !stays.contains(node)) candidates.push_back(node);
  }
  std::ranges::sort(candidates, {}, RankAsConstant);
  std::set<int> moved;
  for (const Node node : candidates) {
    if (StoredBytes(node) > graph_bytes) {
      moved.insert(node.id());
    } else {
      graph_bytes -= StoredBytes(node);
    }
  }
  std::vector<WeightVariable> weights;
  if (moved.empty()) return weights;

  const std::string prefix = FreePrefix(graph, model);
  for (const int id : moved) {
    const Node node = graph.NodeWithId(id);
    const ConstValue constant(node);
    const DataType dtype = constant.dtype();
    const std::string name = absl::StrCat(prefix, weights.size());
    WeightVariable& weight = weights.emplace_back();
    weight.key = name + "/.ATTRIBUTES/VARIABLE_VALUE";
    ASSIGN_OR_RETURN(model.new_tensors[weight.key],
                     constant.source() ? constant.Borrow() : constant.Copy());
    ASSIGN_OR_RETURN(weight.handle, NodeBuilder(op::kVarHandleOp, name)
                                        .On(node.device())
                                        .Set({{"dtype", dtype},
                                              {"shape", constant.shape()},
                                              {"shared_name", name}})
                                        .AddTo(graph));
    RETURN_IF_ERROR(NodeBuilder(op::kReadVariableOp)
                        .On(node.device())
                        .Inputs({weight.handle})
                        .Set({{"dtype", dtype}})
                        .Update(graph, node));
  }
  return weights;
}

absl::StatusOr<Node> AddSaver(MutableGraphView& graph,
                              absl::Span<const WeightVariable> weights,
                              Model& model) {
  Output path;
  std::vector<Node> steps;
  if (model.meta.has_saver_def()) {
    const SaverDef& own = model.meta.saver_def();
    ASSIGN_OR_RETURN(path, graph.FindOutput(own.filename_tensor_name()));
    steps.push_back(graph.FindNode(own.restore_op_name()));
  } else {
    ASSIGN_OR_RETURN(path, AddCheckpointPath(graph));
  }
  if (!weights.empty()) {
    std::vector<CheckpointKey> keys;
    DTypes types;
    for (const auto& [handle, key] : weights) {
      keys.push_back({key});
      types.push_back(handle.attr<DataType>("dtype"));
    }
    ASSIGN_OR_RETURN(const Node read, AddRead(graph, path, keys, types));
    for (int port = 0; port < read.num_outputs(); ++port) {
      const Node handle = weights[port].handle;
      ASSIGN_OR_RETURN(
          steps.emplace_back(),
          NodeBuilder(op::kAssignVariableOp, handle.name() + "/restore")
              .On(handle.device())
              .Inputs({handle, read.output(port)})
              .AddTo(graph));
    }
  }
  ASSIGN_OR_RETURN(
      const Node restore,
      NodeBuilder(op::kNoOp, "restore_all").After(steps).AddTo(graph));
  ASSIGN_OR_RETURN(const Node save, AddRefusalToSave(graph, path));
  SaverDef& saver = *model.meta.mutable_saver_def();
  saver.set_filename_tensor_name(FullName(path));
  saver.set_restore_op_name(restore.name());
  saver.set_save_tensor_name(save.name() + ":0");
  saver.set_version(SaverDef::V2);
  return restore;
}

}  // namespace graft
