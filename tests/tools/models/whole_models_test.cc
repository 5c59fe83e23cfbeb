// Verifying, comparing and inspecting a SavedModel that has state.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "graph/base/json.h"
#include "graph/constant.h"
#include "graph/io/message_file.h"
#include "gtest/gtest.h"
#include "optimizers/extensions.h"
#include "optimizers/optimize_model.h"
#include "tests/support/checkpoint_writer.h"
#include "tests/support/sandbox.h"

namespace graft {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

constexpr int kNumWords = 500;

// `serving_default` looks words up in an asset, and scales their numbers by a
// weight and by the number of calls. `up` and `down` differ only in their sign.
constexpr char kGraph[] = R"(
    func layers(v: f32, by: f32) {
      scale/product = Mul(v, by)
      squash/Tanh = Tanh(scale/product)
      return squash/Tanh
    }
    w = VarHandleOp(dtype=f32, shape=[2], shared_name='w')
    calls = VarHandleOp(dtype=f32, shape=[], shared_name='calls')
    table = HashTableV2(key_dtype=str, value_dtype=i64, shared_name='words')

    words: str[?,1]
    ids = LookupTableFindV2(table, words, i64[]{-1})
    count = AssignAddVariableOp(calls, 1.0, dtype=f32)
    times = ReadVariableOp(calls, dtype=f32) ^count
    scores = Mul(Mul(Cast(ids, DstT=f32), ReadVariableOp(w, dtype=f32)), times)

    a: f32[?,2]
    up = layers(a, ReadVariableOp(w, dtype=f32))
    b: f32[?,2]
    down = Neg(layers(b, ReadVariableOp(w, dtype=f32)))

    prefix: str[]
    saved = RestoreV2(prefix, str[2]{'w', 'calls'}, str[2]{''}, dtypes=[f32, f32])
    fill_w = AssignVariableOp(w, saved, dtype=f32)
    fill_calls = AssignVariableOp(calls, saved:1, dtype=f32)
    restore = NoOp() ^fill_w ^fill_calls
    file: str[]
    init = InitializeTableFromTextFileV2(table, file, key_index=-2, value_index=-1)
)";

constexpr char kMeta[] = R"(
    meta_info_def { tags: "serve" }
    saver_def { filename_tensor_name: "prefix:0" restore_op_name: "restore" }
    asset_file_def { tensor_info { name: "file:0" } filename: "words.txt" }
    collection_def { key: "saved_model_main_op" value { node_list { value: "init" } } }
    signature_def { key: "serving_default" value {
      inputs { key: "text" value { name: "words:0" dtype: DT_STRING } }
      outputs { key: "out" value { name: "scores:0" dtype: DT_FLOAT } } } }
    signature_def { key: "up" value {
      inputs { key: "in" value { name: "a:0" dtype: DT_FLOAT } }
      outputs { key: "out" value { name: "up:0" dtype: DT_FLOAT } } } }
    signature_def { key: "down" value {
      inputs { key: "in" value { name: "b:0" dtype: DT_FLOAT } }
      outputs { key: "out" value { name: "down:0" dtype: DT_FLOAT } } } }
)";

// Applies to the text of each part of the model.
using Damage = std::vector<std::pair<std::string, std::string>>;

class WholeModel : public testing::Test {
 protected:
  WholeModel() { Save("original"); }

  void Save(const std::string& name, const Damage& damage = {}) {
    const auto damaged = [&](absl::string_view text) {
      return absl::StrReplaceAll(text, damage);
    };
    SavedModel saved;
    MetaGraphDef& meta = *saved.add_meta_graphs() =
        FromText<MetaGraphDef>(damaged(kMeta));
    *meta.mutable_graph_def() = MakeGraph(damaged(kGraph));
    folder_.Put(name + "/saved_model.pb", saved.SerializeAsString());
    std::string words;
    for (int i = 0; i < kNumWords; ++i) absl::StrAppend(&words, "w", i, "\n");
    folder_.Put(name + "/assets/words.txt", damaged(words));
    CheckpointWriter()
        .Add("w", MakeTensor(damaged("f32[2]{0.5, 0.75}")))
        .Add("calls", MakeTensor(damaged("f32[]{4}")))
        .Write(folder_, name + "/variables/variables");
  }

  Finished Run(absl::string_view program, absl::string_view arguments) const {
    return Shell(absl::StrCat("tools=$PWD/tools; cd '", folder_.Path(),
                              "' && \"$tools\"/", program, " ", arguments));
  }

