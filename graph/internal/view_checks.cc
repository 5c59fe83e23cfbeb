// What MutableGraphView checks before it accepts a node or an edge.

#include <algorithm>

#include "absl/strings/match.h"
#include "graph/dtype.h"
#include "graph/internal/view_internal.h"

namespace graft {
namespace {

// Outputs that a graph may have beyond kPortsPerNode for each node. It stops a
// few bytes such as "x:2000000000" from claiming gigabytes.
constexpr int64_t kSparePorts = 1 << 21;
constexpr int64_t kPortsPerNode = 8;

// The type that an operand must have; DT_INVALID if any will do. It looks at
// the operand's own argument only, as the node may have very many.
DataType ExpectedType(Use use) {
  const Attrs attrs = use.node.attrs();
  for (const OpDef::ArgDef& arg : use.node.info().signature.input_arg()) {
    const int length = ArgLength(arg, attrs).value_or(0);
    if (use.index < length) return ArgType(arg, use.index, attrs);
    use.index -= length;
  }
  return DT_INVALID;
}

bool Accepts(DataType expected, DataType actual) {
  return expected == DT_INVALID || actual == DT_INVALID || actual == expected ||
         BaseType(actual) == expected;
}

// Whether the users of `output` can do with a tensor of type `dtype`.
bool MayBecome(Output output, DataType dtype) {
  if (output.dtype() != DT_INVALID) return output.dtype() == dtype;
  return std::ranges::all_of(output.uses(), [dtype](const Use& use) {
    return Accepts(ExpectedType(use), dtype);
  });
}

}  // namespace

absl::Status MutableGraphView::NotLive(Node node) {
  if (!node) return Invalid("a node handle is null");
  if (node.deleted()) {
    return Invalid("a ", node.info().signature.name(), " node was deleted");
  }
  return Invalid("node '", node.name(), "' belongs to another graph");
}

absl::Status MutableGraphView::CheckNewName(const HashedName& hashed) const {
  const absl::string_view name = hashed.text;
  if (name.empty()) return Invalid("a node needs a name");
  if (name[0] == '^' || absl::StrContains(name, ':')) {
    return Invalid("'", name, "' is a tensor's name, not a node's");
  }
  if (by_name_.Find(hashed, by_id_)) {
    return absl::AlreadyExistsError(
        absl::StrCat("another node is named '", name, "'"));
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::CheckRoomFor(int64_t ports) const {
  if (num_ports_ + ports <= kSparePorts + kPortsPerNode * id_limit()) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError("the graph has too many outputs");
}

absl::Status MutableGraphView::CheckSource(Output source,
                                           DataType expected) const {
  const Node node = source.node();
  RETURN_IF_ERROR(CheckLive(node));
  if (source.port() < 0) {
    return Invalid("'^", node.name(), "' is a control input, not a tensor");
  }
  if (source.port() >= node.num_outputs()) {
    if (node.info().kind == OpInfo::Kind::kUnknown) {
      return CheckRoomFor(int64_t{source.port()} + 1 - node.num_outputs());
    }
    return Invalid("there is no tensor '", node.name(), ":", source.port(),
                   "': ", node.op_name(), " has ", node.num_outputs(),
                   " output(s)");
  }
  const DataType actual = source.dtype();
  if (Accepts(expected, actual)) return absl::OkStatus();
  const bool was_variable =
      (IsRef(expected) || expected == DT_RESOURCE) &&
      (node.op() == op::kConst || node.op() == op::kSwitch);
  return Invalid(
      "input '", source.name(), "' is ", DTypeName(actual), ", but must be ",
      DTypeName(expected),
      was_variable
          ? "; TensorFlow's freeze_graph leaves this when it freezes a "
            "variable that is still written. Start from the .meta file and its "
            "checkpoint instead, and bind the training switch to false"
          : "");
}

absl::Status MutableGraphView::CheckOperands(
    const Operation& operation, absl::Span<const Output> inputs) const {
  RETURN_IF_ERROR(operation.ExpectOperands(inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    RETURN_IF_ERROR(CheckSource(inputs[i], (*operation.operands)[i]));
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::CheckRewiring(Use use, Output source) const {
  const Node user = use.node;
  DataType expected = user.input(use.index).dtype();
  if (expected != source.dtype() || expected == DT_INVALID) {
    expected = ExpectedType(use);
  }
  return InNode(CheckSource(source, expected), user);
}

absl::Status MutableGraphView::Fit(Operation& operation) const {
  if (operation.def->op().empty()) return Invalid("it has no op");
  RETURN_IF_ERROR(operation.Fit(library_->FindOp(operation.def->op())));
  return CheckRoomFor(std::ssize(operation.outputs));
}

absl::Status MutableGraphView::CheckUpdate(
    Node node, const Operation& operation,
    absl::Span<const Output> inputs) const {
  RETURN_IF_ERROR(CheckOperands(operation, inputs));
  if (operation.info->kind == OpInfo::Kind::kUnknown) return absl::OkStatus();
  const auto lost = [](int port) {
    return Invalid("output ", port,
                   " is in use, so it must stay and keep its type");
  };
  const DTypes& types = operation.outputs;
  for (int port = 0; port < node.num_outputs(); ++port) {
    const Output output = node.output(port);
    if (output.uses().empty()) continue;
    if (port >= std::ssize(types) || !MayBecome(output, types[port])) {
      return lost(port);
    }
  }
  for (const Output input : inputs) {
    if (input.node() == node && (input.port() >= std::ssize(types) ||
                                 input.dtype() != types[input.port()])) {
      return lost(input.port());
    }
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::CheckInvariants() const {
  size_t num_controls = 0;
  const auto is_control_flow = [](Node node) {
    return node && node.traits().control_flow;
  };
  if (id_limit() - std::ranges::count(by_id_, Node()) != num_nodes_ ||
      std::ranges::count_if(by_id_, is_control_flow) != num_control_flow_) {
    return absl::InternalError("the view's counts of nodes are stale");
  }
  if (TopologicalOrder() != SortNodes()) {
    return absl::InternalError("the view's order of nodes is stale");
  }
  for (const Node node : nodes()) {
    const NodeData& data = DataOf(node);
    const NodeDef& def = *data.operation->def;
    bool sound = &node.device() == &def.device() &&
                 data.info == data.operation->info &&
                 FindNode(node.name()) == node;
    RETURN_IF_ERROR(
        InNode(CheckOperands(*data.operation, node.inputs()), node));
    const Attrs stored(def.attr(), &node.info().signature);
    const auto check_attr = [&](const std::string& name) {
      sound &= node.attrs().Find(name) == stored.Find(name);
    };
    for (const auto& entry : def.attr()) check_attr(entry.first);
    for (const auto& attr : node.info().signature.attr())
      check_attr(attr.name());
    for (int i = 0; i < node.num_inputs(); ++i) {
      const absl::Span<const Use> uses = node.input(i).uses();
      const size_t at = data.use_positions[i];
      sound &= at < uses.size() && uses[at].node == node && uses[at].index == i;
    }
    int num_uses = 0;
    for (int port = 0; port < node.num_outputs(); ++port) {
      for (const Use& use : node.output(port).uses()) {
        sound &= use.node.input(use.index) == node.output(port);
        ++num_uses;
      }
    }
    for (const Node source : node.controls()) {
      const auto edge = control_edges_.find({node.id(), source.id()});
      sound &= edge != control_edges_.end() && !source.deleted() &&
               node.controls()[edge->second.in_controls] == source &&
               source.control_users()[edge->second.in_users] == node;
    }
    for (const Node user : node.control_users())
      sound &= HasControl(user, node);
    num_controls += node.controls().size();
    if (!sound || num_uses != node.num_uses()) {
      return InNode(absl::InternalError("its entries are inconsistent"), node);
    }
  }
  if (num_controls != control_edges_.size()) {
    return absl::InternalError("the view's index of control edges is stale");
  }
  return absl::OkStatus();
}

}  // namespace graft
