#include "optimizers/model/python_model.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/call_graph.h"
#include "graph/analysis/needed_functions.h"
#include "graph/base/canonical_bytes.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/io/saved_model.h"
#include "optimizers/model/function_extraction.h"
#include "optimizers/model/object_checkpoint.h"
#include "optimizers/model/object_pruning.h"

namespace graft {
namespace {

using Keys = std::vector<std::string>;
using TensorsByKey = std::map<std::string, SignatureTensor>;

TensorsByKey ByKey(TensorInfos& infos) {
  TensorsByKey tensors;
  for (const SignatureTensor& tensor : TensorsOf(infos)) {
    tensors[tensor.key] = tensor;
  }
  return tensors;
}

// Of a signature's input.
const TensorShapeProto& ShapeOf(const SignatureTensor& tensor) {
  return (tensor.info ? *tensor.info : TensorInfoProto::default_instance())
      .tensor_shape();
}

// Makes a signature's object take `inputs` as keyword arguments.
void SetKeywords(const TensorsByKey& inputs, absl::Span<const Output> feeds,
                 SavedBareConcreteFunction& object,
                 SavedConcreteFunction& function) {
  object.Clear();
  object.set_allowed_positional_arguments(inputs.size() == 1 ? 1 : 0);
  function.clear_canonicalized_input_signature();
  ListValue& both =
      *function.mutable_canonicalized_input_signature()->mutable_tuple_value();
  both.add_values()->mutable_tuple_value();
  auto& keywords = *both.add_values()->mutable_dict_value()->mutable_fields();
  for (const auto& [key, tensor] : inputs) {
    const Output feed = feeds[object.argument_keywords_size()];
    object.add_argument_keywords(key);
    TensorSpecProto& spec = *keywords[key].mutable_tensor_spec_value();
    spec.set_name(key);
    spec.set_dtype(feed.dtype());
    *spec.mutable_shape() = feed.node().attrs()["shape"].shape();
  }
}

// A signature as a function: an *entry* into the model.
struct Entry {
  ExtractedFunction function;
  Keys inputs;  // In the order of its arguments and results.
  Keys outputs;
  std::vector<Output> feeds;
};

class Maker {
 public:
  Maker(MutableGraphView& graph, PythonObjects objects, Model& model)
      : graph_(graph), source_(std::move(objects)), model_(model) {
    objects_.saved = std::move(source_.graph);
  }

  absl::StatusOr<Keys> Run(absl::Span<const Node> loading,
                           absl::Span<const WeightVariable> weights) && {
    ASSIGN_OR_RETURN(objects_.trackable, ReadTrackableObjects(model_));
    // The indices after the MetaGraph's are for new objects.
    while (objects_.trackable.nodes_size() > objects_.saved.nodes_size()) {
      objects_.trackable.mutable_nodes()->RemoveLast();
    }
    KeepAssets();
    RETURN_IF_ERROR(KeepResources());
    for (const auto& [name, id] : source_.captured) {
      ASSIGN_OR_RETURN(const Output tensor, graph_.FindOutput(name));
      capturable_[tensor] = id;
    }
    for (const WeightVariable& weight : weights) AddVariable(weight);
    for (auto& [key, signature] : source_.signatures) {
      if (signature.interface.signature != key) continue;
      RETURN_IF_ERROR(
          InContext(AddEntry(key, signature), "signature '", key, "'"));
    }
    ASSIGN_OR_RETURN(Keys dropped, KeepEquivalents());
    RETURN_IF_ERROR(KeepOnly(loading));
    RETURN_IF_ERROR(CallEntries());

    objects_ = PruneObjects(std::move(objects_), std::move(kept_));
    RETURN_IF_ERROR(SaveTrackableObjects(objects_.trackable, model_));
    *model_.meta.mutable_object_graph_def() = std::move(objects_.saved);
    return dropped;
  }

 private:
  SavedObject& Object(int id) { return *objects_.saved.mutable_nodes(id); }
  SavedConcreteFunction& Concrete(const std::string& name) {
    return (*objects_.saved.mutable_concrete_functions())[name];
  }
  SignatureDef& Signature(const std::string& key) {
    return (*model_.meta.mutable_signature_def())[key];
  }

