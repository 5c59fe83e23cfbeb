#include "graph/edit/node_builder.h"

#include <algorithm>
#include <functional>

#include "graph/constant.h"
#include "graph/ops/signature.h"

namespace graft {
namespace {

constexpr const char* kOperandNotes[] = {
    "_output_shapes", "_read_only_resource_inputs", "_num_original_outputs"};

}  // namespace

NodeBuilder::NodeBuilder(absl::string_view op, std::string name) {
  def_.set_name(std::move(name));
  def_.set_op(std::string(op));
}

NodeBuilder NodeBuilder::Const(Tensor value, std::string name) {
  NodeBuilder builder(op::kConst, std::move(name));
  SetConstValue(builder.def_, std::move(value));
  return builder;
}

NodeBuilder NodeBuilder::Like(Node node, std::string name) {
  NodeBuilder builder;
  NodeDef& def = builder.def_ = node.CopyDef();
  def.set_name(std::move(name));
  def.clear_experimental_type();
  for (const char* note : kOperandNotes) def.mutable_attr()->erase(note);
  return builder;
}

bool NodeBuilder::WouldRepeat(Node node, absl::Span<const Output> inputs) {
  const Attrs attrs = node.attrs();
  const auto has = [&](const char* name) {
    return attrs.Find(name) != nullptr;
  };
  return std::ranges::equal(node.inputs(), inputs, {}, &Output::dtype,
                            &Output::dtype) &&
         !node.operation()->def->has_experimental_type() &&
         !has(kColocationAttr) && std::ranges::none_of(kOperandNotes, has);
}

NodeBuilder& NodeBuilder::On(const std::string& device) {
  if (device != def_.device()) def_.set_device(device);
  return *this;
}

NodeBuilder& NodeBuilder::PlacedLike(const NodeDef& def) {
  if (const AttrValue* groups = FindAttr(def.attr(), kColocationAttr)) {
    (*def_.mutable_attr())[kColocationAttr] = *groups;
  }
  return On(def.device());
}

NodeBuilder& NodeBuilder::Inputs(absl::Span<const Output> inputs) {
  inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
  return *this;
}

NodeBuilder& NodeBuilder::After(absl::Span<const Node> controls) {
  controls_.insert(controls_.end(), controls.begin(), controls.end());
  return *this;
}

NodeBuilder& NodeBuilder::Set(absl::Span<const NamedAttr> attrs) {
  for (const NamedAttr& attr : attrs) {
    (*def_.mutable_attr())[given_.emplace_back(attr.name)] = attr.value;
  }
  return *this;
}

// The first list in the signature takes the operands that the others leave.
NodeDef NodeBuilder::Build(const FunctionLibrary& library) {
  const auto infer = [&](const std::string& name, auto value) {
    if (name.empty() || std::ranges::count(given_, name) > 0) return;
    (*def_.mutable_attr())[name] = MakeAttr(std::move(value));
  };
  const auto& args = library.FindOp(def_.op()).signature.input_arg();
  absl::Span<const Output> inputs = inputs_;
  const size_t singles = std::ranges::count_if(args, std::not_fn(IsList));
  size_t spare = inputs.size() - std::min(inputs.size(), singles);
  for (const OpDef::ArgDef& arg : args) {
    const size_t length = IsList(arg) ? std::exchange(spare, 0) : 1;
    DTypes types;
    for (const Output input : inputs.subspan(0, length)) {
      types.push_back(BaseType(input.dtype()));
    }
    inputs.remove_prefix(types.size());
    infer(arg.number_attr(), length);
    // An unknown op's output has no type to go by.
    if (std::ranges::count(types, DT_INVALID) > 0) continue;
    if (!types.empty()) infer(arg.type_attr(), types[0]);
    infer(arg.type_list_attr(), std::move(types));
  }
  return std::move(def_);
}

absl::StatusOr<Node> NodeBuilder::AddTo(MutableGraphView& graph) {
  if (graph.FindNode(def_.name())) def_.set_name(graph.UniqueName(def_.name()));
  return graph.AddNode(Build(graph.library()), inputs_, controls_);
}

absl::Status NodeBuilder::Update(MutableGraphView& graph, Node node) {
  return graph.UpdateNode(node, Build(graph.library()), inputs_);
}

}  // namespace graft
