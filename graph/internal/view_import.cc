// From a GraphDef, or from packed nodes, to a MutableGraphView.

#include <algorithm>

#include "graph/base/names.h"
#include "graph/base/unknown_fields.h"
#include "graph/internal/view_internal.h"

namespace graft {
namespace {

const auto& InputsOfDef(Node node) { return node.operation()->def->input(); }

// Whether the edges of `node` would be spelt as `texts` again.
bool IsSpeltPlainly(Node node, absl::Span<const std::string> texts) {
  if (texts.size() != node.inputs().size() + node.controls().size())
    return false;
  for (int i = 0; i < node.num_inputs(); ++i) {
    const size_t colon = node.input(i).node().name().size();
    if (colon < texts[i].size() && texts[i][colon + 1] == '0') return false;
  }
  return true;
}

}  // namespace

template <typename Texts>
const std::string* MutableGraphView::ResolveInputs(
    const Texts& texts, Outputs& inputs, std::vector<Node>& controls) const {
  inputs.clear();
  controls.clear();
  for (const std::string& text : texts) {
    const TensorName name = ParseTensorName(text);
    const Node source = FindNode(name.node);
    if (source && name.port == TensorName::kControl) {
      controls.push_back(source);
    } else if (source && controls.empty()) {
      inputs.emplace_back(source, name.port);
    } else {
      return &text;
    }
  }
  return nullptr;
}

// While every input precedes its user, a node is connected as it is declared,
// since all that takes is then in the cache.
template <typename Declarer, typename Speller, typename Finisher>
absl::Status MutableGraphView::Import(int count, const Declarer& declare,
                                      const Speller& inputs_of,
                                      const Finisher& finish) {
  Reserve(count);
  Outputs inputs;
  std::vector<Node> controls;
  int connected = 0;
  for (int declared = 0; connected < count;) {
    if (declared < count) {
      RETURN_IF_ERROR(declare(declared++));
      if (connected + 1 < declared) continue;
    }
    const Node node = by_id_[connected];
    if (const auto* input = ResolveInputs(inputs_of(node), inputs, controls)) {
      if (declared < count) continue;
      return InNode(Unresolved(*input), node);
    }
    RETURN_IF_ERROR(Connect(node, inputs, controls));
    finish(node);
    ++connected;
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::LoadLibrary(GraphDef& graph) {
  has_library_ = graph.has_library();
  if (!has_library_) return absl::OkStatus();
  return library_->Load(
      std::shared_ptr<FunctionDefLibrary>(graph.release_library()));
}

absl::StatusOr<MutableGraphView> MutableGraphView::Create(
    GraphDef graph, const OpRegistry* custom_ops) {
  MutableGraphView view(std::make_shared<FunctionLibrary>(custom_ops));
  RETURN_IF_ERROR(view.LoadLibrary(graph));
  std::vector<NodeDef*> released(graph.node_size());
  graph.mutable_node()->ExtractSubrange(0, graph.node_size(), released.data());
  std::vector<std::unique_ptr<NodeDef>> defs(released.begin(), released.end());
  view.shell_ = std::move(graph);
  const auto declare = [&](int id) {
    const std::unique_ptr<NodeDef> def = std::move(defs[id]);
    return view.Declare(std::make_shared<Operation>(std::move(*def))).status();
  };
  RETURN_IF_ERROR(
      view.Import(std::ssize(defs), declare, InputsOfDef, [](Node) {}));
  return view;
}

absl::StatusOr<MutableGraphView> MutableGraphView::Borrow(
    const GraphDef& graph, const OpRegistry* custom_ops) {
  MutableGraphView view(std::make_shared<FunctionLibrary>(custom_ops));
  view.has_library_ = graph.has_library();
  if (view.has_library_) {
    // A pointer that owns nothing.
    RETURN_IF_ERROR(
        view.library_->Load({std::shared_ptr<void>(), &graph.library()}));
  }
  view.shell_.set_version(graph.version());
  if (graph.has_versions()) *view.shell_.mutable_versions() = graph.versions();
  if (graph.has_debug_info()) {
    *view.shell_.mutable_debug_info() = graph.debug_info();
  }
  CopyUnknownFields(graph, view.shell_);
  const auto declare = [&](int id) {
    return view.Declare(Borrowing(graph.node(id))).status();
  };
  RETURN_IF_ERROR(
      view.Import(graph.node_size(), declare, InputsOfDef, [](Node) {}));
  return view;
}

absl::StatusOr<MutableGraphView> MutableGraphView::Create(
    GraphDef rest, PackedNodes nodes, const OpRegistry* custom_ops) {
  MutableGraphView view(std::make_shared<FunctionLibrary>(custom_ops));
  RETURN_IF_ERROR(view.LoadLibrary(rest));
  view.shell_ = std::move(rest);
  absl::flat_hash_map<const NodeDef*, SharedOperation> shared;
  const auto declare = [&](int id) -> absl::Status {
    constexpr int kAhead = 8;
    if (id + kAhead < std::ssize(nodes)) {
      view.by_name_.Prefetch(HashedName(nodes[id + kAhead].name).hash);
    }
    PackedNode& packed = nodes[id];
    const std::shared_ptr<NodeDef> def = std::move(packed.def);
    const bool is_sole = def.use_count() == 1;
    SharedOperation sole;
    SharedOperation& operation = is_sole ? sole : shared[def.get()];
    if (operation == nullptr) {
      auto made = is_sole ? std::make_shared<Operation>(std::move(*def))
                          : Borrowing(*def, def);
      RETURN_IF_ERROR(InNode(view.Fit(*made), packed.name, *made));
      operation = std::move(made);
    }
    ASSIGN_OR_RETURN(const Node node,
                     view.Declare(std::move(packed.name), operation));
    DataOf(node).colocation = std::move(packed.colocation);
    return absl::OkStatus();
  };
  const auto inputs_of = [&](Node node) -> const auto& {
    return nodes[node.id()].inputs;
  };
  // Only an unusual spelling, such as "x:0", has to be kept.
  const auto finish = [&](Node node) {
    auto& texts = nodes[node.id()].inputs;
    DataOf(node).inputs_stale = IsSpeltPlainly(node, texts);
    if (!DataOf(node).inputs_stale) {
      *DataOf(node).OwnOperation().owned->mutable_input() = {texts.begin(),
                                                             texts.end()};
    }
    texts.clear();
  };
  RETURN_IF_ERROR(view.Import(std::ssize(nodes), declare, inputs_of, finish));
  return view;
}

absl::StatusOr<Node> MutableGraphView::AddNode(NodeDef def) {
  Outputs inputs;
  std::vector<Node> controls;
  if (const std::string* input = ResolveInputs(def.input(), inputs, controls)) {
    return InNode(Unresolved(*input), def.name(), *Borrowing(def));
  }
  return AddNode(std::move(def), inputs, controls);
}

absl::StatusOr<Node> MutableGraphView::Declare(
    std::shared_ptr<Operation> operation) {
  std::string name = operation->def->name();
  RETURN_IF_ERROR(InNode(Fit(*operation), name, *operation));
  return Declare(std::move(name), std::move(operation));
}

absl::StatusOr<Node> MutableGraphView::Declare(std::string name,
                                               SharedOperation operation) {
  const HashedName hashed(name);
  RETURN_IF_ERROR(InNode(CheckNewName(hashed), name, *operation));
  RETURN_IF_ERROR(
      InNode(CheckRoomFor(std::ssize(operation->outputs)), name, *operation));
  return Insert(std::move(name), hashed.hash, std::move(operation));
}

absl::Status MutableGraphView::Unresolved(const std::string& input) const {
  return FindNode(ParseTensorName(input).node)
             ? Invalid("input '", input, "' comes after a control input")
             : InContext(FindOutput(input).status(), "input '", input, "'");
}

absl::Status MutableGraphView::Connect(Node node,
                                       absl::Span<const Output> inputs,
                                       absl::Span<const Node> controls) {
  RETURN_IF_ERROR(InNode(CheckOperands(*node.operation(), inputs), node));
  LinkAll(node, inputs);
  for (const Node source : controls) LinkControl(node, source);
  return absl::OkStatus();
}

void MutableGraphView::CopyNodes(const MutableGraphView& other) {
  Reserve(other.id_limit());
  for (const Node node : other.by_id_) {
    const NodeData& from = DataOf(node);
    NodeData& data = DataOf(Insert(from.name, from.name_hash, from.operation));
    data.inputs_stale = from.inputs_stale;
    data.colocation = from.colocation;
  }
  Outputs inputs;
  for (const Node node : other.by_id_) {
    inputs.clear();
    for (const Output input : node.inputs()) {
      inputs.emplace_back(by_id_[input.node().id()], input.port());
    }
    LinkAll(by_id_[node.id()], inputs);
    for (const Node source : node.controls()) {
      LinkControl(by_id_[node.id()], by_id_[source.id()]);
    }
  }
  next_suffix_ = other.next_suffix_;
}

}  // namespace graft
