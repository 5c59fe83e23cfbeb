// Runs a built program in a folder of its own.
#ifndef GRAFT_TESTS_SUPPORT_SANDBOX_H_
#define GRAFT_TESTS_SUPPORT_SANDBOX_H_

#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "graph/io/graph_file.h"
#include "gtest/gtest.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"
#include "tests/support/shell.h"

namespace graft {

class Sandbox {
 public:
  using Result = Finished;

  explicit Sandbox(const std::string& program)
      : program_(std::filesystem::absolute("tools/" + program)) {}

  std::string Path(const std::string& name) const { return folder_.Path(name); }

  void AddGraph(const std::string& name, absl::string_view notation) const {
    Must(WriteGraph(MakeGraph(notation), Path(name)));
  }

  // `arguments` go through the shell.
  Result Run(const std::string& arguments) const {
    return Shell(absl::StrCat("cd '", folder_.Path(), "' && '", program_, "' ",
                              arguments));
  }

 private:
  std::string program_;
  ScratchFolder folder_;
};

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_SANDBOX_H_
