// Files for one test.
#ifndef GRAFT_TESTS_SUPPORT_SCRATCH_FOLDER_H_
#define GRAFT_TESTS_SUPPORT_SCRATCH_FOLDER_H_

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace graft {

// A new folder, which goes with all that is in it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& root = testing::TempDir())
      : path_(root + "scratch-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string Path(const std::string& name = "") const {
    return path_ + "/" + name;
  }

  // Makes the folders on the way, and returns the path.
  std::string Put(const std::string& name, const std::string& contents) const {
    std::filesystem::create_directories(
        std::filesystem::path(Path(name)).parent_path());
    std::ofstream(Path(name), std::ios::binary) << contents;
    return Path(name);
  }

  std::string Get(const std::string& name) const {
    std::ostringstream contents;
    contents << std::ifstream(Path(name), std::ios::binary).rdbuf();
    return contents.str();
  }

  // In ascending order.
  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      names.push_back(entry.path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
  }

 private:
  std::string path_;
};

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_SCRATCH_FOLDER_H_
