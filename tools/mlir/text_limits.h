// The limits that MLIR's parser lacks.
#ifndef GRAFT_TOOLS_MLIR_TEXT_LIMITS_H_
#define GRAFT_TOOLS_MLIR_TEXT_LIMITS_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace graft {

// Refuses text whose values would overflow the stack or fill the memory when
// they are read. The error gives a place in `source`.
absl::Status CheckTextLimits(absl::string_view text, absl::string_view source);

}  // namespace graft

#endif  // GRAFT_TOOLS_MLIR_TEXT_LIMITS_H_