  absl::StatusOr<OptimizedModel> Verified(
      ModelOptions options = {.format = ModelFormat::kSavedModel}) const {
    options.verify = true;
    return OptimizeModel(Must(ReadModel(folder_.Path("original"))), options);
  }

  // What --verify says of a pass that sets an attribute of the first `op`.
  std::string AfterWrongPass(Op op, const NamedAttr& attr) const {
    const auto run = [&](PassContext& c) {
      const std::vector<Node> nodes = c.graph().nodes();
      const Node node = *std::ranges::find(nodes, op, &Node::op);
      return c.Allow("vandal", node)
                 ? c.graph().SetAttr(node, attr.name, attr.value)
                 : absl::OkStatus();
    };
    Extensions extensions;
    Must(extensions.AddPass({"vandal", "", run}));
    return Verified({.format = ModelFormat::kSavedModel,
                     .graph = {.passes = {"freeze", "vandal"},
                               .extensions = &extensions}})
        .status()
        .ToString();
  }

  ScratchFolder folder_;
};

TEST_F(WholeModel, VerifyCoversEverySignature) {
  const OptimizedModel result = Must(Verified());
  EXPECT_THAT(
      result.notes,
      Contains(
          "verified: signature 'down': 1 output agrees with inputs in[3,2]\n"
          "verified: signature 'serving_default': 1 output agrees with "
          "inputs text[3,1]\n"
          "verified: signature 'up': 1 output agrees with inputs in[3,2]"));
  Must(WriteModel(result.model, folder_.Path("served/")));
  for (const char* models : {"original served", "served original"}) {
    const Finished done = Run("graph_diff", absl::StrCat(models, " --run"));
    EXPECT_EQ(done.code, 0) << done.out << done.err;
    EXPECT_EQ(std::ranges::count(done.out, '\n'), 3);
  }
}

TEST_F(WholeModel, VerifyFollowsTheOtherOptions) {
  const auto summary = [&](const ModelOptions& options) {
    return absl::StrJoin(Must(Verified(options)).notes, "\n");
  };
  constexpr ModelFormat kFolder = ModelFormat::kSavedModel;
  EXPECT_THAT(summary({.format = kFolder,
                       .sample_shapes = Must(ParseInputShapes("in=7,2"))}),
              AllOf(HasSubstr("in[7,2]"), Not(HasSubstr("in[3,2]"))));
  EXPECT_THAT(summary({.format = kFolder, .constants = {{"in", "1,2"}}}),
              HasSubstr("'up': 1 output agrees with no inputs"));
  EXPECT_THAT(summary({.format = kFolder, .graph = {.fetches = {"scores"}}}),
              EndsWith("verified: 1 fetch agrees with inputs words[3,1]"));
  // The variables stay, but the nodes that fill them do not.
  EXPECT_THAT(summary({.graph = {.fetches = {"scores"}, .skip = {"freeze"}}}),
              HasSubstr("verified: 1 fetch agrees"));
}

TEST_F(WholeModel, VerifyNamesTheRewriteThatDamagesState) {
  EXPECT_THAT(
      AfterWrongPass(op::kConst,
                     {"value", MakeTensor("f32[2]{0.5, 0.76}").ToProto()}),
      AllOf(HasSubstr("DATA_LOSS"),
            HasSubstr("signature 'down': output 'out' differs"),
            HasSubstr("vandal, on node 'w'")));
  EXPECT_THAT(AfterWrongPass(op::kInitializeTableFromTextFileV2,
                             {"vocab_size", kNumWords - 1}),
              AllOf(HasSubstr("DATA_LOSS"), HasSubstr("table 'words' differs"),
                    HasSubstr("vandal, on node 'init'")));
}

