// Seeded sample values for a graph's inputs.
#ifndef GRAFT_GRAPH_EVAL_SAMPLES_H_
#define GRAFT_GRAPH_EVAL_SAMPLES_H_

#include <cstdint>

#include "graph/eval/interpreter.h"
#include "graph/eval/verify.h"

namespace graft::eval {

// Guesses for what a graph does not say about its inputs.
struct SampleStyle {
  int64_t first_size;  // For an open size on axis 0, commonly the batch.
  int64_t other_size;
  int rank;  // If it is unknown.
  int64_t least_int;
  int64_t greatest_int;
};

// To be tried in turn, until the graph accepts one.
inline constexpr SampleStyle kSampleStyles[] = {
    {3, 3, 2, 0, 9},
    {2, 2, 0, 0, 1},
    {1, 1, 1, 1, 1},
    {1, 64, 4, 0, 1},
};

// Values for the placeholders and for the feeds of `options`, by tensor name.
// Floats are in [-1, 1). The `opposite` sample has their magnitudes instead and
// the other value of each bool. A placeholder that cannot be sampled is an
// error only if the fetches of `options` depend on it.
absl::StatusOr<Feeds> SampleFeeds(const MutableGraphView& view,
                                  const VerifyOptions& options,
                                  const SampleStyle& style, bool opposite);

}  // namespace graft::eval

#endif  // GRAFT_GRAPH_EVAL_SAMPLES_H_
