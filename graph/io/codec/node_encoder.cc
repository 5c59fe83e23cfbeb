#include "graph/io/codec/node_encoder.h"

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graph/attrs.h"
#include "graph/base/canonical_bytes.h"
#include "graph/io/codec/wire.h"

namespace graft {
namespace {

// The fields of a map's entry.
constexpr int kKey = 1;
constexpr int kValue = 2;

void AppendField(int number, absl::string_view contents, std::string& out) {
  AppendFieldHead(number, contents.size(), out);
  out.append(contents.data(), contents.size());
}

// A def's fields, cut where those of the node itself go.
class EncodedDef {
 public:
  explicit EncodedDef(const NodeDef& def) : bytes_(CanonicalBytes(def)) {
    absl::string_view rest = bytes_;
    for (absl::string_view next = rest;
         const std::optional<WireField> field = ConsumeField(next);
         rest = next) {
      // What is left is not a declared field, or comes after the colocation.
      if (field->type != WireType::kBytes ||
          field->number > NodeDef::kAttrFieldNumber ||
          (field->number == NodeDef::kAttrFieldNumber &&
           FindBytesField(field->bytes, kKey) > kColocationAttr)) {
        break;
      }
      if (field->number <= NodeDef::kInputFieldNumber)
        after_inputs_ = bytes_.size() - next.size();
    }
    after_colocation_ = bytes_.size() - rest.size();
  }

  absl::string_view before_colocation() const {
    return absl::string_view(bytes_).substr(after_inputs_,
                                            after_colocation_ - after_inputs_);
  }
  absl::string_view after_colocation() const {
    return absl::string_view(bytes_).substr(after_colocation_);
  }

 private:
  std::string bytes_;
  size_t after_inputs_ = 0;
  size_t after_colocation_ = 0;
};

}  // namespace

std::string EncodeNodes(const PackedNodes& nodes) {
  // Spare room is never touched, and so costs less than growing would.
  constexpr size_t kAmpleNodeBytes = 256;
  absl::flat_hash_map<const NodeDef*, EncodedDef> shared;
  std::string wire;
  wire.reserve(nodes.size() * kAmpleNodeBytes);
  std::string head;  // Up to the end of the inputs.
  std::string colocation;
  std::string entry;
  for (const PackedNode& node : nodes) {
    std::optional<EncodedDef> sole;
    const EncodedDef& def =
        node.def.use_count() == 1
            ? sole.emplace(*node.def)
            : shared.try_emplace(node.def.get(), *node.def).first->second;
    head.clear();
    if (!node.name.empty())
      AppendField(NodeDef::kNameFieldNumber, node.name, head);
    if (!node.def->op().empty())
      AppendField(NodeDef::kOpFieldNumber, node.def->op(), head);
    for (const std::string& input : node.inputs) {
      AppendField(NodeDef::kInputFieldNumber, input, head);
    }
    colocation.clear();
    if (node.colocation) {
      entry.clear();
      AppendField(kKey, kColocationAttr, entry);
      AppendField(kValue, CanonicalBytes(*node.colocation), entry);
      AppendField(NodeDef::kAttrFieldNumber, entry, colocation);
    }
    const absl::string_view before = def.before_colocation();
    const absl::string_view after = def.after_colocation();
    AppendFieldHead(
        GraphDef::kNodeFieldNumber,
        head.size() + before.size() + colocation.size() + after.size(), wire);
    for (const absl::string_view part :
         {absl::string_view(head), before, absl::string_view(colocation),
          after}) {
      wire.append(part.data(), part.size());
    }
  }
  return wire;
}

}  // namespace graft