  void KeepAssets() {
    for (int id = 0; id < objects_.saved.nodes_size(); ++id) {
      if (Object(id).has_asset()) kept_.insert(id);
    }
  }

  // Python runs the resources' functions as the original had them. Optimizing
  // may have left the graph other functions of the same names.
  absl::Status KeepResources() {
    FunctionLibrary& library = graph_.library();
    std::map<std::string, std::string> names;
    for (const FunctionDef& function : source_.resource_functions) {
      const std::string& name = function.signature().name();
      if (library.Find(name))
        names[name] = library.UniqueName(name + "_python");
    }
    const auto renamed = [&](const std::string& name) {
      return names.contains(name) ? names[name] : name;
    };
    for (FunctionDef& function : source_.resource_functions) {
      for (NodeDef& def : *function.mutable_node_def()) {
        def.set_op(renamed(def.op()));
        for (auto& [name, value] : *def.mutable_attr()) {
          ForEachFunction(value, [&](NameAttrList& callee) {
            callee.set_name(renamed(callee.name()));
          });
        }
      }
      OpDef& signature = *function.mutable_signature();
      signature.set_name(functions_.emplace_back(renamed(signature.name())));
      RETURN_IF_ERROR(library.Add(std::move(function)));
    }
    for (const int id : source_.resource_objects) {
      kept_.insert(id);
      SavedObject& object = Object(id);
      Keys functions = FunctionsOf(object);
      for (std::string& name : functions) {
        SavedConcreteFunction description = Concrete(name);
        name = renamed(name);
        Concrete(name) = std::move(description);
      }
      SetFunctions(functions, object);
      if (object.has_captured_tensor()) {
        CapturedTensor& tensor = *object.mutable_captured_tensor();
        tensor.set_concrete_function(renamed(tensor.concrete_function()));
      }
    }
    return absl::OkStatus();
  }

  static void SetFunctions(const Keys& names, SavedObject& object) {
    if (object.has_function()) {
      object.mutable_function()->mutable_concrete_functions()->Assign(
          names.begin(), names.end());
    } else if (object.has_bare_concrete_function()) {
      object.mutable_bare_concrete_function()->set_concrete_function_name(
          names[0]);
    }
  }

  void AddVariable(const WeightVariable& weight) {
    const int id = objects_.saved.nodes_size();
    SavedVariable& variable = *objects_.saved.add_nodes()->mutable_variable();
    variable.set_name(weight.handle.name());
    variable.set_dtype(weight.handle.attr<DataType>("dtype"));
    *variable.mutable_shape() = weight.handle.attrs()["shape"].shape();
    auto& trackables = *objects_.trackable.mutable_nodes();
    while (trackables.size() <= id) trackables.Add();
    auto& value = *trackables[id].add_attributes();
    value.set_name("VARIABLE_VALUE");
    value.set_checkpoint_key(weight.key);
    capturable_[weight.handle] = id;
  }

  // Describes `function` as `original` was described.
  SavedConcreteFunction& Describe(const ExtractedFunction& function,
                                  const std::string& original) {
    SavedConcreteFunction description = Concrete(original);
    description.clear_bound_inputs();
    for (const Output capture : function.captures) {
      description.add_bound_inputs(capturable_[capture]);
      kept_.insert(capturable_[capture]);
    }
    return Concrete(functions_.emplace_back(function.name)) =
               std::move(description);
  }

