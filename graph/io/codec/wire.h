// Walks protobuf's binary encoding without a schema and without copying.
#ifndef GRAFT_GRAPH_IO_CODEC_WIRE_H_
#define GRAFT_GRAPH_IO_CODEC_WIRE_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/message_lite.h"

namespace graft {

static_assert(std::endian::native == std::endian::little,
              "Tensors and checkpoints are taken as they are stored.");

// How deeply messages may nest, in any encoding: protobuf's own limit.
inline constexpr int kMaxNesting = 100;

enum class WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kBytes = 2,
  kFixed32 = 5,
};

// Of one element, if the field is a list.
inline WireType WireTypeOf(const google::protobuf::FieldDescriptor& field) {
  using google::protobuf::FieldDescriptor;
  switch (field.type()) {
    case FieldDescriptor::TYPE_MESSAGE:
    case FieldDescriptor::TYPE_STRING:
    case FieldDescriptor::TYPE_BYTES:
      return WireType::kBytes;
    case FieldDescriptor::TYPE_FLOAT:
    case FieldDescriptor::TYPE_FIXED32:
      return WireType::kFixed32;
    case FieldDescriptor::TYPE_DOUBLE:
    case FieldDescriptor::TYPE_FIXED64:
      return WireType::kFixed64;
    default:
      return WireType::kVarint;
  }
}

struct WireField {
  int number = 0;
  WireType type = WireType::kVarint;
  uint64_t value = 0;       // Of a number.
  absl::string_view bytes;  // Of a string, a message or a packed list.
};

// The Consume functions advance `bytes`. They give nothing for malformed or
// truncated input.

inline std::optional<uint64_t> ConsumeVarint(absl::string_view& bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < 10; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7Fu} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return value;
    }
  }
  return std::nullopt;
}

inline std::optional<uint64_t> ConsumeNumber(WireType type,
                                             absl::string_view& bytes) {
  if (type == WireType::kVarint) return ConsumeVarint(bytes);
  const size_t size = type == WireType::kFixed32   ? 4
                      : type == WireType::kFixed64 ? 8
                                                   : 0;
  if (size == 0 || size > bytes.size()) return std::nullopt;
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), size);
  bytes.remove_prefix(size);
  return value;
}

// The most bytes that ConsumeFieldHead reads.
inline constexpr size_t kLongestFieldHead = 20;

// Stops before the contents of a string or a message, whose size is `value`.
inline std::optional<WireField> ConsumeFieldHead(absl::string_view& bytes) {
  const std::optional<uint64_t> tag = ConsumeVarint(bytes);
  if (!tag || *tag < 8 || *tag > UINT32_MAX) return std::nullopt;
  const auto type = static_cast<WireType>(*tag & 7);
  const std::optional<uint64_t> value = type == WireType::kBytes
                                            ? ConsumeVarint(bytes)
                                            : ConsumeNumber(type, bytes);
  if (!value) return std::nullopt;
  return WireField{static_cast<int>(*tag >> 3), type, *value};
}

// Completes a field whose head was the first `head_size` of `bytes`. It does
// not read them. On failure, `bytes` is left as it was.
inline std::optional<WireField> FinishField(std::optional<WireField> field,
                                            size_t head_size,
                                            absl::string_view& bytes) {
  if (!field) return std::nullopt;
  const absl::string_view rest = bytes.substr(head_size);
  if (field->type == WireType::kBytes) {
    if (field->value > rest.size()) return std::nullopt;
    field->bytes = rest.substr(0, field->value);
  }
  bytes = rest.substr(field->bytes.size());
  return field;
}

// On failure, `bytes` is left as it was.
inline std::optional<WireField> ConsumeField(absl::string_view& bytes) {
  absl::string_view rest = bytes;
  const std::optional<WireField> head = ConsumeFieldHead(rest);
  return FinishField(head, bytes.size() - rest.size(), bytes);
}

// The contents of the first string or message with this field number.
inline std::optional<absl::string_view> FindBytesField(absl::string_view bytes,
                                                       int number) {
  while (const std::optional<WireField> field = ConsumeField(bytes)) {
    if (field->number == number && field->type == WireType::kBytes) {
      return field->bytes;
    }
  }
  return std::nullopt;
}

// `depth` counts the messages around this one.
inline bool MergeBinary(google::protobuf::io::CodedInputStream& in,
                        google::protobuf::MessageLite& message, int depth) {
  in.SetRecursionLimit(kMaxNesting - depth);
  return message.MergePartialFromCodedStream(&in) && in.ConsumedEntireMessage();
}

// `bytes` must be within protobuf's limit on size.
inline bool MergeBinary(absl::string_view bytes,
                        google::protobuf::MessageLite& message, int depth = 0) {
  google::protobuf::io::CodedInputStream in(
      reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  return MergeBinary(in, message, depth);
}

inline bool IsAscii(absl::string_view text) {
  uint64_t bits = 0;
  if (text.size() < sizeof(bits)) {
    for (const char c : text) bits |= static_cast<uint8_t>(c);
  } else {
    std::memcpy(&bits, text.end() - sizeof(bits), sizeof(bits));
    for (uint64_t word; text.size() > sizeof(word); bits |= word) {
      std::memcpy(&word, text.data(), sizeof(word));
      text.remove_prefix(sizeof(word));
    }
  }
  return (bits & 0x8080808080808080) == 0;
}

inline void AppendVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

// The tag and the length of a string or a message.
inline void AppendFieldHead(int number, size_t size, std::string& out) {
  AppendVarint(number << 3 | static_cast<int>(WireType::kBytes), out);
  AppendVarint(size, out);
}

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_CODEC_WIRE_H_
