// Replays the inputs in findings/, each of which once broke its target.

#include <filesystem>
#include <map>
#include <string>

#include "graph/io/graph_file.h"
#include "gtest/gtest.h"
#include "tests/fuzz/targets.h"

namespace graft {
namespace {

TEST(Findings, NoLongerBreakTheirTargets) {
  const std::map<std::string, void (*)(absl::string_view)> targets = {
      {"graph", FuzzGraph},
      {"tensor", FuzzTensor},
      {"checkpoint", FuzzCheckpoint},
      {"composites", FuzzComposites}};
  int replayed = 0;
  for (const auto& file :
       std::filesystem::directory_iterator("tests/fuzz/findings")) {
    const std::string name = file.path().filename();
    SCOPED_TRACE(name);
    targets.at(name.substr(0, name.find('_')))(ReadFile(file.path()).value());
    ++replayed;
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace graft
