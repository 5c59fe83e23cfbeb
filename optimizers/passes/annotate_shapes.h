// Writes inferred shapes into the graph, for viewers such as Netron.
#ifndef GRAFT_OPTIMIZERS_PASSES_ANNOTATE_SHAPES_H_
#define GRAFT_OPTIMIZERS_PASSES_ANNOTATE_SHAPES_H_

#include "absl/status/status.h"
#include "optimizers/pass.h"

namespace graft {

// Sets `_output_shapes` on each node of the graph and of its functions. Runs
// once, after the passes that rewrite.
absl::Status AnnotateShapes(PassContext& context);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_PASSES_ANNOTATE_SHAPES_H_
