// MutableGraphView and Validate.

#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/check.h"
#include "graph/graph_utils.h"
#include "graph/mutable_graph_view.h"
#include "graph/ops/signature.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

MutableGraphView View(absl::string_view text) {
  return Must(MutableGraphView::Create(MakeGraph(text)));
}

NodeDef Def(const std::string& text) { return FromText<NodeDef>(text); }

std::string Names(const GraphDef& graph) {
  std::string names;
  for (const NodeDef& def : graph.node()) names += def.name();
  return names;
}

// All that the view says about its nodes, from both ends of each edge.
std::string Describe(const MutableGraphView& view) {
  std::vector<std::string> facts;
  for (const Node node : view.nodes()) {
    const auto say = [&](const auto&... parts) {
      facts.push_back(absl::StrCat(node.name(), " ", parts...));
    };
    say(node.op_name(), " on ", node.device(), ", used ", node.num_uses(),
        ", flags ", node.has_foreign_attrs(), node.has_function_attrs());
    for (const auto& entry : node.def().attr()) {
      say(entry.first, "=", entry.second.SerializeAsString());
    }
    for (int i = 0; i < node.num_inputs(); ++i) {
      say("input ", i, " ", node.input(i).name());
    }
    for (int port = 0; port < node.num_outputs(); ++port) {
      const Output output = node.output(port);
      if (output.dtype() != DT_INVALID) say(port, " is ", output.dtype());
      for (const Use& use : output.uses()) {
        say(port, " feeds ", use.node.name(), "#", use.index);
      }
    }
    for (const Node other : node.controls()) say("after ", other.name());
    for (const Node other : node.control_users()) say("before ", other.name());
  }
  std::ranges::sort(facts);
  return absl::StrJoin(facts, "\n");
}

constexpr char kSample[] = R"(
  x: f32[4]
  n: i32
  s = Split(n, x, num_split=2)
  y = Sub(s, s:1) ^n @/cpu:0
)";

TEST(View, IndexesEdgesInBothDirections) {
  const MutableGraphView view = View(kSample);
  const Node s = view.FindNode("s");
  const Node y = view.FindNode("y");
  EXPECT_EQ(y.input(1), s.output(1));
  EXPECT_FALSE(y.input(2));
  EXPECT_EQ(s.num_uses(), 2);
  EXPECT_EQ(s.output(1).uses()[0].index, 1);
  EXPECT_EQ(s.output(1).dtype(), DT_FLOAT);
  EXPECT_TRUE(view.HasControl(y, view.FindNode("n")));
  EXPECT_EQ(Must(view.FindOutput("s:1")), s.output(1));
  EXPECT_TRUE(Fails(view.FindOutput("s:2"), {"'s:2'", "2 output"}));
  EXPECT_TRUE(Fails(view.FindOutput("Y"), {"did you mean 'y'"}));
}

TEST(View, RefusesABadGraphAndNamesTheNode) {
  const std::pair<std::string, std::string> cases[] = {
      {"name: 'x' op: 'NoOp'", "another node"},
      {"name: 'a:0' op: 'NoOp'", "tensor's name"},
      {"name: 'a'", "no op"},
      {"name: 'a' op: 'NoOp' input: '^gone'", "no node 'gone'"},
      {"name: 'a' op: 'NoOp' input: 'x'", "takes 0 input"},
      {"name: 'a' op: 'LogicalNot' input: 'x'", "must be bool"},
      {"name: 'a' op: 'LogicalNot' input: 'x:1'", "no tensor 'x:1'"},
      {"name: 'a' op: 'Odd' input: ['^x', 'x']", "after a control input"},
      {"name: 'a' op: 'Neg' input: 'x'", "'T' is missing"},
      {"name: 'a' op: 'Neg' input: 'x' attr { key: 'T' value { i: 1 } }",
       "kind type"},
      {"name: 'a' op: 'Odd' input: 'a:2000000000'", "too many outputs"},
  };
  for (const auto& [text, reason] : cases) {
    GraphDef graph = MakeGraph("x: f32");
    const std::string name = "'" + (*graph.add_node() = Def(text)).name() + "'";
    EXPECT_TRUE(Fails(MutableGraphView::Create(graph), {name, reason}));
    EXPECT_TRUE(Fails(MutableGraphView::Borrow(graph), {name, reason}));
  }
}

