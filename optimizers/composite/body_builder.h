// From the statements of a composite to a function.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_BODY_BUILDER_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_BODY_BUILDER_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graph/attrs.h"
#include "graph/function_library.h"
#include "optimizers/composite/syntax.h"

namespace graft::composite {

// Runs `statements` for an op of this `signature`, all of whose attributes have
// a value in `attrs`. `ops` knows the ops that they call. The result has no
// attributes and no lists; its nodes' types are inferred but not yet checked.
absl::StatusOr<FunctionDef> BuildBody(const OpDef& signature,
                                      const AttrMap& attrs,
                                      absl::Span<const Statement> statements,
                                      const FunctionLibrary& ops);

}  // namespace graft::composite

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_BODY_BUILDER_H_
