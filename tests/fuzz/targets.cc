#include "tests/fuzz/targets.h"

#include <array>
#include <cstdlib>
#include <iostream>
#include <string>

#include "graph/base/canonical_bytes.h"
#include "graph/io/checkpoint.h"
#include "graph/io/codec/binary_parser.h"
#include "graph/io/codec/node_encoder.h"
#include "graph/io/graph_file.h"
#include "optimizers/composite/decompose.h"
#include "optimizers/optimize.h"
#include "optimizers/optimize_deferred.h"
#include "tests/support/checkpoint_writer.h"

namespace graft {
namespace {

void Require(bool holds, absl::string_view promise) {
  if (holds) return;
  std::cerr << "Broken promise: " << promise << "\n";
  std::abort();
}

void ReadEverything(const absl::StatusOr<Checkpoint>& checkpoint) {
  if (!checkpoint.ok()) return;
  for (const std::string& name : checkpoint->Names()) {
    const absl::StatusOr<Tensor> value = checkpoint->Read({name});
    if (!value.ok()) continue;
    const absl::StatusOr<Checkpoint::Info> info = checkpoint->Describe({name});
    Require(info.ok() && info->dims == value->dims(),
            "a tensor is as described");
  }
}

void CompareDecoders(absl::string_view bytes) {
  GraphDef ours;
  GraphDef theirs;
  const bool valid = theirs.ParseFromString(std::string(bytes));
  Require(MergeBinaryFile(FileContents(bytes), ours) == valid &&
              (!valid || CanonicalBytes(ours) == CanonicalBytes(theirs)),
          "bytes are read as protobuf reads them");
}

// `expected` is what `options` give for the whole graph in `bytes`.
void ComparePacked(absl::string_view bytes, const OptimizeOptions& options,
                   const GraphDef& expected) {
  const FileContents file(bytes);
  GraphDef rest;
  Deferred deferred = {FileWeights(file, "input")};
  Require(MergeBinaryFile(file, rest, &deferred), "valid nodes can be packed");
  const absl::StatusOr<Optimized> result =
      OptimizeDeferred(std::move(rest), options, nullptr, &deferred.nodes);
  Require(result.ok() &&
              EncodeNodes(deferred.nodes) + CanonicalBytes(result->graph) ==
                  CanonicalBytes(expected),
          "packed nodes give the same result");
}

}  // namespace

void FuzzGraph(absl::string_view bytes) {
  CompareDecoders(bytes);
  const absl::StatusOr<GraphDef> graph = ParseGraph(bytes, "input");
  if (!graph.ok() || !Optimize(*graph, {.passes = {"none"}}).ok()) return;
  const OptimizeOptions options = {
      .passes = {"default", "tf_data", "annotate_shapes"},
      .float_math = static_cast<FloatMath>(bytes.size() % 3),
      .target = static_cast<Target>(bytes.size() % 2),
      .detailed_report = bytes.size() % 5 == 0,
      .check_invariants = true};
  const absl::StatusOr<Optimized> result = Optimize(*graph, options);
  Require(result.ok(),
          "a valid graph is optimized: " + result.status().ToString());
  if (GraphDef bare; bare.ParseFromString(std::string(bytes)) &&
                     CanonicalBytes(bare) == CanonicalBytes(*graph)) {
    ComparePacked(bytes, options, result->graph);
  }
  const absl::Status again =
      Optimize(result->graph, {.passes = {"none"}}).status();
  Require(again.ok(), "the result is valid: " + again.ToString());
}

void FuzzTensor(absl::string_view bytes) {
  TensorProto proto;
  if (!proto.ParseFromString(std::string(bytes))) return;
  const absl::StatusOr<Tensor> tensor = Tensor::Borrow(proto);
  if (!tensor.ok()) return;
  Require(!tensor->DebugString().empty(), "a tensor can be described");
  const absl::StatusOr<Tensor> back = Tensor::FromProto(tensor->ToProto());
  // A bool's byte is the one thing that a typed list does not keep.
  Require(back.ok() && (*back == *tensor || tensor->dtype() == DT_BOOL),
          "a tensor survives encoding");
  if (tensor->num_elements() > 4096) return;
  const Tensor dense = tensor->Expanded();
  Require(dense == *tensor && dense.IsUniform() == tensor->IsUniform() &&
              dense.ToInts() == tensor->ToInts(),
          "expanding keeps the value");
}

void FuzzCheckpoint(absl::string_view bytes) {
  static const ScratchFolder folder;
  CheckpointWriter writer;
  writer.Add("numbers", Tensor::Vector<float>({1, 2, 3, 4}))
      .Add("words", Tensor::Vector<std::string>({"a", "bc"}))
      .AddSlice("parts", {4}, {0}, Tensor::Vector<float>({1, 2}))
      .AddSlice("parts", {4}, {2}, Tensor::Vector<float>({3, 4}));
  // Few changes to a whole index get past its checksums, so entries are also
  // changed before the index is written.
  const char* name = std::array{"numbers", "words", "parts"}[bytes.size() % 3];
  const bool is_entry = writer.entry(name).MergeFromString(std::string(bytes));
  const std::string prefix = writer.Write(folder, "model");
  if (!is_entry) folder.Put("model.index", std::string(bytes));
  ReadEverything(Checkpoint::Open(prefix));
}

void FuzzComposites(absl::string_view bytes) {
  const absl::StatusOr<CompositeLibrary> library =
      CompositeLibrary::FromText(bytes);
  if (!library.ok()) return;
  for (const std::string& op : library->ops()) {
    NodeDef node;
    node.set_name("node");
    node.set_op(op);
    (*node.mutable_attr())["T"].set_type(DT_FLOAT);
    (*node.mutable_attr())["N"].set_i(3);
    const absl::StatusOr<FunctionDef> function =
        ExpandNode(node, "f", *library);
    Require(!function.ok() || function->signature().name() == "f",
            "an expansion has the name that was asked for");
  }
}

}  // namespace graft
