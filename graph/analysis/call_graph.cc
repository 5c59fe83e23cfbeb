#include "graph/analysis/call_graph.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"

namespace graft {
namespace {

// The role in which `site` runs its functions, given that of the function which
// holds it.
FunctionRole RoleAt(const NodeDef& site, FunctionRole holder) {
  const Attrs attrs(site.attr());
  return {.lowered = IsMarkedForLowering(attrs),
          .compiled = holder.compiled || IsMarkedForXla(attrs) ||
                      absl::StartsWith(site.op(), "Xla") ||
                      absl::StartsWith(site.op(), "TPU"),
          .differentiated =
              holder.differentiated || site.op() == "SymbolicGradient",
          .shared = holder.shared};
}

}  // namespace

void WalkCalls(
    const FunctionLibrary& library, const std::string& root,
    absl::FunctionRef<bool(const std::string&)> enter,
    absl::FunctionRef<void(const FunctionDef&, const std::vector<std::string>&)>
        leave) {
  struct Frame {
    std::shared_ptr<const FunctionDef> function;
    std::vector<std::string> callees;
    size_t next = 0;
  };
  std::vector<Frame> stack;
  const auto push = [&](const std::string& name) {
    const auto function = enter(name) ? library.Find(name) : nullptr;
    if (function) stack.push_back({function, CalleesOf(*function, library)});
  };
  push(root);
  while (!stack.empty()) {
    Frame& top = stack.back();
    if (top.next < top.callees.size()) {
      push(top.callees[top.next++]);
    } else {
      leave(*top.function, top.callees);
      stack.pop_back();
    }
  }
}

std::vector<std::string> CalleesOf(const MutableGraphView& graph) {
  std::vector<std::string> callees;
  for (const Node node : graph.nodes()) {
    if (!NamesFunctions(node)) continue;
    ForEachCallee(*node.operation()->def, graph.library(),
                  [&](const std::string& name) { callees.push_back(name); });
  }
  return callees;
}

std::vector<std::string> ReachableFunctions(
    const FunctionLibrary& library, const std::vector<std::string>& roots) {
  std::vector<std::string> order;
  absl::flat_hash_set<std::string> seen;
  for (const std::string& root : roots) {
    WalkCalls(
        library, root,
        [&](const std::string& name) { return seen.insert(name).second; },
        [&](const FunctionDef& function, const auto&) {
          order.push_back(function.signature().name());
        });
  }
  return order;
}

std::vector<std::string> AlternativesOf(const FunctionDef& function,
                                        const FunctionLibrary& library) {
  const auto interface_of = [](const FunctionDef& f) {
    return Attrs(f.attr()).Get<absl::string_view>("api_implements");
  };
  std::vector<std::string> names;
  if (interface_of(function).empty()) return names;
  for (const auto& other : library.functions()) {
    if (other.get() != &function &&
        interface_of(*other) == interface_of(function)) {
      names.push_back(other->signature().name());
    }
  }
  return names;
}

bool IsMarkedForXla(const Attrs& attrs) {
  return attrs.Get<bool>("_XlaMustCompile") || attrs.Get<bool>("_XlaCompile") ||
         attrs.Find("_xla_compile_id") || attrs.Find("_tpu_replicate");
}

FunctionRoles::FunctionRoles(const MutableGraphView& graph) {
  const FunctionLibrary& library = graph.library();
  std::vector<std::string> pending;
  // A function is looked at again whenever it gains a role. That reaches its
  // callees a second time too, which may only overstate what is shared.
  const auto reach = [&](const std::string& name, FunctionRole role) {
    const auto [entry, added] = roles_.try_emplace(name, role);
    FunctionRole& known = entry->second;
    const FunctionRole both = {
        known.lowered || role.lowered, known.compiled || role.compiled,
        known.differentiated || role.differentiated, !added || role.shared};
    if (added || both != known) pending.push_back(name);
    known = both;
  };
  const auto visit = [&](const NodeDef& site, FunctionRole holder) {
    ForEachCallee(site, library, [&](const std::string& callee) {
      reach(callee, RoleAt(site, holder));
    });
  };
  for (const Node node : graph.nodes()) {
    if (NamesFunctions(node)) visit(*node.operation()->def, {});
  }
  while (!pending.empty()) {
    const std::shared_ptr<const FunctionDef> function =
        library.Find(pending.back());
    FunctionRole& role = roles_[pending.back()];
    pending.pop_back();
    if (function == nullptr) continue;
    role.compiled |= IsMarkedForXla(Attrs(function->attr()));
    of_others_.compiled |= role.compiled;
    if (CalleesOf(*function, library).empty()) continue;
    const FunctionRole holder = role;  // `visit` may move the entry.
    for (const NodeDef& def : function->node_def()) visit(def, holder);
  }
}

FunctionRole FunctionRoles::Of(const FunctionDef& function) const {
  const auto found = roles_.find(function.signature().name());
  if (found != roles_.end()) return found->second;
  FunctionRole role = of_others_;
  role.compiled |= IsMarkedForXla(Attrs(function.attr()));
  return role;
}

}  // namespace graft
