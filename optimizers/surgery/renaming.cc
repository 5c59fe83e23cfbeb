#include "optimizers/surgery/renaming.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/io/saved_model.h"
#include "graph/op_families.h"
#include "optimizers/report/labels.h"
#include "optimizers/variables/frozen_signature.h"

namespace graft {
namespace {

const std::string& Renamed(const Renaming& renaming, const std::string& name) {
  const auto found = renaming.find(WithoutPort0(name));
  return found == renaming.end() ? name : found->second;
}

template <typename Value>
void RenameEntries(const Renaming& renaming,
                   std::map<std::string, Value>& entries) {
  for (auto& [name, value] : std::exchange(entries, {})) {
    entries.emplace(Renamed(renaming, name), std::move(value));
  }
}

absl::Status NoSuchEndpoint(const std::string& name,
                            const std::set<std::string>& endpoints) {
  return Invalid("the option `rename`: '", name,
                 "' is neither an input nor an output; those are ",
                 ShortList(std::vector(endpoints.begin(), endpoints.end())));
}

absl::Status NameInUse(const std::string& name) {
  return Invalid("the option `rename`: another input or output is called '",
                 name, "'; rename that one too");
}

}  // namespace

absl::Status CheckRenaming(const Renaming& renaming) {
  std::set<std::string> taken;
  for (const auto& [old_name, name] : renaming) {
    if (name.empty() || !absl::ascii_isalnum(name[0]) ||
        !std::ranges::all_of(name, [](char c) {
          return absl::ascii_isalnum(c) || absl::StrContains("_./-", c);
        })) {
      return Invalid("the option `rename`: '", name,
                     "' is no valid name; start with a letter or a digit, and "
                     "go on with those or any of _./-");
    }
    // Python's importer takes names for equal that differ only in case.
    if (!taken.insert(absl::AsciiStrToLower(name)).second) {
      return Invalid("the option `rename` gives the name '", name, "' twice");
    }
  }
  return absl::OkStatus();
}

void FollowRenaming(const Renaming& renaming, ModelOptions& options) {
  for (auto* names : {&options.graph.fetches, &options.graph.feeds}) {
    for (std::string& name : *names) name = Renamed(renaming, name);
  }
  for (auto* shapes : {&options.graph.input_shapes, &options.sample_shapes}) {
    for (InputShape& shape : *shapes)
      shape.node = Renamed(renaming, shape.node);
  }
  RenameEntries(renaming, options.constants);
  RenameEntries(renaming, options.graph.constants);
  RenameEntries(renaming, options.rename);
}

absl::Status RenameKeys(MetaGraphDef& meta,
                        const std::vector<std::string>& signatures,
                        const ModelOptions& options) {
  const Renaming& renaming = options.rename;
  std::set<std::string> keys;
  const auto rename = [&](auto& entries) -> absl::Status {
    for (auto& [key, value] : std::exchange(entries, {})) {
      keys.insert(key);
      const std::string& name = Renamed(renaming, key);
      if (entries.contains(name)) return NameInUse(name);
      entries[name] = std::move(value);
    }
    return absl::OkStatus();
  };
  for (const std::string& key : signatures) {
    SignatureDef& signature = meta.mutable_signature_def()->at(key);
    RETURN_IF_ERROR(rename(*signature.mutable_inputs()));
    RETURN_IF_ERROR(rename(*signature.mutable_outputs()));
    RETURN_IF_ERROR(rename(*signature.mutable_defaults()));
    for (const auto& [old_name, name] : renaming) {
      if (options.format != ModelFormat::kSavedModel &&
          signature.inputs().contains(name) &&
          signature.outputs().contains(name)) {
        return NameInUse(name);
      }
    }
  }
  for (const auto& [old_name, name] : renaming) {
    if (!keys.contains(old_name)) return NoSuchEndpoint(old_name, keys);
  }
  return absl::OkStatus();
}

absl::Status RenameNodes(MutableGraphView& graph, const ModelOptions& options) {
  std::set<std::string> inputs;
  std::set<std::string> endpoints;
  for (const Node node : graph.nodes()) {
    if (IsPlaceholder(node)) inputs.insert(node.name());
    if (!options.graph.fetches.empty() || node.has_users()) continue;
    for (int port = 0; port < std::max(node.num_outputs(), 1); ++port) {
      endpoints.insert(node.output(port).name());
    }
  }
  for (const std::string& fetch : options.graph.fetches) {
    endpoints.insert(WithoutPort0(fetch));
  }
  endpoints.insert(inputs.begin(), inputs.end());
  std::set<std::string> staying;  // Nodes, in lower case.
  const auto stays = [&](const std::string& tensor) {
    if (options.rename.contains(WithoutPort0(tensor))) return;
    staying.insert(absl::AsciiStrToLower(ParseTensorName(tensor).node));
  };
  std::ranges::for_each(endpoints, stays);
  std::ranges::for_each(options.graph.feeds, stays);

  SignatureDef names;
  for (const auto& [old_name, name] : options.rename) {
    if (!endpoints.contains(old_name))
      return NoSuchEndpoint(old_name, endpoints);
    if (staying.contains(absl::AsciiStrToLower(name))) return NameInUse(name);
    TensorInfos& side = inputs.contains(old_name) ? *names.mutable_inputs()
                                                  : *names.mutable_outputs();
    side[name].set_name(old_name);
  }
  return NameAfterKeys(graph, names).status();
}

}  // namespace graft
