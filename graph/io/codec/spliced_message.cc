#include "graph/io/codec/spliced_message.h"

#include <optional>
#include <utility>

#include "graph/base/status_macros.h"
#include "graph/internal/weight_reference.h"
#include "graph/io/codec/wire.h"
#include "proto/meta_graph.pb.h"

namespace graft {
namespace {

using Type = SplicedMessage::Type;

// The type of a field that may lead to a constant's value.
std::optional<Type> TypeOfField(Type outer, int number) {
  using enum Type;
  constexpr struct {
    Type outer;
    int number;
    Type inner;
  } kFields[] = {
      {kNode, NodeDef::kAttrFieldNumber, kAttrEntry},
      {kAttrEntry, 2, kAttrValue},
      {kAttrValue, AttrValue::kTensorFieldNumber, kTensor},
      {kGraph, GraphDef::kNodeFieldNumber, kNode},
      {kGraph, GraphDef::kLibraryFieldNumber, kLibrary},
      {kLibrary, FunctionDefLibrary::kFunctionFieldNumber, kFunction},
      {kFunction, FunctionDef::kNodeDefFieldNumber, kNode},
      {kMetaGraph, MetaGraphDef::kGraphDefFieldNumber, kGraph},
      {kSavedModel, SavedModel::kMetaGraphsFieldNumber, kMetaGraph},
  };
  for (const auto& field : kFields) {
    if (field.outer == outer && field.number == number) return field.inner;
  }
  return std::nullopt;
}

}  // namespace

SplicedMessage::SplicedMessage(std::string wire, Type type)
    : wire_(std::move(wire)), size_(Plan(wire_, type)) {}

int64_t SplicedMessage::Plan(absl::string_view message, Type type) {
  int64_t size = std::ssize(message);
  for (absl::string_view start = message;
       const std::optional<WireField> field = ConsumeField(message);
       start = message) {
    // A message that is no longer than a reference holds none.
    if (field->bytes.size() <= sizeof(WeightSource*)) continue;
    const std::optional<Type> inner_type = TypeOfField(type, field->number);
    if (!inner_type) continue;
    ConsumeVarint(start);  // The tag stays, and the length may not.
    const size_t index = splices_.size();
    splices_.push_back({start.substr(0, field->bytes.data() - start.data())});
    const int64_t inner = Plan(field->bytes, *inner_type);
    if (splices_.size() == index + 1) {
      splices_.pop_back();
      continue;
    }
    Splice& length = splices_[index];
    AppendVarint(inner, length.head);
    size += inner - std::ssize(field->bytes) + std::ssize(length.head) -
            std::ssize(length.replaced);
  }
  // A reference is not a valid field, so the loop has stopped before it.
  if (const WeightSource* weight =
          type == Type::kTensor ? internal::ReferredSource(message) : nullptr) {
    std::string head;
    AppendFieldHead(TensorProto::kTensorContentFieldNumber, weight->size(),
                    head);
    size += std::ssize(head) + weight->size() - std::ssize(message);
    splices_.push_back({message, head, weight});
  }
  return size;
}

absl::Status SplicedMessage::Stream(ByteSink sink) const {
  absl::string_view rest = wire_;
  for (const auto& [replaced, head, weight] : splices_) {
    const size_t kept = replaced.data() - rest.data();
    RETURN_IF_ERROR(sink(rest.substr(0, kept)));
    RETURN_IF_ERROR(sink(head));
    if (weight != nullptr) RETURN_IF_ERROR(weight->Stream(sink));
    rest.remove_prefix(kept + replaced.size());
  }
  return sink(rest);
}

}  // namespace graft
