#include "tools/tensorflow/step.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "graph/diff.h"
#include "gtest/gtest.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

using Names = std::vector<std::string>;

GraphDef Placed(absl::string_view text) {
  GraphDef graph = MakeGraph(text);
  for (NodeDef& def : *graph.mutable_node()) {
    if (def.device().empty()) def.set_device("/job:a/device:CPU:0");
  }
  return graph;
}

void ExpectStep(absl::string_view before, const Names& preserved,
                absl::string_view after) {
  const auto result = Must(OptimizeStep(Placed(before), preserved));
  ASSERT_TRUE(result.has_value());
  EXPECT_TRUE(Diff(*result, Placed(after)).empty()) << result->DebugString();
}

void ExpectUnchanged(const GraphDef& graph, const Names& preserved) {
  const auto result = Must(OptimizeStep(graph, preserved));
  EXPECT_FALSE(result.has_value()) << result->DebugString();
}

TEST(Step, AssumesNothingOfAPreservedNode) {
  constexpr char kSum[] = R"(
    c = 1.0
    minus = Neg(c)
    y = Relu(minus)
  )";
  ExpectStep(kSum, {"y"}, "minus = -1.0\n y = Relu(minus)");
  ExpectUnchanged(Placed(kSum), {"c", "y"});
}

TEST(Step, GivesNoOtherNodeTheNameOfOneThatMayBeFed) {
  ExpectUnchanged(Placed(R"(
    x: f32
    a = Tanh(x)
    unread = Identity(a)
    y = Relu(a)
  )"),
                  {"x", "unread", "y"});
}

TEST(Step, KeepsTargetsAndPassesOverMissingNames) {
  ExpectStep(R"(
    x: bool[]
    check = Assert(Identity(x), x)
    unused = LogicalNot(x)
    target = NoOp() ^check
  )",
             {"x", "target", "missing"}, R"(
    x: bool[]
    check = Assert(x, x)
    target = NoOp() ^check
  )");
}

TEST(Step, KeepsButDoesNotTrustTheShapeOfAVariable) {
  constexpr char kRead[] = R"(
    v = VarHandleOp(dtype=f32, shape=[2])
    read = ReadVariableOp(v, dtype=f32)
    size = Size(read)
  )";
  ExpectStep(std::string(kRead) + "y = Neg(Identity(size))", {"y"},
             std::string(kRead) + "y = Neg(size)");
}

TEST(Step, TrustsTheTracedShapeOfAnArgument) {
  GraphDef graph = Placed(R"(
    a = _Arg(T=f32, index=0)
    r = _Retval(Size(a), index=0)
  )");
  ExpectUnchanged(graph, {"a", "r"});
  NodeDef& argument = *graph.mutable_node(0);
  (*argument.mutable_attr())["_output_shapes"] =
      FromText<AttrValue>("list { shape { dim { size: 2 } } }");
  const auto result = Must(OptimizeStep(graph, {"a", "r"}));
  ASSERT_TRUE(result.has_value());
  ASSERT_EQ(result->node_size(), 3);
  EXPECT_EQ(result->node(0).DebugString(), argument.DebugString());
  EXPECT_EQ(result->node(1).op(), "Const");
}

TEST(Step, TakesTheDefaultOfWhatIsNotFed) {
  constexpr char kDefault[] = R"(
    p = PlaceholderWithDefault(1.0, shape=[])
    minus = Neg(p)
    y = Relu(minus)
  )";
  ExpectStep(kDefault, {"y"}, "minus = -1.0\n y = Relu(minus)");
  ExpectUnchanged(Placed(kDefault), {"p", "y"});
}

TEST(Step, KeepsTheInterfaceOfAFunction) {
  ExpectStep(R"(
    a = _Arg(T=f32, index=0)
    unused = _Arg(T=f32, index=1)
    r = _Retval(StopGradient(a), index=0)
  )",
             {"a", "unused", "r"}, R"(
    a = _Arg(T=f32, index=0)
    unused = _Arg(T=f32, index=1)
    r = _Retval(a, index=0)
  )");
}

TEST(Step, LeavesTheLibraryAndItsCalls) {
  constexpr char kLibrary[] = R"(
    func copy(v: f32, unused: f32) {
      w = Identity(v)
      return w
    }
    x: f32
    y = Relu(call, T=f32)
  )";
  ExpectStep(std::string(kLibrary) + "call = copy(Identity(x), x)", {"x", "y"},
             std::string(kLibrary) + "call = copy(x, x)");
}

TEST(Step, TakesAFunctionWithoutItsBodyToHaveEffects) {
  GraphDef graph = Placed(R"(
    func draw(v: f32) {
      w = Tanh(v)
      return w
    }
    x: f32
    first = draw(x)
    second = draw(x)
    check = PartitionedCall(x, f=draw)
    y = Sub(first, second, T=f32) ^check
  )");
  FunctionDef& function = *graph.mutable_library()->mutable_function(0);
  function.clear_node_def();
  function.clear_ret();
  ExpectUnchanged(graph, {"x", "y"});
}

TEST(Step, KeepsACopyBetweenDevices) {
  ExpectUnchanged(Placed(R"(
    x: f32
    copy = Identity(x) @/device:CPU:1
    y = Relu(copy)
  )"),
                  {"x", "y"});
}

TEST(Step, StandsAsideUnlessEveryNodeIsOnACpu) {
  ExpectUnchanged(MakeGraph("x: f32 @/cpu:0\n y = Relu(Identity(x))"), {"y"});
  for (const std::string device :
       {"/device:GPU:0", "/job:cpu/gpu:1", "/device:XLA_CPU:0"}) {
    EXPECT_TRUE(
        Fails(OptimizeStep(Placed("x: f32\n y = Relu(x) @" + device), {"y"}),
              {"node 'y' is on", device}));
  }
}

}  // namespace
}  // namespace graft
