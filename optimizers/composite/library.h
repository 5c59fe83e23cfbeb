// Definitions of ops in terms of simpler ones; see docs/composites.md.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_LIBRARY_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_LIBRARY_H_

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/node.h"
#include "graph/ops/op_registry.h"
#include "proto/graph.pb.h"

namespace graft {

namespace composite {
class Decomposer;
class Definition;
}  // namespace composite

// Parsed and checked when it is made, and immutable from then on: any number of
// threads may share one. An error names the file and the function.
class CompositeLibrary {
 public:
  // Defines nothing.
  CompositeLibrary() = default;

  // Reads every .pbtxt file in `folder`. `custom_ops` are ops that the bodies
  // may use besides TensorFlow's; the library copies them.
  static absl::StatusOr<CompositeLibrary> FromFolder(
      const std::string& folder, const OpRegistry* custom_ops = nullptr);
  // The same for the text of one file, which errors call `name`.
  static absl::StatusOr<CompositeLibrary> FromText(
      absl::string_view text, absl::string_view name = "composites",
      const OpRegistry* custom_ops = nullptr);

  // The ops that have a built-in definition, sorted.
  static std::vector<std::string> BuiltinOps();

  // A library that also has the built-in definitions of `ops`, where this one
  // has none. "FusedBatchNorm" stands for all versions of that op.
  absl::StatusOr<CompositeLibrary> WithBuiltins(
      absl::Span<const std::string> ops) const;

  // A library that leaves `ops` alone, since the caller has kernels for them.
  CompositeLibrary WithKernels(absl::Span<const std::string> ops) const;

  bool Decomposes(absl::string_view op) const;
  // All such ops, sorted.
  std::vector<std::string> ops() const;

  // Adds the signatures and effects of the composites that `registry` lacks. A
  // view needs them to read a composite's outputs inside a function.
  void RegisterOps(OpRegistry& registry) const;

  // For ShapeRegistry::set_fallback, with which shape inference sees through
  // composites. The library must outlive the result, which threads may share.
  std::function<std::shared_ptr<const FunctionDef>(Node)> ShapeFallback() const;

 private:
  friend class composite::Decomposer;
  using Definitions =
      std::map<std::string, std::shared_ptr<const composite::Definition>,
               std::less<>>;

  static const absl::StatusOr<CompositeLibrary>& Builtins();
  absl::Status AddFile(absl::string_view text, const std::string& name);
  absl::Status Add(absl::StatusOr<composite::Definition> definition);
  // Refuses recursion, and registers the new ops in `known_ops_`.
  absl::Status Link();
  absl::Status LinkAndCheck(const OpRegistry* custom_ops);

  Definitions definitions_;
  std::set<std::string, std::less<>> builtins_;  // Those of them that are ours.
  std::set<std::string, std::less<>> kernels_;
  OpRegistry known_ops_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_LIBRARY_H_
