#include "graph/diff.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/normalize.h"
#include "graph/tensor.h"
#include "gtest/gtest.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

GraphDef Graph(const std::string& text) { return FromText<GraphDef>(text); }

std::string Lines(GraphDef a, GraphDef b, const OpRegistry* ops = nullptr) {
  return absl::StrJoin(Diff(std::move(a), std::move(b), ops), "\n",
                       absl::StreamFormatter());
}

std::string NodeWith(const std::string& fields, const std::string& op = "Foo") {
  return absl::StrCat("node { name: 'n' op: '", op, "' ", fields, " }");
}

std::string Value(const std::string& value) {
  return NodeWith(absl::StrCat("attr { key: 'v' value { ", value, " } }"));
}

std::string TensorText(const std::string& dtype, int64_t size,
                       const std::string& elements) {
  return absl::StrCat("tensor { dtype: DT_", dtype,
                      " tensor_shape { dim { size: ", size, " } } ", elements,
                      " }");
}

std::string Vector(const std::string& dtype, int64_t size,
                   const std::string& elements) {
  return Value(TensorText(dtype, size, elements));
}

std::string Function(const std::string& fields,
                     const std::string& signature = "") {
  return absl::StrCat("library { function { signature { name: 'f' ", signature,
                      " } ", fields, " } }");
}

TEST(Diff, IgnoresSpelling) {
  const std::string dense = TensorText("INT8", 2, R"(tensor_content: '\1\1')");
  const std::string compact = TensorText("INT8", 2, "int_val: 1");
  const std::string with_default =
      "attr { name: 'k' type: 'int' default_value { i: 3 } }";
  // clang-format off
  const std::pair<std::string, std::string> kEqual[] = {
      {"node { name: 'a' } node { name: 'b' }", "node { name: 'b' } node { name: 'a' }"},
      {"node { name: 'a' op: 'X' } node { name: 'a' op: 'Y' }", "node { name: 'a' op: 'Y' } node { name: 'a' op: 'X' }"},
      {NodeWith("input: ['x:0', '^b', '^a', '^b']"), NodeWith("input: ['^a', 'x', '^b']")},
      {NodeWith("attr { key: 'transpose_a' value { b: false } }", "MatMul"), NodeWith("", "MatMul")},
      {NodeWith("attr { key: 'k' value { i: 3 } }", "f") + Function("", with_default),
       NodeWith("", "f") + Function("", with_default)},
      {NodeWith("experimental_debug_info { original_node_names: 'x' }") + "debug_info { files: 'a.py' }", NodeWith("")},
      {"library {} versions {}", ""},
      {"library { function { signature { name: 'f' } } function { signature { name: 'g' } } }",
       "library { function { signature { name: 'g' } } function { signature { name: 'f' } } }"},
      {"library { gradient { function_name: 'f' } gradient { function_name: 'g' } }",
       "library { gradient { function_name: 'g' } gradient { function_name: 'f' } }"},
      {Function("node_def { name: 'a' input: ['^x', '^y'] } node_def { name: 'b' }"),
       Function("node_def { name: 'b' } node_def { name: 'a' input: ['^y', '^x'] }")},
      {Function("arg_attr { key: 0 value {} }"), Function("")},
      {Value(""), Value("list {}")},
      {Value("f: nan"), Value("f: -nan")},
      {Value(dense), Value(compact)},
      {Value("list { " + dense + " }"), Value("list { " + compact + " }")},
      {Value("func { attr { key: 'k' value { " + dense + " } } }"), Value("func { attr { key: 'k' value { " + compact + " } } }")},
      {Vector("FLOAT", 3, ""), Vector("FLOAT", 3, "float_val: [0, 0, 0]")},
      {Vector("INT32", 3, "int_val: [1, 2]"), Vector("INT32", 3, "int_val: [1, 2, 2]")},
      {Vector("FLOAT", 1, "float_val: nan"), Vector("FLOAT", 1, R"(tensor_content: '\1\0\200\377')")},
      {Vector("DOUBLE", 1, "double_val: nan"), Vector("DOUBLE", 1, "double_val: -nan")},
      {Vector("HALF", 1, "half_val: 0x7C01"), Vector("HALF", 1, "half_val: 0xFE00")},
      {Vector("BFLOAT16", 1, "half_val: 0x7F81"), Vector("BFLOAT16", 1, "half_val: 0xFFC0")},
      {Vector("BOOL", 1, "bool_val: true"), Vector("BOOL", 1, R"(tensor_content: '\2')")},
      {Vector("INT4", 1, "int_val: -1"), Vector("INT4", 1, R"(tensor_content: '\17')")},
      {Vector("STRING", 2, "string_val: 'ab'"), Vector("STRING", 2, R"(tensor_content: '\2\2abab')")},
      {Vector("UINT8", 1LL << 40, "int_val: 7"), Vector("UINT8", 1LL << 40, "int_val: [7, 7]")},
  };
  // clang-format on
  for (const auto& [a, b] : kEqual) {
    SCOPED_TRACE(a);
    EXPECT_EQ(Lines(Graph(a), Graph(b)), "");
    const GraphDef normal = Normalize(Graph(a));
    EXPECT_EQ(normal.DebugString(), Normalize(Graph(b)).DebugString());
    EXPECT_EQ(normal.DebugString(), Normalize(normal).DebugString());
  }
}

