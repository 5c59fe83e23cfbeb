#include "optimizers/data/function_writer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"

namespace graft::data {
namespace {

// The node or argument in "node:output:0".
std::string Producer(const std::string& text) {
  return text.substr(0, text.find(':'));
}

}  // namespace

FunctionWriter::Value FunctionWriter::AddArg(DataType dtype) {
  OpDef& signature = *function_.mutable_signature();
  const std::string name = absl::StrCat("arg_", signature.input_arg_size());
  OpDef::ArgDef& arg = *signature.add_input_arg();
  arg.set_name(name);
  arg.set_type(dtype);
  return {name, dtype};
}

FunctionWriter::Values FunctionWriter::AddArgs(const FunctionDef& function,
                                               int begin, int end) {
  Values args;
  for (int i = begin; i < end; ++i) {
    const OpDef::ArgDef& model = function.signature().input_arg(i);
    const int index = function_.signature().input_arg_size();
    args.push_back(AddArg(model.type()));
    OpDef::ArgDef& arg =
        *function_.mutable_signature()->mutable_input_arg(index);
    arg = model;
    arg.set_name(args.back().text);
    if (function.arg_attr().contains(i)) {
      (*function_.mutable_arg_attr())[index] = function.arg_attr().at(i);
    }
  }
  return args;
}

FunctionWriter::Values FunctionWriter::AddComponents(
    const StageFunction& function) {
  return AddArgs(function.def, 0, function.num_components());
}

FunctionWriter::Values FunctionWriter::AddCaptures(
    const StageFunction& function) {
  return AddArgs(function.def, function.num_components(),
                 function.def.signature().input_arg_size());
}

FunctionWriter::Values FunctionWriter::Apply(const StageFunction& function,
                                             const Values& components,
                                             const Values& captures) {
  const OpDef& signature = function.def.signature();
  Bindings bindings;
  int index = 0;
  for (const Values* values : {&components, &captures}) {
    for (const Value& value : *values) {
      bindings[signature.input_arg(index++).name()] = value.text;
    }
  }
  CopyNodes(function, std::move(bindings),
            [](const std::string&) { return true; });
  Values results;
  for (const OpDef::ArgDef& arg : signature.output_arg()) {
    const std::string& text = function.def.ret().at(arg.name());
    results.push_back({Translate(text), arg.type()});
    if (!bindings_.contains(text)) {
      running_.push_back(Producer(results.back().text));
    }
  }
  return results;
}

void FunctionWriter::CopyNodes(
    const StageFunction& function, Bindings bindings,
    absl::FunctionRef<bool(const std::string&)> wanted) {
  BeginStep();
  bindings_ = std::move(bindings);
  absl::flat_hash_set<std::string> copied;
  for (const NodeDef& def : function.def.node_def()) {
    if (wanted(def.name())) copied.insert(def.name());
  }
  const int begin = function_.node_def_size();
  for (const NodeDef& original : function.def.node_def()) {
    if (!copied.contains(original.name())) continue;
    NodeDef def = original;
    def.set_name(scope_ + original.name());
    def.clear_input();
    for (const std::string& input : original.input()) {
      const std::string source(absl::StripPrefix(input, "^"));
      if (!input.starts_with('^')) {
        def.add_input(Translate(input));
      } else if (copied.contains(source) || bindings_.contains(source)) {
        def.add_input("^" + Producer(Translate(source)));
      }
    }
    if (def.attr().contains(kColocationAttr)) {
      auto& groups = *(*def.mutable_attr())[kColocationAttr].mutable_list();
      for (std::string& group : *groups.mutable_s()) {
        const std::string name(absl::StripPrefix(group, "loc:@"));
        group = "loc:@" + Producer(Translate(name));
      }
    }
    Append(std::move(def),
           function.nodes_with_effects.contains(original.name()));
  }
  copied_.push_back({function.reference.name(), scope_.size(), begin,
                     function_.node_def_size()});
  for (const auto& entry : function.def.control_ret()) {
    if (copied.contains(entry.second))
      running_.push_back(scope_ + entry.second);
  }
}

std::string FunctionWriter::Translate(const std::string& text) const {
  const auto bound = bindings_.find(text);
  return bound != bindings_.end() ? bound->second : scope_ + text;
}

FunctionWriter::Value FunctionWriter::AddNode(NodeDef def, const Values& inputs,
                                              DataType dtype,
                                              bool has_effects) {
  BeginStep();
  const std::string name = scope_ + def.op();
  def.set_name(name);
  for (const Value& input : inputs) def.add_input(input.text);
  Append(std::move(def), has_effects);
  return {name + ":output:0", dtype};
}

void FunctionWriter::BeginStep() {
  WaitForEarlierSteps();
  scope_ = absl::StrCat("step_", ++num_steps_, "/");
}

void FunctionWriter::WaitForEarlierSteps() {
  if (!sequential_ || running_.empty()) return;
  if (!barrier_.empty()) running_.push_back(barrier_);
  std::ranges::sort(running_);
  running_.erase(std::unique(running_.begin(), running_.end()), running_.end());
  barrier_ = absl::StrCat("after_step_", num_steps_);
  NodeDef& def = *function_.add_node_def() =
      NodeBuilder(op::kNoOp, barrier_).Build();
  for (const std::string& name : std::exchange(running_, {})) {
    def.add_input("^" + name);
  }
}

void FunctionWriter::Append(NodeDef def, bool has_effects) {
  if (has_effects) {
    if (!barrier_.empty()) def.add_input("^" + barrier_);
    running_.push_back(def.name());
    function_.mutable_signature()->set_is_stateful(true);
  }
  *function_.add_node_def() = std::move(def);
}

void FunctionWriter::NoteCopies(History& history) const {
  for (const Copied& step : copied_) {
    for (int i = step.begin; i < step.end; ++i) {
      const NodeDef& def = function_.node_def(i);
      history.NoteCopyInNewFunction(
          {.function = step.function,
           .node = def.name().substr(step.scope_size),
           .to_function = function_.signature().name(),
           .to_node = def.name(),
           .op = def.op()});
    }
  }
}

absl::StatusOr<NameAttrList> FunctionWriter::Finish(const Values& results,
                                                    absl::string_view name,
                                                    Pipeline& pipeline) && {
  WaitForEarlierSteps();
  OpDef& signature = *function_.mutable_signature();
  if (!barrier_.empty()) {
    signature.add_control_output(barrier_);
    (*function_.mutable_control_ret())[barrier_] = barrier_;
  }
  for (const Value& result : results) {
    const std::string label =
        absl::StrCat("result_", signature.output_arg_size());
    OpDef::ArgDef& arg = *signature.add_output_arg();
    arg.set_name(label);
    arg.set_type(result.dtype);
    (*function_.mutable_ret())[label] = result.text;
  }
  (*function_.mutable_attr())["_tf_data_function"].set_b(true);
  FunctionLibrary& library = pipeline.library();
  NameAttrList reference;
  reference.set_name(library.UniqueName(name));
  signature.set_name(reference.name());
  if (pipeline.history().is_recording()) NoteCopies(pipeline.history());
  RETURN_IF_ERROR(library.Add(std::move(function_)));
  return reference;
}

}  // namespace graft::data
