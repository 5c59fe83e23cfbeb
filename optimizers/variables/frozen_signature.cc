#include "optimizers/variables/frozen_signature.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "graph/analysis/ancestors.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/edit/node_builder.h"
#include "graph/op_families.h"
#include "optimizers/variables/state.h"

namespace graft {
namespace {

// `text` with only letters, digits and `others`, and a letter or digit first.
std::string Sanitized(std::string text, absl::string_view others) {
  for (char& c : text) {
    if (!absl::ascii_isalnum(c) && !absl::StrContains(others, c)) c = '_';
  }
  return !text.empty() && absl::ascii_isalnum(text[0]) ? text : "t" + text;
}

TensorShapeProto AnyShape() {
  TensorShapeProto shape;
  shape.set_unknown_rank(true);
  return shape;
}

DataType TypeOf(const SignatureTensor& described, Output tensor) {
  const bool unknown = tensor.dtype() == DT_INVALID && described.info;
  return BaseType(unknown ? described.info->dtype() : tensor.dtype());
}

NodeBuilder PlaceholderFor(const SignatureTensor& input, Output tensor,
                           const std::string& name) {
  const bool has_shape = input.info && input.info->has_tensor_shape();
  NodeBuilder builder(op::kPlaceholder, name);
  builder.Set({{"dtype", TypeOf(input, tensor)},
               {"shape", has_shape ? input.info->tensor_shape() : AnyShape()}});
  return builder;
}

class Namer {
 public:
  explicit Namer(MutableGraphView& graph) : graph_(graph) {
    for (const Node node : graph.nodes()) {
      unclaimed_[absl::AsciiStrToLower(node.name())].push_back(node);
    }
  }

  absl::StatusOr<Output> NameInput(const SignatureTensor& input,
                                   Output tensor) {
    if (fed_.contains(tensor)) return fed_[tensor];
    Node node = tensor.node();
    ASSIGN_OR_RETURN(const std::string name, Claim(input.key, node));
    if (IsPlaceholder(node)) {
      if (node.name() != name) RETURN_IF_ERROR(graph_.Rename(node, name));
      return fed_[tensor] = node;
    }
    if (node.name() == name) RETURN_IF_ERROR(MoveAside(graph_, node));
    ASSIGN_OR_RETURN(node, PlaceholderFor(input, tensor, name).AddTo(graph_));
    RETURN_IF_ERROR(graph_.ReplaceUses(tensor, node));
    return fed_[tensor] = node;
  }

  absl::StatusOr<Output> NameOutput(const SignatureTensor& output,
                                    Output tensor) {
    if (fed_.contains(tensor)) tensor = fed_[tensor];
    const Node source = tensor.node();
    ASSIGN_OR_RETURN(const std::string name,
                     Claim(output.key, tensor.port() == 0 ? source : Node()));
    if (source.name() == name) return tensor;
    const bool has_value = source.num_outputs() > 0 ||
                           source.info().kind == OpInfo::Kind::kUnknown;
    NodeBuilder builder(has_value ? op::kIdentity : op::kNoOp, name);
    if (has_value) {
      builder.Inputs({tensor}).Set({{"T", TypeOf(output, tensor)}});
    } else {
      builder.After({source});
    }
    ASSIGN_OR_RETURN(const Node node, builder.AddTo(graph_));
    return node.output();
  }

 private:
  // A name for `key` that no node but `owner` has, in either case: Python's
  // loader would take "softmax" for a second "Softmax", and rename it.
  absl::StatusOr<std::string> Claim(const std::string& key, Node owner) {
    const std::string plain = Sanitized(key, "_./-");
    std::string name = plain;
    for (size_t n = claimed_.size();
         !claimed_.insert(absl::AsciiStrToLower(name)).second; ++n) {
      name = absl::StrCat(plain, "_", n);
    }
    for (const Node node : unclaimed_[absl::AsciiStrToLower(name)]) {
      if (!absl::EqualsIgnoreCase(node.name(), name)) continue;
      if (node != owner || node.name() != name)
        RETURN_IF_ERROR(MoveAside(graph_, node));
    }
    return name;
  }

