#include "graph/analysis/needed_functions.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graph/analysis/call_graph.h"

namespace graft {

std::vector<std::string> UnneededFunctions(const FunctionLibrary& library,
                                           std::vector<std::string> roots) {
  absl::flat_hash_set<std::string> used;
  while (!roots.empty()) {
    for (const std::string& name :
         ReachableFunctions(library, std::exchange(roots, {}))) {
      if (!used.insert(name).second) continue;
      std::ranges::move(AlternativesOf(*library.Find(name), library),
                        std::back_inserter(roots));
    }
    for (const GradientDef& entry : library.gradients().gradient()) {
      if (used.contains(entry.function_name()) &&
          !used.contains(entry.gradient_func()) &&
          library.Find(entry.gradient_func())) {
        roots.push_back(entry.gradient_func());
      }
    }
  }
  std::vector<std::string> unused = library.names();
  std::erase_if(unused, [&](const auto& name) { return used.contains(name); });
  return unused;
}

void KeepOnlyFunctions(FunctionLibrary& library,
                       const std::vector<std::string>& roots) {
  for (const std::string& name : UnneededFunctions(library, roots)) {
    library.Remove(name);
  }
}

}  // namespace graft
