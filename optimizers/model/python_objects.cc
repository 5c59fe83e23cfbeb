#include "optimizers/model/python_objects.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "graph/analysis/functional.h"
#include "graph/attrs.h"
#include "graph/base/canonical_bytes.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/io/saved_model.h"
#include "optimizers/model/forwarding.h"

namespace graft {
namespace {

std::map<std::string, std::string> KeysByTensor(TensorInfos infos) {
  std::map<std::string, std::string> keys;
  for (const SignatureTensor& tensor : TensorsOf(infos)) {
    keys[WithPort(*tensor.name)] = tensor.key;
  }
  return keys;
}

// The objects that `object` refers to, other than through its functions.
std::vector<int> ReferencesOf(const SavedObject& object) {
  std::vector<int> ids;
  for (const auto* list : {&object.children(), &object.dependencies()}) {
    for (const auto& reference : *list) ids.push_back(reference.node_id());
  }
  for (const auto& [name, saveable] : object.saveable_objects()) {
    ids.insert(ids.end(),
               {saveable.save_function(), saveable.restore_function()});
  }
  return ids;
}

// A call in the graph of a function that has an object.
struct Call {
  const NodeDef* node = nullptr;
  std::vector<std::string> arguments;  // Without the captures.
};

class Reader {
 public:
  explicit Reader(const Model& model)
      : model_(model), source_(model.meta.object_graph_def()) {
    for (const FunctionDef& function : model.graph.library().function()) {
      library_[function.signature().name()] = &function;
    }
  }

  absl::StatusOr<std::optional<PythonObjects>> Read(
      absl::Span<const std::string> keys) && {
    RETURN_IF_ERROR(InContext(Check(), "the model's Python objects"));
    FindCalls();
    for (const std::string& key : keys) {
      std::optional<PythonSignature> signature = ReadSignature(key);
      if (!signature) return std::nullopt;
      objects_.signatures[key] = *std::move(signature);
    }
    FindEquivalents();
    FindAliases();
    FindResources();
    objects_.graph = source_;
    return std::move(objects_);
  }

 private:
  const SavedConcreteFunction& Concrete(const std::string& name) const {
    return source_.concrete_functions().at(name);
  }

  // After this, every index and name can be trusted.
  absl::Status Check() const {
    std::vector<int> ids;
    for (const SavedObject& object : source_.nodes()) {
      for (const int id : ReferencesOf(object)) ids.push_back(id);
      for (const std::string& name : FunctionsOf(object)) {
        if (!source_.concrete_functions().contains(name)) {
          return Invalid("function '", name, "' is not described");
        }
      }
    }
    for (const auto& [name, function] : source_.concrete_functions()) {
      const auto& bound = function.bound_inputs();
      ids.insert(ids.end(), bound.begin(), bound.end());
      const auto found = library_.find(name);
      if (found == library_.end() ||
          found->second->signature().input_arg_size() < bound.size()) {
        return Invalid("function '", name,
                       "' is missing, or has too few arguments");
      }
    }
    for (const int id : ids) {
      if (id < 0 || id >= source_.nodes_size()) {
        return Invalid("there is no object ", id);
      }
    }
    return absl::OkStatus();
  }

  void FindCalls() {
    for (const NodeDef& def : model_.graph.node()) {
      const Op op = FindBuiltinOp(def.op()).value_or(op::kOther);
      if (FunctionalOp::KindOf(op) != FunctionalOp::Kind::kCall) continue;
      NodeDef copy = def;
      const std::string& name = MutableFunctions(copy)[0]->name();
      if (!source_.concrete_functions().contains(name)) continue;
      Call call = {&def};
      for (const std::string& input : def.input()) {
        if (!input.starts_with('^')) call.arguments.push_back(WithPort(input));
      }
      if (std::ssize(call.arguments) !=
          library_.at(name)->signature().input_arg_size()) {
        continue;
      }
      const auto& bound = Concrete(name).bound_inputs();
      for (auto id = bound.rbegin(); id != bound.rend(); ++id) {
        if (!source_.nodes(*id).has_constant()) {
          objects_.captured[call.arguments.back()] = *id;
        }
        call.arguments.pop_back();
      }
      calls_[name].push_back(std::move(call));
    }
  }

