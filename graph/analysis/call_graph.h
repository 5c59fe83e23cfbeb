// Which functions a graph reaches, and how each of them is run.
#ifndef GRAFT_GRAPH_ANALYSIS_CALL_GRAPH_H_
#define GRAFT_GRAPH_ANALYSIS_CALL_GRAPH_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "graph/analysis/functional.h"
#include "graph/mutable_graph_view.h"

namespace graft {

// ForEachCallee for all the nodes of a graph, with repetitions.
std::vector<std::string> CalleesOf(const MutableGraphView& graph);

// A depth-first walk of the call graph. `enter` says whether a function is new;
// `leave` gets it, with its callees, once they are done.
void WalkCalls(
    const FunctionLibrary& library, const std::string& root,
    absl::FunctionRef<bool(const std::string&)> enter,
    absl::FunctionRef<void(const FunctionDef&, const std::vector<std::string>&)>
        leave);

// The functions of `library` that `roots` reach, themselves included, with
// callees before their callers as far as recursion allows.
std::vector<std::string> ReachableFunctions(
    const FunctionLibrary& library, const std::vector<std::string>& roots);

// The functions of `library` that TensorFlow may run in place of `function`,
// because they implement the same interface for another device.
std::vector<std::string> AlternativesOf(const FunctionDef& function,
                                        const FunctionLibrary& library);

// Whether the attributes of a node or of a function ask XLA to compile it.
bool IsMarkedForXla(const Attrs& attrs);

// How the callers of a function, and theirs in turn, run it.
struct FunctionRole {
  bool lowered = false;         // As part of a lowered op; see IsLowered.
  bool compiled = false;        // By XLA.
  bool differentiated = false;  // By SymbolicGradient, while the graph runs.
  // Whether more than one chain of calls leads from the graph to the function.
  bool shared = false;

  friend bool operator==(FunctionRole, FunctionRole) = default;
};

// The roles of all functions, as of when it was made.
class FunctionRoles {
 public:
  explicit FunctionRoles(const MutableGraphView& graph);

  // A function that the graph did not reach then is taken to be lowered and
  // shared, and to be compiled if any other is.
  FunctionRole Of(const FunctionDef& function) const;

 private:
  absl::flat_hash_map<std::string, FunctionRole> roles_;
  FunctionRole of_others_ = {.lowered = true, .shared = true};
};

}  // namespace graft

#endif  // GRAFT_GRAPH_ANALYSIS_CALL_GRAPH_H_
