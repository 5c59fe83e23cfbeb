// Loading a library, and the notation of its files.

#include "optimizers/composite/library.h"

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "graph/eval/executor.h"
#include "optimizers/composite/decompose.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

std::string File(const std::string& signature, const std::string& fields) {
  return "version: 1 composite { signature: \"" + signature + "\" " + fields +
         " }";
}

std::string Function(const std::string& name, const std::string& op) {
  return "function { signature { name: '" + name + R"('
      input_arg { name: 'x' type: DT_FLOAT }
      output_arg { name: 'y' type: DT_FLOAT } }
    node_def { name: 'n' input: 'x' op: ')" +
         op + R"(' attr { key: 'T' value { type: DT_FLOAT } } }
    ret { key: 'y' value: 'n:y:0' } })";
}

TEST(CompositeLibrary, ErrorsNameTheFileAndTheFunction) {
  const std::string unary =
      "Up(x: $T) -> (y: $T) [T: type, mode: string = 'a']";
  const auto let = [&](const std::string& statement) {
    return File(unary, "let: \"" + statement + "\"");
  };
  std::string doubling = "let: 'a0 = x' ";
  for (int i = 0; i < 40; ++i) {
    absl::StrAppend(&doubling, "let: 'a", i + 1, " = [a", i, ", a", i, "]' ");
  }
  const std::pair<std::string, std::string> cases[] = {
      {File(unary, doubling + "let: 'y = a40[0]'"), "over 16384 items"},
      {File(unary, "lett: 'y = x'"), "lett"},
      {File("Up(x: real) -> ()", ""), "a dtype"},
      {"version: 1 composite { op: 'Up' }", "needs a signature"},
      {let("y = Neg(x"), "expected ')'"},
      {let("y = Neg(x) x"), "expected the end"},
      {let("y = Mul(x, 1.2.3)"), "expected a value"},
      {let("y = " + std::string(100, '[')), "too deeply"},
      {let("y = Nag(x)"), "no op 'Nag'"},
      {let("y = Neg(z)"), "'z' is not defined"},
      {let("x = Neg(x)"), "defined twice"},
      {let("z = x"), "output 'y'"},
      {let("y = Sub(x)"), "takes 2 operand"},
      {let("y = Neg([x, x])"), "one tensor, not 2"},
      {let("y = x[1]"), "outside a list of 1"},
      {let("y = fold(AddV2, [])"), "not empty"},
      {let("y = Neg(x, fast=true)"), "no attribute 'fast'"},
      {let("y = Mul(x, $scale)"), "'$scale'"},
      {let("y = Reshape(x, [0.5], Tshape=int32)"), "is no int32"},
      {let("y = Reshape(x, [4294967296])"), "is no int32"},
      {let("y = AddV2(x, Less(x, x))"), "is bool"},
      {let("y = IsNan(x)"), "is bool"},
      {let("y = BiasAdd(x, x, data_format='CHW')"), "'CHW'"},
      {let("y = Up(x)"), "recursive: Up -> Up"},
      {File(unary, "variant { when: 'style = 1' }"), "no attribute 'style'"},
      {File(unary, "variant { when: 'mode = 1' }"), "attribute 'mode'"},
      {File(unary, "variant { when: 'mode[0] = 1' }"), "not a list"},
      {File(unary, "variant { let: 'y = x' } variant {}"), "output 'y'"},
      {Function("Up", "Neg") + let("y = x"), "defined twice"},
      {Function("Up", "Way") + Function("Way", "Up"),
       "recursive: Up -> Way -> Up"},
      {Function("Up", "LogicalNot"), "must be bool"},
      {Function("Up", "Nag"), "no such op"},
  };
  for (const auto& [text, reason] : cases) {
    const auto library = CompositeLibrary::FromText(text, "my.pbtxt");
    EXPECT_TRUE(Fails(library, {"my.pbtxt", "'Up'", reason})) << text;
    EXPECT_LT(library.status().message().size(), 250) << library.status();
  }
}

TEST(CompositeLibrary, ForwardsAStringThatHasNoDefault) {
  const CompositeLibrary library = Must(CompositeLibrary::FromText(
      File("Up(x: float32) -> (y: float32) [format: string]",
           "let: 'y = BiasAdd(x, x, data_format=$format)'")));
  Must(DecomposeGraph(MakeGraph("y = Up(1.0, format='NCHW')"), library));
  EXPECT_TRUE(
      Fails(DecomposeGraph(MakeGraph("y = Up(1.0, format='')"), library),
            {"'Up'", "'data_format' is ''"}));
}

TEST(CompositeLibrary, AKnownOpKeepsItsInterface) {
  EXPECT_TRUE(Fails(CompositeLibrary::FromText(Function("Sub", "Neg")),
                    {"'Sub'", "other inputs"}));
}

