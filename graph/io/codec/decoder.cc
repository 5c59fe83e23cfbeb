// The usual fields of a node are taken here. That spares protobuf's temporary
// map entries and UTF-8 checks, and reads weights straight into their strings.
// From the first unusual or damaged field on, a message is left to protobuf.

#include "graph/io/codec/decoder.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "graph/base/filled_string.h"
#include "graph/base/unknown_fields.h"
#include "graph/io/codec/file_weights.h"
#include "graph/io/codec/file_window.h"
#include "graph/io/codec/node_packer.h"
#include "graph/io/codec/wire.h"
#include "proto/meta_graph.pb.h"

namespace graft {
namespace {

using google::protobuf::MessageLite;

// Reads a part of a file.
class PartSource : public google::protobuf::io::CopyingInputStream {
 public:
  PartSource(const FileContents& file, absl::string_view part)
      : file_(file), rest_(part) {}

  int Read(void* buffer, int size) override {
    const absl::string_view next = rest_.substr(0, size);
    if (!file_.Copy(next, static_cast<char*>(buffer))) return -1;
    rest_.remove_prefix(next.size());
    return static_cast<int>(next.size());
  }

  bool done() const { return rest_.empty(); }

 private:
  const FileContents& file_;
  absl::string_view rest_;
};

bool StreamPart(const FileContents& file, absl::string_view part,
                MessageLite& message, int depth) {
  // From a stream, protobuf grows a longer string than this by doubling it.
  constexpr size_t kLongestStream = 50'000'000;
  constexpr size_t kBufferBytes = 64 << 10;
  if (part.size() > kLongestStream) {
    file.WillNeed(part);
    const bool merged = MergeBinary(part, message, depth);
    file.DoneWith(part);
    return merged;
  }
  PartSource source(file, part);
  google::protobuf::io::CopyingInputStreamAdaptor stream(
      &source, static_cast<int>(std::min(part.size(), kBufferBytes)));
  google::protobuf::io::CodedInputStream in(&stream);
  return MergeBinary(in, message, depth) && source.done();
}

// The tags of fields whose numbers are below 16.
constexpr int Number(int field) { return field << 3; }
constexpr int Bytes(int field) { return field << 3 | 2; }

class Decoder {
 public:
  Decoder(const FileContents& file, int depth, const KeptApart& apart)
      : file_(file), window_(file), apart_(apart), depth_(depth - 1) {}

  // False once anything was damaged.
  bool ok() const { return ok_; }

  // Always true, for the convenience of Take.
  template <typename Message>
  bool Merge(absl::string_view bytes, Message& message) {
    ++depth_;
    for (bytes = window_.Near(bytes); !bytes.empty() && ok_;) {
      absl::string_view rest = bytes;
      if (!Take(Next(rest), message)) {
        Delegate(bytes, message);
        break;
      }
      bytes = rest;
    }
    --depth_;
    return true;
  }

 private:
  struct Field {
    absl::string_view bytes() const { return {data, value}; }

    int tag = 0;         // Zero if it is not for us.
    uint64_t value = 0;  // A number, or the size of the bytes.
    const char* data = nullptr;
  };

  // Most fields have a head of two bytes.
  [[gnu::always_inline]] Field Next(absl::string_view& bytes) {
    if (bytes.size() < 2 || window_.IsInFile(bytes) || (bytes[1] & 0x80) != 0) {
      return NextOfAnySize(bytes);
    }
    return Finish(bytes[0], bytes[1], 2, bytes);
  }

  [[gnu::noinline]] Field NextOfAnySize(absl::string_view& bytes) {
    const absl::string_view head =
        window_.Near(bytes.substr(0, kLongestFieldHead));
    if (head.empty() || window_.IsInFile(head)) return {};
    absl::string_view unread = head.substr(1);
    const std::optional<uint64_t> value = ConsumeVarint(unread);
    if (!value) return {};
    return Finish(head[0], *value, head.size() - unread.size(), bytes);
  }

  static Field Finish(uint8_t tag, uint64_t value, size_t head_size,
                      absl::string_view& bytes) {
    // Protobuf refuses a size that is padded further.
    constexpr size_t kLongestBytesHead = 6;
    bytes.remove_prefix(head_size);
    if (tag == Number(tag >> 3)) return {tag, value, bytes.data()};
    if (head_size > kLongestBytesHead || value > bytes.size()) return {};
    const Field field = {tag, value, bytes.data()};
    bytes.remove_prefix(value);
    return field;
  }

