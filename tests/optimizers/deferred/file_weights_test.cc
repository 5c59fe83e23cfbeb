// A binary graph whose weights stay in its file gives the same bytes as one
// that is read whole.

#include <cmath>
#include <filesystem>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/constant.h"
#include "graph/io/codec/wire.h"
#include "graph/io/graph_file.h"
#include "graph/io/model_writer.h"
#include "gtest/gtest.h"
#include "optimizers/optimize_model.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"
#include "tests/support/scratch_folder.h"

namespace graft {
namespace {

constexpr int64_t kRows = 9601;
constexpr int64_t kColumns = 3;

class WeightsInFile : public testing::Test {
 protected:
  // Each constant whose name starts with "w" gets varied elements, of which one
  // is `odd`.
  void Build(absl::string_view text, float odd = 0) {
    graph_ = MakeGraph(text);
    for (NodeDef& def : *graph_.mutable_node()) {
      if (!def.name().starts_with("w")) continue;
      Tensor value = Must(ConstValue(def).Copy()).Expanded();
      const absl::Span<float> elements = value.mutable_data<float>();
      for (size_t i = 0; i < elements.size(); ++i) {
        elements[i] = static_cast<float>(i % 1013) - 0.25F;
      }
      elements.back() = odd;
      SetConstValue(def, std::move(value));
    }
    folder_.Put("in.pb", graph_.SerializeAsString());
  }

  void BuildScaledLayer(absl::string_view scale, float odd = 0) {
    Build(absl::StrCat("x: f32[1,", kRows, "]\n", "w = f32[", kRows, ",",
                       kColumns, "]{1}\n", "y = Mul(MatMul(x, w), f32[3]{",
                       scale, "})"),
          odd);
  }

  OptimizedModel Optimized(bool defer, const ModelOptions& options = {}) const {
    return Must(OptimizeModel(
        Must(ReadModel(folder_.Path("in.pb"), {.defer_weights = defer})),
        options));
  }

  // Returns whether a weight was still deferred when it was written.
  bool ExpectSameFile(const std::string& name = "out.pb",
                      const ModelOptions& options = {}) const {
    Must(WriteModel(Optimized(false, options).model, folder_.Path(name)));
    const std::string expected = folder_.Get(name);
    const Model model = Optimized(true, options).model;
    EXPECT_EQ(Must(WriteModel(model, folder_.Path(name))).bytes,
              std::ssize(expected));
    EXPECT_TRUE(folder_.Get(name) == expected);
    return HasDeferredWeights(model.graph) ||
           HasDeferredWeights(model.packed_nodes);
  }

  GraphDef graph_;
  ScratchFolder folder_;
};

TEST_F(WeightsInFile, AreScaledOnTheWayOut) {
  BuildScaledLayer("0.3,-7,0");
  EXPECT_EQ(Optimized(true).report.after.ops.count("Mul"), 0);
  EXPECT_TRUE(ExpectSameFile());
  EXPECT_TRUE(ExpectSameFile("out.pbtxt"));
  EXPECT_TRUE(ExpectSameFile("out.pb.gz"));
  EXPECT_TRUE(ExpectSameFile("out.pb", {.verify = true}));
  EXPECT_TRUE(ExpectSameFile("out.pb", {.graph = {.passes = {"none"}}}));
  ExpectSameFile("out.pb", {.graph = {.weights = Weights::kFloat16}});
}

TEST_F(WeightsInFile, AreNotScaledOutOfRange) {
  using Limits = std::numeric_limits<float>;
  const std::pair<const char*, float> cases[] = {
      {"1,1,1e-10", 1e-30F},    {"1,1,1e-10", -1e-30F},
      {"1,1,1e10", -1e30F},     {"1,1,2", Limits::infinity()},
      {"1,1,2", std::nanf("")}, {"1,1,0.5", Limits::min()}};
  for (const auto& [scale, odd] : cases) {
    BuildScaledLayer(scale, odd);
    EXPECT_EQ(Optimized(true).report.after.ops.count("Mul"), 1) << odd;
  }
  BuildScaledLayer("1,1,0.5", Limits::denorm_min());
  EXPECT_EQ(Optimized(true).report.after.ops.count("Mul"), 0);
  EXPECT_TRUE(ExpectSameFile());
}

TEST_F(WeightsInFile, OfALargeGraphAreMergedAndScaledTwice) {
  Build(R"(
      x: f32[1,601]
      w1 = f32[601,701]{1}
      w2 = f32[601,701]{1}
      w3 = f32[701,601]{1}
      a = MatMul(Tanh(x), w1)
      b = Mul(Mul(MatMul(x, w2), 3.0), 0.7)
      y = Mul(MatMul(AddV2(a, b), w3), 0.1)
  )");
  EXPECT_TRUE(ExpectSameFile());
  EXPECT_TRUE(ExpectSameFile("in.pb"));
}

TEST_F(WeightsInFile, AreLoadedForASavedModel) {
  BuildScaledLayer("2,3,4");
  const ModelOptions options = {.format = ModelFormat::kSavedModel};
  EXPECT_FALSE(HasDeferredWeights(Optimized(true, options).model.graph));
}

TEST_F(WeightsInFile, BelongOnlyToAConst) {
  BuildScaledLayer("2,3,4");
  for (const NodeDef& def : graph_.node()) {
    if (def.name() != "w") continue;
    NodeDef later;
    later.set_op("HostConst");
    // A graph of one node, whose op comes again after its value.
    const std::string node =
        def.SerializeAsString() + later.SerializeAsString();
    std::string graph = "\x0a";
    AppendVarint(node.size(), graph);
    folder_.Put("in.pb", graph + node);
  }
  Model model = Must(ReadModel(folder_.Path("in.pb"), {.defer_weights = true}));
  Unpack(std::move(model.packed_nodes), model.graph);
  EXPECT_EQ(model.graph.node(0).op(), "HostConst");
  EXPECT_EQ(
      model.graph.node(0).attr().at("value").tensor().tensor_content().size(),
      kRows * kColumns * sizeof(float));
}

TEST_F(WeightsInFile, ThatVanishFailTheWrite) {
  Build("x: f32[1,1000]\nw = f32[1000,1000]{1}\ny = Mul(MatMul(x, w), 2.0)");
  const Model model = Optimized(true).model;
  std::filesystem::resize_file(folder_.Path("in.pb"), 3 << 20);
  EXPECT_TRUE(Fails(WriteModel(model, folder_.Path("out.pb")), {"cut short"}));
  EXPECT_EQ(folder_.Names(), std::vector<std::string>{"in.pb"});
}

TEST_F(WeightsInFile, AreNotReadOnceTheDiskIsFull) {
  Build("x: f32[1,1000]\nw = f32[1000,1000]{1}\ny = MatMul(x, w)");
  EXPECT_TRUE(Fails(WriteModel(Optimized(true).model, "/dev/full"), {"space"}));
}

}  // namespace
}  // namespace graft
