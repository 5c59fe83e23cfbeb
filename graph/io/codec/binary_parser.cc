// A message may be cut between any two fields. So runs of nodes, and of
// functions, are parsed apart and then joined in order.

#include "graph/io/codec/binary_parser.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <iterator>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/io/codec/decoder.h"
#include "graph/io/codec/file_window.h"
#include "graph/io/codec/node_packer.h"
#include "graph/io/codec/wire.h"
#include "graph/io/os/cores.h"
#include "proto/graph.pb.h"

namespace graft {
namespace {

using google::protobuf::MessageLite;

// With less to do, a thread takes longer to start than it saves.
constexpr size_t kBytesPerThread = 384 << 10;
constexpr size_t kPieceBytes = 64 << 10;
constexpr size_t kUsualNodeBytes = 128;

// In both messages, the list is the first field.
constexpr int kListField = 1;
auto& ListOf(GraphDef& graph) { return *graph.mutable_node(); }
auto& ListOf(FunctionDefLibrary& library) {
  return *library.mutable_function();
}

template <typename Entry>
void MoveAll(google::protobuf::RepeatedPtrField<Entry>& from,
             google::protobuf::RepeatedPtrField<Entry>& to) {
  std::vector<Entry*> entries(from.size());
  from.ExtractSubrange(0, from.size(), entries.data());
  for (Entry* entry : entries) to.AddAllocated(entry);
}

// Packs the nodes that were left to protobuf, which come after the others.
void PackRest(GraphDef& graph, PackedNodes& nodes) {
  for (NodeDef& def : *graph.mutable_node())
    nodes.push_back(Pack(std::move(def)));
  graph.clear_node();
}
void PackRest(FunctionDefLibrary&, PackedNodes&) {}

bool IsMessage(const std::optional<WireField>& field, int number) {
  return field && field->number == number && field->type == WireType::kBytes;
}

template <typename Message>
class ListParser {
 public:
  // `nodes` is null, except for a GraphDef whose nodes are to be packed.
  ListParser(const FileContents& file, absl::string_view bytes,
             FileWeights* weights, PackedNodes* nodes = nullptr)
      : file_(file),
        weights_(weights),
        nodes_(nodes),
        window_(file),
        rest_(bytes) {}

  bool MergeInto(Message& message) {
    const size_t wanted = rest_.size() / kBytesPerThread;
    if (wanted < 2) {
      NodePacker packer;
      return MergePart(file_, rest_, message, kDepth, Apart(packer, nodes_));
    }
    ShareWork(wanted, [this] { Work(); });
    if (failed_) return false;
    if (nodes_ != nullptr) JoinPackedNodes();
    for (Piece& piece : pieces_)
      MoveAll(ListOf(piece.message), ListOf(message));
    return std::ranges::all_of(others_, [&](absl::string_view field) {
      return MergeOther(field, message);
    });
  }

 private:
  static constexpr bool kIsGraph = std::is_same_v<Message, GraphDef>;
  static constexpr int kDepth = kIsGraph ? 0 : 1;

  struct Piece {
    Message message;
    PackedNodes nodes;
  };

  KeptApart Apart(NodePacker& packer, PackedNodes* nodes) const {
    return {weights_, nodes_ != nullptr ? &packer : nullptr, nodes};
  }

  void Work() {
    NodePacker packer;
    for (absl::string_view bytes; Piece* piece = Take(bytes);) {
      if (nodes_ != nullptr)
        piece->nodes.reserve(kPieceBytes / kUsualNodeBytes);
      if (!MergePart(file_, bytes, piece->message, kDepth,
                     Apart(packer, &piece->nodes))) {
        failed_ = true;
      }
      if (nodes_ != nullptr) PackRest(piece->message, piece->nodes);
    }
  }

  void JoinPackedNodes() {
    size_t count = 0;
    for (const Piece& piece : pieces_) count += piece.nodes.size();
    nodes_->reserve(count);
    for (Piece& piece : pieces_) {
      std::ranges::move(piece.nodes, std::back_inserter(*nodes_));
      PackedNodes().swap(piece.nodes);
    }
  }

  // Cuts off the next run of entries, and returns a place for them.
  Piece* Take(absl::string_view& bytes) {
    const std::lock_guard lock(mutex_);
    while (!rest_.empty() && !failed_) {
      const absl::string_view start = rest_;
      const std::optional<WireField> first = window_.Consume(rest_);
      // Protobuf judges what cannot be walked: damage, or a group.
      if (!first) rest_ = {};
      const bool in_list = IsMessage(first, kListField);
      while (in_list && !rest_.empty() &&
             start.size() - rest_.size() < kPieceBytes) {
        absl::string_view next = rest_;
        if (!IsMessage(window_.Consume(next), kListField)) break;
        rest_ = next;
      }
      bytes = start.substr(0, start.size() - rest_.size());
      if (in_list) return &pieces_.emplace_back();
      others_.push_back(bytes);
    }
    return nullptr;
  }

  bool MergeOther(absl::string_view bytes, Message& message) {
    if constexpr (kIsGraph) {
      absl::string_view rest = bytes;
      const std::optional<WireField> field = window_.Consume(rest);
      if (IsMessage(field, GraphDef::kLibraryFieldNumber) && rest.empty()) {
        return ListParser<FunctionDefLibrary>(file_, field->bytes, weights_)
            .MergeInto(*message.mutable_library());
      }
    }
    return MergePart(file_, bytes, message, kDepth, {weights_});
  }

  const FileContents& file_;
  FileWeights* const weights_;
  PackedNodes* const nodes_;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;  // Guards the members below.
  FileWindow window_;
  absl::string_view rest_;
  std::deque<Piece> pieces_;
  std::vector<absl::string_view> others_;  // One field each.
};

}  // namespace

bool MergeBinaryFile(const FileContents& file, MessageLite& message,
                     Deferred* deferred) {
  auto* const graph = dynamic_cast<GraphDef*>(&message);
  if (graph == nullptr) return MergePart(file, file.bytes(), message, 0);
  if (deferred == nullptr) {
    return ListParser<GraphDef>(file, file.bytes(), nullptr).MergeInto(*graph);
  }
  const bool ok = ListParser<GraphDef>(file, file.bytes(), &deferred->weights,
                                       &deferred->nodes)
                      .MergeInto(*graph);
  PackRest(*graph, deferred->nodes);
  return ok;
}

}  // namespace graft
