// Every rule and pass, on graphs where it applies and where it must not.

#include <algorithm>
#include <string>

#include "gtest/gtest.h"
#include "tests/optimizers/cases.h"

namespace graft {
namespace {

class Rewrite : public testing::TestWithParam<size_t> {};

TEST_P(Rewrite, Holds) { ExpectRewrite(AllCases()[GetParam()]); }

INSTANTIATE_TEST_SUITE_P(, Rewrite,
                         testing::Range<size_t>(0, AllCases().size()),
                         [](const auto& test) {
                           return std::string(AllCases()[test.param].name) +
                                  "_" + std::to_string(test.param);
                         });

TEST(Rules, EachHasACaseWhereItFiresAndOneWhereItMustNot) {
  const std::vector<RewriteCase> cases = AllCases();
  for (const PassListing& listing : ListPasses()) {
    if (listing.kind != PassListing::Kind::kRule) continue;
    for (const bool fires : {true, false}) {
      EXPECT_TRUE(std::ranges::any_of(cases,
                                      [&](const RewriteCase& test) {
                                        return test.name == listing.name &&
                                               (test.after != kUnchanged) ==
                                                   fires;
                                      }))
          << listing.name << (fires ? " never fires" : " never declines");
    }
  }
}

}  // namespace
}  // namespace graft
