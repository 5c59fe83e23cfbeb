#include "graph/mutable_graph_view.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "graph/base/names.h"
#include "graph/internal/view_internal.h"

namespace graft {
namespace {

// Of a deleted node.
internal::SharedOperation NoOperation() {
  static const internal::Operation* const kNone = [] {
    auto* none = new internal::Operation(NodeDef());
    none->device = &none->def->device();
    return none;
  }();
  return {std::shared_ptr<void>(), kNone};
}

}  // namespace

MutableGraphView::MutableGraphView()
    : MutableGraphView(std::make_shared<FunctionLibrary>()) {}
MutableGraphView::MutableGraphView(std::shared_ptr<FunctionLibrary> library)
    : library_(std::move(library)) {}
MutableGraphView::MutableGraphView(MutableGraphView&&) noexcept = default;
MutableGraphView& MutableGraphView::operator=(MutableGraphView&&) noexcept =
    default;
MutableGraphView::~MutableGraphView() = default;

Node MutableGraphView::FindNode(absl::string_view name) const {
  return by_name_.Find(HashedName(name), by_id_);
}

absl::StatusOr<Output> MutableGraphView::FindOutput(
    absl::string_view name) const {
  const TensorName parsed = ParseTensorName(name);
  const Node node = FindNode(parsed.node);
  if (!node) {
    std::vector<absl::string_view> names;
    for (const Node other : nodes()) names.push_back(other.name());
    return absl::NotFoundError(absl::StrCat("there is no node '", parsed.node,
                                            "'",
                                            DidYouMean(parsed.node, names)));
  }
  RETURN_IF_ERROR(CheckSource({node, parsed.port}, DT_INVALID));
  return Output(node, parsed.port);
}

std::vector<Node> MutableGraphView::nodes() const {
  std::vector<Node> live(num_nodes());
  std::ranges::remove_copy(by_id_, live.begin(), Node());
  return live;
}

std::vector<Node> MutableGraphView::TopologicalOrder() const {
  if (std::exchange(edits_of_order_, num_edits_) != num_edits_)
    order_ = SortNodes();
  return order_;
}

std::vector<Node> MutableGraphView::SortNodes() const {
  std::vector<Node> order;
  order.reserve(num_nodes());
  std::vector<uint8_t> seen(id_limit());
  std::vector<std::pair<Node, size_t>> stack;  // A node and its next edge.
  const auto is_seen = [&](Output tensor) { return seen[tensor.node().id()]; };
  const auto enter = [&](Node node) {
    if (std::exchange(seen[node.id()], true)) return;
    // Most graphs are in order already, and need no stack.
    if (node.controls().empty() &&
        std::ranges::all_of(node.inputs(), is_seen)) {
      order.push_back(node);
    } else {
      stack.emplace_back(node, 0);
    }
  };
  for (const Node root : by_id_) {
    if (root) enter(root);
    while (!stack.empty()) {
      const Node node = stack.back().first;
      const size_t edge = stack.back().second++;
      const size_t operands = node.inputs().size();
      if (edge == operands + node.controls().size()) {
        order.push_back(node);
        stack.pop_back();
      } else if (edge >= operands) {
        enter(node.controls()[edge - operands]);
      } else if (const Node source = node.inputs()[edge].node();
                 !seen[source.id()] && !IsBackEdge(source, node)) {
        enter(source);
      }
    }
  }
  return order;
}

bool MutableGraphView::HasControl(Node node, Node source) const {
  return node && source && control_edges_.contains({node.id(), source.id()});
}

std::string MutableGraphView::UniqueName(absl::string_view prefix) const {
  if (!FindNode(prefix)) return std::string(prefix);
  return graft::UniqueName(
      prefix, num_nodes(), next_suffix_[prefix],
      [this](absl::string_view name) { return !!FindNode(name); });
}

absl::StatusOr<Node> MutableGraphView::AddNode(
    NodeDef def, absl::Span<const Output> inputs,
    absl::Span<const Node> controls) {
  std::string name = def.name();
  auto operation = std::make_shared<Operation>(std::move(def));
  RETURN_IF_ERROR(InNode(Fit(*operation), name, *operation));
  return AddNode(std::move(name), std::move(operation), inputs, controls);
}

absl::StatusOr<Node> MutableGraphView::AddNode(
    std::string name, SharedOperation operation,
    absl::Span<const Output> inputs, absl::Span<const Node> controls) {
  const HashedName hashed(name);
  const auto check = [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckNewName(hashed));
    if (operation->info != &library_->FindOp(operation->def->op())) {
      const auto own = Borrowing(*operation->def, operation);
      RETURN_IF_ERROR(Fit(*own));
      operation = own;
    }
    RETURN_IF_ERROR(CheckRoomFor(std::ssize(operation->outputs)));
    RETURN_IF_ERROR(CheckOperands(*operation, inputs));
    for (const Node source : controls) RETURN_IF_ERROR(CheckLive(source));
    return absl::OkStatus();
  };
  if (const absl::Status status = check(); !status.ok()) {
    return InNode(status, name, *operation);
  }
  const Node node = Insert(std::move(name), hashed.hash, std::move(operation));
  LinkAll(node, inputs);
  for (const Node source : controls) LinkControl(node, source);
  Touch(node);
  return node;
}

