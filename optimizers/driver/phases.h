// The phases of a run. Each has its turn once, in this order, so that what a
// later phase makes is never undone by the rules of an earlier one.
#ifndef GRAFT_OPTIMIZERS_DRIVER_PHASES_H_
#define GRAFT_OPTIMIZERS_DRIVER_PHASES_H_

#include <cstdint>
#include <string>
#include <vector>

namespace graft {

enum class Phase : uint8_t {
  kFreeze,     // Variables become constants.
  kDecompose,  // Composite ops become simpler ones.
  kSimplify,   // The graph gets smaller and cheaper.
  kRelayout,   // Images get the layout that the caller or the target wants.
  kLower,      // What the target cannot run becomes what it can.
  kFuse,       // The target's own ops take over from several standard ones.
  kCompress,   // Weights take less room.
  kCheck,      // Nothing is left that the target cannot run.
};

struct PhaseInfo {
  Phase phase;
  // Passes of the simplifying phase that run with this one's, to tidy up after
  // them. They must not undo their work.
  std::vector<std::string> helpers;
};

// In the order in which they run.
inline std::vector<PhaseInfo> AllPhases() {
  return {
      {Phase::kFreeze},
      {Phase::kDecompose},
      {Phase::kSimplify},
      {Phase::kRelayout, {"prune", "constfold", "cse"}},
      {Phase::kLower, {"prune", "identity", "constfold", "cse"}},
      {Phase::kFuse, {"reshape", "cse"}},
      {Phase::kCompress},
      {Phase::kCheck},
  };
}

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_DRIVER_PHASES_H_
