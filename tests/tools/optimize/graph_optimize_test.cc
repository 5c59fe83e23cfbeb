#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "gmock/gmock.h"
#include "graph/base/json.h"
#include "graph/base/printable.h"
#include "graph/io/model.h"
#include "gtest/gtest.h"
#include "optimizers/model/constant_text.h"
#include "tests/support/checkpoint_writer.h"
#include "tests/support/sandbox.h"
#include "tools/cli.h"
#include "tools/version.h"

namespace graft {
namespace {

using Ops = std::map<std::string, std::string>;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Ops OpsOf(const GraphDef& graph) {
  Ops ops;
  for (const NodeDef& def : graph.node()) ops[def.name()] = def.op();
  return ops;
}

class GraphOptimizeTest : public testing::Test {
 protected:
  GraphOptimizeTest() {
    box_.AddGraph("g.pbtxt", R"(
        x: f32[?]
        copy = Identity(x)
        y = Relu(copy)
        z = Tanh(copy)
    )");
  }

  // Returns the messages.
  std::string Succeed(const std::string& arguments) {
    const Sandbox::Result result = box_.Run(arguments);
    EXPECT_EQ(result.code, 0) << arguments << "\n" << result.err;
    return result.err;
  }
  Ops OpsIn(const std::string& name) {
    return OpsOf(Must(ReadGraph(box_.Path(name))));
  }

  // A SavedModel with y = x * w, and a signature that also changes w.
  std::string AddSavedModel() {
    SavedModel saved = FromText<SavedModel>(R"(meta_graphs {
        meta_info_def { tags: "serve" }
        signature_def { key: "serving_default" value {
          inputs { key: "in" value { name: "x:0" dtype: DT_FLOAT } }
          inputs { key: "unit" value { name: "u:0" dtype: DT_FLOAT } }
          outputs { key: "out" value { name: "y:0" dtype: DT_FLOAT } } } }
        signature_def { key: "learn" value {
          outputs { key: "done" value { name: "step" } } } } })");
    *saved.mutable_meta_graphs(0)->mutable_graph_def() = MakeGraph(R"(
        x: f32[?]
        u: f32[]
        w = VarHandleOp(dtype=f32, shape=[2])
        unsaved = VarHandleOp(dtype=f32, shape=[2])
        y = Mul(x, Mul(u, ReadVariableOp(w, dtype=f32)))
        step = AssignAddVariableOp(w, f32[2]{1})
    )");
    folder_.Put("saved_model.pb", saved.SerializeAsString());
    CheckpointWriter()
        .Add("w", MakeTensor("f32[2]{2, 3}"))
        .Write(folder_, "variables/variables");
    return folder_.Path();
  }

  // Runs on a pipe that stays empty until `wait` returns.
  std::string RunOnSlowInput(const std::string& rest,
                             const std::function<void()>& wait) {
    const std::string pipe = folder_.Path("pipe");
    EXPECT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    const std::jthread writer([&] {
      std::ofstream out(pipe);
      wait();
      out << Must(ReadFile(box_.Path("g.pbtxt")));
    });
    return Succeed(pipe + " --output=o.pb" + rest);
  }