absl::Status MutableGraphView::UpdateNode(Node node, NodeDef def,
                                          absl::Span<const Output> inputs) {
  RETURN_IF_ERROR(CheckLive(node));
  auto operation = std::make_shared<Operation>(std::move(def));
  RETURN_IF_ERROR(InNode(Fit(*operation), node.name(), *operation));
  RETURN_IF_ERROR(
      InNode(CheckUpdate(node, *operation, inputs), node.name(), *operation));
  const Outputs operands(inputs.begin(), inputs.end());  // They may be its own.
  NodeData& data = DataOf(node);
  data.operation = std::move(operation);
  data.colocation.reset();
  UnlinkAll(node);
  Apply(data);
  LinkAll(node, operands);
  Touch(node);
  return absl::OkStatus();
}

absl::Status MutableGraphView::DeleteNodes(absl::Span<const Node> nodes) {
  absl::flat_hash_set<Node> doomed;  // Filled only if some node has users.
  for (const Node node : nodes) {
    RETURN_IF_ERROR(CheckLive(node));
    if (!node.has_users()) continue;
    if (doomed.empty()) doomed.insert(nodes.begin(), nodes.end());
    Node survivor;
    for (const Node user : node.control_users()) {
      if (!doomed.contains(user)) survivor = user;
    }
    for (const internal::Port& port : DataOf(node).ports) {
      for (const Use& use : port.uses) {
        if (!doomed.contains(use.node)) survivor = use.node;
      }
    }
    if (survivor) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot delete node '", node.name(), "': '",
                       survivor.name(), "' uses it"));
    }
  }
  // `nodes` may be one of the edge lists that are about to change.
  const absl::InlinedVector<Node, 4> copy(nodes.begin(), nodes.end());
  for (const Node node : copy) {
    UnlinkAll(node);
    while (!node.controls().empty()) {
      UnlinkControl(node, node.controls().back());
    }
  }
  for (const Node node : copy) {
    NodeData& data = DataOf(node);
    if (data.deleted) continue;
    by_id_[node.id()] = Node();
    --num_nodes_;
    num_control_flow_ -= data.info->traits.control_flow ? 1 : 0;
    num_ports_ -= node.num_outputs();
    data.deleted = true;
    data.foreign_attrs = data.function_attrs = false;
    data.operation = NoOperation();
    data.colocation.reset();
    data.previous.reset();
    std::string().swap(data.name);
    data.ports.clear();
    ++num_edits_;
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::Rename(Node node, absl::string_view name) {
  RETURN_IF_ERROR(CheckLive(node));
  if (name == node.name()) return absl::OkStatus();
  const HashedName hashed(name);
  RETURN_IF_ERROR(InContext(CheckNewName(hashed), "cannot rename node '",
                            node.name(), "'"));
  DataOf(node).name = std::string(name);
  by_name_.Insert(node, hashed.hash, by_id_);
  for (const internal::Port& port : DataOf(node).ports) {
    for (const Use& use : port.uses) Touch(use.node);
  }
  for (const Node user : node.control_users()) Touch(user);
  ++num_edits_;
  return absl::OkStatus();
}

absl::Status MutableGraphView::SetDevice(Node node, absl::string_view device) {
  RETURN_IF_ERROR(CheckLive(node));
  if (device == node.device()) return absl::OkStatus();
  Operation& own = DataOf(node).OwnOperation();
  own.owned->set_device(std::string(device));
  own.device = &own.def->device();
  ++num_edits_;
  return absl::OkStatus();
}

absl::Status MutableGraphView::SetAttr(Node node, absl::string_view name,
                                       AttrValue value) {
  return ExchangeAttr(node, name, &value);
}

absl::Status MutableGraphView::RemoveAttr(Node node, absl::string_view name) {
  return ExchangeAttr(node, name, nullptr);
}

// Tries the change in place and undoes it on failure: checking it on a copy of
// the node would copy a constant's weights.
absl::Status MutableGraphView::ExchangeAttr(Node node, absl::string_view name,
                                            AttrValue* value) {
  RETURN_IF_ERROR(CheckLive(node));
  const AttrValue* present =
      name == kColocationAttr ? node.attrs().Find(name)
                              : FindAttr(node.operation()->def->attr(), name);
  if (value == nullptr ? present == nullptr
                       : present != nullptr && SameAttr(*present, *value)) {
    return absl::OkStatus();
  }
  const std::string key(name);
  Operation& own = DataOf(node).OwnOperation();
  AttrMap& attrs = *own.owned->mutable_attr();
  AttrValue old = std::move(attrs[key]);
  if (value == nullptr) {
    attrs.erase(key);
  } else {
    attrs[key] = std::move(*value);
  }
  absl::Status status = Fit(own);
  if (status.ok()) status = CheckUpdate(node, own, node.inputs());
  if (status.ok()) {
    Apply(DataOf(node));
    ++num_edits_;
    return absl::OkStatus();
  }
  if (present == nullptr) {
    attrs.erase(key);
  } else {
    attrs[key] = std::move(old);
  }
  own.Fit(node.info()).IgnoreError();  // It did fit.
  return InNode(status, node);
}

absl::Status MutableGraphView::SetInput(Node node, int index, Output source) {
  RETURN_IF_ERROR(CheckLive(node));
  if (!node.input(index)) {
    return InNode(Invalid("it has no input ", index), node);
  }
  if (node.input(index) == source) return absl::OkStatus();
  RETURN_IF_ERROR(CheckRewiring({node, index}, source));
  Unlink(node, index);
  Link(node, index, source);
  Touch(node);
  return absl::OkStatus();
}

absl::Status MutableGraphView::ReplaceUses(Output from, Output to) {
  RETURN_IF_ERROR(CheckSource(from, DT_INVALID));
  RETURN_IF_ERROR(CheckSource(to, DT_INVALID));
  if (from == to) return absl::OkStatus();
  absl::InlinedVector<Use, 8> uses;
  for (const Use& use : from.uses()) {
    if (use.node == to.node()) continue;
    RETURN_IF_ERROR(CheckRewiring(use, to));
    uses.push_back(use);
  }
  for (const Use& use : uses) {
    Unlink(use.node, use.index);
    Link(use.node, use.index, to);
    Touch(use.node);
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::AddControl(Node node, Node source) {
  RETURN_IF_ERROR(CheckLive(node));
  RETURN_IF_ERROR(InNode(CheckLive(source), node));
  if (node == source) {
    return InNode(Invalid("it cannot wait for itself"), node);
  }
  if (HasControl(node, source)) return absl::OkStatus();
  LinkControl(node, source);
  Touch(node);
  return absl::OkStatus();
}

absl::Status MutableGraphView::RemoveControl(Node node, Node source) {
  RETURN_IF_ERROR(CheckLive(node));
  RETURN_IF_ERROR(InNode(CheckLive(source), node));
  if (!HasControl(node, source)) return absl::OkStatus();
  UnlinkControl(node, source);
  Touch(node);
  return absl::OkStatus();
}

Node MutableGraphView::Insert(std::string name, uint32_t name_hash,
                              SharedOperation operation) {
  if (blocks_.empty() || blocks_.back().size() == blocks_.back().capacity()) {
    blocks_.emplace_back().reserve(8 + id_limit() / 8);
  }
  NodeData& data = blocks_.back().emplace_back();
  data.id = id_limit();
  data.name = std::move(name);
  data.operation = std::move(operation);
  Apply(data);
  const Node node = by_id_.emplace_back(Node(&data));
  by_name_.Insert(node, name_hash, by_id_);
  ++num_nodes_;
  return node;
}

// Brings the node into line with its operation.
void MutableGraphView::Apply(NodeData& data) {
  const Operation& operation = *data.operation;
  if (data.info != nullptr && data.info->traits.control_flow)
    --num_control_flow_;
  data.info = operation.info;
  if (data.info->traits.control_flow) ++num_control_flow_;
  data.foreign_attrs = operation.foreign_attrs;
  data.function_attrs = operation.function_attrs;
  const bool known = data.info->kind != OpInfo::Kind::kUnknown;
  if (known) {
    num_ports_ += std::ssize(operation.outputs) - std::ssize(data.ports);
    data.ports.resize(operation.outputs.size());
  }
  for (size_t i = 0; i < data.ports.size(); ++i) {
    data.ports[i].dtype = known ? operation.outputs[i] : DT_INVALID;
  }
}

void MutableGraphView::Link(Node node, int index, Output source) {
  NodeData& from = DataOf(source.node());
  if (source.port() >= std::ssize(from.ports)) {  // Of an unknown op.
    num_ports_ += source.port() + 1 - std::ssize(from.ports);
    from.ports.resize(source.port() + 1);
  }
  auto& uses = from.ports[source.port()].uses;
  DataOf(node).inputs[index] = source;
  DataOf(node).use_positions[index] = static_cast<int>(uses.size());
  uses.push_back({node, index});
  ++from.num_uses;
}

void MutableGraphView::Unlink(Node node, int index) {
  const Output source = node.input(index);
  NodeData& from = DataOf(source.node());
  auto& uses = from.ports[source.port()].uses;
  const int position = DataOf(node).use_positions[index];
  const Use moved = uses[position] = uses.back();
  DataOf(moved.node).use_positions[moved.index] = position;
  uses.pop_back();
  --from.num_uses;
}

void MutableGraphView::LinkAll(Node node, absl::Span<const Output> inputs) {
  DataOf(node).inputs.resize(inputs.size());
  DataOf(node).use_positions.resize(inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) Link(node, i, inputs[i]);
}

void MutableGraphView::UnlinkAll(Node node) {
  for (int i = 0; i < node.num_inputs(); ++i) Unlink(node, i);
  DataOf(node).inputs.clear();
}

void MutableGraphView::LinkControl(Node node, Node source) {
  auto& controls = DataOf(node).controls;
  auto& users = DataOf(source).control_users;
  const ControlPositions at = {static_cast<int>(controls.size()),
                               static_cast<int>(users.size())};
  if (!control_edges_.try_emplace({node.id(), source.id()}, at).second) return;
  controls.push_back(source);
  users.push_back(node);
}

void MutableGraphView::UnlinkControl(Node node, Node source) {
  auto& controls = DataOf(node).controls;
  auto& users = DataOf(source).control_users;
  const ControlPositions at = control_edges_[{node.id(), source.id()}];
  const Node moved_source = controls[at.in_controls] = controls.back();
  const Node moved_user = users[at.in_users] = users.back();
  control_edges_[{node.id(), moved_source.id()}].in_controls = at.in_controls;
  control_edges_[{moved_user.id(), source.id()}].in_users = at.in_users;
  control_edges_.erase({node.id(), source.id()});
  controls.pop_back();
  users.pop_back();
}

void MutableGraphView::Touch(Node node) {
  DataOf(node).inputs_stale = true;
  ++num_edits_;
}

}  // namespace graft