  MutableGraphView& graph_;
  // Both by name in lower case.
  absl::flat_hash_set<std::string> claimed_;
  absl::flat_hash_map<std::string, std::vector<Node>> unclaimed_;
  absl::flat_hash_map<Output, Output> fed_;
};

std::vector<std::string> NamesOf(absl::Span<const SignatureTensor> tensors) {
  std::vector<std::string> names;
  for (const SignatureTensor& tensor : tensors) names.push_back(*tensor.name);
  return names;
}

void Describe(Output tensor, const std::string& key, TensorInfos& infos) {
  std::string free = key;
  for (int n = infos.size(); infos.contains(free); ++n) {
    if (infos[free].name() == FullName(tensor)) return;
    free = absl::StrCat(key, "_", n);
  }
  infos[free] = InfoOf(tensor);
}

}  // namespace

TensorInfoProto InfoOf(Output tensor) {
  TensorInfoProto info;
  info.set_name(FullName(tensor));
  info.set_dtype(BaseType(tensor.dtype()));
  *info.mutable_tensor_shape() = AnyShape();
  return info;
}

absl::Status MoveAside(MutableGraphView& graph, Node node) {
  // State that goes by its node's name must go on doing so by the old one.
  if (OpensState(node.info()) && node.attrs()["shared_name"].s().empty()) {
    RETURN_IF_ERROR(graph.SetAttr(node, "shared_name", MakeAttr(node.name())));
  }
  return graph.Rename(node, graph.UniqueName(node.name()));
}

EndpointNames EndpointsOfSignature(SignatureDef signature) {
  return {NamesOf(TensorsOf(*signature.mutable_outputs())),
          NamesOf(TensorsOf(*signature.mutable_inputs()))};
}

absl::StatusOr<Endpoints> FindSignature(const MutableGraphView& graph,
                                        SignatureDef signature) {
  return FindEndpoints(graph, EndpointsOfSignature(std::move(signature)));
}

absl::StatusOr<Endpoints> CutAtInputs(MutableGraphView& graph,
                                      SignatureDef& signature) {
  ASSIGN_OR_RETURN(const Endpoints before, FindSignature(graph, signature));
  const auto inputs = TensorsOf(*signature.mutable_inputs());
  absl::flat_hash_map<Output, Output> moved;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Output tensor = before.feeds[i];
    const Node node = tensor.node();
    // A constant or a variable is a default, which a session's client may use.
    if (IsPlaceholder(node) || node.num_inputs() == 0) continue;
    NodeBuilder placeholder =
        PlaceholderFor(inputs[i], tensor, Sanitized(inputs[i].key, "_"));
    if (node.num_outputs() == 1 && !IsRef(tensor.dtype()) &&
        node.controls().empty() && node.control_users().empty()) {
      RETURN_IF_ERROR(placeholder.Update(graph, node));
      continue;
    }
    if (!moved.contains(tensor)) {
      ASSIGN_OR_RETURN(moved[tensor], placeholder.AddTo(graph));
      RETURN_IF_ERROR(graph.ReplaceUses(tensor, moved[tensor]));
    }
    *inputs[i].name = FullName(moved[tensor]);
  }
  const auto outputs = TensorsOf(*signature.mutable_outputs());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto found = moved.find(before.fetches[i]);
    if (found != moved.end()) *outputs[i].name = FullName(found->second);
  }
  return FindSignature(graph, signature);
}

absl::StatusOr<Endpoints> NameAfterKeys(MutableGraphView& graph,
                                        SignatureDef& signature) {
  const auto inputs = TensorsOf(*signature.mutable_inputs());
  const auto outputs = TensorsOf(*signature.mutable_outputs());
  ASSIGN_OR_RETURN(Endpoints endpoints, FindSignature(graph, signature));
  auto& [fetches, feeds] = endpoints;
  Namer namer(graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSIGN_OR_RETURN(feeds[i], namer.NameInput(inputs[i], feeds[i]));
    *inputs[i].name = FullName(feeds[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    ASSIGN_OR_RETURN(fetches[i], namer.NameOutput(outputs[i], fetches[i]));
    *outputs[i].name = FullName(fetches[i]);
    if (TensorInfoProto* info = outputs[i].info)
      info->set_dtype(BaseType(info->dtype()));
  }
  return endpoints;
}

SignatureDef SignatureOf(const MutableGraphView& graph,
                         const Endpoints& endpoints) {
  SignatureDef signature;
  signature.set_method_name(kPredictMethod);
  std::vector<Output> inputs = endpoints.feeds;
  std::vector<Node> roots;
  for (const Output fetch : endpoints.fetches) {
    roots.push_back(fetch.node());
    Describe(fetch, fetch.name(), *signature.mutable_outputs());
  }
  for (const Node node : Ancestors(graph, roots)) {
    if (IsPlaceholderWithoutDefault(node)) inputs.emplace_back(node);
  }
  // Python passes the inputs as keyword arguments.
  for (const Output input : inputs) {
    Describe(input, Sanitized(input.name(), "_"), *signature.mutable_inputs());
  }
  return signature;
}

void RefreshSignatures(Model& model, const std::set<std::string>& bound) {
  absl::flat_hash_map<absl::string_view, const NodeDef*> nodes;
  for (const NodeDef& def : model.graph.node()) nodes[def.name()] = &def;
  for (auto& signature : *model.meta.mutable_signature_def()) {
    TensorInfos& inputs = *signature.second.mutable_inputs();
    std::vector<std::string> gone;
    for (auto& [key, info] : inputs) {
      if (!info.has_name()) continue;
      const auto found = nodes.find(ParseTensorName(info.name()).node);
      if (found == nodes.end() || bound.contains(found->second->name())) {
        gone.push_back(key);
      } else if (found->second->op() == "Placeholder") {
        const auto& shape = Attrs(found->second->attr())["shape"].shape();
        // In old graphs, no sizes mean any rank.
        if (shape.dim_size() > 0) *info.mutable_tensor_shape() = shape;
      }
    }
    for (const std::string& key : gone) {
      inputs.erase(key);
      signature.second.mutable_defaults()->erase(key);
    }
  }
}

}  // namespace graft
