#include "graph/graph_utils.h"

#include "absl/strings/str_join.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

MutableGraphView View(absl::string_view text) {
  return Must(MutableGraphView::Create(MakeGraph(text)));
}

TEST(GraphUtils, AddsNodesAndNamesThem) {
  MutableGraphView graph;
  const Node x = Must(AddScalarPlaceholder(graph, DT_FLOAT));
  const Node a = Must(AddNode(graph, "Neg", {x}, {{"T", DT_FLOAT}}));
  const Node b = Must(AddNode(graph, "Neg", {a}, {{"T", DT_FLOAT}}));
  Must(AddNode(graph, "Abs", {b}, {{"T", DT_FLOAT}}, "y"));
  Must(AddConst(graph, MakeTensor("i64[2]{1, 2}"), "c"));
  EXPECT_TRUE(Fails(AddNode(graph, "NoOp", {}, {}, "y"), {"'y'"}));
  EXPECT_TRUE(Fails(AddNode(graph, "Abs", {x}), {"'Abs'", "'T'"}));
  EXPECT_TRUE(Fails(AddConst(graph, Tensor(), "d"), {"'d'", "no type"}));
  GraphDef expected = MakeGraph(R"(
    Placeholder: f32[]
    Neg = Neg(Placeholder)
    Neg/_2 = Neg(Neg)
    y = Abs(Neg/_2)
    c = i64[2]{1, 2}
  )");
  expected.clear_versions();
  EXPECT_TRUE(SameGraph(graph.ToGraphDef(), expected));
}

TEST(GraphUtils, ReadsScalarConstantsBack) {
  MutableGraphView graph;
  const auto round_trip = [&]<typename T>(const T& value, DataType dtype) {
    const Node node = Must(AddScalarConst(graph, value));
    EXPECT_EQ(node.output().dtype(), dtype);
    EXPECT_EQ(Must(GetScalarConst<T>(node)), value);
  };
  round_trip(true, DT_BOOL);
  round_trip(1.5f, DT_FLOAT);
  round_trip(0.1, DT_DOUBLE);
  round_trip(-7, DT_INT32);
  round_trip(int64_t{1} << 40, DT_INT64);
  round_trip(std::string("a\0b", 3), DT_STRING);
  EXPECT_EQ(
      Must(GetScalarConst<std::string>(Must(AddScalarConst(graph, "text")))),
      "text");
}

TEST(GraphUtils, SaysWhyANodeIsNoScalarConstant) {
  MutableGraphView graph = View("x: i32\n v = [1]\n f = 1.0");
  const auto read = [&](const char* name) {
    return GetScalarConst<int32_t>(graph.FindNode(name));
  };
  EXPECT_TRUE(Fails(read("x"), {"'x'", "not a Const"}));
  EXPECT_TRUE(Fails(read("v"), {"'v'", "rank 1"}));
  EXPECT_TRUE(Fails(read("f"), {"'f'", "float32, not int32"}));
  EXPECT_TRUE(Fails(read("absent"), {"null"}));
  const Node f = graph.FindNode("f");
  Must(graph.DeleteNode(f));
  EXPECT_TRUE(Fails(GetScalarConst<float>(f), {"deleted"}));
}

TEST(GraphUtils, FindsNodesAndFunctions) {
  const MutableGraphView graph =
      View("func f() {\n }\n x: f32\n a = Neg(x)\n b = Neg(a) ^x");
  const Node a = graph.FindNode("a");
  const Node b = graph.FindNode("b");
  EXPECT_TRUE(ContainsNode(graph, "a"));
  EXPECT_FALSE(ContainsNode(graph, "f"));
  EXPECT_TRUE(ContainsOp(graph, "Neg"));
  EXPECT_FALSE(ContainsOp(graph, "Abs"));
  EXPECT_TRUE(ContainsFunction(graph, "f"));
  EXPECT_FALSE(ContainsFunction(graph, "a"));
  EXPECT_EQ(FindNodeWithOp(graph, "Neg"), a);
  EXPECT_EQ(FindNodesWithOp(graph, "Neg"), std::vector({a, b}));
  EXPECT_EQ(FindFunction(graph, "f")->signature().name(), "f");
  EXPECT_EQ(InputNode(b), a);
  EXPECT_FALSE(InputNode(b, 1));
  EXPECT_FALSE(InputNode(b, -1));
  EXPECT_FALSE(InputNode(Node()));
}

