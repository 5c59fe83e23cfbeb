// The results that a node has in MLIR, where each tensor is one value.
#ifndef GRAFT_TOOLS_MLIR_OUTPUTS_H_
#define GRAFT_TOOLS_MLIR_OUTPUTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "graph/attrs.h"
#include "proto/node.pb.h"

namespace graft::tfg {

// What a function calls "node:<name>:<index>".
struct NodeOutput {
  absl::string_view name;  // Refers to the signature.
  int index = 0;
  DataType dtype = DT_INVALID;
};

// One for each port. None if the op is unknown, if `attrs` do not settle their
// number, or if there are more than `limit`.
std::optional<std::vector<NodeOutput>> ListOutputs(const OpDef& signature,
                                                   const AttrMap& attrs,
                                                   int64_t limit);

// Whether TensorFlow's dialect refuses or misreads a node that leaves `attr` to
// its default.
bool MustBeSpelt(const OpDef& signature, const OpDef::AttrDef& attr);

}  // namespace graft::tfg

#endif  // GRAFT_TOOLS_MLIR_OUTPUTS_H_
