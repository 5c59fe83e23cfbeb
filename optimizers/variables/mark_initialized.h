// The pass mark_initialized_variables.
#ifndef GRAFT_OPTIMIZERS_VARIABLES_MARK_INITIALIZED_H_
#define GRAFT_OPTIMIZERS_VARIABLES_MARK_INITIALIZED_H_

#include "absl/status/status.h"
#include "graph/mutable_graph_view.h"
#include "graph/variable_store.h"

namespace graft {

class PassContext;

// Sets `_is_initialized` on every VarHandleOp of the graph and its functions:
// true if `store` holds a value, and otherwise false, since readers take a
// missing mark for true. Changes nothing if `store` is null or fails.
//
// Functions are shared out among `threads`; 0 means one for each processor.
absl::Status MarkInitializedVariables(MutableGraphView& graph,
                                      const VariableStore* store,
                                      int threads = 0);

// The same with the store of the options, as one rewrite. Runs once, on the
// main graph.
absl::Status MarkInitializedVariablesPass(PassContext& context);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_VARIABLES_MARK_INITIALIZED_H_
