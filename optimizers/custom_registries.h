// What the options' extensions know of custom ops. Null without extensions.
#ifndef GRAFT_OPTIMIZERS_CUSTOM_REGISTRIES_H_
#define GRAFT_OPTIMIZERS_CUSTOM_REGISTRIES_H_

#include "optimizers/extensions.h"
#include "optimizers/options.h"

namespace graft {

inline const OpRegistry* CustomOpsOf(const OptimizeOptions& options) {
  return options.extensions ? &options.extensions->ops() : nullptr;
}

inline const ShapeRegistry* CustomShapesOf(const OptimizeOptions& options) {
  return options.extensions ? &options.extensions->shape_functions() : nullptr;
}

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_CUSTOM_REGISTRIES_H_
