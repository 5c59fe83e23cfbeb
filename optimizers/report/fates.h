// What became of each node: the report's history, sorted by node.
#ifndef GRAFT_OPTIMIZERS_REPORT_FATES_H_
#define GRAFT_OPTIMIZERS_REPORT_FATES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "optimizers/report.h"
#include "optimizers/report/outline.h"

namespace graft {

// The story of one name in one graph or function, from when a node gets it
// until none has it. A replacement that takes the name goes on with that story.
struct Fate {
  // docs/report.md has the same list.
  enum class Kind : uint8_t {
    kKept,       // In both graphs, though its inputs may be other nodes.
    kRewritten,  // It or its copy was edited, or gave its name to a new node.
    kMoved,      // Only in the input; the output has a copy of it.
    kReplaced,   // Only in the input; a node of the output has its value.
    kRemoved,    // Only in the input.
    kCopy,       // Only in the output; the copy of a node of the input.
    kMade,       // Only in the output.
    kTemporary,  // In neither.
  };
  static constexpr int kNone = -1;

  // A sentence: `text` and, if it mentions another node, that node's name and
  // then `rest`.
  struct Step {
    std::string rule;  // May be empty.
    std::string text;
    int other = kNone;  // An index into Fates::nodes.
    std::string rest;
  };

  std::string function;
  std::string name;
  std::string op;  // The first that it had.
  Kind kind = Kind::kKept;
  // The last that changed it or, if none did, the last that copied it.
  std::string rule;
  // Indices into the outlines: of the node in the input that it is or is a copy
  // of, and of the node that has its value in the output.
  int before = kNone;
  int after = kNone;
  int original = kNone;  // For a copy, an index into Fates::nodes.
  // The rewrites in order of time, then those that were declined. For a node of
  // the input that lives on in a copy, the story of that copy follows.
  std::vector<Step> story;
};

struct Fates {
  Outline before;
  Outline after;
  std::vector<Fate> nodes;  // Those of the input come first.
};

// `report` must be a detailed one.
Fates TraceFates(Outline before, Outline after, const Report& report);

absl::string_view FateName(Fate::Kind kind);

// " in function f" or " in the main graph", unless that is `here`.
std::string PlaceText(absl::string_view function, absl::string_view here);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_REPORT_FATES_H_