  std::optional<int> Child(int parent, absl::string_view name) const {
    for (const auto& child : source_.nodes(parent).children()) {
      if (child.local_name() == name) return child.node_id();
    }
    return std::nullopt;
  }

  std::optional<PythonSignature> ReadSignature(const std::string& key) {
    const std::optional<int> all = Child(0, kSignaturesChild);
    const std::optional<int> id = all ? Child(*all, key) : std::nullopt;
    if (!id || !source_.nodes(*id).has_bare_concrete_function()) {
      return std::nullopt;
    }
    const std::string function = FunctionsOf(source_.nodes(*id))[0];
    const SignatureDef& def = model_.meta.signature_def().at(key);
    auto inputs = KeysByTensor(def.inputs());
    auto outputs = KeysByTensor(def.outputs());
    const int results = library_.at(function)->signature().output_arg_size();
    for (const Call& call : calls_[function]) {
      KeyedInterface interface = {key};
      for (const std::string& tensor : call.arguments) {
        if (inputs.contains(tensor)) interface.inputs.push_back(inputs[tensor]);
      }
      for (int port = 0; port < results; ++port) {
        const std::string tensor = absl::StrCat(call.node->name(), ":", port);
        if (outputs.contains(tensor)) {
          interface.outputs.push_back(outputs[tensor]);
        }
      }
      if (interface.inputs.size() == call.arguments.size() &&
          interface.inputs.size() == inputs.size() &&
          std::ssize(interface.outputs) == results &&
          interface.outputs.size() == outputs.size()) {
        return PythonSignature{*id, def, call.node->name(),
                               std::move(interface)};
      }
    }
    return std::nullopt;
  }

  // The object that argument `index` of a function captures; none for an
  // argument of its own.
  std::optional<int> CapturedAt(const std::string& function, int index) const {
    const auto& bound = Concrete(function).bound_inputs();
    const int own =
        library_.at(function)->signature().input_arg_size() - bound.size();
    if (index < own) return std::nullopt;
    return bound[index - own];
  }

  std::string FunctionOf(const PythonSignature& signature) const {
    return FunctionsOf(source_.nodes(signature.object))[0];
  }

  // The interface of `name` in the keys of `signature`, if it computes the
  // same.
  std::optional<KeyedInterface> Match(const std::string& name,
                                      const PythonSignature& signature) const {
    const std::string model = FunctionOf(signature);
    const Forwarding& ours = forwardings_.at(name);
    const Forwarding& theirs = forwardings_.at(model);
    if (ours.callee != theirs.callee) return std::nullopt;
    const KeyedInterface& keys = signature.interface;
    std::map<int, std::string> inputs;
    for (size_t i = 0; i < ours.args.size(); ++i) {
      const std::optional<int> object = CapturedAt(name, ours.args[i]);
      if (object != CapturedAt(model, theirs.args[i])) return std::nullopt;
      if (object) continue;
      const std::string& key = keys.inputs[theirs.args[i]];
      if (inputs.emplace(ours.args[i], key).first->second != key) {
        return std::nullopt;
      }
    }
    KeyedInterface interface = {keys.signature};
    for (const auto& [arg, key] : inputs) interface.inputs.push_back(key);
    const int own = library_.at(name)->signature().input_arg_size() -
                    Concrete(name).bound_inputs_size();
    if (std::ssize(inputs) != own ||
        !std::ranges::is_permutation(interface.inputs, keys.inputs)) {
      return std::nullopt;
    }
    for (const int result : ours.results) {
      const auto found = std::ranges::find(theirs.results, result);
      if (found == theirs.results.end()) return std::nullopt;
      interface.outputs.push_back(keys.outputs[found - theirs.results.begin()]);
    }
    return interface;
  }

  void FindEquivalents() {
    for (const auto& [name, function] : source_.concrete_functions()) {
      forwardings_[name] = FollowForwarding(*library_.at(name), library_);
    }
    for (const auto& [name, forwarding] : forwardings_) {
      for (const auto& [key, signature] : objects_.signatures) {
        if (std::optional<KeyedInterface> interface = Match(name, signature)) {
          objects_.equivalents[name] = *std::move(interface);
          break;
        }
      }
    }
  }

