#include "graph/variable_store.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "graph/attrs.h"

namespace graft {

VariableId VariableId::Of(const NodeDef& def) {
  const Attrs attrs(def.attr());
  const std::string& shared_name = attrs["shared_name"].s();
  return {def.device(), attrs["container"].s(),
          shared_name.empty() ? def.name() : shared_name};
}

void InMemoryVariableStore::Set(VariableId id, std::optional<Tensor> value) {
  variables_.insert_or_assign(std::move(id), std::move(value));
}

const std::optional<Tensor>* InMemoryVariableStore::Find(VariableId id) const {
  auto found = variables_.find(id);
  if (found == variables_.end()) {
    id.device.clear();
    found = variables_.find(id);
  }
  return found == variables_.end() ? nullptr : &found->second;
}

absl::StatusOr<VariableState> InMemoryVariableStore::State(
    const VariableId& id) const {
  const std::optional<Tensor>* value = Find(id);
  if (value == nullptr) return VariableState::kMissing;
  return *value ? VariableState::kInitialized : VariableState::kUninitialized;
}

absl::StatusOr<Tensor> InMemoryVariableStore::Value(
    const VariableId& id) const {
  const std::optional<Tensor>* value = Find(id);
  if (value == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("there is no variable '", id.shared_name, "'"));
  }
  if (*value) return **value;
  return absl::FailedPreconditionError(
      absl::StrCat("variable '", id.shared_name, "' is not initialized"));
}

}  // namespace graft