TEST(View, AMisuseNamesTheNodeAndChangesNothing) {
  MutableGraphView view = View(kSample);
  const MutableGraphView other = View("stranger: f32");
  const Node x = view.FindNode("x");
  const Node n = view.FindNode("n");
  const Node s = view.FindNode("s");
  const Node y = view.FindNode("y");
  const Node stranger = other.FindNode("stranger");
  const Node dead = Must(view.AddNode(Def("name: 'dead' op: 'NoOp'")));
  Must(view.DeleteNode(dead));
  const NodeDef no_op = Def("name: 'a' op: 'NoOp'");

  const std::string before = Describe(view);
  const int64_t edits = view.num_edits();
  const auto refused = [&](const auto& result,
                           std::initializer_list<absl::string_view> parts) {
    EXPECT_TRUE(Fails(result, parts));
    EXPECT_EQ(Describe(view), before);
    EXPECT_EQ(view.num_edits(), edits);
    Must(view.CheckInvariants());
  };
  refused(view.AddNode(Def("name: 'x' op: 'NoOp'")), {"'x'", "another node"});
  refused(view.AddNode(Def("op: 'NoOp'")), {"NoOp", "needs a name"});
  refused(view.AddNode(Def("name: 'a' op: 'Odd' input: 'q'")), {"'a'", "'q'"});
  refused(view.AddNode(no_op, {x}), {"'a'", "takes 0"});
  refused(view.AddNode(no_op, {}, {x, dead}), {"'a'", "deleted"});
  refused(view.UpdateNode(s, no_op, {}), {"'s'", "in use"});
  refused(view.UpdateNode(y, y.def(), {x, n}), {"'y'", "int32"});
  refused(view.DeleteNode(s), {"'s'", "'y' uses it"});
  refused(view.DeleteNodes({y, x}), {"'x'", "'s' uses it"});
  refused(view.DeleteNode(dead), {"NoOp", "deleted"});
  refused(view.DeleteNode(Node()), {"null"});
  refused(view.Rename(x, "y"), {"'x'", "another node"});
  refused(view.Rename(x, "^x"), {"'x'", "tensor's name"});
  refused(view.SetDevice(stranger, "/gpu:0"), {"'stranger'", "another graph"});
  refused(view.SetAttr(s, "num_split", MakeAttr(1)), {"'s'", "in use"});
  refused(view.SetAttr(y, "T", MakeAttr(DT_INT32)), {"'y'", "must be int32"});
  refused(view.SetAttr(x, "shape", MakeAttr(1)), {"'x'", "kind shape"});
  refused(view.RemoveAttr(y, "T"), {"'y'", "'T' is missing"});
  refused(view.SetInput(y, 2, x), {"'y'", "no input 2"});
  refused(view.SetInput(y, 0, n), {"'y'", "must be float32"});
  refused(view.SetInput(y, 0, x.output(1)), {"'y'", "'x:1'"});
  refused(view.SetInput(y, 0, stranger), {"'y'", "another graph"});
  refused(view.ReplaceUses(x, n), {"'s'", "must be float32"});
  refused(view.AddControl(y, y), {"'y'", "itself"});
  refused(view.AddControl(y, dead), {"'y'", "deleted"});
  refused(view.RemoveControl(y, stranger), {"'y'", "another graph"});
}

