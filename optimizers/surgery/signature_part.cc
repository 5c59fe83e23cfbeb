#include "optimizers/surgery/signature_part.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graph/analysis/ancestors.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/endpoints.h"
#include "graph/io/saved_model.h"
#include "graph/op_families.h"
#include "optimizers/model/constant_text.h"
#include "optimizers/surgery/cut.h"
#include "optimizers/surgery/layers.h"
#include "optimizers/surgery/renaming.h"
#include "optimizers/variables/frozen_signature.h"

namespace graft {
namespace {

// The chosen one, or else the first that has a fetch among its outputs.
absl::StatusOr<std::string> SignatureToRebuild(const MetaGraphDef& meta,
                                               const ModelOptions& options) {
  std::vector<std::string> wanted = options.signatures;
  if (wanted.size() > 1) {
    return Invalid(
        "the option `fetches` and the option `inputs` change one signature; "
        "name only that in the option `signatures`");
  }
  std::vector<std::string> keys = SignatureKeys(meta);
  if (std::erase(keys, kDefaultSignature) > 0) {
    keys.insert(keys.begin(), kDefaultSignature);
  }
  for (const std::string& key : keys) {
    const TensorInfos& outputs = meta.signature_def().at(key).outputs();
    for (const std::string& fetch : options.graph.fetches) {
      if (wanted.empty() && outputs.contains(WithoutPort0(fetch)))
        wanted = {key};
    }
  }
  ASSIGN_OR_RETURN(wanted, ChooseSignatures(meta, wanted));
  return wanted[0];
}

// A key comes first, then a node of the graph, and then a layer.
absl::StatusOr<Output> Resolve(const MutableGraphView& graph,
                               SignatureDef& signature, const Layers& layers,
                               const std::string& name, bool is_input) {
  std::vector<std::string> keys;
  for (const bool among_inputs : {is_input, !is_input}) {
    for (const SignatureTensor& entry :
         TensorsOf(among_inputs ? *signature.mutable_inputs()
                                : *signature.mutable_outputs())) {
      keys.push_back(entry.key);
      if (entry.key != WithoutPort0(name)) continue;
      ASSIGN_OR_RETURN(Output tensor, graph.FindOutput(*entry.name));
      // The other outputs do not use a function's result, but what it copies.
      while (is_input && !among_inputs && IsIdentity(tensor.node()) &&
             tensor.uses().size() <= 1) {
        tensor = tensor.node().input(tensor.port());
      }
      return tensor;
    }
  }
  if (const Node node = graph.FindNode(ParseTensorName(name).node)) {
    if (!is_input && node.name() == name) return node.output();
    return graph.FindOutput(name);
  }
  return layers.Find(name, keys);
}

// Gives each tensor of `infos` the present name of its counterpart in
// `tensors`.
void Respell(TensorInfos& infos, const std::vector<Output>& tensors) {
  for (size_t i = 0; const SignatureTensor& entry : TensorsOf(infos)) {
    *entry.name = FullName(tensors[i++]);
  }
}

class Rebuilder {
 public:
  // `graph` is what InlineSignature has made for `signature`.
  Rebuilder(MutableGraphView& graph, SignatureDef& signature,
            ModelOptions& options)
      : graph_(graph), signature_(signature), options_(options) {}

  // May be called again if it fails and the graph changes.
  absl::Status FindTensors() {
    ASSIGN_OR_RETURN(old_, FindSignature(graph_, signature_));
    const Layers layers(graph_, old_);
    ASSIGN_OR_RETURN(inputs_,
                     ResolveAll(options_.inputs, layers, /*is_input=*/true));
    ASSIGN_OR_RETURN(outputs_, ResolveAll(options_.graph.fetches, layers,
                                          /*is_input=*/false));
    return absl::OkStatus();
  }

  // Returns notes for the user.
  absl::StatusOr<std::vector<std::string>> Rebuild() && {
    const std::vector<std::string> fetches =
        std::exchange(options_.graph.fetches, {});
    if (fetches.empty()) outputs_ = old_.fetches;
    Cut cut;
    if (!inputs_.empty()) {
      ASSIGN_OR_RETURN(cut, CutAt(graph_, inputs_, outputs_, options_));
    }
    // Cutting may have renamed the node of an old input or output.
    Respell(*signature_.mutable_inputs(), old_.feeds);
    RETURN_IF_ERROR(DropUnusedInputs(cut));
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::string key = NewKey(options_.inputs[i], /*is_input=*/true);
      (*signature_.mutable_inputs())[key] = InfoOf(cut.placeholders[i]);
    }
    if (fetches.empty()) {
      Respell(*signature_.mutable_outputs(), outputs_);
    } else {
      ReplaceOutputs(fetches);
    }
    FollowRenaming(keys_, options_);
    return std::move(cut.notes);
  }