  [[gnu::noinline]] void Delegate(absl::string_view bytes,
                                  MessageLite& message) {
    bytes = window_.Near(bytes);
    ok_ &= window_.IsInFile(bytes) ? StreamPart(file_, bytes, message, depth_)
                                   : MergeBinary(bytes, message, depth_);
  }

  std::optional<absl::string_view> AsciiText(const Field& field) {
    const absl::string_view text = window_.Near(field.bytes());
    if (window_.IsInFile(text) || !IsAscii(text)) return std::nullopt;
    return text;
  }

  std::string CopyOf(absl::string_view bytes) {
    if (!window_.IsInFile(bytes)) return std::string(bytes);
    return FilledString(bytes.size(), [&](char* out) {
      ok_ &= file_.Copy(bytes, out);
      return ok_;
    });
  }

  // Each returns whether it took the field, and otherwise changes nothing.
  static bool Take(const Field&, MessageLite&) { return false; }

  bool Take(const Field& field, SavedModel& model) {
    switch (field.tag) {
      case Number(SavedModel::kSavedModelSchemaVersionFieldNumber):
        model.set_saved_model_schema_version(field.value);
        return true;
      case Bytes(SavedModel::kMetaGraphsFieldNumber):
        return Merge(field.bytes(), *model.add_meta_graphs());
      default:
        return false;
    }
  }

  bool Take(const Field& field, MetaGraphDef& meta) {
    switch (field.tag) {
      case Bytes(MetaGraphDef::kMetaInfoDefFieldNumber):
        return Merge<MessageLite>(field.bytes(), *meta.mutable_meta_info_def());
      case Bytes(MetaGraphDef::kGraphDefFieldNumber):
        return Merge(field.bytes(), *meta.mutable_graph_def());
      default:
        return false;
    }
  }

  bool Take(const Field& field, GraphDef& graph) {
    switch (field.tag) {
      case Bytes(GraphDef::kNodeFieldNumber):
        return apart_.packer != nullptr
                   ? PackNode(field.bytes())
                   : MergeNode(field.bytes(), *graph.add_node());
      case Bytes(GraphDef::kLibraryFieldNumber):
        return Merge(field.bytes(), *graph.mutable_library());
      default:
        return false;
    }
  }

  bool Take(const Field& field, FunctionDefLibrary& library) {
    return field.tag == Bytes(FunctionDefLibrary::kFunctionFieldNumber) &&
           Merge(field.bytes(), *library.add_function());
  }

  bool Take(const Field& field, FunctionDef& function) {
    switch (field.tag) {
      case Bytes(FunctionDef::kSignatureFieldNumber):
        return Merge<MessageLite>(field.bytes(), *function.mutable_signature());
      case Bytes(FunctionDef::kNodeDefFieldNumber):
        return MergeNode(field.bytes(), *function.add_node_def());
      default:
        return false;
    }
  }

  bool PackNode(absl::string_view bytes) {
    bytes = window_.Near(bytes);
    const auto decode = [this](absl::string_view fields, NodeDef& def) {
      Merge(fields, def);
    };
    if (window_.IsInFile(bytes) ||
        !apart_.packer->Pack(bytes, decode, *apart_.nodes)) {
      NodeDef def;
      MergeNode(bytes, def);
      apart_.nodes->push_back(Pack(std::move(def)));
    }
    return true;
  }

  // Only a Const may refer to a weight, and a later field can change the op.
  bool MergeNode(absl::string_view bytes, NodeDef& node) {
    has_deferred_ = false;
    Merge(bytes, node);
    if (!has_deferred_ || node.op() == "Const") return true;
    node.Clear();
    ++depth_;
    Delegate(bytes, node);
    --depth_;
    return true;
  }

  bool Take(const Field& field, NodeDef& node) {
    if (field.tag == Bytes(NodeDef::kAttrFieldNumber)) {
      return TakeAttr(field.bytes(), node);
    }
    if (field.tag != Bytes(field.tag >> 3)) return false;
    const std::optional<absl::string_view> text = AsciiText(field);
    switch (text ? field.tag : 0) {
      case Bytes(NodeDef::kNameFieldNumber):
        node.set_name(std::string(*text));
        return true;
      case Bytes(NodeDef::kOpFieldNumber):
        node.set_op(std::string(*text));
        return true;
      case Bytes(NodeDef::kInputFieldNumber):
        node.add_input(std::string(*text));
        return true;
      case Bytes(NodeDef::kDeviceFieldNumber):
        node.set_device(std::string(*text));
        return true;
      default:
        return false;
    }
  }

