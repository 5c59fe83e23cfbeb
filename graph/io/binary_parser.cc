// A message may be cut between any two fields. Runs of nodes, and of functions,
// are parsed apart and joined in order; each weight is copied once, from the
// page cache into its final string.

#include "graph/io/binary_parser.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <list>
#include <mutex>
#include <type_traits>
#include <vector>

#include "graph/io/side_thread.h"
#include "graph/io/wire.h"

namespace graft {
namespace {

// With less to do, a thread takes longer to start than it saves.
constexpr size_t kBytesPerThread = 512 << 10;
constexpr size_t kMaxThreads = 4;
constexpr size_t kPiecesPerThread = 8;
constexpr size_t kLargestPiece = 1 << 20;

// In both messages, the list is the first field.
constexpr int kListField = 1;
auto& ListOf(GraphDef& graph) { return *graph.mutable_node(); }
auto& ListOf(FunctionDefLibrary& library) {
  return *library.mutable_function();
}

bool IsEntry(const std::optional<WireField>& field, int number) {
  return field && field->number == number && field->type == WireType::kBytes;
}

template <typename Message>
class ListParser {
 public:
  ListParser(const FileContents& file, absl::string_view bytes)
      : file_(file), rest_(bytes) {
    if (bytes.size() >= 2 * kBytesPerThread) {
      threads_ = std::clamp<size_t>(
          AvailableCores(), 1,
          std::min(kMaxThreads, bytes.size() / kBytesPerThread));
    }
    piece_bytes_ =
        std::min(kLargestPiece,
                 threads_ == 1 ? bytes.size()
                               : bytes.size() / (threads_ * kPiecesPerThread));
  }

  bool MergeInto(Message& message) {
    std::list<SideThread> helpers;
    for (size_t i = 1; i < threads_; ++i)
      helpers.emplace_back([this] { Work(); });
    Work();
    for (SideThread& helper : helpers) helper.Join();
    if (failed_) return false;
    for (Message& piece : pieces_) {
      auto& list = ListOf(piece);
      std::vector<typename std::decay_t<decltype(list)>::value_type*> entries(
          list.size());
      list.ExtractSubrange(0, list.size(), entries.data());
      for (auto* entry : entries) ListOf(message).AddAllocated(entry);
    }
    return std::ranges::all_of(others_, [&](absl::string_view fields) {
      return MergeOther(fields, message);
    });
  }

 private:
  static constexpr int kDepth = std::is_same_v<Message, GraphDef> ? 0 : 1;

  void Work() {
    for (absl::string_view bytes; Message* piece = Take(bytes);) {
      file_.WillNeed(bytes);
      if (!MergeBinary(bytes, *piece, kDepth)) failed_ = true;
      if (piece_bytes_ == kLargestPiece) file_.DoneWith(bytes);
    }
  }

  // Cuts off the next run of entries, and returns a message for them.
  Message* Take(absl::string_view& bytes) {
    const std::lock_guard lock(mutex_);
    while (!rest_.empty() && !failed_) {
      const absl::string_view start = rest_;
      const std::optional<WireField> first = ConsumeField(rest_);
      if (!first)
        rest_ = {};  // Protobuf judges what is left: a group, perhaps.
      while (IsEntry(first, kListField) &&
             start.size() - rest_.size() < piece_bytes_) {
        absl::string_view next = rest_;
        if (!IsEntry(ConsumeField(next), kListField)) break;
        rest_ = next;
      }
      bytes = start.substr(0, start.size() - rest_.size());
      if (IsEntry(first, kListField)) return &pieces_.emplace_back();
      others_.push_back(bytes);
    }
    return nullptr;
  }

  bool MergeOther(absl::string_view bytes, Message& message) const {
    if constexpr (std::is_same_v<Message, GraphDef>) {
      absl::string_view rest = bytes;
      const std::optional<WireField> field = ConsumeField(rest);
      if (IsEntry(field, GraphDef::kLibraryFieldNumber)) {
        return ListParser<FunctionDefLibrary>(file_, field->bytes)
            .MergeInto(*message.mutable_library());
      }
    }
    return MergeBinary(bytes, message, kDepth);
  }

  const FileContents& file_;
  size_t threads_ = 1;
  size_t piece_bytes_;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;  // Guards the members below.
  absl::string_view rest_;
  std::deque<Message> pieces_;
  std::vector<absl::string_view> others_;  // One field each.
};

}  // namespace

bool ParseInPieces(const FileContents& file, GraphDef& graph) {
  return ListParser<GraphDef>(file, file.bytes()).MergeInto(graph);
}

}  // namespace graft
