#include "graph/io/message_file.h"

#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/gzip_stream.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/json_util.h"
#include "graph/base/status_macros.h"
#include "graph/io/codec/binary_parser.h"
#include "graph/io/codec/text_parser.h"
#include "graph/io/codec/text_printer.h"
#include "graph/io/codec/wire.h"
#include "graph/io/os/output_file.h"

namespace graft {
namespace {

using google::protobuf::Message;
using google::protobuf::io::CodedOutputStream;

absl::Status CheckSize(int64_t bytes) {
  if (bytes <= kMaxMessageBytes) return absl::OkStatus();
  return Invalid("its ", HumanBytes(bytes),
                 " are more than protobuf's limit of 2 GiB");
}

absl::Status ParseBinary(const FileContents& file, Message& message,
                         Deferred* deferred) {
  RETURN_IF_ERROR(CheckSize(file.bytes().size()));
  if (MergeBinaryFile(file, message, deferred)) return absl::OkStatus();
  return Invalid("not a valid ", message.GetDescriptor()->name(),
                 ": the file is truncated, damaged, nested more than ",
                 kMaxNesting, " deep, or of another kind");
}

// Protobuf's parser drops a null from a list, which moves up all that follows.
// JavaScript writes one for a NaN or an infinity.
absl::Status CheckNoNullInList(absl::string_view text) {
  using google::protobuf::io::Tokenizer;
  if (!absl::StrContains(text, "null")) return absl::OkStatus();
  // JSON's strings have escapes that the tokenizer complains of, but skips.
  struct : google::protobuf::io::ErrorCollector {
    void AddError(int, int, const std::string&) override {}
  } ignored;
  google::protobuf::io::ArrayInputStream stream(text.data(), text.size());
  Tokenizer tokens(&stream, &ignored);
  tokens.set_allow_multiline_strings(true);
  while (tokens.Next()) {
    const Tokenizer::Token& token = tokens.current();
    const std::string& before = tokens.previous().text;
    if (token.text == "null" && (before == "[" || before == ",")) {
      return Invalid("a list holds a null at line ", token.line + 1,
                     ", column ", token.column + 1,
                     "; write a NaN or an infinity as \"NaN\", "
                     "\"Infinity\" or \"-Infinity\"");
    }
  }
  return absl::OkStatus();
}

absl::Status ParseJson(absl::string_view text, Message& message) {
  RETURN_IF_ERROR(CheckSize(text.size()));
  const auto status = google::protobuf::util::JsonStringToMessage(
      {text.data(), text.size()}, &message);
  if (status.ok()) return CheckNoNullInList(text);
  return Invalid("not a ", message.GetDescriptor()->name(),
                 " in JSON: ", std::string(status.message()).substr(0, 300));
}

absl::Status Print(const WireForm& form, OutputStream& stream,
                   std::string* text_loss) {
  std::string wire;
  wire.reserve(form.size() + 16);
  {
    google::protobuf::io::StringOutputStream sink(&wire);
    RETURN_IF_ERROR(form.Write(sink));
  }
  CodedOutputStream out(&stream);
  std::string loss = PrintText(wire, form.type(), out);
  if (text_loss != nullptr) {
    *text_loss = std::move(loss);
  } else if (!loss.empty()) {
    return Invalid("text cannot hold ", loss, "; write a .pb file");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseMessage(const FileContents& file, absl::string_view name,
                          absl::FunctionRef<Message&(ModelKind)> choose,
                          Deferred* deferred) {
  const absl::StatusOr<std::optional<std::string>> unwrapped =
      Unwrap(file.bytes());
  RETURN_IF_ERROR(InContext(unwrapped.status(), name));
  const FileContents plain = *unwrapped ? FileContents(**unwrapped) : file;
  const absl::StatusOr<Encoding> encoding = SniffEncoding(plain.bytes());
  RETURN_IF_ERROR(InContext(encoding.status(), name));
  Message& message = choose(SniffKind(plain.bytes(), *encoding));
  if (*encoding == Encoding::kText) return ParseText(plain, name, message);
  return InContext(
      *encoding == Encoding::kJson
          ? ParseJson(plain.bytes(), message)
          : ParseBinary(plain, message, *unwrapped ? nullptr : deferred),
      name);
}

absl::Status ReadMessage(const std::string& path, Message& message) {
  ASSIGN_OR_RETURN(const FileContents file, FileContents::Open(path));
  return ParseMessage(file, path,
                      [&](ModelKind) -> Message& { return message; });
}

absl::StatusOr<FileFormat> FormatOfName(absl::string_view path) {
  const std::string lower = absl::AsciiStrToLower(path);
  const absl::string_view name = absl::StripSuffix(lower, ".gz");
  for (const char* text :
       {".pbtxt", ".txt", ".textproto", ".txtpb", ".prototxt"}) {
    if (absl::EndsWith(name, text)) return FileFormat::kText;
  }
  if (absl::EndsWith(name, ".mlir")) {
    return Invalid(path, ": MLIR is written by graph_roundtrip");
  }
  for (const char* other :
       {".json", ".meta", ".onnx", ".tflite", ".h5", ".keras"}) {
    if (absl::EndsWith(name, other)) {
      return Invalid(path, ": a graph is written as .pb or .pbtxt, not as ",
                     other);
    }
  }
  return FileFormat::kBinary;
}

absl::Status WriteMessage(const WireForm& form, const std::string& path,
                          const WriteOptions& options) {
  ASSIGN_OR_RETURN(const FileFormat format,
                   options.format ? *options.format : FormatOfName(path));
  RETURN_IF_ERROR(InContext(CheckSize(form.size()), path));
  const bool is_text = format == FileFormat::kText;
  const auto produce = [&](OutputStream& stream) {
    return is_text ? InContext(Print(form, stream, options.text_loss), path)
                   : form.Write(stream);
  };
  const auto compress = [&](OutputStream& stream) {
    google::protobuf::io::GzipOutputStream compressed(&stream);
    return produce(compressed);
  };
  return absl::EndsWithIgnoreCase(path, ".gz")
             ? ReplaceFile(path, compress)
             : ReplaceFile(path, produce, is_text ? 0 : form.size());
}

}  // namespace graft
