// From a MutableGraphView to a GraphDef, or to packed nodes.

#include <algorithm>

#include "absl/strings/strip.h"
#include "graph/internal/view_internal.h"

namespace graft {
namespace {

// Moves the def out of an operation that nothing else refers to.
NodeDef TakeDef(const internal::SharedOperation& operation) {
  if (operation.use_count() > 1 || !operation->owned) return *operation->def;
  return std::move(*const_cast<internal::Operation&>(*operation).owned);
}

// Calls `add` with the text of each edge into `node`.
template <typename Sink>
void SpellEdges(Node node, const Sink& add) {
  for (const Output input : node.inputs()) add(input.name());
  for (const Node source : node.controls()) add("^" + source.name());
}

}  // namespace

std::vector<Node> MutableGraphView::ExportOrder() const {
  return num_edits_ == 0 ? nodes() : TopologicalOrder();
}

// TensorFlow refuses a graph that asks for colocation with a missing node.
std::optional<AttrValue> MutableGraphView::RepairedColocation(Node node) const {
  const AttrValue* colocation =
      num_edits_ == 0 ? nullptr : node.attrs().Find(kColocationAttr);
  const auto dangles = [this](absl::string_view group) {
    return absl::ConsumePrefix(&group, "loc:@") && !FindNode(group);
  };
  if (colocation == nullptr ||
      (!colocation->list().s().empty() &&
       std::ranges::none_of(colocation->list().s(), dangles))) {
    return std::nullopt;
  }
  AttrValue repaired;
  for (const std::string& group : colocation->list().s()) {
    if (!dangles(group)) repaired.mutable_list()->add_s(group);
  }
  return repaired;
}

void MutableGraphView::Complete(Node node,
                                const std::optional<AttrValue>& repaired,
                                NodeDef& def) {
  const NodeData& data = DataOf(node);
  if (def.name() != data.name) def.set_name(data.name);
  if (repaired && !repaired->has_list()) {
    def.mutable_attr()->erase(kColocationAttr);
  } else if (repaired || data.colocation) {
    (*def.mutable_attr())[kColocationAttr] =
        repaired ? *repaired : *data.colocation;
  }
}

NodeDef MutableGraphView::Export(Node node, bool is_last_use) const {
  const std::optional<AttrValue> repaired = RepairedColocation(node);
  NodeDef def =
      is_last_use ? TakeDef(node.operation()) : *node.operation()->def;
  Complete(node, repaired, def);
  if (DataOf(node).inputs_stale) {
    def.clear_input();
    SpellEdges(node, [&](std::string text) { def.add_input(std::move(text)); });
  }
  return def;
}

GraphDef MutableGraphView::ToGraphDef() const {
  GraphDef graph = shell_;
  for (const Node node : ExportOrder()) {
    *graph.add_node() = Export(node, /*is_last_use=*/false);
  }
  if (has_library_ || library_->size() > 0) {
    *graph.mutable_library() = library_->ToProto();
  }
  return graph;
}

GraphDef MutableGraphView::Release() && {
  shell_.mutable_node()->Reserve(num_nodes());
  for (const Node node : ExportOrder()) {
    *shell_.add_node() = Export(node, /*is_last_use=*/true);
    DataOf(node).operation.reset();
  }
  return ReleaseRest();
}

GraphDef MutableGraphView::Release(PackedNodes& nodes) && {
  nodes.clear();
  nodes.reserve(num_nodes());
  absl::flat_hash_map<const Operation*, std::shared_ptr<NodeDef>> shared;
  for (const Node node : ExportOrder()) {
    const NodeData& data = DataOf(node);
    std::optional<AttrValue> repaired = RepairedColocation(node);
    if (!data.inputs_stale || (repaired && !data.colocation)) {
      nodes.push_back(Pack(Export(node, /*is_last_use=*/true)));
      continue;
    }
    PackedNode& packed = nodes.emplace_back();
    packed.name = data.name;
    SpellEdges(node, [&](std::string text) {
      packed.inputs.push_back(std::move(text));
    });
    auto& def = data.operation.use_count() == 1 ? packed.def
                                                : shared[data.operation.get()];
    if (def == nullptr)
      def = std::make_shared<NodeDef>(TakeDef(data.operation));
    packed.def = def;
    if (!repaired) {
      packed.colocation = data.colocation;
    } else if (repaired->has_list()) {
      packed.colocation = std::make_shared<AttrValue>(*std::move(repaired));
    }
  }
  return ReleaseRest();
}

GraphDef MutableGraphView::ReleaseRest() {
  GraphDef graph = std::move(shell_);
  const bool has_library = has_library_ || library_->size() > 0;
  const std::shared_ptr<FunctionLibrary> library = library_;
  *this = MutableGraphView();
  if (has_library) {
    // The body of a function may share it.
    *graph.mutable_library() = library.use_count() == 1
                                   ? std::move(*library).Release()
                                   : library->ToProto();
  }
  return graph;
}

}  // namespace graft