TEST_F(WholeModel, GraphDiffFindsEachKindOfDamage) {
  // clang-format off
  const struct { Damage damage; const char* pattern; } kCases[] = {
      {{{"0.75", "0.76"}}, "^signature 'down': output 'out' differs.*\n.*'serving_default'.*\n.*'up'"},
      {{{"{4}", "{5}"}}, "^signature 'serving_default': output 'out' differs[^\n]*\n$"},
      // No sample has this word.
      {{{"w499\n", "typo\n"}}, "^table 'words' differs: in its keys[^\n]*\n$"},
      {{{"w498\nw499\n", "w499\nw498\n"}}, "^table 'words' differs: in its values, 2 of 500"},
      // Under another name, a table shows only in the results.
      {{{"'words'", "'other'"}, {"\nw", "\nv"}}, "^signature 'serving_default'[^\n]*\n$"},
      {{{"{-1}", "{-2}"}}, "^signature 'serving_default'"},
      {{{"key: \"up\"", "key: \"down\""}, {"key: \"down\"", "key: \"up\""}}, "^signature 'down': output[^\n]*\nsignature 'up': output[^\n]*\n$"},
      {{{"key: \"up\"", "key: \"top\""}}, "^signature 'up': the second model has no such signature\n$"},
      {{{"key: \"text\"", "key: \"lines\""}}, "^signature 'serving_default': the second model has no input 'text'\n$"},
      {{{"key: \"out\"", "key: \"result\""}}, "the second model has no output 'out'"},
      {{{"value: \"init\"", "value: \"restore\""}}, "the table is not initialized"},
      {{{"words.txt", "missing.txt"}}, "while loading.*missing.txt"},
      {{{"'w', 'calls'", "'v', 'calls'"}}, "while loading.*'v'"},
      // The first call is right, but forgets what it has counted.
      {{{"count = AssignAddVariableOp(calls, 1.0, dtype=f32)", ""},
        {"ReadVariableOp(calls, dtype=f32) ^count", "AddV2(ReadVariableOp(calls, dtype=f32), 1.0)"}}, "^signature 'serving_default'"},
  };
  // clang-format on
  for (const auto& [damage, pattern] : kCases) {
    SCOPED_TRACE(damage[0].first);
    Save("damaged", damage);
    const Finished done = Run("graph_diff", "original damaged --run");
    EXPECT_EQ(done.code, 1);
    EXPECT_THAT(done.out, ContainsRegex(pattern)) << done.err;
  }
}

TEST_F(WholeModel, GraphDiffChoosesWhatToCompare) {
  const OptimizedModel up = Must(Verified({.signatures = {"up"}}));
  Must(WriteModel(up.model, folder_.Path("up.pb")));
  Save("recounted", {{"{4}", "{5}"}});
  Save("outside", {{"words.txt", "../../original/assets/words.txt"}});
  // clang-format off
  const struct { const char* arguments; int code; const char* text; } kCases[] = {
      {"original original --sample_shape=in=5,2", 0, "in[5,2]"},
      {"original original --sample_shape=inn=5,2", 1, "no node 'inn'"},
      {"original up.pb --signature=up", 0, "verified: signature 'up'"},
      {"original up.pb --signature=down", 1, "output 'out' differs"},
      {"original up.pb", 1, "signature 'serving_default'"},
      {"original recounted --signature=up,down", 0, "verified"},
      {"original recounted --fetch=up", 0, "verified: 1 fetch"},
      {"original recounted --fetch=scores", 1, "fetch 'scores' differs"},
      {"original recounted --checkpoint=recounted", 0, "verified"},
      {"original outside", 1, "is not a file of the model"},
      {"original original --signature=none", 1, "no signature 'none'"},
      {"original original --tags=train", 1, "no graph has the tags"},
      {"original original --signature=up --fetch=up", 2, "choose"},
  };
  // clang-format on
  for (const auto& [arguments, code, text] : kCases) {
    const Finished done = Run("graph_diff", absl::StrCat(arguments, " --run"));
    EXPECT_EQ(done.code, code) << arguments;
    EXPECT_THAT(done.out + done.err, HasSubstr(text)) << arguments;
  }
}

TEST_F(WholeModel, GraphInspectListsLayersThatCanBeFetched) {
  constexpr char kFlags[] = "original --signature=up --input_shape=in=n,2";
  EXPECT_THAT(Run("graph_inspect", absl::StrCat(kFlags, " --shapes")).out,
              HasSubstr("Layers of up, for --fetch and --inputs of "
                        "graph_optimize:\n"
                        "  scale   float32[n,2]\n"
                        "  squash  float32[n,2]\n"));
  const Json json =
      Json::parse(Run("graph_inspect", absl::StrCat(kFlags, " --json")).out);
  EXPECT_EQ(json["layers"]["scale"]["shape"].dump(), R"(["n",2])");
  EXPECT_TRUE(
      Verified({.signatures = {"up"}, .graph = {.fetches = {"scale"}}}).ok());
  EXPECT_THAT(Run("graph_inspect", "original --signature=none").err,
              HasSubstr("no signature 'none'"));
}