  absl::Status AddEntry(const std::string& key, PythonSignature& signature) {
    const TensorsByKey before = ByKey(*signature.def.mutable_inputs());
    TensorsByKey inputs = ByKey(*Signature(key).mutable_inputs());
    TensorsByKey outputs = ByKey(*Signature(key).mutable_outputs());
    const bool same_inputs =
        std::ranges::equal(before, inputs, [](const auto& a, const auto& b) {
          return a.first == b.first && CanonicalBytes(ShapeOf(a.second)) ==
                                           CanonicalBytes(ShapeOf(b.second));
        });
    Entry& entry = entries_[key];
    entry.outputs = signature.interface.outputs;
    if (same_inputs) {
      entry.inputs = signature.interface.inputs;
    } else {
      for (const auto& input : inputs) entry.inputs.push_back(input.first);
    }

    EndpointNames names;
    for (const std::string& input : entry.inputs) {
      names.feeds.push_back(*inputs[input].name);
    }
    for (const std::string& output : entry.outputs) {
      if (!outputs.contains(output)) {
        return absl::InternalError(absl::StrCat("'", output, "' is gone"));
      }
      names.fetches.push_back(*outputs[output].name);
    }
    ASSIGN_OR_RETURN(const Endpoints endpoints, FindEndpoints(graph_, names));
    std::vector<Node> effects;
    if (outputs.empty()) effects = {graph_.FindNode(signature.call)};
    ASSIGN_OR_RETURN(entry.function,
                     ExtractFunction(graph_, FunctionName("signature"),
                                     endpoints, effects, capturable_));
    entry.feeds = endpoints.feeds;

    SavedObject& object = Object(signature.object);
    SavedConcreteFunction& description =
        Describe(entry.function, FunctionsOf(object)[0]);
    if (!same_inputs) {
      SetKeywords(inputs, entry.feeds, *object.mutable_bare_concrete_function(),
                  description);
    }
    SetFunctions({entry.function.name}, object);
    object.clear_children();
    kept_.insert(signature.object);
    return absl::OkStatus();
  }

  // In TensorFlow's style, and like none that the objects describe.
  std::string FunctionName(absl::string_view kind) {
    std::string name;
    do {
      name = absl::StrCat("__inference_optimized_", kind, "_", ++num_named_);
    } while (objects_.saved.concrete_functions().contains(name));
    return name;
  }

  // A function in place of `original`; none if an input has become a constant.
  absl::StatusOr<Keys> Forward(const std::string& original,
                               KeyedInterface interface) {
    const std::string& key =
        source_.signatures[interface.signature].interface.signature;
    const Entry& entry = entries_[key];
    if (!std::ranges::is_permutation(entry.inputs, interface.inputs)) {
      return Keys();
    }
    TensorsByKey before = ByKey(*source_.signatures[key].def.mutable_inputs());
    Endpoints endpoints;
    std::vector<Output> arguments = entry.feeds;
    for (const std::string& input : interface.inputs) {
      Output& argument = arguments[IndexOf(entry.inputs, input)];
      const TensorShapeProto& narrow = argument.node().attrs()["shape"].shape();
      const TensorShapeProto& wide = ShapeOf(before[input]);
      if (!before[input].info ||
          CanonicalBytes(narrow) == CanonicalBytes(wide)) {
        endpoints.feeds.push_back(argument);
        continue;
      }
      // Python goes on accepting the original's shape.
      ASSIGN_OR_RETURN(endpoints.feeds.emplace_back(),
                       NodeBuilder::Like(argument.node(), "argument")
                           .Set({{"shape", wide}})
                           .AddTo(graph_));
      ASSIGN_OR_RETURN(argument, NodeBuilder(op::kEnsureShape, "narrowed")
                                     .Inputs({endpoints.feeds.back()})
                                     .Set({{"shape", narrow}})
                                     .AddTo(graph_));
    }
    ASSIGN_OR_RETURN(const Node call,
                     AddCall(graph_, "call", entry.function, arguments));
    for (const std::string& output : interface.outputs) {
      endpoints.fetches.push_back(call.output(IndexOf(entry.outputs, output)));
    }
    ASSIGN_OR_RETURN(const ExtractedFunction function,
                     ExtractFunction(graph_, FunctionName("function"),
                                     endpoints, {call}, capturable_));
    Describe(function, original);
    return Keys{function.name};
  }

  static int IndexOf(const Keys& keys, const std::string& key) {
    return static_cast<int>(std::ranges::find(keys, key) - keys.begin());
  }