  Sandbox box_{"graph_optimize"};
  ScratchFolder folder_;
};

TEST_F(GraphOptimizeTest, HintsAtFlagsThatWouldDoMore) {
  box_.AddGraph("cond.pbtxt", R"(
      x: f32[?]
      is_training: bool[]
      s = Switch(x, is_training)
      y = Merge(Tanh(s), Relu(s:1))
  )");
  EXPECT_THAT(Succeed("cond.pbtxt --output=o.pb"),
              HasSubstr("--constant=is_training=false"));
  EXPECT_THAT(Succeed("cond.pbtxt --output=o.pb --constant=is_training=false"),
              Not(HasSubstr("Hint")));

  box_.AddGraph("data.pbtxt", R"(
      range = RangeDataset(i64[]{0}, i64[]{9}, i64[]{1}, output_types=[i64], output_shapes=[[]])
      dataset = _Retval(range, index=0)
  )");
  EXPECT_THAT(Succeed("data.pbtxt --output=o.pb"), HasSubstr("tf_data"));
  EXPECT_THAT(Succeed("data.pbtxt --output=o.pb --passes=tf_data,default"),
              Not(HasSubstr("Hint")));
  EXPECT_THAT(Succeed("g.pbtxt --output=o.pb"), Not(HasSubstr("Hint")));
}

TEST_F(GraphOptimizeTest, OptimizesAndSaysWhatItDid) {
  EXPECT_THAT(
      Succeed("g.pbtxt --output=o.pb"),
      AllOf(HasSubstr("outputs: y, z\n"), ContainsRegex("Identity +1 +0\n"),
            ContainsRegex("nodes +4 +3\n"),
            ContainsRegex("bytes +[0-9]+ bytes")));
  EXPECT_EQ(OpsIn("o.pb"),
            (Ops{{"x", "Placeholder"}, {"y", "Relu"}, {"z", "Tanh"}}));
}

TEST_F(GraphOptimizeTest, TakesFlagsAsPeopleTypeThem) {
  for (const char* flags :
       {"--fetch='y, z'", "--fetch=y, z", "--fetch y,z", "-fetch=y --fetch=z",
        "--fetch=y,z --float-math=EXACT --nolist_passes"}) {
    Succeed(absl::StrCat("g.pbtxt --output o.pb ", flags));
    EXPECT_EQ(OpsIn("o.pb").size(), 3) << flags;
  }
  Succeed("g.pbtxt --output=o.pb --fetch=y --max_rewrites=0");
  EXPECT_EQ(OpsIn("o.pb")["copy"], "Identity");
}

TEST_F(GraphOptimizeTest, ConvertsInPlaceAndThroughStreams) {
  const std::string text = Must(ReadFile(box_.Path("g.pbtxt")));
  Succeed("g.pbtxt --output=g.pbtxt --passes=none");
  EXPECT_EQ(Must(ReadFile(box_.Path("g.pbtxt"))), text);
  const std::string piped = "- --output=- --passes=none <g.pbtxt";
  EXPECT_EQ(box_.Run(piped + " --output_format=pbtxt").out, text);
  GraphDef binary;
  ASSERT_TRUE(binary.ParseFromString(box_.Run(piped).out));
  EXPECT_EQ(binary.DebugString(), text);
}

TEST_F(GraphOptimizeTest, PathsAreTheUsersUnderBazelRun) {
  folder_.Put("theirs.pbtxt", Must(ReadFile(box_.Path("g.pbtxt"))));
  setenv("BUILD_WORKING_DIRECTORY", folder_.Path().c_str(), 1);
  Succeed("theirs.pbtxt --output=o.pb");
  unsetenv("BUILD_WORKING_DIRECTORY");
  EXPECT_THAT(folder_.Names(), testing::ElementsAre("o.pb", "theirs.pbtxt"));
}

TEST_F(GraphOptimizeTest, WritesEveryReport) {
  Succeed("g.pbtxt --output=o.pb --report=a,b.json --report=r.html");
  const Json report = Json::parse(Must(ReadFile(box_.Path("a,b.json"))));
  EXPECT_EQ(report["after"]["nodes"], 3);
  EXPECT_THAT(Must(ReadFile(box_.Path("r.html"))), HasSubstr("<html"));
}

TEST_F(GraphOptimizeTest, AFailureLeavesTheOutputWhole) {
  const struct {
    const char* arguments;
    int code;
    const char* cause;
  } cases[] = {
      {"", 2, "input is missing"},
      {"g.pbtxt other.pb", 2, "unexpected argument 'other.pb'"},
      {"g.pbtxt --fecth=y", 2, "did you mean '--fetch'"},
      {"g.pbtxt --logtostderr", 2, "unknown flag"},
      {"g.pbtxt --fetch", 2, "needs a value"},
      {"g.pbtxt --max_rewrites=many", 2, "a number"},
      {"g.pbtxt --float_math=slow", 2, "exact, inference, fast"},
      {"g.pbtxt --passes=constfodl", 2, "constfold"},
      {"g.pbtxt --constant=x", 2, "NAME=VALUE"},
      {"g.pbtxt --sample_shape=x=1", 2, "--sample_shape needs --verify"},
      {"g.pbtxt --input_shape=x", 2, "x"},
      {"g.pbtxt --output=", 2, "--output=FILE is missing"},
      {"g.pbtxt --output=o.mlir", 2, "graph_roundtrip"},
      {"g.pbtxt --report=o.pb", 2, "of its own"},
      {"g.json --report=./g.json", 2, "of its own"},
      {"g.pbtxt --report=r.json --report=./r.json", 2, "of its own"},
      {"g.pbtxt --report=r.json --report=r.txt", 2, ".json or .html"},
      {"g.pbtxt --fetch=y --signature=s", 1, "no signature 's'"},
      {"g.pbtxt --passes=none --output=dir/", 2, "needs freezing"},
      {"nowhere.pb", 1, "cannot read nowhere.pb"},
      {"'\x1b[2J.pb'", 1, "cannot read \\x1b[2J.pb"},
      {"g.pbtxt --fetch=cpoy", 1, "did you mean 'copy'"},
      {"g.pbtxt --tags=serve", 1, "no graph has the tags"},
      {"g.pbtxt --constant=x=high", 1, "'high' is not a number"},
      {"g.pbtxt --report=no/such.json", 1, "cannot write no/such.json"},
      {"g.pbtxt --output=saved_model.pb", 1, "name its folder"},
      {"g.pbtxt --output=g.pbtxt/o.pb --fetch=wrong", 1, "Not a directory"},
      {"g.pbtxt --output=/dev/full", 1, "No space left"},
  };
  Must(WriteFile(box_.Path("o.pb"), "earlier"));
  for (const auto& [arguments, code, cause] : cases) {
    const Sandbox::Result result =
        box_.Run(absl::StrCat("--output=o.pb --feed=x ", arguments));
    EXPECT_EQ(result.code, code) << arguments;
    EXPECT_THAT(result.err,
                AllOf(HasSubstr("graph_optimize: "), HasSubstr(cause)));
    EXPECT_EQ(Must(ReadFile(box_.Path("o.pb"))), "earlier");
  }
}

TEST_F(GraphOptimizeTest, KeepsANameOnItsLine) {
  Must(WriteFile(box_.Path("odd.pbtxt"), R"(
      node { name: 'a\nb' op: 'X\nY' }
      node { name: 'k' op: 'NoOp' })"));
  EXPECT_THAT(Succeed("odd.pbtxt --output=o.pb"),
              HasSubstr("outputs: a\\nb, k\n"));
  EXPECT_THAT(Succeed("odd.pbtxt --output=o.pb --fetch=k"),
              HasSubstr("\n  X\\nY "));
}

TEST_F(GraphOptimizeTest, DescribesItself) {
  EXPECT_THAT(
      box_.Run("--help").out,
      AllOf(StartsWith("Usage: graph_optimize INPUT"), HasSubstr("Examples:"),
            HasSubstr("--checkpoint=PREFIX\n"), Not(HasSubstr("flagfile"))));
  EXPECT_EQ(box_.Run("--version").out,
            absl::StrCat("graph_optimize (Graft) ", kVersion, "\n"));
  EXPECT_THAT(box_.Run("--list_passes").out,
              AllOf(ContainsRegex("\nconstfold +pass"),
                    ContainsRegex("\nfreeze +pass")));
}

TEST_F(GraphOptimizeTest, OpDefsMakeACustomOpMergeable) {
  box_.AddGraph("custom.pb", "x: f32\n y = AddV2(Glow(x), Glow(x), T=f32)");
  Must(WriteFile(box_.Path("ops.pbtxt"), R"(op { name: "Relu" }
      op { name: "Glow" input_arg { name: "x" type: DT_FLOAT }
           output_arg { name: "y" type: DT_FLOAT } })"));
  Succeed("custom.pb --output=o.pb");
  EXPECT_EQ(OpsIn("o.pb").size(), 4);
  Succeed("custom.pb --output=o.pb --op_defs=ops.pbtxt");
  EXPECT_EQ(OpsIn("o.pb").size(), 3);
}

TEST_F(GraphOptimizeTest, FreezesASavedModelAndReportsTheNames) {
  const std::string model = AddSavedModel();
  Succeed(model + " --output=o.pb --report=r.json --constant=unit=2");
  EXPECT_THAT(OpsIn("o.pb"),
              AllOf(testing::SizeIs(3),
                    testing::Contains(testing::Pair("out", "Mul"))));
  const Json report = Json::parse(Must(ReadFile(box_.Path("r.json"))));
  EXPECT_EQ(report["format_version"], 1);
  EXPECT_EQ(report["inputs"].dump(), R"({"in":"in:0"})");
  EXPECT_EQ(report["outputs"].dump(), R"({"out":"out:0"})");
  EXPECT_EQ(report["output_bytes"], Must(ReadFile(box_.Path("o.pb"))).size());
  EXPECT_EQ(report["options"]["constants"], "unit=2");
  EXPECT_THAT(report["notes"].dump(), HasSubstr("from the checkpoint"));
  EXPECT_TRUE(report["after"]["flops"].is_number_integer());
  EXPECT_THAT(report["history"].dump(), HasSubstr(R"("kind":"replaced")"));
  EXPECT_THAT(box_.Run(model + " --output=o.pb --signature=learn").err,
              HasSubstr("variable 'w' is written"));
}

TEST_F(GraphOptimizeTest, WritesASavedModel) {
  const std::string model = AddSavedModel();
  Succeed(model + " --output=served/ --constant=unit=2 --input_shape=in=2");
  const Model served =
      Must(ReadModel(box_.Path("served"), {.tags = {"serve"}}));
  const SignatureDef& signature =
      served.meta.signature_def().at("serving_default");
  ASSERT_EQ(signature.inputs_size(), 1);
  EXPECT_EQ(signature.inputs().at("in").tensor_shape().dim(0).size(), 2);
  EXPECT_EQ(signature.outputs().at("out").name(), "y:0");
  EXPECT_TRUE(served.meta.signature_def().contains("learn"));

  Succeed(model + " --output=served --signature=learn");
  EXPECT_EQ(OpsIn("served")["w/restore"], "AssignVariableOp");
}

TEST_F(GraphOptimizeTest, MarksVariablesInsteadOfFreezing) {
  EXPECT_THAT(Succeed(AddSavedModel() +
                      " --output=o.pb --passes=mark_initialized_variables"),
              HasSubstr("Not freezing"));
  const GraphDef marked = Must(ReadGraph(box_.Path("o.pb")));
  std::map<std::string, bool> marks;
  for (const NodeDef& def : marked.node()) {
    const auto mark = def.attr().find("_is_initialized");
    if (mark != def.attr().end()) marks[def.name()] = mark->second.b();
  }
  EXPECT_EQ(marks, (decltype(marks){{"w", true}, {"unsaved", false}}));
}

TEST_F(GraphOptimizeTest, ATerminalShowsProgress) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(terminal), 0);
  char shown[200] = {};
  // The sandbox's own redirections go to `true`.
  RunOnSlowInput(absl::StrCat(" 2>", ptsname(terminal), " && true"), [&] {
    EXPECT_GT(read(terminal, shown, sizeof(shown) - 1), 0);
  });
  close(terminal);
  EXPECT_THAT(shown, StartsWith("\r\x1b[KReading "));
}

TEST_F(GraphOptimizeTest, APipeShowsNoProgress) {
  const auto dawdle = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1200));
  };
  EXPECT_THAT(RunOnSlowInput("", dawdle), Not(HasSubstr("Reading")));
}

