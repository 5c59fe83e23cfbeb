// The functions of a graph, and the meaning of the op names in it.
#ifndef GRAFT_GRAPH_FUNCTION_LIBRARY_H_
#define GRAFT_GRAPH_FUNCTION_LIBRARY_H_

#include <array>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/internal/operation.h"
#include "graph/ops/op.h"
#include "graph/ops/op_registry.h"
#include "proto/graph.pb.h"

namespace graft {

class FunctionBody;

// Shared by the view of a graph and the views of its function bodies. It
// caches, so even const calls need a lock if they come from several threads.
class FunctionLibrary {
 public:
  // `custom_ops` may be null, and must otherwise outlive the library.
  explicit FunctionLibrary(const OpRegistry* custom_ops = nullptr)
      : custom_ops_(custom_ops) {}
  FunctionLibrary(const FunctionLibrary&) = delete;
  FunctionLibrary& operator=(const FunctionLibrary&) = delete;

  // Null if there is no such function. The definition never changes, and stays
  // valid even if the function is replaced or removed.
  std::shared_ptr<const FunctionDef> Find(absl::string_view name) const;

  int size() const { return static_cast<int>(index_.size()); }

  // In the order of their addition.
  std::vector<std::shared_ptr<const FunctionDef>> functions() const;
  // Their names, in the same order.
  std::vector<std::string> names() const;

  // Fails if the name is empty or taken.
  absl::Status Add(FunctionDef function);
  // Gives an existing function another body. Its arguments and results must
  // stay as they are, since callers rely on them.
  absl::Status Replace(FunctionDef function);
  // Also forgets the gradient entries that name the function.
  void Remove(absl::string_view name);

  // Forgets the gradients that Python registers by name, and each entry for a
  // function of which `is_unwanted` holds.
  void RemoveGradients(absl::FunctionRef<bool(const GradientDef&)> is_unwanted);

  // A free function name; see graft::UniqueName.
  std::string UniqueName(absl::string_view prefix) const;

  // The gradient entries; the `function` field is empty.
  const FunctionDefLibrary& gradients() const { return rest_; }

  // What `name` means as a node's op: a function, a custom op, one of
  // TensorFlow's, or nothing known. Valid for as long as the library.
  const OpInfo& FindOp(absl::string_view name) const;

  FunctionDefLibrary ToProto() const;

 private:
  friend class FunctionBody;
  friend class MutableGraphView;
  friend std::vector<std::string> CalleesOf(const FunctionDef& function,
                                            const FunctionLibrary& library);

  // Indexes the functions of `proto`, which keeps them alive.
  absl::Status Load(const std::shared_ptr<const FunctionDefLibrary>& proto);
  void Insert(std::shared_ptr<const FunctionDef> function);
  // Forgets all that relied on what `name` meant as an op.
  void Redefine(absl::string_view name);
  // Forgets what was worked out about a definition that is no longer current.
  void Retire(const FunctionDef* function);
  OpInfo DescribeOp(absl::string_view name) const;
  // Like ToProto, but moves the definitions that nobody else holds.
  FunctionDefLibrary Release() &&;

  const OpRegistry* custom_ops_;
  std::vector<std::shared_ptr<const FunctionDef>> functions_;  // Null: removed.
  absl::flat_hash_map<std::string, int> index_;
  FunctionDefLibrary rest_;
  mutable absl::flat_hash_map<std::string, const OpInfo*> ops_;
  mutable std::array<const OpInfo*, 256> recent_ops_ = {};  // In front of it.
  mutable std::vector<std::unique_ptr<OpInfo>> op_storage_;
  mutable absl::flat_hash_map<std::string, int64_t> next_suffix_;
  // Of the _Arg and _Retval nodes of all bodies, by op, type and index.
  absl::flat_hash_map<std::tuple<Op, DataType, size_t>,
                      internal::SharedOperation>
      interface_operations_;
  // Of current functions; see FunctionBody::Read.
  absl::flat_hash_map<const FunctionDef*, std::shared_ptr<const FunctionBody>>
      bodies_;
  // Of current functions too; see CalleesOf.
  mutable absl::flat_hash_map<const FunctionDef*, std::vector<std::string>>
      callees_;
};

// Calls `visit` with the name of each function that `def` calls or passes on,
// in a fixed order. A function named by an attribute may be missing.
void ForEachCallee(const NodeDef& def, const FunctionLibrary& library,
                   absl::FunctionRef<void(const std::string&)> visit);

// The same for all the nodes of a function, with repetitions.
std::vector<std::string> CalleesOf(const FunctionDef& function,
                                   const FunctionLibrary& library);

}  // namespace graft

#endif  // GRAFT_GRAPH_FUNCTION_LIBRARY_H_
