// Takes part of a signature: from some of its layers or keys, up to others.
#ifndef GRAFT_OPTIMIZERS_SURGERY_SIGNATURE_PART_H_
#define GRAFT_OPTIMIZERS_SURGERY_SIGNATURE_PART_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/io/model.h"
#include "optimizers/model_options.h"

namespace graft {

// Gives one signature of `model` the inputs and outputs that `options.inputs`
// and `options.graph.fetches` name. Afterwards `options` choose that signature,
// have no fetches, and name its inputs by their keys. Returns notes for the
// user.
absl::StatusOr<std::vector<std::string>> RebuildSignature(
    Model& model, ModelOptions& options);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_SURGERY_SIGNATURE_PART_H_
