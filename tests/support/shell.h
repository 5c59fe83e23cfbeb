// Runs a built program, from the folder that holds the test's data.
#ifndef GRAFT_TESTS_SUPPORT_SHELL_H_
#define GRAFT_TESTS_SUPPORT_SHELL_H_

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "tests/support/scratch_folder.h"

namespace graft {

struct Finished {
  int code = 0;  // -1 after a signal.
  std::string out;
  std::string err;
};

inline Finished Shell(const std::string& command) {
  const ScratchFolder folder;
  const std::string line = "(" + command + ") >'" + folder.Path("out") +
                           "' 2>'" + folder.Path("err") + "'";
  // NOLINTNEXTLINE(bugprone-command-processor): the test's own text.
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.Get("out"),
          folder.Get("err")};
}

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_SHELL_H_