  absl::StatusOr<Keys> KeepEquivalents() {
    Keys dropped;
    const std::vector<ObjectPath> paths = NamedObjects(objects_.saved);
    for (const auto& [id, parent, name] : paths) {
      const bool is_signature =
          paths[parent].parent == 0 && paths[parent].name == kSignaturesChild;
      const Keys originals = FunctionsOf(Object(id));
      if (kept_.contains(id) || is_signature || originals.empty()) continue;
      Keys functions;
      for (const std::string& original : originals) {
        const auto same = source_.equivalents.find(original);
        if (same == source_.equivalents.end()) continue;
        ASSIGN_OR_RETURN(const Keys made, Forward(original, same->second));
        functions.insert(functions.end(), made.begin(), made.end());
      }
      if (parent == 0 && functions.size() < originals.size()) {
        dropped.push_back(functions.empty() ? name : name + " (in part)");
      }
      if (functions.empty()) continue;
      SavedObject& object = Object(id);
      SetFunctions(functions, object);
      object.clear_children();
      // What XLA is to compile is marked inside the signature's function.
      if (object.has_function()) {
        object.mutable_function()->mutable_function_spec()->clear_jit_compile();
      }
      kept_.insert(id);
    }
    return dropped;
  }

  // The signatures' nodes now live in their functions.
  absl::Status KeepOnly(absl::Span<const Node> loading) {
    std::vector<Node> roots(loading.begin(), loading.end());
    for (const auto& [tensor, id] : capturable_) roots.push_back(tensor.node());
    for (const auto& [key, entry] : entries_) {
      for (const Output feed : entry.feeds) roots.push_back(feed.node());
    }
    RETURN_IF_ERROR(KeepOnlyNodes(graph_, UnorderedAncestors(roots)));
    Keys called = CalleesOf(graph_);
    called.insert(called.end(), functions_.begin(), functions_.end());
    KeepOnlyFunctions(graph_.library(), called);
    return absl::OkStatus();
  }

  // A signature that was left to another gets that one's object, and inputs
  // like that one's under its own names.
  absl::StatusOr<std::vector<Output>> AddAlias(const std::string& key,
                                               const PythonSignature& alias) {
    const std::string& first = alias.interface.signature;
    for (auto& child : *Object(0).mutable_children()) {
      if (child.local_name() != kSignaturesChild) continue;
      for (auto& member : *Object(child.node_id()).mutable_children()) {
        if (member.local_name() != key) continue;
        member.set_node_id(source_.signatures[first].object);
      }
    }
    SignatureDef own = alias.def;
    TensorsByKey names = ByKey(*own.mutable_inputs());
    SignatureDef def = alias.def;
    *def.mutable_inputs() = Signature(first).inputs();
    *def.mutable_defaults() = Signature(first).defaults();
    TensorsByKey inputs = ByKey(*def.mutable_inputs());
    const Entry& entry = entries_[first];
    std::vector<Output> feeds;
    for (const std::string& input : entry.inputs) {
      const std::string name(ParseTensorName(*names[input].name).node);
      ASSIGN_OR_RETURN(const Node feed,
                       NodeBuilder::Like(entry.feeds[feeds.size()].node(), name)
                           .AddTo(graph_));
      *inputs[input].name = feed.name() + ":0";
      feeds.emplace_back(feed);
    }
    Signature(key) = std::move(def);
    return feeds;
  }

  absl::Status CallEntries() {
    for (const auto& [key, signature] : source_.signatures) {
      const Entry& entry = entries_[signature.interface.signature];
      std::vector<Output> feeds = entry.feeds;
      if (signature.interface.signature != key) {
        ASSIGN_OR_RETURN(feeds, AddAlias(key, signature));
      }
      ASSIGN_OR_RETURN(const Node call,
                       AddCall(graph_, signature.call, entry.function, feeds));
      TensorsByKey outputs = ByKey(*Signature(key).mutable_outputs());
      for (int port = 0; port < call.num_outputs(); ++port) {
        *outputs[entry.outputs[port]].name = FullName(call.output(port));
      }
    }
    return absl::OkStatus();
  }

  MutableGraphView& graph_;
  PythonObjects source_;  // Without its graph.
  Model& model_;
  ObjectGraphs objects_;
  std::set<int> kept_;
  Capturable capturable_;
  std::map<std::string, Entry> entries_;  // By key, without the aliases.
  Keys functions_;                        // Those that objects need.
  int num_named_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> MakePythonModel(
    MutableGraphView& graph, absl::Span<const Node> loading,
    absl::Span<const WeightVariable> weights, PythonObjects objects,
    Model& model) {
  return Maker(graph, std::move(objects), model).Run(loading, weights);
}

}  // namespace graft
