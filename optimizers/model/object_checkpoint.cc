#include "optimizers/model/object_checkpoint.h"

#include <algorithm>
#include <string>
#include <vector>

#include "graph/base/status_macros.h"
#include "graph/io/checkpoint.h"
#include "graph/io/os/file.h"
#include "graph/io/saved_model.h"

namespace graft {

absl::StatusOr<TrackableObjectGraph> ReadTrackableObjects(const Model& model) {
  TrackableObjectGraph objects;
  const std::string own = CheckpointPrefix(model);
  const std::string path = PathExists(own + ".index") ? own : model.checkpoint;
  if (path.empty()) return objects;
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(path));
  if (!checkpoint.Contains(kObjectsKey)) return objects;
  ASSIGN_OR_RETURN(const Tensor tensor, checkpoint.Read({kObjectsKey}));
  const auto bytes = tensor.data<std::string>();
  if (bytes.size() != 1 || !objects.ParseFromString(bytes[0])) {
    return Invalid(path, ": '", kObjectsKey, "' is malformed");
  }
  return objects;
}

absl::Status SaveTrackableObjects(const TrackableObjectGraph& objects,
                                  Model& model) {
  std::vector<std::string> prefixes;
  for (const auto& object : objects.nodes()) {
    // Python code that saves an object chooses its keys as it likes.
    if (!object.registered_saver().empty()) prefixes.emplace_back();
    for (const auto& attribute : object.attributes()) {
      if (!model.new_tensors.contains(attribute.checkpoint_key())) {
        prefixes.push_back(attribute.checkpoint_key());
      }
    }
  }
  model.new_tensors[kObjectsKey] = Tensor::Scalar(objects.SerializeAsString());
  if (prefixes.empty() || !model.kept_tensors) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                   Checkpoint::Open(model.checkpoint));
  const std::vector<std::string> keys = checkpoint.Names();
  for (const std::string& prefix : prefixes) {
    for (auto key = std::ranges::lower_bound(keys, prefix);
         key != keys.end() && key->starts_with(prefix); ++key) {
      model.kept_tensors->insert(*key);
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
