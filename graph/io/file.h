// Whole files, read without a copy and replaced all at once.
#ifndef GRAFT_GRAPH_IO_FILE_H_
#define GRAFT_GRAPH_IO_FILE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/io/side_thread.h"

namespace google::protobuf::io {
class ZeroCopyOutputStream;
}  // namespace google::protobuf::io

namespace graft {

// Protobuf's limit on a message.
inline constexpr int64_t kMaxMessageBytes = std::numeric_limits<int32_t>::max();

// The path that stands for standard input or output.
inline constexpr absl::string_view kStandardStream = "-";

// "12 bytes", "3.4 MiB".
std::string HumanBytes(int64_t bytes);

bool PathExists(const std::string& path);
bool IsFolder(const std::string& path);
std::string JoinPath(absl::string_view folder, absl::string_view name);

// The bytes of a file: mapped if it is a regular file, else read to its end.
class FileContents {
 public:
  static absl::StatusOr<FileContents> Open(const std::string& path);
  // Refers to `bytes`.
  explicit FileContents(absl::string_view bytes) : bytes_(bytes) {}

  absl::string_view bytes() const { return bytes_; }

  // Hints about a part of bytes(), which stays readable either way. A reader
  // that brackets its work with them takes few page faults and never holds the
  // whole file in memory.
  void WillNeed(absl::string_view part) const;
  void DoneWith(absl::string_view part) const;

 private:
  void Advise(absl::string_view part, int advice) const;

  absl::string_view bytes_;
  std::shared_ptr<const void> owner_;
  bool mapped_ = false;
};

using OutputStream = google::protobuf::io::ZeroCopyOutputStream;

// A nameless file beside `path`, which another thread grows to `bytes` while
// the caller works out what to write. Finding the pages takes longer than
// filling them. Where the system cannot do this, it holds nothing.
class Reservation {
 public:
  Reservation(const std::string& path, int64_t bytes);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  // Stops the thread, names the file `name` and hands over its descriptor; -1
  // if there is none, or it cannot have that name.
  int Claim(const std::string& name);

 private:
  void Stop();

  int fd_ = -1;
  std::atomic<bool> stopped_ = false;
  std::optional<SideThread> grower_;
};

// Gives `path` what `produce` writes. That goes to a temporary file, which
// takes the place of an earlier one only if all went well. Devices and pipes
// are written directly.
absl::Status ReplaceFile(const std::string& path,
                         absl::FunctionRef<absl::Status(OutputStream&)> produce,
                         Reservation* reservation = nullptr);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_FILE_H_
