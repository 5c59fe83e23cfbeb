// A binary graph whose nodes stay packed gives the same bytes, and the same
// errors, as one that is read whole.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "graph/attrs.h"
#include "graph/constant.h"
#include "graph/io/graph_file.h"
#include "graph/io/model_writer.h"
#include "gtest/gtest.h"
#include "optimizers/optimize_model.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"
#include "tests/support/programs.h"
#include "tests/support/scratch_folder.h"

namespace graft {
namespace {

class Packed : public testing::Test {
 protected:
  NodeDef& Def(const std::string& name) {
    auto& nodes = *graph_.mutable_node();
    return *std::ranges::find(nodes, name, &NodeDef::name);
  }

  void Colocate(const std::string& name, std::vector<std::string> groups) {
    (*Def(name).mutable_attr())[kColocationAttr] = MakeAttr(std::move(groups));
  }

  absl::StatusOr<OptimizedModel> Optimized(bool packs,
                                           ModelOptions options) const {
    const std::string path = folder_.Put("in.pb", graph_.SerializeAsString());
    options.graph.check_invariants = true;
    return OptimizeModel(Must(ReadModel(path, {.defer_weights = packs})),
                         options);
  }

  // Returns the result.
  GraphDef ExpectSameFile(const ModelOptions& options,
                          bool stays_packed = true) const {
    const OptimizedModel whole = Must(Optimized(false, options));
    const OptimizedModel packed = Must(Optimized(true, options));
    EXPECT_EQ(packed.model.packed_nodes.empty(), !stays_packed);
    EXPECT_EQ(packed.report.inputs, whole.report.inputs);
    for (const std::string name : {"out.pb", "out.pbtxt"}) {
      Must(WriteModel(whole.model, folder_.Path(name)));
      const std::string expected = folder_.Get(name);
      Must(WriteModel(packed.model, folder_.Path(name)));
      EXPECT_EQ(folder_.Get(name), expected);
    }
    return whole.model.graph;
  }

  GraphDef graph_ = MakeGraph(R"(
      x: f32[2]
      a = Tanh(x)
      twin = Tanh(x)
      s = Split(0, a, num_split=2)
      b = Tanh(twin)
      c = Tanh(s:1)
      d = Tanh(c)
      check = Assert(true, x)
      y = AddV2(b, d) ^check
  )");
  ScratchFolder folder_;
};

TEST_F(Packed, NodesKeepUnusualSpellings) {
  Def("a").set_input(0, "x:0");
  Def("c").set_input(0, "s:01");
  Def("y").add_input("^check");
  const GraphDef same = ExpectSameFile({.graph = {.passes = {"none"}}});
  EXPECT_EQ(same.DebugString(), graph_.DebugString());
  ExpectSameFile({.graph = {.fetches = {"y"}}});
}

TEST_F(Packed, NodesLoseOnlyTheColocationsThatDangle) {
  Colocate("b", {"loc:@twin"});
  Colocate("c", {"loc:@twin", "loc:@a"});
  Colocate("d", {"loc:@a"});
  ExpectSameFile({.graph = {.passes = {"none"}}});
  ExpectSameFile({.graph = {.passes = {"default", "clear_devices"}}});
  ExpectSameFile({.graph = {.passes = {"default", "annotate_shapes"}}});
  graph_ = ExpectSameFile({.graph = {.fetches = {"y"}}});
  EXPECT_FALSE(Def("b").attr().contains(kColocationAttr));
  EXPECT_EQ(Def("c").attr().at(kColocationAttr).list().s_size(), 1);
  EXPECT_EQ(Def("d").attr().at(kColocationAttr).list().s(0), "loc:@a");
}

TEST_F(Packed, NodesAreUnpackedForWhatReadsThem) {
  ExpectSameFile({.inputs = {"a"}, .graph = {.fetches = {"d"}}}, false);
  ExpectSameFile({.rename = {{"y", "z"}}}, false);
  ExpectSameFile({.constants = {{"x", "1"}}}, false);
  ExpectSameFile({.trace_nodes = true}, false);
}

TEST_F(Packed, NodesAreUnpackedIfTheirWeightsAreInMemory) {
  graph_ = MakeGraph("words = 'a'");
  SetConstValue(Def("words"), Tensor::Scalar(std::string(1 << 16, 'a')));
  ExpectSameFile({}, false);
}

TEST_F(Packed, ModelsCanBeCopiedAndOptimizedAgain) {
  const Model model =
      Must(Optimized(true, {.graph = {.passes = {"none"}}})).model;
  Must(OptimizeModel(model, {.graph = {.passes = {"annotate_shapes"}}}));
  Must(WriteModel(model, folder_.Path("out.pb")));
  EXPECT_EQ(Must(ReadGraph(folder_.Path("out.pb"))).DebugString(),
            graph_.DebugString());
}

TEST_F(Packed, NodesGiveTheSameErrors) {
  const GraphDef intact = graph_;
  const auto expect_error = [&](const char* part) {
    EXPECT_TRUE(Fails(Optimized(true, {}), {"'d'", part}));
    EXPECT_EQ(Optimized(true, {}).status(), Optimized(false, {}).status());
    graph_ = intact;
  };
  Def("d").set_input(0, "missing");
  expect_error("missing");
  Def("d").add_input("x");
  expect_error("takes 1 input");
  Def("c").set_name("d");
  expect_error("another node");
  Def("d").clear_attr();
  expect_error("'T' is missing");
}

TEST_F(Packed, RandomProgramsComeOutTheSame) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const TestGraph program = ParseTestGraph(RandomProgram(seed).text);
    graph_ = program.graph;
    ExpectSameFile({.graph = {.fetches = program.fetches}});
  }
}

}  // namespace
}  // namespace graft
