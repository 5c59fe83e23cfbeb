// The functions that tf.data stages run on each element.
#ifndef GRAFT_OPTIMIZERS_DATA_STAGE_FUNCTION_H_
#define GRAFT_OPTIMIZERS_DATA_STAGE_FUNCTION_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "graph/function_body.h"
#include "optimizers/pass.h"

namespace graft::data {

// Whether an op makes a dataset. Most such ops also describe its elements.
bool MakesDataset(const OpDef& signature);

// The most that a function does with state, Assert aside.
struct StateUse {
  enum Level : uint8_t {
    kNone,
    kRandom,  // Only the order of its own calls matters.
    kReads,
    kWrites,
  };

  Level level = kNone;
  std::string op;  // The first op of that level.
};

// Finer than EffectAnalysis, and able to name the cause.
class StateAnalysis {
 public:
  explicit StateAnalysis(const FunctionLibrary& library);

  // Both include the functions that are called.
  StateUse OfFunction(const std::string& name);
  StateUse OfNode(const NodeDef& def) const;

 private:
  void Analyze(const std::vector<std::string>& roots);

  const FunctionLibrary& library_;
  absl::flat_hash_map<std::string, StateUse> functions_;
};

// Adds the names of all nodes of `body` that those in `names` depend on.
void AddAncestors(const FunctionBody& body,
                  absl::flat_hash_set<std::string>& names);

// The function of a map, a filter or an interleave. Its arguments are the
// components of an element, then the stage's captured inputs.
struct StageFunction {
  // Fails if the function is missing or malformed, or does not fit the stage.
  static absl::StatusOr<StageFunction> Of(Node stage, PassContext& context);

  int num_components() const {
    return def.signature().input_arg_size() - static_cast<int>(captures.size());
  }
  // Whether the results depend on every component.
  bool NeedsAllComponents() const;
  // The argument that result `index` passes on unchanged, or -1.
  int ForwardedArg(int index) const;

  NameAttrList reference;
  Outputs captures;
  FunctionBody::Shared body;
  FunctionDef def;  // With attributes bound and lists flattened.
  absl::flat_hash_set<std::string> nodes_with_effects;
  bool has_frames = false;  // Has first-generation control flow.
};

}  // namespace graft::data

#endif  // GRAFT_OPTIMIZERS_DATA_STAGE_FUNCTION_H_
