// Weights that stay in their files while a graph is optimized and written.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/base/canonical_bytes.h"
#include "graph/base/unknown_fields.h"
#include "graph/constant.h"
#include "graph/internal/weight_store.h"
#include "graph/io/message_file.h"
#include "gtest/gtest.h"
#include "optimizers/optimize_deferred.h"
#include "proto/meta_graph.pb.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"
#include "tests/support/scratch_folder.h"

namespace graft {
namespace {

// The floats `first`, `first` + 1 and so on, starting over after a thousand. It
// counts how much of it is read.
struct FakeWeight : WeightSource {
  int64_t size() const override { return 4 * count; }

  absl::Status Stream(Sink sink) const override {
    ++streams;
    if (broken || size() > 1 << 20) return absl::DataLossError("unreadable");
    std::string bytes(size(), '\0');
    Fill(0, absl::MakeSpan(bytes));
    return sink(bytes);
  }

  absl::Status Peek(int64_t offset, absl::Span<char> out) const override {
    peeked += std::ssize(out);
    Fill(offset, out);
    return absl::OkStatus();
  }

  void Fill(int64_t offset, absl::Span<char> out) const {
    for (char& byte : out) {
      const float value = first + static_cast<float>(offset / 4 % 1000);
      byte = reinterpret_cast<const char*>(&value)[offset++ % 4];
    }
  }

  int64_t count = 0;
  float first = 0;
  bool broken = false;
  mutable int streams = 0;
  mutable int64_t peeked = 0;
};

class Deferred : public testing::Test {
 protected:
  // Constants whose names start with "w" become FakeWeights that start at their
  // value, in `weights_`.
  void Build(absl::string_view text) {
    const TestGraph parsed = ParseTestGraph(text);
    graph_ = parsed.graph;
    options_.fetches = parsed.fetches;
    for (NodeDef& def : *graph_.mutable_node()) Defer(def);
    for (FunctionDef& f : *graph_.mutable_library()->mutable_function()) {
      for (NodeDef& def : *f.mutable_node_def()) Defer(def);
    }
  }

  absl::StatusOr<Optimized> Run() const {
    return OptimizeDeferred(graph_, options_, &store_);
  }

  static GraphDef Loaded(GraphDef graph) {
    Must(LoadDeferredWeights(graph));
    return graph;
  }

  static int Count(const GraphDef& graph, absl::string_view op) {
    return std::ranges::count(graph.node(), op, &NodeDef::op);
  }

  WeightStore store_;
  std::vector<FakeWeight*> weights_;
  GraphDef graph_;
  OptimizeOptions options_;

