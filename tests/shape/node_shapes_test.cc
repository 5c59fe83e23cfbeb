// One node at a time, as a caller with its own IR sees it.
#include "shape/node_shapes.h"

#include <random>
#include <string>
#include <vector>

#include "graph/ops/signature.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

std::string ShapesOf(const NodeShapes& result) {
  std::string text;
  for (const TensorInfo& output : result.outputs) {
    absl::StrAppend(&text, DTypeName(output.dtype), output.shape.ToString());
  }
  return text;
}

NodeQuery Query(const char* op, const std::vector<Shape>& inputs,
                std::initializer_list<NamedAttr> attrs = {{"T", DT_FLOAT}}) {
  NodeQuery query{.name = "n", .op = op};
  for (const Shape& shape : inputs) query.inputs.push_back({.shape = shape});
  for (const auto& [name, value] : attrs)
    query.attrs[std::string(name)] = value;
  return query;
}

TEST(InferNode, TakesAttributesFromANodeDefOrTheCaller) {
  const GraphDef graph =
      MakeGraph("a: f32\ny = MatMul(a, a, transpose_b=true)");
  NodeQuery query = QueryFor(graph.node(1));
  query.inputs = {{.shape = {Dim(), 3}}, {.shape = {5, 3}}};
  EXPECT_EQ(ShapesOf(InferNode(query)), "float32[?,5]");
  EXPECT_EQ(ShapesOf(InferNode(Query("MatMul", {{2, 3}, {3, 4}}))),
            "float32[2,4]");
}

TEST(InferNode, ACallbackMaySupplyTheDtype) {
  NodeQuery query = Query("Relu", {{2}}, {});
  query.output_dtype = [](int) { return DT_DOUBLE; };
  EXPECT_EQ(ShapesOf(InferNode(query)), "float64[2]");
}

TEST(InferNode, ReadsAndWritesHandleData) {
  const NodeShapes handle = InferNode(
      Query("VarHandleOp", {},
            {{"dtype", DT_HALF}, {"shape", Shape{4, Dim()}.ToProto()}}));
  ASSERT_NE(handle.outputs[0].handle, nullptr);
  EXPECT_EQ(handle.outputs[0].handle->items[0].dtype, DT_HALF);
  NodeQuery read = Query("ReadVariableOp", {}, {{"dtype", DT_HALF}});
  read.inputs = handle.outputs;
  EXPECT_EQ(ShapesOf(InferNode(read)), "float16[4,?]");
}

TEST(InferNode, EvaluatesOnlyWhatIsAskedForAndOnlyOnce) {
  std::vector<int> asked;
  const auto with_values = [&](NodeQuery query) {
    asked.clear();
    query.constant_value = [&](int input) {
      asked.push_back(input);
      return MakeTensor("1");
    };
    return ShapesOf(InferNode(query));
  };
  EXPECT_EQ(with_values(Query("Sum", {{2, 3}, Shape()})), "float32[2]");
  EXPECT_EQ(asked, std::vector{1});
  EXPECT_EQ(with_values(Query("AddV2", {{2}, {2}}, {{"T", DT_INT32}})),
            "int32[2]");
  EXPECT_TRUE(asked.empty());
}

TEST(InferNode, RunsAgainUntilNothingNewArrives) {
  // The sizes are of use only once the axis is known.
  NodeQuery query = Query("SplitV", {{2, 5}, {2}, Shape::Scalar()},
                          {{"T", DT_FLOAT}, {"num_split", 2}});
  std::vector<int> asked;
  query.constant_value = [&](int input) {
    asked.push_back(input);
    return MakeTensor(input == 2 ? "1" : "[1, 4]");
  };
  EXPECT_EQ(ShapesOf(InferNode(query)), "float32[2,1]float32[2,4]");
  EXPECT_EQ(asked, (std::vector{2, 1}));
}

TEST(InferNode, ReadsAnInputAsAPartialShape) {
  NodeQuery query = Query("Fill", {Shape(), Shape::Scalar()});
  query.constant_value = [](int) { return std::nullopt; };
  query.value_as_shape = [](int input) {
    EXPECT_EQ(input, 0);
    return Shape{Dim(), 7};
  };
  EXPECT_EQ(ShapesOf(InferNode(query)), "float32[?,7]");
}

TEST(InferNode, TellsItsFailuresApart) {
  NodeQuery unknown = Query("Mystery", {{2}});
  unknown.num_outputs = 2;
  const NodeShapes unregistered = InferNode(unknown);
  EXPECT_TRUE(absl::IsNotFound(unregistered.status));
  ASSERT_EQ(unregistered.outputs.size(), 2U);
  EXPECT_FALSE(unregistered.outputs[1].shape.has_rank());

  const NodeShapes no_function = InferNode(
      Query("ParseTensor", {Shape::Scalar()}, {{"out_type", DT_FLOAT}}));
  EXPECT_TRUE(absl::IsUnimplemented(no_function.status));
  EXPECT_EQ(ShapesOf(no_function), "float32?");

  const NodeShapes mismatch = InferNode(Query("MatMul", {{2, 3}, {4, 5}}));
  EXPECT_TRUE(absl::IsInvalidArgument(mismatch.status));
  EXPECT_TRUE(Fails(mismatch.status, {"node 'n'", "[2,3]", "[4,5]"}));
  EXPECT_EQ(ShapesOf(mismatch), "float32?");
}