  // An entry of a map is a message with a key and a value.
  bool TakeAttr(absl::string_view entry, NodeDef& node) {
    entry = window_.Near(entry);
    const Field key = Next(entry);
    if (key.tag != Bytes(1)) return false;
    const Field value = Next(entry);
    if (value.tag != Bytes(2) || !entry.empty()) return false;
    const std::optional<absl::string_view> name = AsciiText(key);
    if (!name) return false;
    const auto [slot, added] =
        node.mutable_attr()->try_emplace(std::string(*name));
    if (!added) slot->second.Clear();  // The last entry counts.
    if (apart_.weights != nullptr && window_.IsInFile(value.bytes()) &&
        slot->first == "value" && node.op() == "Const") {
      end_of_value_ = value.bytes().end();
    }
    ++depth_;
    Merge(value.bytes(), slot->second);
    --depth_;
    end_of_value_ = nullptr;
    return true;
  }

  bool Take(const Field& field, AttrValue& value) {
    switch (field.tag) {
      case Number(AttrValue::kTypeFieldNumber):
        value.set_type(static_cast<DataType>(static_cast<int>(field.value)));
        return true;
      case Number(AttrValue::kIFieldNumber):
        value.set_i(static_cast<int64_t>(field.value));
        return true;
      case Number(AttrValue::kBFieldNumber):
        value.set_b(field.value != 0);
        return true;
      case Bytes(AttrValue::kSFieldNumber):
        value.set_s(CopyOf(field.bytes()));
        return true;
      case Bytes(AttrValue::kListFieldNumber):
        return Merge(field.bytes(), *value.mutable_list());
      case Bytes(AttrValue::kTensorFieldNumber):
        return Merge(field.bytes(), *value.mutable_tensor());
      default:
        return false;
    }
  }

  bool Take(const Field& field, AttrValue::ListValue& list) {
    switch (field.tag) {
      case Bytes(AttrValue::ListValue::kSFieldNumber):
        list.add_s(CopyOf(field.bytes()));
        return true;
      case Bytes(AttrValue::ListValue::kShapeFieldNumber):
        return Merge(field.bytes(), *list.add_shape());
      default:
        return false;
    }
  }

  bool Take(const Field& field, TensorProto& tensor) {
    switch (field.tag) {
      case Number(TensorProto::kDtypeFieldNumber):
        tensor.set_dtype(static_cast<DataType>(static_cast<int>(field.value)));
        return true;
      case Bytes(TensorProto::kTensorShapeFieldNumber):
        return Merge(field.bytes(), *tensor.mutable_tensor_shape());
      case Bytes(TensorProto::kTensorContentFieldNumber):
        // Nothing may follow that could change the tensor.
        if (field.bytes().end() == end_of_value_ && !HasUnknownFields(tensor) &&
            apart_.weights->Defer(field.bytes(), tensor)) {
          has_deferred_ = true;
        } else {
          tensor.set_tensor_content(CopyOf(field.bytes()));
        }
        return true;
      default:
        return false;
    }
  }

  bool Take(const Field& field, TensorShapeProto& shape) {
    return field.tag == Bytes(TensorShapeProto::kDimFieldNumber) &&
           Merge(field.bytes(), *shape.add_dim());
  }

  static bool Take(const Field& field, TensorShapeProto::Dim& dim) {
    if (field.tag != Number(TensorShapeProto::Dim::kSizeFieldNumber)) {
      return false;
    }
    dim.set_size(static_cast<int64_t>(field.value));
    return true;
  }

  const FileContents& file_;
  FileWindow window_;
  const KeptApart apart_;
  // Set while the value of a Const is merged that could stay in the file.
  const char* end_of_value_ = nullptr;
  bool has_deferred_ = false;  // In this node.
  int depth_;                  // Of the message that is being merged.
  bool ok_ = true;
};

}  // namespace

bool MergePart(const FileContents& file, absl::string_view part,
               MessageLite& message, int depth, const KeptApart& apart) {
  Decoder decoder(file, depth, apart);
  if (auto* graph = dynamic_cast<GraphDef*>(&message)) {
    decoder.Merge(part, *graph);
  } else if (auto* library = dynamic_cast<FunctionDefLibrary*>(&message)) {
    decoder.Merge(part, *library);
  } else if (auto* meta = dynamic_cast<MetaGraphDef*>(&message)) {
    decoder.Merge(part, *meta);
  } else if (auto* model = dynamic_cast<SavedModel*>(&message)) {
    decoder.Merge(part, *model);
  } else {
    decoder.Merge(part, message);
  }
  return decoder.ok();
}

}  // namespace graft