TEST(ParseConstants, GivesThePlaceholdersTypeAndShape) {
  const GraphDef graph = MakeGraph(
      "flag: bool\n rows: i32[?,2]\n fill: f32[2,2]\n byte: u8[]\n word: "
      "str[]\n words: str[2]\n half: f16");
  const auto parse = [&](const std::string& text) {
    const size_t equals = text.find('=');
    return ParseConstants({{text.substr(0, equals), text.substr(equals + 1)}},
                          graph);
  };
  const std::pair<const char*, const char*> good[] = {
      {"flag:0=False", "bool[]{false}"},
      {"rows=[[1, 2], [3, 4]]", "i32[2,2]{1, 2, 3, 4}"},
      {"fill=0.5", "f32[2,2]{0.5}"},
      {"word=a,b=c", "str[]{'a,b=c'}"},
      {"words=a[0],b", "str[2]{'a[0]', 'b'}"},
      {"words=[ a[0], b[1] ]", "str[2]{'a[0]', 'b[1]'}"},
      {"half=[65504, -inf]", "f16[2]{65504, -inf}"},
      {"half=[]", "f16[0]{}"},
  };
  for (const auto& [text, expected] : good) {
    EXPECT_TRUE(Must(parse(text)).begin()->second == MakeTensor(expected))
        << text;
  }
  const std::pair<const char*, const char*> bad[] = {
      {"flga=true", "did you mean 'flag'"},
      {"flag=", "missing"},
      {"byte=256", "type uint8"},
      {"rows=1,2,3", "3 value(s)"},
      {"rows=1.5,2", "type int32"},
      {"half=70000", "too large for float16"},
      {"fill=1e999", "too large for float32"},
      {"half=[[1, 2], [3, 4]]", "nested list"},
  };
  for (const auto& [text, cause] : bad) {
    EXPECT_TRUE(Fails(parse(text), {"`constants`", cause}));
  }
}