TEST(InferNode, AnOverflowingShapeIsUnknown) {
  const NodeShapes result = InferNode(Query("Diag", {{int64_t{1} << 40}}));
  EXPECT_TRUE(result.status.ok());
  EXPECT_EQ(ShapesOf(result), "float32?");
}

TEST(InferNode, IgnoresASinkSuffix) {
  for (const char* op : {"Relu.sink", "Relu.Sink"}) {
    EXPECT_EQ(ShapesOf(InferNode(Query(op, {{2}}))), "float32[2]");
  }
}

TEST(InferNode, UsesTheProducerVersionAndASingleHint) {
  NodeQuery placeholder = Query(
      "Placeholder", {}, {{"dtype", DT_FLOAT}, {"shape", TensorShapeProto()}});
  EXPECT_EQ(ShapesOf(InferNode(placeholder)), "float32[]");
  placeholder.producer_version = 21;
  EXPECT_EQ(ShapesOf(InferNode(placeholder)), "float32?");

  NodeQuery arg = Query("_Arg", {});
  for (const auto& [hint, shape] :
       {std::pair("[[2,3]]", "float32[2,3]"), {"[[2], [3]]", "float32?"}}) {
    arg.attrs["_output_shapes"] = Must(ParseAttrValue("list(shape)", hint));
    EXPECT_EQ(ShapesOf(InferNode(arg)), shape);
  }
}

TEST(InferNode, RunsACustomFunction) {
  OpRegistry ops;
  Must(ops.Register(Must(ParseSignature("Zeros(sizes: int32) -> (y: bool)"))));
  ShapeRegistry shapes;
  Must(shapes.Register("Zeros", [](InferenceContext& c) {
    c.set_output(0, c.InputAsShape(0));
  }));
  NodeQuery query = Query("Zeros", {{2}}, {});
  query.custom_ops = &ops;
  query.custom_shapes = &shapes;
  query.constant_value = [](int) { return MakeTensor("[4, 5]"); };
  EXPECT_EQ(ShapesOf(InferNode(query)), "bool[4,5]");
}

// Makes operands and attributes that fit a signature's kinds, and nothing more.
class Nonsense {
 public:
  NodeQuery For(const OpDef& signature) {
    NodeQuery query{.op = signature.name()};
    for (const OpDef::AttrDef& attr : signature.attr()) {
      if (!attr.has_default_value() || Below(2) == 0) {
        query.attrs[attr.name()] = Attr(attr);
      }
    }
    for (const OpDef::ArgDef& arg : signature.output_arg()) {
      if (!arg.number_attr().empty())
        query.attrs[arg.number_attr()].set_i(Below(4));
    }
    for (int n = signature.input_arg_size() + Below(2); n > 0; --n) {
      query.inputs.push_back(Input());
    }
    return query;
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  int64_t Number() {
    constexpr int64_t kEdges[] = {
        -1, -1, -3, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, INT64_MIN / 2};
    return Below(4) == 0 ? kEdges[Below(std::size(kEdges))] : Below(4);
  }
  Dim Size() {
    const int64_t size = Number();
    return size < 0 ? Dim() : size;
  }
  Shape AnyShape() {
    if (Below(8) == 0) return {};
    Dims sizes(Below(2) == 0 ? 4 : Below(6));
    for (Dim& size : sizes) size = Size();
    return sizes;
  }
  TensorInfo Input() {
    if (Below(2) == 0) return {.dtype = DT_FLOAT, .shape = AnyShape()};
    Dims values(Below(2) == 0 ? 1 : Below(5));
    for (Dim& value : values) value = Number();
    const bool scalar = values.size() == 1 && Below(2) == 0;
    return {DT_INT64, scalar ? Shape::Scalar() : Shape{std::ssize(values)},
            values};
  }
  AttrValue Attr(const OpDef::AttrDef& attr) {
    const auto& choices = attr.allowed_values().list().s();
    if (!choices.empty()) return MakeAttr(choices[Below(choices.size())]);
    if (attr.type() == "int") return MakeAttr(Number());
    if (attr.type() == "bool") return MakeAttr(Below(2) == 0);
    if (attr.type() == "type") return MakeAttr(DT_INT64);
    if (attr.type() == "shape") return MakeAttr(AnyShape().ToProto());
    Ints numbers(Below(2) == 0 ? 4 : Below(9));
    for (int64_t& number : numbers) number = Below(2) == 0 ? 1 : Number();
    return MakeAttr(IntSpan(numbers));
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  std::mt19937 random_{1};
};

TEST(InferNode, EveryFunctionGivesValidShapesForAnyInput) {
  Nonsense nonsense;
  int functions = 0;
  for (int i = 0; i < kNumBuiltinOps; ++i) {
    if (!HasShapeFunction(static_cast<Op>(i))) continue;
    ++functions;
    const OpDef signature = BuiltinOpInfo(static_cast<Op>(i)).signature;
    for (int trial = 0; trial < 40; ++trial) {
      for (const TensorInfo& output :
           InferNode(nonsense.For(signature)).outputs) {
        const std::optional<Ints> sizes = output.shape.ToInts();
        ASSERT_TRUE(!sizes || ElementCount(*sizes)) << signature.name();
        ASSERT_TRUE(!output.values ||
                    ElementCount(*sizes) == std::ssize(*output.values))
            << signature.name();
      }
    }
  }
  EXPECT_GE(functions, 400);
}

}  // namespace
}  // namespace graft
