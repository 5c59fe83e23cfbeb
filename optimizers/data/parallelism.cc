// Rewrites that decide when and on which threads the stages run.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graph/base/status_macros.h"
#include "graph/graph_utils.h"
#include "graph/op_families.h"
#include "optimizers/data/rewrites.h"

namespace graft::data {
namespace {

using enum Op;

// clang-format off
// They work ahead of their reader, on threads of their own.
constexpr Op kAsynchronous[] = {
    kMapAndBatchDataset, kExperimentalMapAndBatchDataset, kParallelBatchDataset,
    kParallelInterleaveDatasetV2, kParallelInterleaveDatasetV3,
    kParallelInterleaveDatasetV4, kParallelMapDataset, kParallelMapDatasetV2,
};

// They configure or watch the pipeline, and do no work on its elements.
constexpr Op kTransparent[] = {
    kAssertNextDataset, kExperimentalAssertNextDataset, kIgnoreErrorsDataset,
    kOptionsDataset, kModelDataset, kOptimizeDataset,
    kMaxIntraOpParallelismDataset, kPrivateThreadPoolDataset,
};

// They ask their inputs for elements about as often as they are asked.
constexpr Op kKeepingPace[] = {
    kCacheDataset, kCacheDatasetV2, kFilterDataset,
    kMapDataset, kParallelMapDataset, kParallelMapDatasetV2, kRepeatDataset,
    kShardDataset, kShuffleAndRepeatDataset, kShuffleAndRepeatDatasetV2,
    kShuffleDataset, kShuffleDatasetV2, kShuffleDatasetV3, kSkipDataset,
    kTakeDataset, kWindowDataset,
};
// clang-format on

Node SkipTransparent(Node stage) {
  while (IsOneOf(stage, kTransparent)) stage = InputNode(stage);
  return stage;
}

// Makes `stage` an `op` with autotuned parallelism as operand `position`.
absl::Status Parallelize(Pipeline& p, Node stage, Op op, int position) {
  if (!p.CanRunAhead(stage) || !p.Allow(stage)) return absl::OkStatus();
  Draft draft = Draft::Like(stage, op, stage.inputs());
  ASSIGN_OR_RETURN(const Node calls,
                   p.AddConstant(stage, Tensor::Scalar(kAutotune)));
  draft.inputs.insert(draft.inputs.begin() + position, calls);
  // A later make_sloppy must not reorder what the user wrote as sequential. A
  // batch is left at the default, as TensorFlow leaves it.
  if (op != kParallelBatchDataset) draft.Set("deterministic", "true");
  return p.Replace(stage, std::move(draft));
}

absl::Status ParallelizeCalls(Pipeline& p, Op from, Op to,
                              absl::string_view what) {
  for (const Node stage : p.Stages({from})) {
    if (const StateUse use = p.StateOf(stage); use.level != StateUse::kNone) {
      p.Decline(stage, absl::StrCat(what, " function is stateful: ", use.op));
    } else if (stage.attr<bool>("force_synchronous")) {
      p.Decline(stage, "the map asks for force_synchronous");
    } else {
      RETURN_IF_ERROR(Parallelize(p, stage, to, stage.num_inputs()));
    }
  }
  return absl::OkStatus();
}

// Ends each pipeline with an `op`, unless the user has placed one.
absl::Status AppendOnce(Pipeline& p, Op op, Op old_name, int64_t operand) {
  const std::vector<Node> present = p.Stages({op, old_name});
  for (const Node sink : p.Sinks()) {
    if (!present.empty()) {
      p.Decline(sink,
                absl::StrCat("'", present[0].name(), "' already sets it"));
      continue;
    }
    // The autotuner's own threads should stay outside the setting.
    const Node last = sink.op() == kModelDataset ? InputNode(sink) : sink;
    if (p.IsRewritable(last)) RETURN_IF_ERROR(p.Append(last, op, operand));
  }
  return absl::OkStatus();
}

absl::Status ConfigureAll(Pipeline& p, const std::vector<Node>& stages,
                          absl::string_view attr, bool value) {
  for (const Node stage : stages) {
    RETURN_IF_ERROR(p.Configure(stage, attr, MakeAttr(value)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParallelizeMaps(Pipeline& p) {
  return ParallelizeCalls(p, kMapDataset, kParallelMapDatasetV2, "map");
}

absl::Status ParallelizeFilters(Pipeline& p) {
  return ParallelizeCalls(p, kFilterDataset, kParallelFilterDataset, "filter");
}

absl::Status ParallelizeBatches(Pipeline& p) {
  for (const Node batch : p.Stages({kBatchDatasetV2})) {
    if (p.program().ignores_errors) {
      p.Decline(batch, "a failing element would take its batch with it");
    } else {
      RETURN_IF_ERROR(Parallelize(p, batch, kParallelBatchDataset, 2));
    }
  }
  return absl::OkStatus();
}

absl::Status CopyBatchesInParallel(Pipeline& p) {
  return ConfigureAll(p, p.Stages({kBatchDatasetV2, kPaddedBatchDatasetV2}),
                      "parallel_copy", true);
}

absl::Status InjectPrefetch(Pipeline& p) {
  for (const Node sink : p.Sinks()) {
    const Node last = SkipTransparent(sink);
    if (last.op() == kPrefetchDataset || IsOneOf(last, kAsynchronous) ||
        last.op() == kParallelInterleaveDataset) {
      p.Decline(sink, "the pipeline already ends in an asynchronous stage");
    } else if (p.CanMakeSpareElements(sink)) {
      RETURN_IF_ERROR(p.Append(sink, kPrefetchDataset, kAutotune));
    }
  }
  return absl::OkStatus();
}

absl::Status AutotuneBufferSizes(Pipeline& p) {
  for (const Node prefetch : p.Stages({kPrefetchDataset})) {
    const std::optional<int64_t> size = p.Constant(prefetch.input(1));
    if (!size) p.Decline(prefetch, "the buffer size is not a constant");
    if (!size || *size < 0 || !p.Allow(prefetch)) continue;
    Draft tuned = Draft::Like(prefetch, kPrefetchDataset, prefetch.inputs());
    tuned.Set("buffer_size_min", *size);
    ASSIGN_OR_RETURN(tuned.inputs[1],
                     p.AddConstant(prefetch, Tensor::Scalar(kAutotune)));
    RETURN_IF_ERROR(p.Replace(prefetch, std::move(tuned)));
  }
  for (const Node stage : p.Stages(absl::MakeSpan(kAsynchronous))) {
    if (std::ranges::none_of(stage.output().uses(), [](const Use& use) {
          return use.node.op() == kPrefetchDataset;
        })) {
      RETURN_IF_ERROR(p.Append(stage, kPrefetchDataset, kAutotune));
    }
  }
  return absl::OkStatus();
}

absl::Status DisableLegacyAutotune(Pipeline& p) {
  return ConfigureAll(p, p.Stages({kPrefetchDataset}), "legacy_autotune",
                      false);
}

// Slack lets the last prefetch pause, so that it competes less with the start
// of a training step. It needs to see one request for each step.
absl::Status AddSlack(Pipeline& p) {
  std::vector<Node> pending = p.Sinks();
  absl::flat_hash_set<Node> seen;
  while (!pending.empty()) {
    const Node stage = pending.back();
    pending.pop_back();
    if (!seen.insert(stage).second || !p.IsRewritable(stage)) continue;
    if (stage.op() == kPrefetchDataset) {
      if (stage.attr<int64_t>("slack_period") > 0) continue;
      RETURN_IF_ERROR(p.Configure(stage, "slack_period", MakeAttr(1)));
    } else if (stage.op() == kZipDataset || stage.op() == kConcatenateDataset) {
      for (const Output input : stage.inputs()) pending.push_back(input.node());
    } else if (IsOneOf(stage, kKeepingPace) || IsOneOf(stage, kTransparent)) {
      pending.push_back(InputNode(stage));
    } else {
      p.Decline(stage, "no prefetch follows this stage");
    }
  }
  return absl::OkStatus();
}

absl::Status ReplicateOnSplit(Pipeline& p) {
  return ConfigureAll(p, p.Stages(&HasReplicateOnSplitAttr),
                      "replicate_on_split", true);
}

absl::Status DisableIntraOpParallelism(Pipeline& p) {
  return AppendOnce(p, kMaxIntraOpParallelismDataset,
                    kExperimentalMaxIntraOpParallelismDataset, 1);
}

absl::Status UsePrivateThreadPool(Pipeline& p) {
  constexpr int64_t kOneThreadPerCore = 0;
  return AppendOnce(p, kPrivateThreadPoolDataset,
                    kExperimentalPrivateThreadPoolDataset, kOneThreadPerCore);
}

}  // namespace graft::data
