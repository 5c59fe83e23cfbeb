#include "optimizers/surgery/interface.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/likely_outputs.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/endpoints.h"
#include "graph/io/saved_model.h"
#include "graph/op_families.h"
#include "optimizers/custom_registries.h"
#include "optimizers/model/constant_text.h"
#include "optimizers/report/labels.h"
#include "optimizers/surgery/cut.h"
#include "optimizers/surgery/renaming.h"
#include "optimizers/surgery/signature_part.h"
#include "optimizers/variables/chosen_outputs.h"

namespace graft {
namespace {

using NodeSet = absl::flat_hash_set<Node>;

// The nodes that use one of `tensors`, however indirectly.
NodeSet DescendantsOf(const MutableGraphView& graph,
                      const std::vector<Output>& tensors) {
  NodeSet after;
  const absl::flat_hash_set<Output> sources(tensors.begin(), tensors.end());
  for (const Node node : graph.TopologicalOrder()) {
    if (std::ranges::any_of(node.inputs(),
                            [&](Output x) {
                              return sources.contains(x) ||
                                     after.contains(x.node());
                            }) ||
        std::ranges::any_of(node.controls(),
                            [&](Node x) { return after.contains(x); })) {
      after.insert(node);
    }
  }
  return after;
}

class Surgeon {
 public:
  Surgeon(Model& model, ModelOptions& options, bool freezes)
      : model_(model), options_(options), freezes_(freezes) {}

  absl::StatusOr<std::vector<std::string>> Run() && {
    const bool renames = !options_.rename.empty();
    for (auto& [old_name, name] : std::exchange(options_.rename, {})) {
      options_.rename[WithoutPort0(old_name)] = WithoutPort0(name);
    }
    RETURN_IF_ERROR(CheckRenaming(options_.rename));
    if (GoesBySignature()) {
      if (!options_.graph.fetches.empty() || !options_.inputs.empty()) {
        ASSIGN_OR_RETURN(notes_, RebuildSignature(model_, options_));
        DropPythonObjects();
      }
      if (renames) RETURN_IF_ERROR(RenameInSignatures());
    } else if (renames || !options_.inputs.empty()) {
      RETURN_IF_ERROR(ChangeNodes());
    }
    FollowRenaming(Renaming(options_.rename), options_);
    return std::move(notes_);
  }

 private:
  // Fetches that are all nodes of the main graph need no signature.
  bool GoesBySignature() const {
    if (!freezes_ || SignatureKeys(model_.meta).empty()) return false;
    const std::vector<std::string>& fetches = options_.graph.fetches;
    if (fetches.empty() || !options_.signatures.empty()) return true;
    absl::flat_hash_set<absl::string_view> nodes;
    for (const NodeDef& def : model_.graph.node()) nodes.insert(def.name());
    const auto is_node = [&](const std::string& name) {
      return nodes.contains(ParseTensorName(name).node);
    };
    return !std::ranges::all_of(fetches, is_node) ||
           !std::ranges::all_of(options_.inputs, is_node);
  }

  // Of a training graph: what follows the inputs, if possible without the
  // labels that came with them.
  static std::vector<Output> GuessOutputs(const MutableGraphView& graph,
                                          const std::vector<Output>& inputs) {
    const std::vector<Output> all = LikelyOutputs(graph, inputs);
    std::vector<Output> labels;
    for (const Output input : inputs) {
      for (int port = 0; port < input.node().num_outputs(); ++port) {
        const Output sibling = input.node().output(port);
        if (std::ranges::count(inputs, sibling) == 0) labels.push_back(sibling);
      }
    }
    const NodeSet labelled = DescendantsOf(graph, labels);
    std::vector<Output> outputs = all;
    std::erase_if(outputs,
                  [&](Output x) { return labelled.contains(x.node()); });
    return outputs.empty() ? all : outputs;
  }

