// What the fuzzers feed with bytes. Each aborts if a promise is broken; the
// sanitizers watch for the rest.
#ifndef GRAFT_TESTS_FUZZ_TARGETS_H_
#define GRAFT_TESTS_FUZZ_TARGETS_H_

#include "absl/strings/string_view.h"

namespace graft {

// A graph file, through the reader and the whole pipeline.
void FuzzGraph(absl::string_view bytes);
// A binary TensorProto.
void FuzzTensor(absl::string_view bytes);
// A checkpoint's index file, or one entry of it.
void FuzzCheckpoint(absl::string_view bytes);
// The text of a composite library.
void FuzzComposites(absl::string_view bytes);

}  // namespace graft

#endif  // GRAFT_TESTS_FUZZ_TARGETS_H_
