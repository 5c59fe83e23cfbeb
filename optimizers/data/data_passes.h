// The tf.data rewrites as passes, under TensorFlow's names.
#ifndef GRAFT_OPTIMIZERS_DATA_DATA_PASSES_H_
#define GRAFT_OPTIMIZERS_DATA_DATA_PASSES_H_

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "optimizers/pass.h"

namespace graft {

absl::Span<const Pass> DataPasses();

// The group `tf_data`, which never changes the elements or their order. Fusions
// come before parallelization, which would hide their stages from them, and the
// prefetch comes last, when it is known whether the pipeline needs one.
inline constexpr absl::string_view kTfDataGroup[] = {
    "noop_elimination",     "shuffle_and_repeat_fusion",
    "filter_fusion",        "map_and_filter_fusion",
    "map_fusion",           "map_parallelization",
    "map_and_batch_fusion", "parallel_batch",
    "inject_prefetch",
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_DATA_DATA_PASSES_H_
