#include "optimizers/rules/einsum.h"

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "optimizers/rules/operands.h"

namespace graft {
namespace {

// The labels of each operand and then of the result; none with an ellipsis.
std::vector<std::string> LabelsOf(Node einsum) {
  const auto equation = einsum.attr<absl::string_view>("equation");
  if (absl::StrContains(equation, '.') || absl::StrContains(equation, ' ')) {
    return {};
  }
  std::vector<std::string> labels =
      absl::StrSplit(equation, absl::ByAnyChar(",>"));
  if (std::ssize(labels) != einsum.num_inputs() + 1 || labels.size() < 2 ||
      !labels[labels.size() - 2].ends_with('-')) {
    return {};
  }
  labels[labels.size() - 2].pop_back();
  return labels;
}

std::string Equation(const std::vector<std::string>& labels) {
  return absl::StrJoin(labels.begin(), labels.end() - 1, ",") + "->" +
         labels.back();
}

std::string Permuted(const std::string& labels, const Ints& permutation) {
  std::string result;
  for (const int64_t axis : permutation) result += labels[axis];
  return result;
}

}  // namespace

Node TransposedEinsum(Node einsum, const Ints& permutation, Rewriter& r) {
  std::vector<std::string> labels = LabelsOf(einsum);
  if (labels.empty() || labels.back().size() != permutation.size()) return {};
  labels.back() = Permuted(labels.back(), permutation);
  return r.Like(einsum, einsum.inputs(), {{"equation", Equation(labels)}});
}

Node EinsumOfUntransposed(Node einsum, int index, Output x,
                          const Ints& permutation, Rewriter& r) {
  std::vector<std::string> labels = LabelsOf(einsum);
  if (labels.empty() || labels[index].size() != permutation.size()) return {};
  labels[index] = Permuted(labels[index], Inverse(permutation));
  return r.Like(einsum, WithInput(einsum, index, x),
                {{"equation", Equation(labels)}});
}

}  // namespace graft
