// The work behind the pass `decompose` and the functions of decompose.h.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_DECOMPOSER_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_DECOMPOSER_H_

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "graph/function_body.h"
#include "optimizers/composite/library.h"
#include "optimizers/pass.h"

namespace graft {

class Ordering;

// The pass, with the library in OptimizeOptions::composites if there is one.
absl::Status DecomposePass(PassContext& context);

namespace composite {

// For one thread and one graph.
class Decomposer {
 public:
  // A definition, for one set of attribute values.
  struct Instance {
    std::string name;  // "_expanded_<op>_<hash>"
    const OpDef* signature;
    AttrMap attrs;
    FunctionBody body;
  };

  explicit Decomposer(const CompositeLibrary& library);

  // On the graph of `context` and on its functions.
  absl::Status Decompose(PassContext& context);

  absl::StatusOr<const Instance*> InstanceOf(const std::string& op,
                                             const Attrs& attrs);

 private:
  bool IsComposite(const std::string& op) const;
  void FindFunctionsWithComposites();
  absl::Status DecomposeNodes(PassContext& context);
  absl::Status Replace(PassContext& context, Node node, Ordering& ordering);
  absl::Status CheckTree(const Instance& root);
  absl::Status InlineTree(PassContext& context, Node root, Ordering& ordering);
  absl::Status Expand(PassContext& context, Node node, Ordering& ordering);
  absl::Status RedirectCalls(PassContext& context, Node node);
  absl::Status Redirect(NameAttrList& callee, const MutableGraphView& graph);
  absl::Status AddFunction(const FunctionBody& body, const std::string& name);

  const CompositeLibrary& library_;
  MutableGraphView scope_;  // Empty; knows the ops that definitions use.
  FunctionLibrary* functions_ = nullptr;
  std::map<std::string, Instance> instances_;
  absl::flat_hash_set<std::string> checked_;  // Names of instances.
  // Generic functions that lead to composites, which their callers must bind.
  absl::flat_hash_set<std::string> generic_;
  std::vector<std::string> pending_functions_;
};

}  // namespace composite
}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_DECOMPOSER_H_
