// The order in which passes run.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "optimizers/driver/selection.h"
#include "optimizers/targets/targets.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

using testing::HasSubstr;

std::string Order(std::vector<std::string> passes) {
  const Selection selection = Must(SelectPasses({.passes = std::move(passes),
                                                 .skip = {"freeze"},
                                                 .target = Target::kTensorFlow},
                                                {}));
  return absl::StrJoin(selection.steps, " ",
                       [](std::string* out, const Selection::Step& step) {
                         *out += step.pass->name;
                       });
}

TEST(Phases, RunInTheirOwnOrderWhateverTheCallerSays) {
  EXPECT_EQ(Order({"fusion", "unary", "prune"}),
            "unary prune reshape cse fusion");
}

TEST(Phases, APassWithoutOneRunsWhereItIsNamed) {
  EXPECT_EQ(Order({"annotate_shapes", "prune"}), "annotate_shapes prune");
  EXPECT_EQ(Order({"prune", "fusion", "annotate_shapes"}),
            "prune reshape cse fusion annotate_shapes");
  EXPECT_EQ(Order({"prune", "fusion", "annotate_shapes", "unary"}),
            "prune annotate_shapes unary reshape cse fusion");
}

TEST(Phases, EveryDefaultPassCanBeSkipped) {
  EXPECT_TRUE(
      Must(SelectPasses({.skip = {"default", "freeze"}}, {})).steps.empty());
}

TEST(Phases, TheOrderOfTheTableIsChecked) {
  const auto check_swapped = [](const char* a, const char* b) {
    std::vector<PassEntry> table = AllPasses({}, {}, AllTargets());
    std::iter_swap(std::ranges::find(table, a, &PassEntry::name),
                   std::ranges::find(table, b, &PassEntry::name));
    return CheckOrder(table).ToString();
  };
  EXPECT_EQ(check_swapped("unary", "algebra"), "OK");
  EXPECT_THAT(check_swapped("identity", "constfold"),
              HasSubstr("identity must come before constfold"));
  EXPECT_THAT(check_swapped("cse", "fusion"), HasSubstr("after a later phase"));
}

}  // namespace
}  // namespace graft