 private:
  absl::StatusOr<std::vector<Output>> ResolveAll(
      const std::vector<std::string>& names, const Layers& layers,
      bool is_input) const {
    std::vector<Output> tensors;
    for (const std::string& name : names) {
      const auto tensor = Resolve(graph_, signature_, layers, name, is_input);
      RETURN_IF_ERROR(InContext(tensor.status(),
                                is_input ? "input '" : "fetch '", name, "'"));
      tensors.push_back(*tensor);
    }
    return tensors;
  }

  // Python passes a SavedModel's inputs as keyword arguments.
  std::string NewKey(const std::string& name, bool is_input) {
    const bool is_keyword =
        is_input && options_.format == ModelFormat::kSavedModel;
    const std::string plain = WithoutPort0(name);
    return keys_[plain] = absl::StrReplaceAll(
               plain, {{":", "_"}, {"/", is_keyword ? "_" : "/"}});
  }

  absl::Status DropUnusedInputs(const Cut& cut) {
    const absl::flat_hash_set<Node> needed = AncestorSet(outputs_);
    TensorInfos& inputs = *signature_.mutable_inputs();
    for (auto& [key, info] : std::exchange(inputs, {})) {
      // A sparse or a ragged input has several tensors.
      TensorInfos one;
      one[key] = info;
      bool is_used = IsBound(key, options_);
      for (const SignatureTensor& part : TensorsOf(one)) {
        ASSIGN_OR_RETURN(const Output tensor, graph_.FindOutput(*part.name));
        is_used |= needed.contains(tensor.node()) &&
                   std::ranges::count(cut.placeholders, tensor.node()) == 0;
      }
      if (is_used) {
        inputs[key] = std::move(info);
      } else {
        signature_.mutable_defaults()->erase(key);
      }
    }
    return absl::OkStatus();
  }

  // An output that the signature had keeps its description.
  void ReplaceOutputs(const std::vector<std::string>& fetches) {
    TensorInfos& outputs = *signature_.mutable_outputs();
    const TensorInfos known = std::exchange(outputs, {});
    for (size_t i = 0; i < fetches.size(); ++i) {
      const auto same = known.find(WithoutPort0(fetches[i]));
      if (same != known.end() && same->second.name() == FullName(outputs_[i])) {
        outputs[same->first] = same->second;
      } else {
        outputs.insert(
            {NewKey(fetches[i], /*is_input=*/false), InfoOf(outputs_[i])});
      }
    }
    // Servers expect certain outputs of the methods other than this one.
    signature_.set_method_name(kPredictMethod);
  }

  MutableGraphView& graph_;
  SignatureDef& signature_;
  ModelOptions& options_;
  Endpoints old_;  // Of the signature as it was.
  std::vector<Output> inputs_;
  std::vector<Output> outputs_;
  Renaming keys_;  // From the caller's names.
};

}  // namespace

absl::StatusOr<std::vector<std::string>> RebuildSignature(
    Model& model, ModelOptions& options) {
  ASSIGN_OR_RETURN(const std::string key,
                   SignatureToRebuild(model.meta, options));
  SignatureDef& signature = model.meta.mutable_signature_def()->at(key);
  const EndpointNames names = EndpointsOfSignature(signature);
  absl::StatusOr<MutableGraphView> graph =
      InlineSignature(model, names, options.graph);
  RETURN_IF_ERROR(InContext(graph.status(), "signature '", key, "'"));

  // A signature stays compiled unless the caller names something inside it.
  Rebuilder rebuilder(*graph, signature, options);
  absl::Status found = rebuilder.FindTensors();
  bool leaves_xla = false;
  if (absl::IsNotFound(found)) {
    ASSIGN_OR_RETURN(leaves_xla, InlineCompiledSignature(*graph, model, names,
                                                         options.graph));
    if (leaves_xla) found = rebuilder.FindTensors();
  }
  RETURN_IF_ERROR(found);

  ASSIGN_OR_RETURN(std::vector<std::string> notes,
                   std::move(rebuilder).Rebuild());
  if (leaves_xla) {
    notes.push_back(
        absl::StrCat("XLA no longer compiles the signature '", key,
                     "', which is cut inside the compiled function."));
  }
  if (options.signatures.empty() && SignatureKeys(model.meta).size() > 1) {
    notes.push_back(absl::StrCat("Kept only the signature '", key, "'."));
  }
  options.signatures = {key};
  model.graph = std::move(*graph).Release();
  return notes;
}

}  // namespace graft
