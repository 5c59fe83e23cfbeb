#include "optimizers/composite/decompose.h"

#include "absl/strings/str_cat.h"
#include "graph/eval/executor.h"
#include "graph/graph_utils.h"
#include "optimizers/optimize.h"
#include "shape/graph_shapes.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

constexpr char kLibrary[] = R"pbtxt(
  version: 1
  function {
    signature {
      name: "Twice"
      input_arg { name: "x" type_attr: "T" }
      output_arg { name: "y" type_attr: "T" }
      attr { name: "T" type: "type" }
    }
    node_def {
      name: "sum" op: "AddV2" input: ["x", "x"]
      attr { key: "T" value { placeholder: "T" } }
    }
    ret { key: "y" value: "sum:z:0" }
  }
  composite {
    signature: "Scale(x: $T) -> (y: $T) [T: type, by: int >= 2 = 4]"
    variant { when: "by = 2" let: "y = Twice(x)" }
    variant { when: "by = 4" let: "y = Twice(Twice(x))" }
  }
  composite {
    signature: "Both(x: $T) -> (total: $T, pair: $T) [T: type]"
    let: ["total = Sum(x, 0)", "pair = Pack([x, Twice(x)])"]
  }
  composite {
    signature: "Checked(x: float32) -> (y: float32)"
    let: ["check = Assert(Greater(x, 0), [x])", "y = x"]
  }
  composite {
    signature: "Seeded() -> (y: float32)"
    let: "y = RandomUniform([1], dtype=float32, seed=1)"
  }
  composite {
    signature: "Choose(x: float32) -> (y: float32)"
    let: "y = If(Less(x, 0), x, Tout=[float32], then_branch=Flip, else_branch=Checked)"
  }
  composite { signature: "Seven(x: float32) -> (y: float32)" let: "y = 7" }
  composite { signature: "Require(x: bool) -> ()" let: "check = Assert(x, [x])" }
  composite { signature: "Flip(x: float32) -> (y: float32)" let: "y = Neg(x)" }
)pbtxt";

class Composites : public testing::Test {
 protected:
  Composites() { library_.RegisterOps(ops_); }

  GraphDef Graph(const std::string& text) const {
    return ParseTestGraph(text, &ops_).graph;
  }
  GraphDef Decomposed(const std::string& text) const {
    return Must(DecomposeGraph(Graph(text), library_));
  }
  static absl::StatusOr<double> ValueOf(const GraphDef& graph,
                                        const std::string& fetch = "y") {
    const auto outputs = Execute(graph, {}, {fetch});
    if (!outputs.ok()) return outputs.status();
    return outputs->at(0).DoubleAt(0);
  }

  const CompositeLibrary library_ =
      Must(CompositeLibrary::FromText(kLibrary, "my.pbtxt"));
  OpRegistry ops_;
};