 private:
  void Defer(NodeDef& def) {
    if (def.op() != "Const" || !def.name().starts_with('w')) return;
    const Tensor like = Must(ConstValue(def).Copy());
    auto weight = std::make_unique<FakeWeight>();
    weight->count = like.num_elements();
    weight->first = static_cast<float>(like.DoubleAt(0));
    weights_.push_back(weight.get());
    SetConstValue(def, store_.Add(DT_FLOAT, like.dims(), std::move(weight)));
  }
};

constexpr char kScaledLayer[] = R"(
    x: f32[1,100]
    w = f32[100,100]{1}
    fetch y = Mul(MatMul(x, w), 2.0))";

TEST_F(Deferred, WeightsThatNoRuleChangesAreNotRead) {
  Build(R"(
      x: f32[100,100]
      w1 = f32[100,100]{1}
      func f(v: f32) {
        w2 = f32[100,100]{2}
        return AddV2(v, w2)
      }
      w3 = f32[100,100]{3}
      fetch y = Mul(f(MatMul(x, Identity(w1))), w3)
      fetch size = Shape(w1))");
  options_.detailed_report = true;
  const Optimized result = Must(Run());
  EXPECT_GE(result.report.after.parameter_bytes, 3 * 40'000);
  EXPECT_TRUE(HasDeferredWeights(result.graph));
  for (const FakeWeight* weight : weights_) {
    EXPECT_EQ(weight->streams, 0);
    EXPECT_LT(weight->peeked, 4000);
  }
}

TEST_F(Deferred, EqualWeightsAreMergedWithoutBeingLoaded) {
  Build(R"(
      x: f32[1,100]
      w1 = f32[100,100]{1}
      w2 = f32[100,100]{1}
      w3 = f32[100,100]{2}
      fetch y = MatMul(MatMul(MatMul(x, w1), w2), w3))");
  EXPECT_EQ(Count(Must(Run()).graph, "Const"), 2);
  for (const FakeWeight* weight : weights_) EXPECT_EQ(weight->streams, 0);
}

TEST_F(Deferred, TheResultIsThatOfWeightsInMemory) {
  Build(kScaledLayer);
  const GraphDef result = Must(Run()).graph;
  EXPECT_EQ(weights_[0]->streams, 1);
  EXPECT_EQ(Count(result, "Mul"), 0);
  EXPECT_TRUE(CanonicalBytes(result) ==
              CanonicalBytes(Must(Optimize(Loaded(graph_), options_)).graph));
}

TEST_F(Deferred, AWeightThatCannotBeReadFailsTheRun) {
  Build(kScaledLayer);
  weights_[0]->broken = true;
  EXPECT_TRUE(Fails(Run(), {"unreadable"}));
  EXPECT_TRUE(Fails(Optimize(graph_, options_), {"unreadable"}));
  const ScratchFolder folder;
  EXPECT_TRUE(Fails(WriteGraph(graph_, folder.Path("g.pb")), {"unreadable"}));
  EXPECT_TRUE(folder.Names().empty());
}

TEST_F(Deferred, AHugeModelKeepsItsLargeWeightsOutOfMemory) {
  Build(R"(
      x: f32[1,30000]
      w = f32[30000,30000]{1}
      fetch y = Mul(MatMul(x, w), 2.0)
      fetch z = Neg(w))");
  const GraphDef result = Must(Run()).graph;
  EXPECT_EQ(weights_[0]->streams, 0);
  const ScratchFolder folder;
  EXPECT_TRUE(Fails(WriteGraph(result, folder.Path("g.pb")), {"2 GiB"}));
}

TEST_F(Deferred, ThePublicResultStandsAlone) {
  Build("fetch w = f32[100,100]{1}");
  const GraphDef result = Must(Optimize(graph_, options_)).graph;
  EXPECT_FALSE(HasDeferredWeights(result));
  EXPECT_EQ(StoredBytes(result.node(0)), 40'000);
}

TEST_F(Deferred, WritersPutTheBytesInPlace) {
  Build(R"(
      w1 = f32[3]{1}
      w2 = f32[100,100]{2}
      func f() {
        w3 = f32[50,100]{3}
        return w3
      }
      y = f())");
  SavedModel deferred;
  *deferred.add_meta_graphs()->mutable_graph_def() = graph_;
  SavedModel loaded;
  *loaded.add_meta_graphs()->mutable_graph_def() = Loaded(graph_);
  const ScratchFolder folder;
  const auto written = [&](const auto& message, const char* name) {
    Must(WriteMessage(message, folder.Path(name)));
    return folder.Get(name);
  };
  for (const char* name : {"m.pb", "m.pbtxt", "m.pb.gz"}) {
    EXPECT_TRUE(written(graph_, name) == written(Loaded(graph_), name)) << name;
    EXPECT_TRUE(written(deferred, name) == written(loaded, name)) << name;
  }
}

TEST_F(Deferred, NoFileCanHoldAReference) {
  Build("w = f32[100,100]{1}");
  const std::string bytes = graph_.SerializeAsString();
  EXPECT_FALSE(GraphDef().ParseFromString(bytes));
  EXPECT_TRUE(Fails(ParseGraph(bytes, "forged.pb"), {"forged.pb"}));

  // The same address under a number that a file may have is just data.
  AttrValue& value = (*graph_.mutable_node(0)->mutable_attr())["value"];
  auto& fields = MutableUnknownFields(*value.mutable_tensor());
  const uint64_t address = fields.field(0).fixed64();
  fields.Clear();
  fields.AddFixed64(1 << 28, address);
  EXPECT_FALSE(
      HasDeferredWeights(Must(ParseGraph(graph_.SerializeAsString(), "g"))));
}

}  // namespace
}  // namespace graft