  // How Python calls a signature, and what it gets.
  std::string Convention(const PythonSignature& signature) const {
    SavedBareConcreteFunction object =
        source_.nodes(signature.object).bare_concrete_function();
    SavedConcreteFunction function = Concrete(object.concrete_function_name());
    object.clear_concrete_function_name();
    function.clear_bound_inputs();
    return CanonicalBytes(object) + CanonicalBytes(function);
  }

  // A Keras export has each signature twice. An equivalent always names the
  // first signature that fits, which is therefore no alias itself.
  void FindAliases() {
    for (auto& [key, signature] : objects_.signatures) {
      const auto same = objects_.equivalents.find(FunctionOf(signature));
      if (same == objects_.equivalents.end()) continue;
      const KeyedInterface& interface = same->second;
      const PythonSignature& first = objects_.signatures[interface.signature];
      if (first.interface == interface &&
          first.interface.signature == interface.signature &&
          interface.inputs == signature.interface.inputs &&
          interface.outputs == signature.interface.outputs &&
          Convention(first) == Convention(signature)) {
        signature.interface = interface;
      }
    }
  }

  void FindResources() {
    std::vector<int> pending;
    for (int id = 0; id < source_.nodes_size(); ++id) {
      if (source_.nodes(id).has_resource()) pending.push_back(id);
    }
    const std::optional<int> signatures = Child(0, kSignaturesChild);
    std::vector<std::string> functions;
    std::set<std::string> constants;
    while (!pending.empty()) {
      const int id = pending.back();
      pending.pop_back();
      const SavedObject& object = source_.nodes(id);
      if (id == signatures || (id == 0 && !object.has_resource()) ||
          !objects_.resource_objects.insert(id).second) {
        continue;
      }
      if (object.has_constant())
        constants.insert(object.constant().operation());
      for (const int other : ReferencesOf(object)) pending.push_back(other);
      for (const std::string& name : FunctionsOf(object)) {
        const auto& bound = Concrete(name).bound_inputs();
        pending.insert(pending.end(), bound.begin(), bound.end());
        functions.push_back(name);
      }
      if (object.has_captured_tensor()) {
        functions.push_back(object.captured_tensor().concrete_function());
      }
    }
    CopyFunctions(std::move(functions));
    for (const NodeDef& def : model_.graph.node()) {
      if (constants.contains(def.name())) {
        objects_.resource_constants.push_back(def);
      }
    }
  }

  // With all that they call.
  void CopyFunctions(std::vector<std::string> pending) {
    std::set<std::string> names;
    while (!pending.empty()) {
      const auto function = library_.find(pending.back());
      pending.pop_back();
      if (function == library_.end() || !names.insert(function->first).second) {
        continue;
      }
      for (const NodeDef& def : function->second->node_def()) {
        pending.push_back(def.op());
        for (const auto& [name, value] : def.attr()) {
          ForEachFunction(value, [&](const NameAttrList& callee) {
            pending.push_back(callee.name());
          });
        }
      }
    }
    for (const std::string& name : names) {
      objects_.resource_functions.push_back(*library_.at(name));
    }
  }

  const Model& model_;
  const SavedObjectGraph& source_;
  FunctionsByName library_;
  std::map<std::string, std::vector<Call>> calls_;  // By function.
  std::map<std::string, Forwarding> forwardings_;   // Likewise.
  PythonObjects objects_;
};

}  // namespace

std::vector<std::string> FunctionsOf(const SavedObject& object) {
  if (object.has_bare_concrete_function()) {
    return {object.bare_concrete_function().concrete_function_name()};
  }
  const auto& names = object.function().concrete_functions();
  return {names.begin(), names.end()};
}

absl::StatusOr<std::optional<PythonObjects>> ReadPythonObjects(
    const Model& model, absl::Span<const std::string> keys) {
  if (model.meta.object_graph_def().nodes().empty()) return std::nullopt;
  return Reader(model).Read(keys);
}

}  // namespace graft
