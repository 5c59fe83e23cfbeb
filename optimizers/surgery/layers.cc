#include "optimizers/surgery/layers.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "graph/analysis/ancestors.h"
#include "graph/analysis/call_graph.h"
#include "graph/analysis/nesting.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/check.h"
#include "graph/function_body.h"
#include "graph/op_families.h"
#include "optimizers/custom_registries.h"
#include "optimizers/report/labels.h"
#include "optimizers/training/served_part.h"

namespace graft {
namespace {

using Path = std::vector<std::string>;

// "dense_1" for "dense_1_2". TensorFlow adds such a number to a name in use.
std::string WithoutNumber(const std::string& name) {
  const size_t last = name.find_last_not_of("0123456789");
  const bool has_number =
      last != name.npos && last + 1 < name.size() && name[last] == '_';
  return has_number ? name.substr(0, last) : name;
}

// The parts of a node's name, less those that inlining has added.
Path PathOf(Node node) {
  Path path = absl::StrSplit(node.name(), '/');
  const std::string own = std::move(path.back());
  path.pop_back();
  std::erase_if(path, [](const std::string& scope) {
    return absl::EndsWith(WithoutNumber(scope), "PartitionedCall");
  });
  path.push_back(own);
  return path;
}

std::string Joined(const Path& path) { return absl::StrJoin(path, "/"); }

std::string InnerName(Output tensor) {
  return absl::StrCat(Joined(PathOf(tensor.node())), ":", tensor.port());
}

struct Scope {
  Path path;
  std::vector<Output> leaving;
};

// The scopes from which tensors leave that depend on the inputs, in the order
// of those tensors, and inner scopes first.
std::vector<Scope> FindScopes(const MutableGraphView& graph,
                              absl::Span<const Node> served,
                              const Endpoints& endpoints) {
  std::vector<Path> paths(graph.id_limit());
  for (const Node node : served) paths[node.id()] = PathOf(node);
  const std::vector<int> depths = NestingDepths(graph);
  absl::flat_hash_set<Node> varying;
  for (const Output feed : endpoints.feeds) varying.insert(feed.node());

  std::vector<Scope> scopes;
  std::map<Path, size_t> places;
  for (const Node node : served) {
    if (std::ranges::none_of(node.inputs(), [&](Output input) {
          return varying.contains(input.node());
        })) {
      continue;
    }
    varying.insert(node);
    if (depths[node.id()] > 0) continue;
    const Path& path = paths[node.id()];
    for (int port = 0; port < node.num_outputs(); ++port) {
      const Output tensor = node.output(port);
      // The number of scopes that the tensor shares with all its users.
      auto shared = std::ranges::count(endpoints.fetches, tensor) > 0
                        ? 0
                        : std::ssize(path);
      for (const Use& use : tensor.uses()) {
        const Path& other = paths[use.node.id()];
        if (other.empty()) continue;
        shared = std::min(
            shared, std::ranges::mismatch(path, other).in1 - path.begin());
      }
      for (auto length = std::ssize(path) - 1; length > shared; --length) {
        const Path scope(path.begin(), path.begin() + length);
        const auto [place, is_new] = places.emplace(scope, scopes.size());
        if (is_new) scopes.push_back({scope});
        scopes[place->second].leaving.push_back(tensor);
      }
    }
  }
  return scopes;
}

// Keras 3 opens the scope of each layer twice, so the nodes of "dense" are in
// "dense_1", and those of "dense_1" in "dense_1_2". Its variables have the true
// names.
bool HasDoubledScopes(absl::Span<const Node> served,
                      absl::Span<const Scope> scopes) {
  std::set<std::string> as_they_are;
  std::set<std::string> shortened;
  for (const Scope& scope : scopes) {
    as_they_are.insert(scope.path.back());
    shortened.insert(WithoutNumber(scope.path.back()));
  }
  int votes = 0;
  for (const Node node : served) {
    if (!IsVariable(node.op())) continue;
    Path owners = PathOf(node);
    owners.pop_back();
    for (const std::string& owner : owners) {
      votes += shortened.contains(owner) - as_they_are.contains(owner);
    }
  }
  return votes > 0;
}

// `graph` is that of `model`, or was made of it.
absl::StatusOr<MutableGraphView> Inlined(MutableGraphView graph,
                                         const Model& model,
                                         const EndpointNames& endpoints,
                                         const OptimizeOptions& options) {
  ASSIGN_OR_RETURN(const Endpoints found, FindEndpoints(graph, endpoints));
  OptimizeOptions passes = OptionsForServedPart(graph, model, found, options);
  passes.passes = {"prune", "inline"};
  return Simplify(std::move(graph), passes);
}

bool NeedsXla(const std::string& callee, const FunctionLibrary& library) {
  for (const std::string& name : ReachableFunctions(library, {callee})) {
    const auto function = library.Find(name);
    for (const NodeDef& def : function->node_def()) {
      if (absl::StartsWith(def.op(), "Xla")) return true;
    }
  }
  return false;
}

// Undoes `jit_compile=True`, which marks a call and its function. Returns
// false, and changes nothing, if `node` is no such call or needs XLA.
absl::StatusOr<bool> RemoveXlaMarks(MutableGraphView& graph, Node node) {
  FunctionLibrary& library = graph.library();
  const std::optional<NameAttrList> callee = CalledFunction(node);
  const auto original = callee ? library.Find(callee->name()) : nullptr;
  if (original == nullptr ||
      !(IsMarkedForXla(node.attrs()) ||
        IsMarkedForXla(Attrs(original->attr()))) ||
      NeedsXla(callee->name(), library)) {
    return false;
  }
  FunctionDef function = *original;
  for (const char* mark : {"_XlaMustCompile", "_noinline"}) {
    RETURN_IF_ERROR(graph.RemoveAttr(node, mark));
    function.mutable_attr()->erase(mark);
  }
  RETURN_IF_ERROR(library.Replace(std::move(function)));
  return true;
}

}  // namespace

absl::StatusOr<MutableGraphView> InlineSignature(
    const Model& model, const EndpointNames& endpoints,
    const OptimizeOptions& options) {
  ASSIGN_OR_RETURN(MutableGraphView graph,
                   MutableGraphView::Borrow(model.graph, CustomOpsOf(options)));
  RETURN_IF_ERROR(Validate(graph));
  return Inlined(std::move(graph), model, endpoints, options);
}

absl::StatusOr<bool> InlineCompiledSignature(MutableGraphView& graph,
                                             const Model& model,
                                             const EndpointNames& endpoints,
                                             const OptimizeOptions& options) {
  ASSIGN_OR_RETURN(const Endpoints found, FindEndpoints(graph, endpoints));
  if (!Layers(graph, found).list().empty()) return false;
  bool was_compiled = false;
  for (const Node node : Ancestors(graph, NodesOf(found))) {
    ASSIGN_OR_RETURN(const bool unmarked, RemoveXlaMarks(graph, node));
    was_compiled |= unmarked;
  }
  if (!was_compiled) return false;
  ASSIGN_OR_RETURN(graph, Inlined(std::move(graph), model, endpoints, options));
  return true;
}

Layers::Layers(const MutableGraphView& graph, const Endpoints& endpoints) {
  const std::vector<Node> served = Ancestors(graph, NodesOf(endpoints));
  for (const Node node : served) nodes_.emplace(Joined(PathOf(node)), node);

  const std::vector<Scope> scopes = FindScopes(graph, served, endpoints);
  const bool doubled = HasDoubledScopes(served, scopes);
  // What a scope may be called, the shortest first.
  const auto names_of = [&](const Scope& scope) {
    Path path = scope.path;
    if (doubled) std::ranges::transform(path, path.begin(), WithoutNumber);
    Path names = {path.back(), Joined(path), Joined(scope.path)};
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  };
  // Keras 3 numbers every layer's scope, so any other is a layer's own detail.
  const auto is_layer = [&](const Scope& scope) {
    return !doubled || WithoutNumber(scope.path.back()) != scope.path.back();
  };
  for (const Scope& scope : scopes) {
    if (!is_layer(scope)) continue;
    for (const std::string& name : names_of(scope)) {
      for (const Output tensor : scope.leaving) layers_.emplace(name, tensor);
    }
  }
  // Empty unless the scope has a name that stands for just one tensor.
  const auto own_name = [&](const Scope& scope) {
    for (const std::string& name : names_of(scope)) {
      if (is_layer(scope) && layers_.count(name) == 1) return name;
    }
    return std::string();
  };
  absl::flat_hash_set<Output> named;
  for (const Scope& scope : scopes) {
    if (!own_name(scope).empty()) named.insert(scope.leaving[0]);
  }
  for (const Scope& scope : scopes) {
    if (!is_layer(scope)) continue;
    const std::string own = own_name(scope);
    for (const Output tensor : scope.leaving) {
      if (!own.empty() || named.insert(tensor).second) {
        list_.push_back({own.empty() ? InnerName(tensor) : own, tensor});
      }
    }
  }
}

absl::StatusOr<Output> Layers::Find(
    const std::string& name, const std::vector<std::string>& others) const {
  std::vector<Output> found;
  for (auto [entry, end] = layers_.equal_range(name); entry != end; ++entry) {
    found.push_back(entry->second);
  }
  if (found.empty()) {
    const TensorName parsed = ParseTensorName(name);
    for (auto [entry, end] = nodes_.equal_range(std::string(parsed.node));
         entry != end; ++entry) {
      if (parsed.port < 0 || parsed.port >= entry->second.num_outputs())
        continue;
      found.push_back(entry->second.output(parsed.port));
    }
  }
  if (found.size() == 1) return found[0];
  if (!found.empty()) {
    std::vector<std::string> choices;
    for (const Output tensor : found) {
      const bool is_unique = nodes_.count(Joined(PathOf(tensor.node()))) == 1;
      choices.push_back(is_unique ? InnerName(tensor) : tensor.name());
    }
    return Invalid("it stands for several tensors; choose among ",
                   ShortList(choices));
  }
  std::vector<absl::string_view> names(others.begin(), others.end());
  for (const Layer& layer : list_) names.push_back(layer.name);
  for (const auto& [inner, node] : nodes_) names.push_back(inner);
  const std::string suggestion = DidYouMean(name, names);
  return absl::NotFoundError(absl::StrCat(
      "the signature has no such key, layer or tensor",
      suggestion.empty() ? "; graph_inspect lists them" : suggestion));
}

}  // namespace graft