TEST(Diff, NamesTheNodeAndTheField) {
  // clang-format off
  const struct { std::string a, b, expected; } kCases[] = {
      {NodeWith("", "Relu"), "", "node 'n': only in the first graph (op Relu)"},
      {"", Function("node_def {}"), "function 'f': only in the second graph (1 nodes)"},
      {NodeWith("", "Relu"), NodeWith("", "Tanh"), "node 'n': op: Relu vs Tanh"},
      {NodeWith("input: ['a', 'b']"), NodeWith("input: ['b', 'a']"), "node 'n': input 0: a vs b\nnode 'n': input 1: b vs a"},
      {NodeWith("input: 'a:1:0'"), NodeWith("input: 'a:1'"), "node 'n': input 0: a:1:0 vs a:1"},
      {R"(node { name: 'a\nb' op: 'X' })", "", R"(node 'a\nb': only in the first graph (op X))"},
      {NodeWith(R"(device: 'a\nb')"), NodeWith(""), R"(node 'n': device: a\nb vs (none))"},
      {NodeWith("input: '^a'"), NodeWith(""), "node 'n': control inputs: ^a vs (none)"},
      {NodeWith(""), NodeWith("device: '/gpu:0'"), "node 'n': device: (none) vs /gpu:0"},
      {NodeWith("experimental_type { type_id: TFT_ANY }"), NodeWith(""), "node 'n': full type: type_id: TFT_ANY vs (none)"},
      {NodeWith("attr { key: 'transpose_a' value { b: true } }", "MatMul"), NodeWith("", "MatMul"),
       "node 'n': attr transpose_a: b: true vs (none)"},
      {Value("f: 0"), Value("f: -0"), "node 'n': attr v: f: 0 vs f: -0"},
      {Vector("FLOAT", 2, "float_val: 0"), Vector("FLOAT", 2, "float_val: [0, -0]"), "node 'n': attr v, element 1: 0 vs -0"},
      {Vector("FLOAT", 1, "float_val: nan"), Vector("FLOAT", 1, "float_val: inf"), "node 'n': attr v, element 0: nan vs inf"},
      {Vector("STRING", 2, "string_val: 'a'"), Vector("STRING", 2, "string_val: ['a', 'b']"), "node 'n': attr v, element 1: \"a\" vs \"b\""},
      {Vector("INT64", 1, "int64_val: 9007199254740992"), Vector("INT64", 1, "int64_val: 9007199254740993"),
       "node 'n': attr v, element 0: 9007199254740992 vs 9007199254740993"},
      {Vector("UINT8", 1LL << 40, "int_val: 7"), Vector("UINT8", 1LL << 40, "int_val: [7, 7, 8]"), "node 'n': attr v, element 2: 7 vs 8"},
      {Vector("INT32", 1, ""), Vector("FLOAT", 2, ""), "node 'n': attr v: int32[1] {0} vs float32[2] {0, 0}"},
      {"versions { producer: 1 }", "", "graph: versions: producer: 1 vs (none)"},
      {"library { gradient { function_name: 'f' gradient_func: 'g' } }", "", "graph: gradient of f: g vs (none)"},
      {"library { registered_gradients { registered_op_type: 'X' gradient_func: 'g' } }", "", "graph: registered gradient of X: g vs (none)"},
      {Function("node_def { name: 'n' input: 'x:0' }"), Function("node_def { name: 'n' input: 'x' }"), "function 'f', node 'n': input 0: x:0 vs x"},
      {Function("", "is_stateful: true"), Function(""), "function 'f': signature: name: \"f\" is_stateful: true vs name: \"f\""},
      {Function("ret { key: 'y' value: 'a' }"), Function("ret { key: 'y' value: 'b' }"), "function 'f': result y: a vs b"},
      {Function("control_ret { key: 'c' value: 'a' }"), Function(""), "function 'f': control result c: a vs (none)"},
      {Function("attr { key: 'k' value { i: 1 } }"), Function(""), "function 'f': attr k: i: 1 vs (none)"},
      {Function("arg_attr { key: 1 value { attr { key: 'k' value { i: 1 } } } }"), Function(""), "function 'f': argument 1 attr k: i: 1 vs (none)"},
      {Function("resource_arg_unique_id { key: 1 value: 0 }"), Function(""), "function 'f': resource id of argument 1: 0 vs (none)"},
  };
  // clang-format on
  for (const auto& [a, b, expected] : kCases)
    EXPECT_EQ(Lines(Graph(a), Graph(b)), expected);
}

