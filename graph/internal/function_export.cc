// From a FunctionBody back to a FunctionDef.

#include "absl/container/flat_hash_set.h"
#include "graph/base/unknown_fields.h"
#include "graph/function_body.h"
#include "graph/internal/body_names.h"
#include "graph/internal/view_internal.h"

namespace graft {
namespace {

// One tensor of an argument, with its type bound.
void Bind(const OpDef::ArgDef& original, const std::string& name, Node node,
          OpDef::ArgDef& arg) {
  arg = original;
  arg.set_name(name);
  arg.set_type(node.attr<DataType>("T"));
  arg.clear_type_attr();
  arg.clear_type_list_attr();
  arg.clear_number_attr();
}

}  // namespace

absl::StatusOr<FunctionDef> FunctionBody::ToFunctionDef() const {
  absl::flat_hash_set<Node> interface;
  for (const auto* nodes : {&args_, &results_, &control_results_}) {
    for (const Node node : *nodes) {
      if (node.deleted()) {
        return Invalid("function '", original_->signature().name(),
                       "': a node of its interface was deleted");
      }
      interface.insert(node);
    }
  }
  FunctionDef function;
  CopyUnknownFields(*original_, function);
  *function.mutable_attr() = original_->attr();
  OpDef& signature = *function.mutable_signature() = original_->signature();
  signature.clear_attr();
  ExportArgs(function);
  for (const Node node : view_.ExportOrder()) {
    if (interface.contains(node)) continue;
    RETURN_IF_ERROR(ExportNode(node, *function.add_node_def()));
  }
  RETURN_IF_ERROR(ExportResults(function));
  return function;
}

absl::StatusOr<std::string> FunctionBody::Spell(Output tensor) const {
  const Node node = tensor.node();
  if (node.op() == op::k_Arg) return node.name();
  if (const auto names = unknown_outputs_.find(node);
      names != unknown_outputs_.end() &&
      tensor.port() < std::ssize(names->second)) {
    return absl::StrCat(node.name(), ":", names->second[tensor.port()]);
  }
  return NameInBody(tensor);
}

absl::Status FunctionBody::ExportNode(Node node, NodeDef& def) const {
  def = *node.operation()->def;
  MutableGraphView::Complete(node, view_.RepairedColocation(node), def);
  def.clear_input();
  for (const Output input : node.inputs()) {
    ASSIGN_OR_RETURN(*def.add_input(), Spell(input));
  }
  for (const Node source : node.controls()) def.add_input("^" + source.name());
  return absl::OkStatus();
}

void FunctionBody::ExportArgs(FunctionDef& function) const {
  const OpDef& old = original_->signature();
  const auto& old_shapes = Attrs(original_->attr())["_input_shapes"].list();
  AttrValue shapes;
  function.mutable_signature()->clear_input_arg();
  for (uint32_t i = 0; i < args_.size(); ++i) {
    const int from = arg_slots_[i].arg;
    Bind(old.input_arg(from), args_[i].name(), args_[i],
         *function.mutable_signature()->add_input_arg());
    if (original_->arg_attr().contains(from)) {
      (*function.mutable_arg_attr())[i] = original_->arg_attr().at(from);
    }
    if (original_->resource_arg_unique_id().contains(from)) {
      (*function.mutable_resource_arg_unique_id())[i] =
          original_->resource_arg_unique_id().at(from);
    }
    if (from < old_shapes.shape_size()) {
      *shapes.mutable_list()->add_shape() = old_shapes.shape(from);
    }
  }
  if (old_shapes.shape_size() == 0) return;
  function.mutable_attr()->erase("_input_shapes");
  if (list_args_.empty() && shapes.has_list()) {
    (*function.mutable_attr())["_input_shapes"] = std::move(shapes);
  }
}

absl::Status FunctionBody::ExportResults(FunctionDef& function) const {
  OpDef& signature = *function.mutable_signature();
  // The signature can name a tensor or a node, but cannot wait for others, so
  // an interface node with such edges becomes a node of the body.
  const auto keep = [&](Node node, const char* op) {
    NodeDef& def = *function.add_node_def();
    const absl::Status status = ExportNode(node, def);
    def.set_op(op);
    def.mutable_attr()->erase("index");
    return status;
  };
  signature.clear_output_arg();
  for (size_t i = 0; i < results_.size(); ++i) {
    const Node node = results_[i];
    const Slot& slot = result_slots_[i];
    Bind(original_->signature().output_arg(slot.arg), slot.name, node,
         *signature.add_output_arg());
    std::string& ret = (*function.mutable_ret())[slot.name];
    if (node.controls().empty()) {
      ASSIGN_OR_RETURN(ret, Spell(node.input(0)));
    } else {
      RETURN_IF_ERROR(keep(node, "Identity"));
      ret = node.name() + ":output:0";
    }
  }
  signature.clear_control_output();
  for (size_t i = 0; i < control_results_.size(); ++i) {
    Node node = control_results_[i];
    if (node.controls().empty()) continue;
    if (node.controls().size() == 1 && node.controls()[0].op() != op::k_Arg) {
      node = node.controls()[0];
    } else {
      RETURN_IF_ERROR(keep(node, "NoOp"));
    }
    signature.add_control_output(control_names_[i]);
    (*function.mutable_control_ret())[control_names_[i]] = node.name();
  }
  return absl::OkStatus();
}

}  // namespace graft
