// Custom ops, which a caller adds to TensorFlow's.
#ifndef GRAFT_GRAPH_OPS_OP_REGISTRY_H_
#define GRAFT_GRAPH_OPS_OP_REGISTRY_H_

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "graph/ops/op.h"

namespace graft {

// Once filled, a registry may be shared between threads.
class OpRegistry {
 public:
  // Without `traits`, the op is pure unless its signature says otherwise: by
  // `is_stateful`, by a reference or resource argument, or by having no
  // outputs. Fails if the name is taken or an argument has no usable type.
  absl::Status Register(OpDef signature,
                        std::optional<Traits> traits = std::nullopt);

  // Null if `name` was not registered here.
  const OpInfo* Find(absl::string_view name) const;

 private:
  std::map<std::string, OpInfo, std::less<>> ops_;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_OPS_OP_REGISTRY_H_
