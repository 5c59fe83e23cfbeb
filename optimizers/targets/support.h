// What a runtime can run, as a table. An op or a form that is not in the table
// is illegal. tests/runtimes/ runs every op of each table in its runtime.
#ifndef GRAFT_OPTIMIZERS_TARGETS_SUPPORT_H_
#define GRAFT_OPTIMIZERS_TARGETS_SUPPORT_H_

#include <optional>
#include <vector>

#include "optimizers/engine/target.h"

namespace graft {

using Types = std::vector<DataType>;

struct Support {
  std::vector<Op> ops;
  // The types that the ops may compute in. If empty, any of the runtime's.
  Types types;
  // What else has to hold, in words that follow "it runs only", and as a test.
  const char* condition = nullptr;
  bool (*holds)(const Site&) = nullptr;
};

struct SupportTable {
  Types types;  // Those that a tensor may have.
  int highest_rank = 0;
  std::vector<Support> rows;
};

// The tables refer to no mutable state, and last as long as the program.
const SupportTable& OpenCvSupport();
const SupportTable& TfLiteSupport();
const SupportTable& TfJsSupport();

std::optional<Objection> ObjectionFrom(const SupportTable& table,
                                       const Site& site);

// For the tables' conditions.

// The value of operand `index`, if it is a constant.
std::optional<Tensor> ConstantOperand(const Site& site, int index);
std::optional<Ints> IntsOperand(const Site& site, int index);
bool HasChannelsLast(const Site& site);
bool IsDilated(Node convolution);
// Channels last, and SAME or VALID padding.
bool HasPlainWindow(const Site& site);
// The same, and neither a stride nor a window spans the batch or the channels.
bool IsPlainPool(const Site& site);
// Whether `site` normalizes by the statistics that it is given, and only its
// first output is used.
bool IsInferenceNorm(const Site& site);

// Whether a list that the node makes has a known element shape.
bool HasKnownElementShape(const Site& site);

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_TARGETS_SUPPORT_H_
