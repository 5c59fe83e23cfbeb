// From a GraphDef to a MutableGraphView and back.

#include <algorithm>

#include "absl/strings/strip.h"
#include "graph/names.h"
#include "graph/unknown_fields.h"
#include "graph/view_internal.h"

namespace graft {

absl::StatusOr<MutableGraphView> MutableGraphView::Create(
    GraphDef graph, const OpRegistry* custom_ops) {
  MutableGraphView view(std::make_shared<FunctionLibrary>(custom_ops));
  view.has_library_ = graph.has_library();
  if (view.has_library_) {
    RETURN_IF_ERROR(view.library_->Load(
        std::shared_ptr<FunctionDefLibrary>(graph.release_library())));
  }
  std::vector<NodeDef*> released(graph.node_size());
  graph.mutable_node()->ExtractSubrange(0, graph.node_size(), released.data());
  std::vector<std::unique_ptr<NodeDef>> defs(released.begin(), released.end());
  view.shell_ = std::move(graph);
  view.by_name_.reserve(defs.size());
  for (std::unique_ptr<NodeDef>& owned : defs) {
    const NodeDef& def = *owned;
    RETURN_IF_ERROR(view.Declare(def, std::move(owned)).status());
  }
  RETURN_IF_ERROR(view.ConnectDeclaredNodes());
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
  view.by_name_.reserve(graph.node_size());
  for (const NodeDef& def : graph.node()) {
    RETURN_IF_ERROR(view.Declare(def, nullptr).status());
  }
  RETURN_IF_ERROR(view.ConnectDeclaredNodes());
  return view;
}

absl::StatusOr<Node> MutableGraphView::Declare(
    const NodeDef& def, std::unique_ptr<NodeDef> owned_def) {
  RETURN_IF_ERROR(InNode(CheckNewName(def.name()), def));
  Fit fit;
  RETURN_IF_ERROR(InNode(FitSignature(def, fit), def));
  return Insert(def, std::move(owned_def), fit);
}

absl::Status MutableGraphView::ConnectDeclaredNodes() {
  Outputs inputs;
  std::vector<Node> controls;
  for (int id = 0; id < id_limit_; ++id) {
    const Node node = NodeWithId(id);
    inputs.clear();
    controls.clear();
    RETURN_IF_ERROR(
        InNode(ResolveInputs(node.def(), inputs, controls), node.def()));
    RETURN_IF_ERROR(Connect(node, inputs, controls));
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::ResolveInputs(
    const NodeDef& def, Outputs& inputs, std::vector<Node>& controls) const {
  for (const std::string& text : def.input()) {
    const TensorName name = ParseTensorName(text);
    const Node source = FindNode(name.node);
    if (!source)
      return InContext(FindOutput(text).status(), "input '", text, "'");
    if (name.port == TensorName::kControl) {
      controls.push_back(source);
    } else if (controls.empty()) {
      inputs.emplace_back(source, name.port);
    } else {
      return Invalid("input '", text, "' comes after a control input");
    }
  }
  return absl::OkStatus();
}

absl::Status MutableGraphView::Connect(Node node,
                                       absl::Span<const Output> inputs,
                                       absl::Span<const Node> controls) {
  RETURN_IF_ERROR(
      InNode(CheckOperands(node.def(), node.info(), inputs), node.def()));
  LinkAll(node, inputs);
  for (const Node source : controls) LinkControl(node, source);
  return absl::OkStatus();
}

std::vector<Node> MutableGraphView::ExportOrder() const {
  return num_edits_ == 0 ? nodes() : TopologicalOrder();
}

void MutableGraphView::RefreshInputs(Node node, NodeDef& def) const {
  if (!DataOf(node).inputs_stale) return;
  def.clear_input();
  for (const Output input : node.inputs()) def.add_input(input.name());
  for (const Node source : node.controls()) def.add_input("^" + source.name());
}

// TensorFlow refuses a graph that asks for colocation with a missing node.
void MutableGraphView::RepairColocation(NodeDef& def) const {
  if (num_edits_ == 0 || !FindAttr(def.attr(), "_class")) return;
  auto& groups = *(*def.mutable_attr())["_class"].mutable_list()->mutable_s();
  const auto dangles = [this](absl::string_view group) {
    return absl::ConsumePrefix(&group, "loc:@") && !FindNode(group);
  };
  groups.erase(std::remove_if(groups.begin(), groups.end(), dangles),
               groups.end());
  if (groups.empty()) def.mutable_attr()->erase("_class");
}

GraphDef MutableGraphView::ToGraphDef() const {
  GraphDef graph = shell_;
  for (const Node node : ExportOrder()) {
    NodeDef& def = *graph.add_node() = node.def();
    RefreshInputs(node, def);
    RepairColocation(def);
  }
  if (has_library_ || library_->size() > 0) {
    *graph.mutable_library() = library_->ToProto();
  }
  return graph;
}

GraphDef MutableGraphView::Release() && {
  GraphDef graph = std::move(shell_);
  graph.mutable_node()->Reserve(num_nodes());
  // A released def stays where it is, so its name can still be read.
  for (const Node node : ExportOrder()) {
    NodeDef& def = MutableDef(node);
    RefreshInputs(node, def);
    RepairColocation(def);
    graph.mutable_node()->AddAllocated(DataOf(node).owned_def.release());
  }
  if (has_library_ || library_->size() > 0) {
    *graph.mutable_library() = library_->ToProto();
  }
  *this = MutableGraphView();
  return graph;
}

}  // namespace graft
