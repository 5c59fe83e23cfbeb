// The names of tensors and nodes.
#ifndef GRAFT_GRAPH_BASE_NAMES_H_
#define GRAFT_GRAPH_BASE_NAMES_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft {

// "node", "node:1" or "^node", taken apart. Refers to the text.
struct TensorName {
  static constexpr int kControl = -1;

  absl::string_view node;
  int port = 0;
};

TensorName ParseTensorName(absl::string_view text);

// "x:0" and "x" name the same tensor. These give the one spelling or the other.
std::string WithPort(absl::string_view tensor);
std::string WithoutPort0(absl::string_view tensor);

// `prefix` if it is free, else `prefix/_N` for the first free N from `first`
// on. A trailing "_generated" stays last. `next` remembers where the search
// ended, so that a series of calls takes amortized constant time.
std::string UniqueName(absl::string_view prefix, int64_t first, int64_t& next,
                       absl::FunctionRef<bool(absl::string_view)> taken);

// For an error about a misspelt name: "; did you mean 'a' or 'b'?", or nothing
// if no candidate is near.
std::string DidYouMean(absl::string_view name,
                       absl::Span<const absl::string_view> candidates);

// For a line that quotes names from a file: a newline becomes "\n".
std::string EscapeNewlines(absl::string_view text);

}  // namespace graft

#endif  // GRAFT_GRAPH_BASE_NAMES_H_