TEST(Diff, SeesFieldsThatTheSchemaLacks) {
  const GraphDef plain = Graph(NodeWith(""));
  GraphDef newer = plain;
  ASSERT_TRUE(newer.mutable_node(0)->MergeFromString("\xF8\x01\x05"));
  EXPECT_EQ(Lines(plain, newer), "node 'n': unknown fields: (none) vs 31: 5");
}

TEST(Diff, SeesSuchFieldsInArgumentsAndInTheShapesOfTensors) {
  const GraphDef plain = Graph(Vector("INT32", 1, "") + Function(""));
  GraphDef newer = plain;
  FunctionDef& function = *newer.mutable_library()->mutable_function(0);
  ASSERT_TRUE(
      (*function.mutable_arg_attr())[0].MergeFromString("\xF8\x01\x05"));
  EXPECT_EQ(Lines(plain, newer),
            "function 'f': argument 0 unknown fields: (none) vs 31: 5");

  newer = plain;
  AttrValue& value = newer.mutable_node(0)->mutable_attr()->at("v");
  ASSERT_TRUE(value.mutable_tensor()->mutable_tensor_shape()->MergeFromString(
      "\xF8\x01\x05"));
  EXPECT_TRUE(absl::StrContains(Lines(plain, newer), "31: 5"));
}

TEST(Diff, TakesDefaultsFromCustomOps) {
  OpRegistry ops;
  Must(ops.Register(FromText<OpDef>(
      "name: 'Foo' attr { name: 'v' type: 'int' default_value { i: 3 } }")));
  EXPECT_EQ(Lines(Graph(Value("i: 3")), Graph(NodeWith("")), &ops), "");
  EXPECT_NE(Lines(Graph(Value("i: 3")), Graph(NodeWith(""))), "");
}

TEST(Diff, ShowsOnlyTheDifferingPartOfALongValue) {
  const std::string padding(5000, 'x');
  const std::string line =
      Lines(Graph(Value("s: '" + padding + "LEFT" + padding + "'")),
            Graph(Value("s: '" + padding + "RIGHT" + padding + "'")));
  EXPECT_LT(line.size(), 220);
  EXPECT_TRUE(absl::StrContains(line, "xLEFTx") &&
              absl::StrContains(line, "xRIGHTx"))
      << line;
}

TEST(Diff, ComparesMalformedTensorsAsWritten) {
  const std::string odd = Vector("FLOAT", 2, "tensor_content: 'abc'");
  EXPECT_EQ(Lines(Graph(odd), Graph(odd)), "");
  EXPECT_NE(
      Lines(Graph(odd), Graph(Vector("FLOAT", 2, "tensor_content: 'abd'"))),
      "");
}

TEST(Normalize, KeepsTheValueOfACompactConstantInAFewBytes) {
  const GraphDef graph =
      Graph(Vector("FLOAT", 1LL << 38, "float_val: [1, 2, 2]"));
  const GraphDef normal = Normalize(graph);
  EXPECT_LT(normal.ByteSizeLong(), graph.ByteSizeLong());
  EXPECT_TRUE(Must(Tensor::FromProto(normal.node(0).attr().at("v").tensor())) ==
              Must(Tensor::FromProto(graph.node(0).attr().at("v").tensor())));
}

}  // namespace
}  // namespace graft