TEST(GraphUtils, CountsUniqueNamesFromTheSizeOfTheGraph) {
  const MutableGraphView graph = View(R"(
    func f() {
    }
    a: f32
    a_generated: f32
    b: f32
    b/_4: f32
  )");
  EXPECT_EQ(graph.UniqueName("c"), "c");
  EXPECT_EQ(graph.UniqueName("a"), "a/_4");
  EXPECT_EQ(graph.UniqueName("b"), "b/_5");
  EXPECT_EQ(graph.UniqueName("a_generated"), "a/_4_generated");
  EXPECT_EQ(graph.library().UniqueName("g"), "g");
  EXPECT_EQ(graph.library().UniqueName("f"), "f/_1");
}

TEST(GraphUtils, MakesNamesUniqueWithoutTakingALaterOne) {
  GraphDef graph;
  for (const char* name : {"a", "a", "b", "a", "a_1", "a_1"}) {
    graph.add_node()->set_name(name);
  }
  MakeNodeNamesUnique(graph);
  std::string names;
  for (const NodeDef& def : graph.node()) names += def.name() + " ";
  EXPECT_EQ(names, "a a_2 b a_3 a_1 a_1_1 ");
}

TEST(GraphUtils, CopiesAndConcatenatesAttributes) {
  const MutableGraphView graph = View(R"(
    x: f32
    a = LeakyRelu(x, _ints=[1, 2], _mixed=[1])
    b = Neg(x, _ints=[3], _mixed=['s'])
  )");
  const Node a = graph.FindNode("a");
  const Node b = graph.FindNode("b");
  NodeDef def;
  EXPECT_TRUE(Fails(CopyAttr("alpha", b, def), {"'b'", "'alpha'"}));
  EXPECT_TRUE(Fails(ConcatListAttr("T", a, b, def), {"'a'", "not a list"}));
  EXPECT_TRUE(Fails(ConcatListAttr("_mixed", a, b, def), {"'b'", "kind"}));
  EXPECT_TRUE(def.attr().empty());
  Must(CopyAttr("alpha", a, def));
  Must(ConcatListAttr("_ints", b, a, def));
  EXPECT_EQ(def.attr().at("alpha").f(), 0.2f);
  EXPECT_TRUE(SameAttr(def.attr().at("_ints"), MakeAttr(Ints({3, 1, 2}))));
}

constexpr char kStages[] = R"(
  slices = TensorSliceDataset([1, 2], output_shapes=[[]])
  a = TakeDataset(slices, 1, output_types=[i32], output_shapes=[[]])
  b = SkipDataset(a, 1, output_types=[i32], output_shapes=[[]])
  bad = Odd(metadata='\377', output_types=[i32])
)";

TEST(GraphUtils, ReadsOutputTypesUnderEitherSpelling) {
  const MutableGraphView graph = View(kStages);
  for (const char* name : {"slices", "a"}) {
    const Node stage = graph.FindNode(name);
    EXPECT_EQ(Must(DatasetOutputTypes(stage)), std::vector({DT_INT32}));
    NodeDef def;
    Must(CopyShapesAndTypes(stage, def));
    EXPECT_EQ(def.attr().at("output_types").list().type(0), DT_INT32);
    EXPECT_EQ(def.attr().at("output_shapes").list().shape_size(), 1);
  }
  NodeDef def;
  EXPECT_TRUE(Fails(CopyShapesAndTypes(graph.FindNode("bad"), def),
                    {"'bad'", "output_shapes"}));
  EXPECT_TRUE(def.attr().empty());
  EXPECT_TRUE(Fails(DatasetOutputTypes(graph.FindNode("a/0")),
                    {"'a/0'", "output_types"}));
}

