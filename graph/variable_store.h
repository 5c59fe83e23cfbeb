// The variables of a runtime, as the optimizer sees them.
#ifndef GRAFT_GRAPH_VARIABLE_STORE_H_
#define GRAFT_GRAPH_VARIABLE_STORE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "graph/tensor.h"
#include "proto/node.pb.h"

namespace graft {

struct VariableId {
  // The variable that a VarHandleOp or a Variable op stands for. Without a
  // `shared_name`, that is the node's own name.
  static VariableId Of(const NodeDef& def);

  std::string device;
  std::string container;
  std::string shared_name;

  friend auto operator<=>(const VariableId&, const VariableId&) = default;
};

enum class VariableState : uint8_t { kMissing, kUninitialized, kInitialized };

// A runtime implements this over its live variables. It is called from several
// threads at once.
class VariableStore {
 public:
  virtual ~VariableStore() = default;

  // An error means that the store could not find out.
  virtual absl::StatusOr<VariableState> State(const VariableId& id) const = 0;

  // Fails unless the variable is initialized.
  virtual absl::StatusOr<Tensor> Value(const VariableId& id) const = 0;
};

// A variable with no device is found from every device. Fill the store before
// sharing it.
class InMemoryVariableStore : public VariableStore {
 public:
  // Adds or replaces a variable; without a value, it is uninitialized.
  void Set(VariableId id, std::optional<Tensor> value);

  absl::StatusOr<VariableState> State(const VariableId& id) const override;
  absl::StatusOr<Tensor> Value(const VariableId& id) const override;

 private:
  const std::optional<Tensor>* Find(VariableId id) const;

  std::map<VariableId, std::optional<Tensor>> variables_;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_VARIABLE_STORE_H_