TEST_F(Composites, KeepNamesDevicesAndControlEdges) {
  const MutableGraphView view = Must(MutableGraphView::Create(Decomposed(R"(
    x: f32[3]
    before = NoOp()
    a = Scale(x) ^before @/cpu:1
    b = Both(a)
    after = NoOp() ^a
    y = Neg(b:1)
  )")));
  const Node a = view.FindNode("a");
  EXPECT_EQ(a.op(), op::kAddV2);
  EXPECT_EQ(InputNode(a).op(), op::kAddV2);
  EXPECT_EQ(a.device(), "/cpu:1");
  EXPECT_EQ(InputNode(a).device(), "/cpu:1");
  EXPECT_TRUE(view.HasControl(a, view.FindNode("before")));
  EXPECT_TRUE(view.HasControl(view.FindNode("after"), a));
  EXPECT_EQ(view.FindNode("y").input(0).name(), "b:1");
  EXPECT_EQ(InputNode(view.FindNode("b"), 1).op(), op::kPack);
}

TEST_F(Composites, StayInTheirBranch) {
  const GraphDef graph = Decomposed(R"(
    s = Switch(2.0, true)
    y = Merge(Seven(s), Twice(s:1))
  )");
  EXPECT_EQ(Must(ValueOf(graph)), 4);
  EXPECT_EQ(Must(ValueOf(graph, "y:1")), 1);
}

TEST_F(Composites, MayHaveNoOutputs) {
  const GraphDef graph = Decomposed("r = Require(false)\n y = 1.0 ^r");
  EXPECT_TRUE(Fails(ValueOf(graph), {"Assert"}));
}

TEST_F(Composites, AreReplacedInsideFunctions) {
  const GraphDef graph = Decomposed(R"(
    func f(x: f32) {
      b = Both(x)
      return b:1
    }
    y = Sum(f(f32[1]{5}), [0, 1])
  )");
  EXPECT_EQ(Must(ValueOf(graph)), 15);
}

TEST_F(Composites, AreReplacedInsideGenericFunctions) {
  GraphDef graph = Graph(R"(
    direct = generic(3.0, T=f32)
    y = PartitionedCall(direct, f=generic, Tin=[f32], Tout=[f32])
  )");
  (*(*graph.mutable_node()->rbegin()->mutable_attr())["f"]
        .mutable_func()
        ->mutable_attr())["T"] = MakeAttr(DT_FLOAT);
  *graph.mutable_library()->add_function() = FromText<FunctionDef>(R"(
    signature { name: 'generic' attr { name: 'T' type: 'type' }
                input_arg { name: 'x' type_attr: 'T' }
                output_arg { name: 'y' type_attr: 'T' } }
    node_def { name: 'n' op: 'Twice' input: 'x'
               attr { key: 'T' value { placeholder: 'T' } } }
    ret { key: 'y' value: 'n:y:0' })");
  EXPECT_EQ(Must(ValueOf(Must(DecomposeGraph(graph, library_)))), 12);
}

TEST_F(Composites, MayBeBranchesAndHaveEffects) {
  EXPECT_EQ(Must(ValueOf(Decomposed("y = Choose(-2.0)"))), 2);
  EXPECT_EQ(Must(ValueOf(Decomposed("y = Choose(3.0)"))), 3);
  EXPECT_TRUE(Fails(ValueOf(Decomposed("y = Checked(0.0)")), {"Assert"}));
  EXPECT_EQ(ops_.Find("Choose")->traits.effect, Effect::kWritesState);
  EXPECT_EQ(ops_.Find("Scale")->traits.effect, Effect::kPure);
}

TEST_F(Composites, ABodyThatCannotBeCopiedBecomesAFunction) {
  const GraphDef graph = Decomposed("a = Seeded()\n b = Seeded()");
  ASSERT_EQ(graph.library().function_size(), 1);
  const MutableGraphView view = Must(MutableGraphView::Borrow(graph));
  EXPECT_EQ(InputNode(view.FindNode("a")).op_name(),
            graph.library().function(0).signature().name());
}

TEST_F(Composites, GiveWayToKernelsAndToTheGraphsFunctions) {
  const GraphDef kept = Must(DecomposeGraph(
      Graph("x: f32\n y = Scale(x, by=2)"), library_.WithKernels({"Twice"})));
  EXPECT_TRUE(SameGraph(kept, Graph("x: f32\n y = Twice(x)")));
  const std::string own = "func Flip(x: f32) {\n return x\n }\n y = Flip(1.0)";
  EXPECT_TRUE(SameGraph(Decomposed(own), Graph(own)));
}

TEST_F(Composites, ANodeThatDoesNotFitIsAnError) {
  const auto decompose = [&](const char* text) {
    return DecomposeGraph(Graph(text), library_);
  };
  EXPECT_TRUE(
      Fails(decompose("y = Scale(1.0, by=3)"),
            {"'y'", "my.pbtxt", "'Scale'", "no variant covers by = 3"}));
  EXPECT_TRUE(Fails(decompose("y = Scale(1.0, by=1)"), {"'y'", "at least 2"}));
  EXPECT_TRUE(Fails(decompose("y = Scale('text')"),
                    {"'y'", "my.pbtxt", "'Twice'", "is string"}));
}

TEST_F(Composites, AnExponentialLibraryIsAnError) {
  std::string text = "version: 1";
  for (int i = 0; i < 40; ++i) {
    const std::string next = i < 39 ? absl::StrCat("L", i + 1) : "Neg";
    absl::StrAppend(&text, " composite { signature: 'L", i,
                    "(x: float32) -> (y: float32)' let: 'y = ", next, "(", next,
                    "(x))' }");
  }
  EXPECT_TRUE(Fails(DecomposeGraph(MakeGraph("y = L0(1.0)"),
                                   Must(CompositeLibrary::FromText(text))),
                    {"'L0'", "unfolds"}));
}

TEST_F(Composites, ExpandNodeGivesOneBoundFunction) {
  const auto node = [&](const std::string& call) {
    return *Graph("n = " + call).node().rbegin();
  };
  GraphDef graph = MakeGraph("y = mine(i32[]{5})");
  const FunctionDef& function = *graph.mutable_library()->add_function() =
      Must(ExpandNode(node("Scale(1)"), "mine", library_));
  EXPECT_EQ(function.signature().attr_size(), 0);
  EXPECT_EQ(function.signature().input_arg(0).type(), DT_INT32);
  EXPECT_EQ(function.node_def_size(), 2);
  EXPECT_EQ(Must(ValueOf(graph)), 20);
  EXPECT_TRUE(Fails(ExpandNode(node("Neg(1)"), "f", library_), {"'n'", "Neg"}));
  EXPECT_TRUE(Fails(ExpandNode(node("Choose(1.0)"), "f", library_),
                    {"'n'", "more than one function"}));
}

TEST_F(Composites, EqualNodesShareTheirExpandedFunction) {
  MutableGraphView view = Must(MutableGraphView::Create(Graph(R"(
    a = Scale(1.0, by=4, _note='mine')
    b = Scale(a)
    c = Scale(b, by=2)
    y = Choose(c)
    bad = Scale(y, by=3)
  )")));
  const auto expand = [&](const char* name) {
    Must(ReplaceWithExpandedCall(view, view.FindNode(name), library_));
    return view.FindNode(name).op_name();
  };
  const std::string shared = expand("a");
  EXPECT_TRUE(shared.starts_with("_expanded_Scale_"));
  EXPECT_EQ(expand("b"), shared);
  EXPECT_NE(expand("c"), shared);
  const Node bad = view.FindNode("bad");
  EXPECT_TRUE(Fails(ReplaceWithExpandedCall(view, bad, library_), {"'bad'"}));
  EXPECT_TRUE(Fails(ReplaceWithExpandedCall(view, {}, library_), {"node"}));
  EXPECT_EQ(view.library().size(), 2);
  const Node a = view.FindNode("a");
  EXPECT_EQ(a.def().attr().size(), 3);
  EXPECT_FALSE(a.has_foreign_attrs());
  expand("y");
  EXPECT_EQ(Must(ValueOf(view.ToGraphDef())), 32);
}

TEST_F(Composites, ShapeInferenceSeesThroughThem) {
  const MutableGraphView view = Must(MutableGraphView::Create(
      Graph("x: f32[3,5]\n y = Both(Scale(x))"), &ops_));
  ShapeRegistry registry;
  registry.set_fallback(library_.ShapeFallback());
  GraphShapes shapes(view, {.custom = &registry});
  shapes.InferAll();
  EXPECT_EQ(shapes.info(view.FindNode("y").output(1)).shape, Shape({2, 3, 5}));
}

TEST_F(Composites, LaterPassesCleanUpAfterThePass) {
  const GraphDef graph = Graph("y = Neg(Scale(3.0))");
  const Optimized folded = Must(Optimize(graph, {.composites = &library_}));
  EXPECT_EQ(folded.graph.node_size(), 1);
  EXPECT_EQ(Must(ValueOf(folded.graph)), -12);
  const Optimized skipped = Must(Optimize(graph, {.passes = {"decompose"}}));
  EXPECT_TRUE(SameGraph(skipped.graph, graph));
  EXPECT_TRUE(skipped.report.warnings.empty());
}

TEST_F(Composites, ThePassKeepsAFedName) {
  const GraphDef graph =
      Must(Optimize(Graph("h = Scale(3.0)\n y = Neg(h)"),
                    {.feeds = {"h"}, .composites = &library_}))
          .graph;
  EXPECT_EQ(Must(Execute(graph, {{"h", Tensor::Scalar(5.0f)}}, {"y"}))[0],
            Tensor::Scalar(-5.0f));
}

TEST_F(Composites, LaterPassesDoNotBringAnOpBack) {
  const GraphDef graph = Graph(R"(
    x: f32[2,2]
    w: f32[2,2]
    b: f32[2]
    y = Relu6(_FusedMatMul(x, w, b, fused_ops=['BiasAdd']))
    z = SquaredDifference(Rsqrt(x), w)
  )");
  const std::vector<std::string> ops = {"Relu6", "_FusedMatMul", "Rsqrt",
                                        "SquaredDifference"};
  const Optimized result = Must(Optimize(graph, {.float_math = FloatMath::kFast,
                                                 .target = Target::kTensorFlow,
                                                 .decompose = ops}));
  for (const std::string& op : ops) {
    EXPECT_FALSE(result.report.after.ops.contains(op)) << op;
  }
}

TEST_F(Composites, ANodeThatNoBuiltinCoversStaysWithAWarning) {
  const GraphDef graph =
      Graph("x: f32\n y = FusedBatchNormV3(x, x, x, x, x, is_training=true)");
  const Optimized result = Must(Optimize(
      graph, {.passes = {"decompose"}, .decompose = {"FusedBatchNorm"}}));
  EXPECT_TRUE(SameGraph(result.graph, graph));
  ASSERT_EQ(result.report.warnings.size(), 1);
  EXPECT_TRUE(
      absl::StrContains(result.report.warnings[0], "is_training = true"));
}

}  // namespace
}  // namespace graft
