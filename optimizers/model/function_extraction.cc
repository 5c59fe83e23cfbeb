#include "optimizers/model/function_extraction.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "graph/analysis/effects.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/internal/body_names.h"
#include "graph/op_families.h"
#include "graph/ops/signature.h"

namespace graft {
namespace {

// An unknown op's output is captured only if it is a resource.
DataType TypeOf(Output tensor) {
  return tensor.dtype() == DT_INVALID ? DT_RESOURCE : BaseType(tensor.dtype());
}

class Extractor {
 public:
  Extractor(MutableGraphView& graph, const Capturable& capturable)
      : graph_(graph), capturable_(capturable) {}

  absl::StatusOr<ExtractedFunction> Run(const std::string& name,
                                        const Endpoints& endpoints,
                                        absl::Span<const Node> effects) && {
    result_.name = graph_.library().UniqueName(name);
    function_.mutable_signature()->set_name(result_.name);
    for (const Output feed : endpoints.feeds) AddArg(feed, "input_");
    FindBody(endpoints.fetches, effects);
    RETURN_IF_ERROR(CopyBody());
    for (const Output fetch : endpoints.fetches) {
      OpDef::ArgDef& arg = *function_.mutable_signature()->add_output_arg();
      arg.set_name(FreeName("result_", result_.results.size()));
      arg.set_type(result_.results.emplace_back(TypeOf(fetch)));
      ASSIGN_OR_RETURN((*function_.mutable_ret())[arg.name()], Spell(fetch));
    }
    RETURN_IF_ERROR(graph_.library().Add(std::move(function_)));
    return std::move(result_);
  }

 private:
  // Arguments share their namespace with the nodes.
  std::string FreeName(absl::string_view prefix, size_t number) const {
    std::string name = absl::StrCat(prefix, number);
    while (graph_.FindNode(name)) name += '_';
    return name;
  }

  void AddArg(Output tensor, absl::string_view prefix) {
    OpDef& signature = *function_.mutable_signature();
    const int index = signature.input_arg_size();
    OpDef::ArgDef& arg = *signature.add_input_arg();
    arg.set_name(FreeName(prefix, index));
    arg.set_type(TypeOf(tensor));
    args_.emplace(tensor, arg.name());

    const Node node = tensor.node();
    TensorShapeProto shape;  // That of a handle.
    if (IsPlaceholder(node)) {
      shape = node.attrs()["shape"].shape();
    } else if (arg.type() != DT_RESOURCE) {
      shape.set_unknown_rank(true);
    }
    AttrMap& notes = *(*function_.mutable_arg_attr())[index].mutable_attr();
    *notes["_output_shapes"].mutable_list()->add_shape() = shape;
    *(*function_.mutable_attr())["_input_shapes"].mutable_list()->add_shape() =
        shape;
    if (node.op() == op::kVarHandleOp) {
      auto& contents = *arg.add_handle_data();
      contents.set_dtype(node.attr<DataType>("dtype"));
      *contents.mutable_shape() = node.attrs()["shape"].shape();
    }
  }

  void FindBody(absl::Span<const Output> results,
                absl::Span<const Node> effects) {
    std::vector<Output> pending(results.begin(), results.end());
    pending.insert(pending.end(), effects.begin(), effects.end());
    while (!pending.empty()) {
      const Output tensor = pending.back();
      pending.pop_back();
      if (args_.contains(tensor)) continue;
      if (capturable_.contains(tensor)) {
        AddArg(result_.captures.emplace_back(tensor), "capture_");
        continue;
      }
      const Node node = tensor.node();
      if (!body_.insert(node).second) continue;
      pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
      pending.insert(pending.end(), node.controls().begin(),
                     node.controls().end());
    }
  }

  // As a function's body refers to it.
  absl::StatusOr<std::string> Spell(Output tensor) const {
    if (const auto arg = args_.find(tensor); arg != args_.end()) {
      return arg->second;
    }
    return NameInBody(tensor);
  }

  absl::Status CopyBody() {
    OpDef& signature = *function_.mutable_signature();
    EffectAnalysis effects(graph_.library());
    // Waiting for an effect in a branch that is not taken would never end.
    const bool branches = std::ranges::any_of(
        body_, [](Node node) { return node.traits().control_flow; });
    for (const Node node : graph_.TopologicalOrder()) {
      if (!body_.contains(node)) continue;
      if (IsPlaceholderWithoutDefault(node)) {
        return Invalid("the outputs need placeholder '", node.name(),
                       "', which is not among the inputs");
      }
      NodeDef& def = *function_.add_node_def() = node.def();
      def.clear_input();
      def.mutable_attr()->erase(kColocationAttr);  // It may name nodes outside.
      for (const Output input : node.inputs()) {
        ASSIGN_OR_RETURN(*def.add_input(), Spell(input));
      }
      for (const Node source : node.controls()) {
        def.add_input("^" +
                      (body_.contains(source) ? source.name() : args_[source]));
      }
      const Effect effect = effects.Of(node);
      if (effect != Effect::kPure) signature.set_is_stateful(true);
      if (effect == Effect::kWritesState && !branches) {
        signature.add_control_output(node.name());
        (*function_.mutable_control_ret())[node.name()] = node.name();
      }
    }
    return absl::OkStatus();
  }

  MutableGraphView& graph_;
  const Capturable& capturable_;
  absl::flat_hash_map<Output, std::string> args_;
  absl::flat_hash_set<Node> body_;
  FunctionDef function_;
  ExtractedFunction result_;
};

}  // namespace

absl::StatusOr<ExtractedFunction> ExtractFunction(
    MutableGraphView& graph, const std::string& name,
    const Endpoints& endpoints, absl::Span<const Node> effects,
    const Capturable& capturable) {
  return Extractor(graph, capturable).Run(name, endpoints, effects);
}

absl::StatusOr<Node> AddCall(MutableGraphView& graph, const std::string& name,
                             const ExtractedFunction& function,
                             absl::Span<const Output> arguments) {
  Outputs operands(arguments.begin(), arguments.end());
  operands.insert(operands.end(), function.captures.begin(),
                  function.captures.end());
  DTypes types;
  for (const Output operand : operands) types.push_back(TypeOf(operand));
  NameAttrList callee;
  callee.set_name(function.name);
  return NodeBuilder(op::kStatefulPartitionedCall, name)
      .Inputs(operands)
      .Set({{"f", callee}, {"Tin", types}, {"Tout", function.results}})
      .AddTo(graph);
}

}  // namespace graft
