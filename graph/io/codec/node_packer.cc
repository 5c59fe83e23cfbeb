#include "graph/io/codec/node_packer.h"

#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "graph/attrs.h"
#include "graph/io/codec/wire.h"

namespace graft {
namespace {

// A longer node is nearly always a weight, which has no twin.
constexpr size_t kLongestNode = 1024;
// Twins are mostly near each other, and a small table stays in the cache.
constexpr size_t kMostKept = 2048;

// The next field, if it is a string or a message with a tag of one byte and a
// length of at most two.
std::optional<absl::string_view> ConsumeShortField(absl::string_view& bytes,
                                                   int& number) {
  if (bytes.size() < 2) return std::nullopt;
  const auto byte = [&](int i) { return static_cast<uint8_t>(bytes[i]); };
  if ((byte(0) & 0x87) != static_cast<int>(WireType::kBytes))
    return std::nullopt;
  number = byte(0) >> 3;
  size_t head = 2;
  size_t size = byte(1);
  if (size >= 0x80) {
    if (bytes.size() < 3 || byte(2) >= 0x80) return std::nullopt;
    size = size - 0x80 + (size_t{byte(head++)} << 7);
  }
  if (head + size > bytes.size()) return std::nullopt;
  const absl::string_view contents(bytes.data() + head, size);
  bytes.remove_prefix(head + size);
  return contents;
}

// The place for what `bytes` decode to; null if they are new.
template <typename Table>
auto& SlotOf(Table& table, absl::string_view bytes) {
  if (table.size() == kMostKept) table.clear();
  return table[bytes];
}

}  // namespace

bool NodePacker::Pack(absl::string_view bytes, Decode decode,
                      PackedNodes& nodes) {
  if (bytes.size() > kLongestNode) return false;
  PackedNode& node = nodes.emplace_back();
  if (!Split(bytes, node)) {
    nodes.pop_back();
    return false;
  }
  std::shared_ptr<NodeDef>& def = SlotOf(defs_, rest_);
  if (def == nullptr) decode(rest_, *(def = std::make_shared<NodeDef>()));
  // An entry can also spell its key in other ways.
  if (node.colocation && FindAttr(def->attr(), kColocationAttr) != nullptr) {
    nodes.pop_back();
    return false;
  }
  node.def = def;
  return true;
}

bool NodePacker::Split(absl::string_view bytes, PackedNode& node) {
  // How an entry of the attributes starts: field 1, of six bytes.
  static constexpr absl::string_view kColocationKey = "\x0a\x06_class";
  rest_.clear();
  while (!bytes.empty()) {
    const char* const start = bytes.data();
    int number = 0;
    const std::optional<absl::string_view> contents =
        ConsumeShortField(bytes, number);
    if (!contents) return false;
    if (number == NodeDef::kNameFieldNumber ||
        number == NodeDef::kInputFieldNumber) {
      if (!IsAscii(*contents)) return false;
      if (number == NodeDef::kInputFieldNumber) {
        node.inputs.emplace_back(*contents);
      } else {
        node.name = std::string(*contents);
      }
    } else if (number == NodeDef::kAttrFieldNumber &&
               absl::StartsWith(*contents, kColocationKey)) {
      if (!TakeColocation(contents->substr(kColocationKey.size()), node))
        return false;
    } else {
      rest_.append(start, bytes.data() - start);
    }
  }
  return true;
}

bool NodePacker::TakeColocation(absl::string_view entry, PackedNode& node) {
  constexpr int kDepth = 3;  // The graph, the node and the entry.
  int number = 0;
  const std::optional<absl::string_view> value =
      ConsumeShortField(entry, number);
  if (!value || number != 2 || !entry.empty()) return false;
  std::shared_ptr<AttrValue>& colocation = SlotOf(colocations_, *value);
  if (colocation == nullptr) {
    auto decoded = std::make_shared<AttrValue>();
    if (!MergeBinary(*value, *decoded, kDepth)) return false;
    colocation = std::move(decoded);
  }
  node.colocation = colocation;
  return true;
}

}  // namespace graft
