// The tf.data rewrites. data_passes.cc gives each its name and its scope.
#ifndef GRAFT_OPTIMIZERS_DATA_REWRITES_H_
#define GRAFT_OPTIMIZERS_DATA_REWRITES_H_

#include "absl/status/status.h"
#include "optimizers/data/pipeline.h"

namespace graft::data {

// fusions.cc
absl::Status EliminateNoOps(Pipeline& p);
absl::Status FuseMaps(Pipeline& p);
absl::Status FuseFilters(Pipeline& p);
absl::Status FuseMapAndFilter(Pipeline& p);
absl::Status FuseMapAndBatch(Pipeline& p);
absl::Status FuseShuffleAndRepeat(Pipeline& p);

// parallelism.cc
absl::Status ParallelizeMaps(Pipeline& p);
absl::Status ParallelizeFilters(Pipeline& p);
absl::Status ParallelizeBatches(Pipeline& p);
absl::Status CopyBatchesInParallel(Pipeline& p);
absl::Status InjectPrefetch(Pipeline& p);
absl::Status AutotuneBufferSizes(Pipeline& p);
absl::Status DisableLegacyAutotune(Pipeline& p);
absl::Status AddSlack(Pipeline& p);
absl::Status ReplicateOnSplit(Pipeline& p);
absl::Status DisableIntraOpParallelism(Pipeline& p);
absl::Status UsePrivateThreadPool(Pipeline& p);

// determinism.cc
absl::Status MakeSloppy(Pipeline& p);
absl::Status MakeDeterministic(Pipeline& p);

}  // namespace graft::data

#endif  // GRAFT_OPTIMIZERS_DATA_REWRITES_H_
