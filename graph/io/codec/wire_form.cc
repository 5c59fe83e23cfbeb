#include "graph/io/codec/wire_form.h"

#include <algorithm>
#include <utility>

#include "google/protobuf/io/coded_stream.h"
#include "graph/base/canonical_bytes.h"
#include "graph/constant.h"
#include "graph/io/codec/node_encoder.h"
#include "graph/io/os/read_ahead.h"
#include "proto/meta_graph.pb.h"

namespace graft {
namespace {

using google::protobuf::Message;
using Type = SplicedMessage::Type;

// The type of `message`, if it has deferred weights.
std::optional<Type> TypeIfDeferring(const Message& message) {
  const auto defers = [](const MetaGraphDef& meta) {
    return HasDeferredWeights(meta.graph_def());
  };
  if (const auto* graph = dynamic_cast<const GraphDef*>(&message)) {
    if (HasDeferredWeights(*graph)) return Type::kGraph;
  } else if (const auto* meta = dynamic_cast<const MetaGraphDef*>(&message)) {
    if (defers(*meta)) return Type::kMetaGraph;
  } else if (const auto* model = dynamic_cast<const SavedModel*>(&message)) {
    if (std::ranges::any_of(model->meta_graphs(), defers))
      return Type::kSavedModel;
  }
  return std::nullopt;
}

}  // namespace

WireForm::WireForm(const Message& message)
    : message_(message), size_(static_cast<int64_t>(message.ByteSizeLong())) {
  if (size_ > kMaxMessageBytes) return;
  if (const std::optional<Type> type = TypeIfDeferring(message)) {
    size_ = spliced_.emplace(CanonicalBytes(message), *type).size();
  }
}

WireForm::WireForm(const GraphDef& rest, const PackedNodes& nodes)
    : message_(rest), size_(static_cast<int64_t>(rest.ByteSizeLong())) {
  if (size_ > kMaxMessageBytes) return;
  const bool defers = HasDeferredWeights(rest) || HasDeferredWeights(nodes);
  if (nodes.empty() && !defers) return;
  // The nodes are the first field.
  std::string wire = EncodeNodes(nodes) + CanonicalBytes(rest);
  size_ = defers ? spliced_.emplace(std::move(wire), Type::kGraph).size()
                 : std::ssize(wire_.emplace(std::move(wire)));
}

absl::Status WireForm::Write(OutputStream& stream) const {
  google::protobuf::io::CodedOutputStream out(&stream);
  out.SetSerializationDeterministic(true);
  out.EnableAliasing(true);  // Weights are written from where they are.
  if (wire_) return Append(*wire_, out);
  if (spliced_) {
    return ReadAhead(
        size_, [&](ByteSink sink) { return spliced_->Stream(sink); },
        [&](absl::string_view bytes) { return Append(bytes, out); });
  }
  message_.SerializeWithCachedSizes(&out);
  return absl::OkStatus();
}

}  // namespace graft
