// How graph_optimize is told about composites.

#include <cstdlib>
#include <filesystem>

#include "tests/support/sandbox.h"

namespace graft {
namespace {

TEST(CompositeFlags, ChooseTheLibraryAndTheBuiltins) {
  constexpr char kVariable[] = "TF_MLIR_TFR_LIB_DIR";
  const std::string examples = std::filesystem::absolute("examples/composites");
  const Sandbox box("graph_optimize");
  box.AddGraph("in.pb",
               "x: f32\n y = Softsign(MyAddN(x, x, N=2, T=f32), T=f32)");
  const auto run = [&](const std::string& flags) {
    return box.Run("in.pb --fetch=y --output=- --output_format=pbtxt " + flags);
  };
  const auto keeps = [&](const std::string& flags, const std::string& op) {
    const Sandbox::Result result = run(flags);
    EXPECT_EQ(result.code, 0) << result.err;
    return absl::StrContains(result.out, "op: \"" + op + "\"");
  };
  unsetenv(kVariable);
  EXPECT_TRUE(keeps("", "MyAddN"));
  EXPECT_TRUE(keeps("", "Softsign"));
  EXPECT_FALSE(keeps("--decompose=Softsign", "Softsign"));
  EXPECT_FALSE(keeps("--decompose_library=" + examples, "MyAddN"));

  setenv(kVariable, examples.c_str(), 1);
  EXPECT_FALSE(keeps("", "MyAddN"));
  EXPECT_TRUE(keeps("--decompose_library=", "MyAddN"));
  const Sandbox::Result missing = run("--decompose_library=nowhere");
  EXPECT_EQ(missing.code, 1);
  EXPECT_TRUE(absl::StrContains(missing.err, "nowhere")) << missing.err;
}

}  // namespace
}  // namespace graft