TEST(GraphUtils, KeepsNamesInMetadata) {
  MutableGraphView graph = View(kStages);
  const Node a = graph.FindNode("a");
  const Node b = graph.FindNode("b");
  const Node bad = graph.FindNode("bad");
  Must(SetDatasetName(graph, a, "one"));
  EXPECT_TRUE(Fails(SetDatasetName(graph, a, "two"), {"'a'", "'one'"}));
  EXPECT_EQ(Must(DatasetName(a)), "one");

  NodeDef def;
  EXPECT_TRUE(Fails(SetFusedMetadata({a, bad}, def), {"'bad'", "corrupt"}));
  EXPECT_TRUE(Fails(SetDatasetName(graph, bad, "x"), {"'bad'", "corrupt"}));
  EXPECT_TRUE(Fails(SetFusedMetadata({a}, def), {"two stages"}));
  EXPECT_TRUE(def.attr().empty());
  Must(SetFusedMetadata({a, b}, def));
  EXPECT_EQ(def.attr().at("metadata").s(), "\n\14fused(one,?)");
  Must(SetFusedMetadata({b, a, a}, def));
  EXPECT_EQ(def.attr().at("metadata").s(), "\n\27fused(fused(?,one),one)");
}

TEST(GraphUtils, KnowsWhichOpsCarryASetting) {
  const auto ops_where = [](bool (*carries)(Op)) {
    std::vector<absl::string_view> names;
    for (int i = 0; i < kNumBuiltinOps; ++i) {
      const auto op = static_cast<Op>(i);
      if (carries(op)) names.push_back(OpName(op));
    }
    return absl::StrJoin(names, " ");
  };
  EXPECT_EQ(
      ops_where(HasSloppyAttr),
      "ParallelInterleaveDatasetV2 ParallelMapDataset ParseExampleDataset");
  EXPECT_EQ(ops_where(HasReplicateOnSplitAttr),
            "RangeDataset TensorSliceDataset");
  EXPECT_EQ(ops_where(HasDeterministicAttr),
            "LegacyParallelInterleaveDatasetV2 ParallelBatchDataset "
            "ParallelInterleaveDatasetV3 ParallelInterleaveDatasetV4 "
            "ParallelMapDatasetV2");
}

TEST(GraphUtils, ReadsTheFetchesOfAnItem) {
  GraphItem item = {.graph = View("x: f32\n out = _Retval(x, index=0)")};
  EXPECT_TRUE(Fails(SingleFetchNode(item), {"there are 0"}));
  EXPECT_FALSE(IsFromFunction(item));
  item.fetches = {"out"};
  EXPECT_TRUE(IsFromFunction(item));
  item.fetches = {"x:0"};
  EXPECT_EQ(Must(SingleFetchNode(item)).name(), "x");
  item.fetches = {"out", "x"};
  EXPECT_TRUE(Fails(SingleFetchNode(item), {"there are 2"}));
  EXPECT_FALSE(IsFromFunction(item));
  item.fetches = {"gone"};
  EXPECT_TRUE(Fails(SingleFetchNode(item), {"no node 'gone'"}));
  EXPECT_FALSE(IsFromFunction(item));
}

TEST(GraphUtils, ComparesGraphs) {
  const auto same_as = [](const std::string& text) {
    return SameGraph(MakeGraph("a: f32\n b: f32\n y = Sub(a, b) ^a ^b"),
                     MakeGraph("b: f32\n a: f32\n" + text));
  };
  EXPECT_TRUE(same_as("y = Sub(a, b) ^b ^a"));
  EXPECT_FALSE(same_as("y = Sub(b, a) ^a ^b"));
  EXPECT_FALSE(same_as("y = Sub(a, b) ^a"));
  EXPECT_FALSE(same_as("y = Sub(a, b, _note=1) ^a ^b"));
  EXPECT_FALSE(same_as("y = Sub(a, b) ^a ^b @/cpu:0"));
  EXPECT_FALSE(same_as("y = Sub(a, b) ^a ^b\n func f() {\n }"));
}

}  // namespace
}  // namespace graft