TEST(View, AnUnknownOpCannotBecomeOneThatItsUsersReject) {
  MutableGraphView view = View("u = Odd()\n y = Neg(u, T=f32)");
  const Node u = view.FindNode("u");
  NodeDef def = MakeGraph("u: i32").node(0);
  EXPECT_TRUE(Fails(view.UpdateNode(u, def, {}), {"'u'", "in use"}));
  (*def.mutable_attr())["dtype"] = MakeAttr(DT_FLOAT);
  Must(view.UpdateNode(u, def, {}));
  EXPECT_EQ(u.output().dtype(), DT_FLOAT);
}

TEST(View, AttributesFollowEditsWhateverTheSignaturesLength) {
  for (const int length : {1, 100}) {
    std::string attrs = "needed: int";
    for (int i = 0; i < length; ++i) {
      absl::StrAppend(&attrs, ", a", i, ": int = 7");
    }
    OpRegistry ops;
    Must(ops.Register(Must(ParseSignature("Wide() -> () [" + attrs + "]"))));
    const auto graph = FromText<GraphDef>(R"(
        node { name: 'n' op: 'Wide' attr { key: 'needed' value { i: 1 } } })");
    MutableGraphView view = Must(MutableGraphView::Borrow(graph, &ops));
    const Node node = view.FindNode("n");
    EXPECT_EQ(node.attr<int64_t>("a0"), 7);
    EXPECT_EQ(node.attrs().Find("_note"), nullptr);

    Must(view.SetAttr(node, "a0", MakeAttr(8)));
    Must(view.SetAttr(node, "_note", MakeAttr(9)));
    EXPECT_TRUE(Fails(view.RemoveAttr(node, "needed"), {"'needed'"}));
    EXPECT_EQ(node.attr<int64_t>("needed"), 1);
    EXPECT_EQ(node.attr<int64_t>("a0"), 8);
    EXPECT_EQ(node.attr<int64_t>("_note"), 9);

    Must(view.RemoveAttr(node, "a0"));
    EXPECT_EQ(node.attr<int64_t>("a0"), 7);
    Must(view.DeleteNode(node));
    EXPECT_EQ(node.attrs().Find("needed"), nullptr);
  }
}

TEST(View, ExportsEditsInTopologicalOrder) {
  const GraphDef graph = MakeGraph("b = Neg(a, T=f32)\n a: f32");
  MutableGraphView view = Must(MutableGraphView::Borrow(graph));
  EXPECT_EQ(Names(view.ToGraphDef()), "ba");
  const Node a = view.FindNode("a");
  const Node c = Must(AddNode(view, "Abs", {a}, {{"T", DT_FLOAT}}, "c"));
  Must(view.ReplaceUses(a, c));
  Must(view.Rename(a, "x"));
  const GraphDef result = std::move(view).Release();
  EXPECT_EQ(Names(result), "xcb");
  EXPECT_TRUE(SameGraph(result, MakeGraph("x: f32\n c = Abs(x)\n b = Neg(c)")));
  EXPECT_EQ(Names(graph), "ba");
  EXPECT_EQ(graph.node(0).input(0), "a");
}

TEST(View, DropsColocationWithAMissingNode) {
  MutableGraphView view = View(R"(
    a: f32
    b: f32
    c = NoOp(_class=['loc:@a', 'loc:@b'])
    d = NoOp(_class=['loc:@a'])
  )");
  Must(view.DeleteNode(view.FindNode("a")));
  EXPECT_TRUE(SameGraph(
      view.ToGraphDef(),
      MakeGraph("b: f32\n c = NoOp(_class=['loc:@b'])\n d = NoOp()")));
}

TEST(View, KeepsUnknownFields) {
  GraphDef graph = MakeGraph("func f() {\n }\n x: f32");
  const auto mark = [](google::protobuf::Message* message, const char* text) {
    message->GetReflection()->MutableUnknownFields(message)->AddLengthDelimited(
        99, text);
  };
  mark(&graph, "in graph");
  mark(graph.mutable_node(0), "in node");
  mark(graph.mutable_library(), "in library");
  mark(graph.mutable_library()->mutable_function(0), "in function");
  for (const bool borrow : {false, true}) {
    MutableGraphView view = Must(borrow ? MutableGraphView::Borrow(graph)
                                        : MutableGraphView::Create(graph));
    Must(view.Rename(view.FindNode("x"), "y"));
    const std::string bytes = std::move(view).Release().SerializeAsString();
    for (const char* text :
         {"in graph", "in node", "in library", "in function"}) {
      EXPECT_TRUE(absl::StrContains(bytes, text)) << text;
    }
  }
}