TEST(CompositeLibrary, ChecksTheVersion) {
  const auto load = [](const char* text) {
    return CompositeLibrary::FromText(text, "my.pbtxt");
  };
  EXPECT_TRUE(Fails(load("version: 2 novelty {}"), {"my.pbtxt", "version 2"}));
  EXPECT_TRUE(Fails(load("composite { op: 'Neg' }"), {"`version: 1`"}));
  EXPECT_TRUE(Fails(load("# Nothing yet."), {"my.pbtxt", "empty"}));
}

TEST(CompositeLibrary, ReadsTheFilesOfAFolder) {
  const std::string folder = testing::TempDir() + "/library";
  const auto load = [&] { return CompositeLibrary::FromFolder(folder); };
  std::filesystem::remove_all(folder);
  EXPECT_TRUE(Fails(load(), {folder, "cannot read"}));
  std::filesystem::create_directory(folder);
  std::ofstream(folder + "/notes.txt") << "Not a library.";
  EXPECT_TRUE(Fails(load(), {folder, "empty"}));
  std::ofstream(folder + "/a.pbtxt") << Function("Up", "Way");
  std::ofstream(folder + "/b.pbtxt") << Function("Way", "Neg");
  EXPECT_EQ(Must(load()).ops(), std::vector<std::string>({"Up", "Way"}));
  std::ofstream(folder + "/c.pbtxt") << Function("Way", "Abs");
  EXPECT_TRUE(Fails(load(), {"c.pbtxt", "'Way'", "twice", "b.pbtxt"}));
}

TEST(CompositeLibrary, BodiesMayUseCustomOps) {
  OpRegistry custom;
  Must(custom.Register(FromText<OpDef>(R"(
    name: 'Mine' input_arg { name: 'x' type: DT_FLOAT }
    output_arg { name: 'y' type: DT_FLOAT })")));
  const CompositeLibrary library =
      Must(CompositeLibrary::FromText(Function("Up", "Mine"), "", &custom));
  const GraphDef graph =
      Must(DecomposeGraph(MakeGraph("x: f32\n y = Up(x)"), library));
  EXPECT_EQ(graph.node(1).op(), "Mine");
}

TEST(CompositeLibrary, ChoosesBuiltinsByOp) {
  const CompositeLibrary none;
  const CompositeLibrary chosen = Must(none.WithBuiltins({"FusedBatchNorm"}));
  EXPECT_TRUE(chosen.Decomposes("FusedBatchNormV3"));
  EXPECT_FALSE(chosen.Decomposes("Softplus"));
  EXPECT_TRUE(Fails(none.WithBuiltins({"Softpus"}), {"'Softpus'", "Softplus"}));
  const CompositeLibrary circular = Must(CompositeLibrary::FromText(
      "version: 1 composite { op: 'Sqrt' let: 'y = Mul(x, Rsqrt(x))' }"));
  EXPECT_TRUE(Fails(circular.WithBuiltins({"Rsqrt"}), {"recursive"}));
}

TEST(CompositeLibrary, EvaluatesEveryFormOfExpression) {
  const std::string attrs =
      "[T: type, k: int = 2, f: float = 0.5, is: list(int) = [2, 1], "
      "s: shape = [1, 2], b: bool = true, fs: list(float) = [1.5, 2]]";
  const std::pair<std::string, std::string> cases[] = {
      {"x", "f32[2]{1, 4}"},
      {"7", "f32[]{7}"},
      {"Mul(x, $k)", "f32[2]{2, 8}"},
      {"Mul($f, x)", "f32[2]{0.5, 2}"},
      {"Mul(x, $fs)", "f32[2]{1.5, 8}"},
      {"AddV2(x, [1, -0.5])", "f32[2]{2, 3.5}"},
      {"Reshape(x, $is)", "f32[2,1]{1, 4}"},
      {"Reshape(x, $s)", "f32[1,2]{1, 4}"},
      {"Tile(x, [2])", "f32[4]{1, 4, 1, 4}"},
      {"Sum(x, -1, keep_dims=$b)", "f32[1]{5}"},
      {"SelectV2(false, x, 0)", "f32[2]{0, 0}"},
      {"Cast(Equal('a, b', 'a, b'), DstT=$T)", "f32[]{1}"},
      {"ConcatV2([x, Neg(x)], 0)", "f32[4]{1, 4, -1, -4}"},
      {"Unpack(x, num=$k)[-1]", "f32[]{4}"},
      {"fold(Sub, [x, x, x])", "f32[2]{-1, -4}"},
  };
  for (const auto& [expression, expected] : cases) {
    SCOPED_TRACE(expression);
    const CompositeLibrary library = Must(CompositeLibrary::FromText(File(
        "Up(x: $T) -> (y: $T) " + attrs, "let: \"y = " + expression + "\"")));
    const GraphDef graph =
        Must(DecomposeGraph(MakeGraph("y = Up(f32[2]{1, 4}, T=f32)"), library));
    EXPECT_EQ(Must(Execute(graph, {}, {"y"}))[0].DebugString(),
              MakeTensor(expected).DebugString());
  }
}

}  // namespace
}  // namespace graft