TEST(ParseConstants, TakesTheShapeAsItIsNarrowed) {
  const GraphDef graph =
      MakeGraph("open: f32[?,?]\n rows: f32[?,2]\n any: f32");
  const std::array<const char*, 4> cases[] = {
      {"open", "1", "open=2,3", "f32[2,3]{1}"},
      {"open", "1,2,3,4", "open:0=n,2", "f32[2,2]{1, 2, 3, 4}"},
      {"rows", "1", "rows=3,n;open=4,4", "f32[3,2]{1}"},
      {"any", "[[1], [2]]", "any=2,1", "f32[2,1]{1, 2}"},
      {"any", "1", "any=", "f32[]{1}"},
  };
  for (const auto& [name, text, shapes, expected] : cases) {
    const auto values = Must(
        ParseConstants({{name, text}}, graph, Must(ParseInputShapes(shapes))));
    EXPECT_TRUE(values.at(name) == MakeTensor(expected)) << shapes;
  }
}

TEST(Cli, EscapesWhatIsNotText) {
  const std::string text = "é模\"\\\n\x07\xC2\x9B\xED\xA0\x80";
  EXPECT_EQ(Printable(text), "é模\"\\\n\\x07\\xc2\\x9b\\xed\\xa0\\x80");
  EXPECT_EQ(JsonText(text.substr(0, 9) + "\xFF"),
            R"("\u00e9\u6a21\"\\\n\u0007\ufffd")");
}

TEST(Cli, SpellsOptionsAsFlags) {
  EXPECT_EQ(
      cli::WithFlags("use the option `fetches` or the option `tags`, not `x`"),
      "use --fetch or --tags, not `x`");
  EXPECT_EQ(cli::WithFlags("the option `open"), "the option `open");
}

}  // namespace
}  // namespace graft
