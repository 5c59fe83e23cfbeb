#include "gmock/gmock.h"
#include "tests/support/sandbox.h"

namespace graft {
namespace {

using testing::HasSubstr;

TEST(GraphDiff, ComparesByStructureOrByResults) {
  const Sandbox box("graph_diff");
  box.AddGraph("sum.pb", "x: f32[?,3]\n y = AddV2(x, x)\n z = Neg(y)");
  box.AddGraph("sum.pbtxt", "x: f32[?,3]\n y = AddV2(x, x)\n z = Neg(y)");
  box.AddGraph("double.pb", "x: f32[?,3]\n y = Mul(x, 2.0)\n z = Neg(y)");
  box.AddGraph("square.pb", "x: f32[?,3]\n y = Mul(x, x)\n z = Neg(y)");
  box.AddGraph("print.pb", "x: str[]\n y = ReadFile(x)");
  Must(WriteFile(
      box.Path("set.pbtxt"),
      "node { name: 'n' op: 'Custom' attr { key: 'k' value { i: 3 } } }"));
  Must(WriteFile(box.Path("unset.pbtxt"), "node { name: 'n' op: 'Custom' }"));
  Must(WriteFile(box.Path("ops.pbtxt"),
                 "op { name: 'Custom' attr { name: 'k' type: 'int' "
                 "default_value { i: 3 } } }"));

  // clang-format off
  const struct { const char* arguments; int code; const char *out, *err; } kCases[] = {
      {"sum.pb sum.pbtxt", 0, "", ""},
      {"sum.pb square.pb", 1, "node 'y': op: AddV2 vs Mul\n", ""},
      {"sum.pb double.pb --max_differences=1", 1, "node 'y': op: AddV2 vs Mul\n... and 2 more\n", ""},
      {"set.pbtxt unset.pbtxt", 1, "node 'n': attr k", ""},
      {"set.pbtxt unset.pbtxt --op_defs=ops.pbtxt", 0, "", ""},
      {"sum.pb double.pb --run", 0, "verified", ""},
      {"sum.pb double.pb --run --sample_shape=x=5,3 --seed=7", 0, "x[5,3]", ""},
      {"sum.pb square.pb --run", 1, "fetch 'z", ""},
      {"sum.pb square.pb --run --fetch=y", 1, "fetch 'y", ""},
      {"sum.pb square.pb --run --feed=y --sample_shape=y=2,3", 0, "verified", ""},
      {"print.pb print.pb --run", 1, "", "not verified"},
      {"sum.pb missing.pb", 1, "", "missing.pb"},
      {"sum.pb", 2, "", "graph_diff"},
      {"sum.pb sum.pb --fetch=y", 2, "", "--fetch needs --run"},
      {"sum.pb sum.pb --run --sample_shape=x", 2, "", "--sample_shape"},
  };
  // clang-format on
  for (const auto& [arguments, code, out, err] : kCases) {
    SCOPED_TRACE(arguments);
    const Sandbox::Result result = box.Run(arguments);
    EXPECT_EQ(result.code, code);
    EXPECT_THAT(result.out, HasSubstr(out));
    EXPECT_THAT(result.err, HasSubstr(err));
    EXPECT_EQ(result.out.empty(), *out == '\0');
    EXPECT_EQ(result.err.empty(), *err == '\0') << result.err;
  }
}

}  // namespace
}  // namespace graft
