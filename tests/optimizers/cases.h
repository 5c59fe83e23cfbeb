// The cases of rewrite_test.cc, by topic.
#ifndef GRAFT_TESTS_OPTIMIZERS_CASES_H_
#define GRAFT_TESTS_OPTIMIZERS_CASES_H_

#include <vector>

#include "tests/support/rewrites.h"

namespace graft {

std::vector<RewriteCase> ArithmeticCases();
std::vector<RewriteCase> LayoutCases();
std::vector<RewriteCase> NetworkCases();
std::vector<RewriteCase> FlowCases();

}  // namespace graft

#endif  // GRAFT_TESTS_OPTIMIZERS_CASES_H_