  absl::Status ChangeNodes() {
    ASSIGN_OR_RETURN(MutableGraphView graph,
                     MutableGraphView::Create(std::move(model_.graph),
                                              CustomOpsOf(options_.graph)));
    RETURN_IF_ERROR(Validate(graph));
    std::vector<std::string>& fetches = options_.graph.fetches;
    const bool guesses = fetches.empty();
    if (!options_.inputs.empty()) {
      RETURN_IF_ERROR(CutNodes(graph));
    } else if (guesses && freezes_) {
      fetches = NamesOf({LikelyOutputs(graph)}).fetches;
    }
    if (guesses && !fetches.empty()) {
      notes_.push_back(
          "Without the option `fetches`, these are kept as outputs: " +
          ShortList(fetches));
    }
    RETURN_IF_ERROR(FindEndpoints(graph, {fetches}).status());
    if (!options_.rename.empty()) RETURN_IF_ERROR(RenameNodes(graph, options_));
    model_.graph = std::move(graph).Release();
    return absl::OkStatus();
  }

  absl::Status CutNodes(MutableGraphView& graph) {
    std::vector<Output> inputs;
    for (const std::string& name : options_.inputs) {
      const absl::StatusOr<Output> tensor = graph.FindOutput(name);
      RETURN_IF_ERROR(InContext(tensor.status(), "input '", name, "'"));
      inputs.push_back(*tensor);
    }
    std::vector<std::string>& fetches = options_.graph.fetches;
    ASSIGN_OR_RETURN(Endpoints given, FindEndpoints(graph, {fetches}));
    std::vector<Output>& outputs = given.fetches;
    // Unused nodes that do not follow the inputs.
    std::vector<Node> bystanders;
    if (fetches.empty() && freezes_) {
      outputs = GuessOutputs(graph, inputs);
    } else if (fetches.empty()) {
      const NodeSet after = DescendantsOf(graph, inputs);
      for (const Node node : graph.nodes()) {
        if (node.has_users()) continue;
        if (after.contains(node)) {
          outputs.emplace_back(node);
        } else {
          bystanders.push_back(node);
        }
      }
    }
    if (outputs.empty()) {
      return Invalid(
          "cannot tell which outputs follow the option `inputs`; name them "
          "with the option `fetches`");
    }
    ASSIGN_OR_RETURN(const Cut cut, CutAt(graph, inputs, outputs, options_));
    notes_.insert(notes_.end(), cut.notes.begin(), cut.notes.end());
    for (const Node node : bystanders) {
      if (std::ranges::none_of(UnorderedAncestors({node}),
                               [&](Node x) { return cut.gone.contains(x); })) {
        outputs.emplace_back(node);
      }
    }

    Renaming placeholders;
    for (size_t i = 0; i < inputs.size(); ++i) {
      placeholders[WithoutPort0(options_.inputs[i])] =
          cut.placeholders[i].name();
    }
    FollowRenaming(placeholders, options_);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (i == fetches.size()) fetches.emplace_back();
      // The caller's spelling stays, unless the node had to give up its name.
      if (ParseTensorName(fetches[i]).node != outputs[i].node().name()) {
        fetches[i] = outputs[i].name();
      }
    }
    for (const Node node : cut.placeholders) {
      if (IsBound(node.name(), options_)) continue;
      options_.graph.feeds.push_back(node.name());
    }
    if (freezes_) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Endpoints kept,
                     FindEndpoints(graph, {fetches, options_.graph.feeds}));
    std::vector<Node> roots = NodesOf(kept);
    for (const Node node : graph.nodes()) {
      if (IsPlaceholder(node) && IsBound(node.name(), options_))
        roots.push_back(node);
    }
    return KeepOnlyNodes(graph, UnorderedAncestors(roots));
  }

  absl::Status RenameInSignatures() {
    ASSIGN_OR_RETURN(
        const std::vector<std::string> keys,
        SignaturesToKeep(model_.meta, {.format = options_.format,
                                       .signatures = options_.signatures}));
    DropPythonObjects();
    return RenameKeys(model_.meta, keys, options_);
  }

  // They describe the signatures as they were. The empty message still tells
  // the freezer that TensorFlow 2 wrote the model.
  void DropPythonObjects() {
    if (!model_.meta.has_object_graph_def()) return;
    model_.meta.mutable_object_graph_def()->Clear();
  }

  Model& model_;
  ModelOptions& options_;
  const bool freezes_;
  std::vector<std::string> notes_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ChangeInterface(Model& model,
                                                         ModelOptions& options,
                                                         bool freezes) {
  return Surgeon(model, options, freezes).Run();
}

}  // namespace graft
