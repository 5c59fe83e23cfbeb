#include "graph/function_body.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "graph/internal/view_internal.h"
#include "graph/op_families.h"

namespace graft {
namespace {

bool HasPlaceholder(const AttrValue& value) {
  bool found = value.value_case() == AttrValue::kPlaceholder;
  ForEachFunction(value, [&](const NameAttrList& function) {
    for (const auto& entry : function.attr()) {
      found |= entry.second.value_case() == AttrValue::kPlaceholder;
    }
  });
  return found;
}

absl::Status Substitute(const Attrs& bindings, AttrMap& attrs) {
  for (auto& entry : attrs) {
    AttrValue& value = entry.second;
    if (value.value_case() == AttrValue::kPlaceholder) {
      const AttrValue* bound = bindings.Find(value.placeholder());
      if (bound == nullptr) {
        return Invalid("attribute '", value.placeholder(), "' has no value");
      }
      value = *bound;
    } else if (value.has_func()) {
      RETURN_IF_ERROR(
          Substitute(bindings, *value.mutable_func()->mutable_attr()));
    } else if (value.has_list()) {
      for (NameAttrList& function : *value.mutable_list()->mutable_func()) {
        RETURN_IF_ERROR(Substitute(bindings, *function.mutable_attr()));
      }
    }
  }
  return absl::OkStatus();
}

// Appends all of `list`, or the one element that `index` names.
absl::Status Pick(absl::Span<const Output> list, absl::string_view index,
                  Outputs& tensors) {
  size_t i = 0;
  if (index.empty()) {
    tensors.insert(tensors.end(), list.begin(), list.end());
  } else if (absl::SimpleAtoi(index, &i) && i < list.size()) {
    tensors.push_back(list[i]);
  } else {
    return Invalid("index '", index, "' is out of range");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const FunctionDef>> DefinitionOf(
    const NameAttrList& function, const MutableGraphView& outer) {
  if (auto found = outer.library().Find(function.name())) return found;
  return absl::NotFoundError(
      absl::StrCat("there is no function '", function.name(), "'"));
}

// Whether the library keeps the body of `function` once it is parsed.
bool IsKept(const std::shared_ptr<const FunctionDef>& function,
            const FunctionLibrary& library) {
  return function != nullptr && function->signature().attr_size() == 0 &&
         library.Find(function->signature().name()) == function;
}

// The parts before and after the first colon.
std::pair<absl::string_view, absl::string_view> SplitAtColon(
    absl::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  return {text.substr(0, colon), absl::ClippedSubstr(text, colon + 1)};
}

// Whether `node` is what ToFunctionDef leaves of a control result that waits
// for several nodes or for an argument. It becomes the control result again, or
// each trip through the optimizer would replace it by a new one.
bool IsExportedControlResult(Node node) {
  return node.op() == op::kNoOp && !node.has_users() &&
         (node.controls().size() > 1 || (node.controls().size() == 1 &&
                                         node.controls()[0].op() == op::k_Arg));
}

}  // namespace

FunctionBody::FunctionBody(std::shared_ptr<const FunctionDef> function,
                           const MutableGraphView& outer)
    : original_(std::move(function)), view_(outer.library_) {
  view_.shell_.mutable_versions()->set_producer(outer.producer_version());
}

absl::StatusOr<FunctionBody> FunctionBody::Open(const NameAttrList& function,
                                                const MutableGraphView& outer) {
  ASSIGN_OR_RETURN(auto definition, DefinitionOf(function, outer));
  return Open(std::move(definition), outer, function.attr());
}

absl::StatusOr<FunctionBody::Shared> FunctionBody::Read(
    const NameAttrList& function, const MutableGraphView& outer) {
  ASSIGN_OR_RETURN(auto definition, DefinitionOf(function, outer));
  return Read(std::move(definition), outer, function.attr());
}

absl::StatusOr<FunctionBody::Shared> FunctionBody::Read(
    std::shared_ptr<const FunctionDef> function, const MutableGraphView& outer,
    const AttrMap& attrs) {
  FunctionLibrary& library = outer.library();
  if (const auto kept = library.bodies_.find(function.get());
      kept != library.bodies_.end()) {
    return kept->second;
  }
  ASSIGN_OR_RETURN(FunctionBody body, Parse(function, outer, attrs));
  // A library that owned itself through its bodies would never be freed.
  body.view_.library_ = {std::shared_ptr<void>(), &library};
  Shared shared = std::make_shared<const FunctionBody>(std::move(body));
  if (IsKept(function, library)) library.bodies_[function.get()] = shared;
  return shared;
}

absl::StatusOr<FunctionBody> FunctionBody::Open(
    std::shared_ptr<const FunctionDef> function, const MutableGraphView& outer,
    const AttrMap& attrs) {
  if (!IsKept(function, outer.library())) {
    return Parse(std::move(function), outer, attrs);
  }
  ASSIGN_OR_RETURN(const Shared kept, Read(std::move(function), outer));
  return kept->Copy(outer);
}

FunctionBody FunctionBody::Copy(const MutableGraphView& outer) const {
  FunctionBody copy(original_, outer);
  copy.view_.CopyNodes(view_);
  const auto twin = [&](Node node) { return copy.view_.NodeWithId(node.id()); };
  for (const auto nodes : {&FunctionBody::args_, &FunctionBody::results_,
                           &FunctionBody::control_results_}) {
    copy.*nodes = this->*nodes;
    for (Node& node : copy.*nodes) node = twin(node);
  }
  copy.arg_slots_ = arg_slots_;
  copy.result_slots_ = result_slots_;
  copy.control_names_ = control_names_;
  for (const auto& [node, names] : unknown_outputs_) {
    copy.unknown_outputs_[twin(node)] = names;
  }
  for (const auto& [name, tensors] : list_args_) {
    Outputs& list = copy.list_args_[name];
    for (const Output tensor : tensors) list.push_back(twin(tensor.node()));
  }
  return copy;
}

absl::StatusOr<FunctionBody> FunctionBody::Parse(
    std::shared_ptr<const FunctionDef> function, const MutableGraphView& outer,
    const AttrMap& attrs) {
  if (function == nullptr) return Invalid("the function is null");
  FunctionBody body(std::move(function), outer);
  const OpDef& signature = body.original().signature();
  body.view_.Reserve(
      signature.input_arg_size() + body.original().node_def_size() +
      signature.output_arg_size() + signature.control_output_size());
  const Attrs bindings(attrs, &signature);
  const auto build = [&]() -> absl::Status {
    std::vector<Node> nodes;
    RETURN_IF_ERROR(body.DeclareArgs(bindings));
    RETURN_IF_ERROR(body.DeclareNodes(bindings, nodes));
    for (const Node node : nodes) RETURN_IF_ERROR(body.ConnectNode(node));
    RETURN_IF_ERROR(body.AddResults(bindings));
    return body.AddControlResults();
  };
  RETURN_IF_ERROR(InContext(build(), "function '", signature.name(), "'"));
  body.view_.num_edits_ = 0;
  return body;
}

absl::StatusOr<Node> FunctionBody::AddInterfaceNode(
    const std::string& name, DataType dtype, size_t index,
    absl::Span<const Output> result) {
  const Op op = result.empty() ? op::k_Arg : op::k_Retval;
  internal::SharedOperation& operation =
      view_.library().interface_operations_[{op, dtype, index}];
  if (operation == nullptr) {
    NodeDef def;
    def.set_op(std::string(OpName(op)));
    (*def.mutable_attr())["T"].set_type(dtype);
    (*def.mutable_attr())["index"].set_i(static_cast<int64_t>(index));
    auto made = std::make_shared<internal::Operation>(std::move(def));
    RETURN_IF_ERROR(InNode(view_.Fit(*made), name, *made));
    operation = std::move(made);
  }
  ASSIGN_OR_RETURN(const Node node, view_.Declare(name, operation));
  view_.Touch(node);
  RETURN_IF_ERROR(view_.Connect(node, result, {}));
  return node;
}

absl::Status FunctionBody::DeclareArgs(const Attrs& attrs) {
  const ArgDefs& defs = original_->signature().input_arg();
  args_.reserve(defs.size());
  arg_slots_.reserve(defs.size());
  for (int a = 0; a < defs.size(); ++a) {
    const OpDef::ArgDef& arg = defs[a];
    ASSIGN_OR_RETURN(const int length, ArgLength(arg, attrs));
    if (IsList(arg)) list_args_[arg.name()] = {};
    for (int i = 0; i < length; ++i) {
      const std::string name =
          IsList(arg) ? absl::StrCat(arg.name(), "_", i, "_arg") : arg.name();
      const DataType dtype = ArgType(arg, i, attrs);
      if (dtype == DT_INVALID) return Invalid("'", name, "' has no type");
      ASSIGN_OR_RETURN(const Node node,
                       AddInterfaceNode(name, dtype, args_.size()));
      args_.push_back(node);
      arg_slots_.push_back({a, name});
      if (IsList(arg)) list_args_[arg.name()].push_back(node);
    }
  }
  return absl::OkStatus();
}

absl::Status FunctionBody::DeclareNodes(const Attrs& attrs,
                                        std::vector<Node>& nodes) {
  const bool generic = original_->signature().attr_size() > 0;
  nodes.reserve(original_->node_def_size());
  for (const NodeDef& def : original_->node_def()) {
    auto operation = Borrowing(def, original_);
    if (generic && std::any_of(def.attr().begin(), def.attr().end(),
                               [](const auto& entry) {
                                 return HasPlaceholder(entry.second);
                               })) {
      operation = std::make_shared<internal::Operation>(def);
      RETURN_IF_ERROR(
          InNode(Substitute(attrs, *operation->owned->mutable_attr()),
                 def.name(), *operation));
    }
    ASSIGN_OR_RETURN(nodes.emplace_back(), view_.Declare(std::move(operation)));
  }
  return absl::OkStatus();
}

absl::Status FunctionBody::ConnectNode(Node node) {
  Outputs inputs;
  std::vector<Node> controls;
  for (const std::string& text : node.operation()->def->input()) {
    absl::Status status;
    if (!text.starts_with('^')) {
      status = Resolve(text, inputs);
    } else if (const Node source =
                   view_.FindNode(absl::string_view(text).substr(1))) {
      controls.push_back(source);
    } else {
      status = Invalid("there is no such node");
    }
    RETURN_IF_ERROR(InNode(InContext(status, "input '", text, "'"), node));
  }
  view_.Touch(node);  // A graph spells its inputs differently.
  return view_.Connect(node, inputs, controls);
}

absl::Status FunctionBody::AddResults(const Attrs& attrs) {
  const ArgDefs& defs = original_->signature().output_arg();
  results_.reserve(defs.size());
  result_slots_.reserve(defs.size());
  for (int a = 0; a < defs.size(); ++a) {
    const OpDef::ArgDef& arg = defs[a];
    const auto ret = original_->ret().find(arg.name());
    if (ret == original_->ret().end()) {
      return Invalid("result '", arg.name(), "' has no `ret` entry");
    }
    Outputs tensors;
    RETURN_IF_ERROR(
        InContext(Resolve(ret->second, tensors), "result '", arg.name(), "'"));
    ASSIGN_OR_RETURN(const int length, ArgLength(arg, attrs));
    if (length != std::ssize(tensors)) {
      return Invalid("result '", arg.name(), "' needs ", length,
                     " tensor(s), but gets ", tensors.size());
    }
    for (int i = 0; i < length; ++i) {
      const std::string name =
          IsList(arg) ? absl::StrCat(arg.name(), "_", i) : arg.name();
      ASSIGN_OR_RETURN(const Node node,
                       AddInterfaceNode(view_.UniqueName(name + "_RetVal"),
                                        ArgType(arg, i, attrs), results_.size(),
                                        {tensors[i]}));
      results_.push_back(node);
      result_slots_.push_back({a, name});
    }
  }
  return absl::OkStatus();
}

absl::Status FunctionBody::AddControlResults() {
  const std::map<std::string, std::string> sorted(
      original_->control_ret().begin(), original_->control_ret().end());
  for (const auto& [name, target] : sorted) {
    const Node source = view_.FindNode(target);
    if (!source) {
      return Invalid("control output '", name, "': there is no node '", target,
                     "'");
    }
    Node node = source;
    if (!IsExportedControlResult(source) ||
        std::ranges::count(control_results_, source) > 0) {
      NodeDef def;
      def.set_name(view_.UniqueName(target + "_ControlRet"));
      def.set_op("NoOp");
      ASSIGN_OR_RETURN(node, view_.AddNode(std::move(def), {}, {source}));
    }
    control_results_.push_back(node);
    control_names_.push_back(name);
  }
  return absl::OkStatus();
}

// `text` is "arg", "arg:index", "node:output" or "node:output:index".
absl::Status FunctionBody::Resolve(absl::string_view text, Outputs& tensors) {
  const auto name = SplitAtColon(text);
  if (const auto list = list_args_.find(name.first); list != list_args_.end()) {
    return Pick(list->second, name.second, tensors);
  }
  const Node node = view_.FindNode(name.first);
  if (!node) return Invalid("there is no node or argument '", name.first, "'");
  if (node.id() < std::ssize(args_)) return Pick({node}, name.second, tensors);
  if (node.info().kind == OpInfo::Kind::kUnknown) {
    ASSIGN_OR_RETURN(tensors.emplace_back(),
                     UnknownOpOutput(node, name.second));
    return absl::OkStatus();
  }
  const auto output = SplitAtColon(name.second);
  int first = 0;
  for (const OpDef::ArgDef& arg : node.info().signature.output_arg()) {
    ASSIGN_OR_RETURN(const int length, ArgLength(arg, node.attrs()));
    if (arg.name() != output.first) {
      first += length;
    } else if (output.second.empty()) {
      for (int i = 0; i < length; ++i) tensors.emplace_back(node, first + i);
      return absl::OkStatus();
    } else if (int i = 0;
               absl::SimpleAtoi(output.second, &i) && i >= 0 && i < length) {
      tensors.emplace_back(node, first + i);
      return absl::OkStatus();
    }
  }
  return Invalid(node.op_name(), " has no output '", name.second, "'");
}

// Without a signature the true ports are unknown, so each spelling gets a port
// of its own. Such a body cannot be inlined, but it can be edited.
absl::StatusOr<Output> FunctionBody::UnknownOpOutput(Node node,
                                                     absl::string_view output) {
  if (output.find(':') == absl::string_view::npos) {
    return Invalid("output '", output, "' of the unknown op ", node.op_name(),
                   " may be a list of any length");
  }
  std::vector<std::string>& names = unknown_outputs_[node];
  const auto found = std::find(names.begin(), names.end(), output);
  const int port = static_cast<int>(found - names.begin());
  if (found == names.end()) names.emplace_back(output);
  return Output(node, port);
}

absl::Status FunctionBody::RemoveArg(int index) {
  if (index < 0 || index >= std::ssize(args_)) {
    return Invalid("there is no argument ", index);
  }
  RETURN_IF_ERROR(view_.DeleteNode(args_[index]));
  args_.erase(args_.begin() + index);
  arg_slots_.erase(arg_slots_.begin() + index);
  return absl::OkStatus();
}

absl::Status FunctionBody::RemoveResult(int index) {
  if (index < 0 || index >= std::ssize(results_)) {
    return Invalid("there is no result ", index);
  }
  RETURN_IF_ERROR(view_.DeleteNode(results_[index]));
  results_.erase(results_.begin() + index);
  result_slots_.erase(result_slots_.begin() + index);
  return absl::OkStatus();
}

std::optional<NameAttrList> CalledFunction(Node node) {
  if (!IsCall(node)) return std::nullopt;
  if (node.op() != op::kOther) return node.attrs()["f"].func();
  NameAttrList function;
  function.set_name(node.op_name());
  *function.mutable_attr() = node.def().attr();
  return function;
}

}  // namespace graft