TEST_F(WholeModel, AConstantFillsTheShapeThatItsKeyIsGiven) {
  const std::pair<std::string, std::string> cases[] = {{"bound.pb", "out:0"},
                                                       {"bound/", "up:0"}};
  for (const auto& [output, tensor] : cases) {
    const Finished run =
        Run("graph_optimize",
            absl::StrCat("original --signature=up --input_shape=in=3,2 "
                         "--constant=in=1 --output=",
                         output));
    EXPECT_EQ(run.code, 0) << run.err;
    Json json = Json::parse(Run("graph_inspect", output + " --json").out);
    EXPECT_EQ(json["tensors"][tensor]["shape"].dump(), "[3,2]") << output;
  }
}

class CompiledModel : public WholeModel {
 protected:
  // As `jit_compile=True` marks the function `layers` and its calls.
  void SaveCompiled(const Damage& damage = {}) {
    Save("compiled", damage);
    SavedModel saved;
    Must(ReadMessage(folder_.Path("compiled/saved_model.pb"), saved));
    GraphDef& graph = *saved.mutable_meta_graphs(0)->mutable_graph_def();
    AttrMap& marks =
        *graph.mutable_library()->mutable_function(0)->mutable_attr();
    marks["_XlaMustCompile"].set_b(true);
    marks["_noinline"].set_b(true);
    for (NodeDef& def : *graph.mutable_node()) {
      if (def.op() == "layers")
        (*def.mutable_attr())["_XlaMustCompile"].set_b(true);
    }
    folder_.Put("compiled/saved_model.pb", saved.SerializeAsString());
  }
};

TEST_F(CompiledModel, ShowsItsLayers) {
  SaveCompiled();
  EXPECT_THAT(Run("graph_inspect", "compiled --signature=up").out,
              HasSubstr("  scale   float32[?,2]\n  squash  float32[?,2]\n"));
}

TEST_F(CompiledModel, CanBeCutAtALayer) {
  SaveCompiled();
  for (const char* cut : {"--fetch=scale", "--inputs=scale"}) {
    const std::string flags = absl::StrCat(" --signature=up ", cut);
    EXPECT_THAT(Run("graph_optimize", "compiled --output=a.pb" + flags).err,
                HasSubstr("XLA no longer compiles the signature 'up'"));
    Run("graph_optimize", "original --output=b.pb" + flags);
    EXPECT_THAT(Run("graph_diff", "a.pb b.pb --run").out,
                HasSubstr("verified: 1 fetch agrees"));
  }
}

TEST_F(CompiledModel, StaysCompiledUpToAKey) {
  SaveCompiled();
  EXPECT_THAT(Run("graph_optimize",
                  "compiled --signature=up --fetch=out --output=- "
                  "--output_format=pbtxt")
                  .out,
              HasSubstr("_XlaMustCompile"));
}

TEST_F(CompiledModel, StaysWholeIfOnlyXlaRunsIt) {
  SaveCompiled({{"= Tanh(scale/product)",
                 "= XlaAllReduce(scale/product, [0], reduce_op='Add', "
                 "mode='CrossReplica')"}});
  EXPECT_THAT(Run("graph_optimize",
                  "compiled --signature=up --fetch=scale --output=a.pb")
                  .err,
              HasSubstr("no such key, layer or tensor"));
}

// To save memory, verification reads a graph's weights from its file again.
TEST(Verify, KeepsTheWeightsThatTheCallerPassed) {
  GraphDef graph =
      MakeGraph("x: f32[]\na = 0.0\nb = 0.0\nc = 0.0\ny = AddN(a, b, c)");
  Tensor weight(DT_FLOAT, {20'000});
  for (int i = 1; i <= 3; ++i) {
    weight.mutable_data<float>().back() = static_cast<float>(i);
    SetConstValue(*graph.mutable_node(i), weight);
  }
  (*graph.mutable_node(1)->mutable_attr())["value"]
      .mutable_tensor()
      ->set_version_number(7);
  const ScratchFolder folder;
  Must(WriteGraph(graph, folder.Path("g.pb")));
  Model model = Must(ReadModel(folder.Path("g.pb")));
  weight.mutable_data<float>().back() = 9;
  SetConstValue(*model.graph.mutable_node(3), weight);

  const ModelOptions options = {.graph = {.passes = {"none"}}, .verify = true};
  Must(WriteGraph(model.graph, folder.Path("expected.pb")));
  Must(WriteModel(Must(OptimizeModel(model, options)).model,
                  folder.Path("g.pb")));
  EXPECT_TRUE(folder.Get("g.pb") == folder.Get("expected.pb"));
}

}  // namespace
}  // namespace graft
