// The programs' flags --input_shape and --sample_shape.
#ifndef GRAFT_TOOLS_SHAPES_FLAG_H_
#define GRAFT_TOOLS_SHAPES_FLAG_H_

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "graph/input_shape.h"
#include "tools/cli.h"

namespace graft::cli {

// Exits if `value` is malformed.
inline std::vector<InputShape> ParseShapesFlag(absl::string_view flag,
                                               absl::string_view value) {
  absl::StatusOr<std::vector<InputShape>> shapes = ParseInputShapes(value);
  if (!shapes.ok()) {
    ExitWithUsage(absl::StrCat("--", flag, ": ", shapes.status().message()));
  }
  return *std::move(shapes);
}

}  // namespace graft::cli

#endif  // GRAFT_TOOLS_SHAPES_FLAG_H_