TEST(View, OrdersALongChainWithoutRecursion) {
  constexpr int kLength = 100000;
  GraphDef graph;
  for (int i = 0; i < kLength; ++i) {
    NodeDef& def = *graph.add_node();
    def.set_name(absl::StrCat(i));
    def.set_op("NoOp");
    if (i + 1 < kLength) def.add_input(absl::StrCat("^", i + 1));
  }
  const MutableGraphView view = Must(MutableGraphView::Borrow(graph));
  EXPECT_EQ(view.TopologicalOrder().back().name(), "0");
}

TEST(Validate, AllowsOnlyTheCyclesOfLoops) {
  Must(Validate(View(R"(
    x: f32
    m = Merge(x, next)
    next = NextIteration(m)
  )")));
  EXPECT_TRUE(Fails(Validate(View("a = Neg(b, T=f32)\n b = Neg(a)")),
                    {"'a'", "'b'", "cycle"}));
  EXPECT_TRUE(Fails(Validate(View("a = NoOp() ^a")), {"'a'", "cycle"}));
}

TEST(Validate, ChecksConstants) {
  MutableGraphView view = View("c = f32[2]{1, 2}");
  const auto with_value = [&](const std::string& text) {
    Must(view.SetAttr(view.FindNode("c"), "value",
                      MakeAttr(FromText<TensorProto>(text))));
    return Validate(view);
  };
  // A value of another type is tolerated; the Rewriter treats it as unknown.
  EXPECT_EQ(with_value("dtype: DT_INT32"), absl::OkStatus());
  EXPECT_TRUE(Fails(with_value("dtype: DT_FLOAT tensor_content: 'a'"),
                    {"'c'", "1 bytes"}));
}

// Makes random edits, many of which the view has to refuse.
class RandomEditor {
 public:
  static constexpr int kKinds = 11;

  RandomEditor(MutableGraphView& view, int seed)
      : view_(view), known_(view.nodes()), random_(seed) {}

  absl::Status Edit(int kind) {
    const Node node = AnyNode();
    const Node other = AnyNode();
    const int number = Below(3);
    const Output tensor = AnyTensor();
    Outputs inputs;
    const NodeDef def = AnyDef(inputs);
    // clang-format off
    switch (kind) {
      case 0: return Remember(view_.AddNode(def, inputs));
      case 1: return Remember(view_.AddNode(def, inputs, {node, other}));
      case 2: return view_.UpdateNode(node, def, inputs);
      case 3: return view_.DeleteNodes({node, number > 0 ? node : other});
      case 4: return view_.Rename(node, def.name());
      case 5: return view_.SetDevice(node, def.name());
      case 6: return number > 0 ? view_.SetAttr(node, "num", MakeAttr(number))
                                : view_.RemoveAttr(node, "num");
      case 7: return view_.SetInput(node, number, tensor);
      case 8: return view_.ReplaceUses(node, tensor);
      case 9: return view_.AddControl(node, other);
      default: return view_.RemoveControl(
          node, node.controls().empty() ? other : node.controls()[0]);
    }
    // clang-format on
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  Node AnyNode() { return known_[Below(known_.size())]; }
  Output AnyTensor() {
    const Node node = AnyNode();
    return {node, Below(4) / 3};
  }

  NodeDef AnyDef(Outputs& inputs) {
    constexpr std::pair<const char*, int> kOps[] = {
        {"Placeholder", 0}, {"Neg", 1}, {"Unpack", 1}, {"Sub", 2}, {"Odd", 2}};
    const auto [op, arity] = kOps[Below(std::size(kOps))];
    for (int i = 0; i < arity; ++i) inputs.push_back(AnyTensor());
    NodeDef def;
    def.set_name(absl::StrCat("n", Below(40)));
    def.set_op(op);
    (*def.mutable_attr())[arity == 0 ? "dtype" : "T"] =
        MakeAttr(Below(5) > 0 ? DT_FLOAT : DT_INT32);
    if (def.op() == "Unpack") (*def.mutable_attr())["num"] = MakeAttr(2);
    return def;
  }

  absl::Status Remember(const absl::StatusOr<Node>& node) {
    if (node.ok()) known_.push_back(*node);
    return node.status();
  }

  MutableGraphView& view_;
  std::vector<Node> known_;  // Deleted ones too.
  std::mt19937 random_;
};

TEST(View, StaysEqualToOneRebuiltFromScratch) {
  const GraphDef start = MakeGraph(kSample);
  int accepted[RandomEditor::kKinds] = {};
  for (int seed = 0; seed < 30; ++seed) {
    MutableGraphView view = Must(MutableGraphView::Borrow(start));
    RandomEditor editor(view, seed);
    std::mt19937 kinds(seed);
    std::string before = Describe(view);
    for (int step = 0; step < 200; ++step) {
      SCOPED_TRACE(absl::StrCat("seed ", seed, ", step ", step));
      const int kind = static_cast<int>(kinds() % RandomEditor::kKinds);
      const absl::Status status = editor.Edit(kind);
      ASSERT_EQ(view.CheckInvariants(), absl::OkStatus());
      std::string after = Describe(view);
      if (!status.ok()) {
        ASSERT_EQ(after, before) << status;
        continue;
      }
      accepted[kind] += after != before ? 1 : 0;
      ASSERT_EQ(after,
                Describe(Must(MutableGraphView::Create(view.ToGraphDef()))));
      before = std::move(after);
    }
  }
  EXPECT_GT(*std::ranges::min_element(accepted), 20);
  EXPECT_TRUE(SameGraph(start, MakeGraph(kSample)));
}

TEST(View, EditsOneOfTwoNodesThatShareAnOperation) {
  MutableGraphView view = View("x: f32[2,2]\na = MatMul(x, x)");
  const Node a = view.FindNode("a");
  const Node b = Must(view.AddNode("b", a.operation(), {a, a}));
  const Node c = Must(view.AddNode("c", a.operation(), {a, b}));
  const Attrs earlier = c.attrs();
  EXPECT_EQ(c.def().name(), "c");
  EXPECT_EQ(earlier.Get<DataType>("T"), DT_FLOAT);
  Must(view.SetAttr(a, "transpose_a", MakeAttr(true)));
  Must(view.SetDevice(b, "/cpu:0"));
  EXPECT_FALSE(b.attr<bool>("transpose_a"));
  EXPECT_EQ(a.device(), "");
  Must(view.CheckInvariants());
  const GraphDef graph = std::move(view).Release();
  EXPECT_EQ(Names(graph), "xabc");
  EXPECT_EQ(absl::StrJoin(graph.node(3).input(), ","), "a,b");
}

TEST(View, FindsANameThatComesAndGoes) {
  MutableGraphView view = View("x: f32[2]");
  const Node x = view.FindNode("x");
  for (int i = 0; i < 100; ++i) {
    const Node node = Must(view.AddNode("again", x.operation(), {}));
    EXPECT_EQ(view.FindNode("again"), node);
    Must(view.Rename(node, absl::StrCat("n", i)));
    EXPECT_FALSE(view.FindNode("again"));
    if (i % 2 == 0) Must(view.DeleteNode(node));
  }
  EXPECT_EQ(view.num_nodes(), 51);
  EXPECT_FALSE(view.FindNode("n98"));
  Must(view.CheckInvariants());
}

}  // namespace
}  // namespace graft
