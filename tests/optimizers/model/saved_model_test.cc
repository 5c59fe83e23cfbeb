// What a SavedModel that OptimizeModel makes holds. That TensorFlow loads it is
// checked by tests/tensorflow/saved_models.py.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "graph/eval/executor.h"
#include "graph/io/checkpoint.h"
#include "gtest/gtest.h"
#include "optimizers/optimize_model.h"
#include "tests/support/checkpoint_writer.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Pair;

// Element i is i % 1000.
Tensor Counting(const Ints& dims) {
  Tensor table(DT_FLOAT, dims);
  int i = 0;
  for (float& element : table.mutable_data<float>()) {
    element = static_cast<float>(i++ % 1000);
  }
  return table;
}

std::string Signature(const std::string& key, const std::string& input,
                      const std::string& output) {
  return absl::StrCat(
      "signature_def { key: '", key, "' value { method_name: 'm_", key,
      "' inputs { key: 'i' value { name: '", input,
      ":0' dtype: DT_INT32 tensor_shape { dim { size: -1 } } } }",
      " outputs { key: 'o' value { name: '", output, ":0' } } } }");
}

class SavedModelTest : public testing::Test {
 protected:
  Model Save(const std::string& graph, const std::string& meta) {
    SavedModel saved;
    MetaGraphDef& own = *saved.add_meta_graphs() = FromText<MetaGraphDef>(meta);
    *own.mutable_graph_def() = MakeGraph(graph);
    folder_.Put("in/saved_model.pb", saved.SerializeAsString());
    CheckpointWriter()
        .Add("w", Counting({1'100'000}))  // More than stays in a graph.
        .Add("table", Counting({500, 1000}))
        .Add("matrix", Counting({1000, 600}))
        .Write(folder_, "in/variables/variables");
    return Must(ReadModel(folder_.Path("in")));
  }

  static absl::StatusOr<OptimizedModel> Try(Model model,
                                            ModelOptions options = {}) {
    options.format = ModelFormat::kSavedModel;
    return OptimizeModel(std::move(model), options);
  }

  // Writes the model, and freezes one signature of that to run it.
  std::string Run(const Model& model, const std::string& key) {
    Must(WriteModel(model, folder_.Path("out/")));
    const OptimizedModel frozen = Must(OptimizeModel(
        Must(ReadModel(folder_.Path("out"))), {.signatures = {key}}));
    return Must(Execute(frozen.model.graph,
                        {{"i", MakeTensor("i32[2]{7, 1099999}")}}, {"o"}))[0]
        .DebugString();
  }

  ScratchFolder folder_;
};

constexpr char kFlat[] = R"(
    w = VarHandleOp(dtype=f32, shape=[1100000])
    a: i32[?]
    b: i32[?]
    plain = ResourceGather(w, a, dtype=f32)
    negated = Neg(ResourceGather(w, b, dtype=f32))
)";

std::string FlatMeta() {
  return Signature("serving_default", "a", "plain") +
         Signature("other", "b", "negated") +
         "meta_info_def { tags: 'serve' tags: 'gpu' }";
}

TEST_F(SavedModelTest, SignaturesShareAWeightThatIsNeverInMemory) {
  const OptimizedModel result = Must(Try(Save(kFlat, FlatMeta())));
  const Model& model = result.model;
  EXPECT_THAT(model.meta.meta_info_def().tags(), ElementsAre("serve", "gpu"));
  EXPECT_EQ(model.meta.signature_def().at("other").method_name(), "m_other");
  EXPECT_THAT(result.report.outputs,
              ElementsAre(Pair("o", "plain:0"), Pair("other/o", "negated:0")));
  ASSERT_EQ(model.new_tensors.size(), 1);
  EXPECT_NE(model.new_tensors.begin()->second.source(), nullptr);
  EXPECT_LT(model.graph.ByteSizeLong(), 4000);
  EXPECT_EQ(Run(model, "serving_default"), "float32[2] {7, 999}");
  EXPECT_EQ(Run(model, "other"), "float32[2] {-7, -999}");
  EXPECT_EQ(Must(Checkpoint::Open(folder_.Path("out"))).Names().size(), 1);
}

TEST_F(SavedModelTest, TheWeightOfAProductStaysAConstantBeforeATable) {
  const OptimizedModel result =
      Must(Try(Save(R"(
    table = VarHandleOp(dtype=f32, shape=[500,1000])
    matrix = VarHandleOp(dtype=f32, shape=[1000,600])
    a: i32[?]
    rows = ResourceGather(table, a, dtype=f32)
    y = MatMul(rows, ReadVariableOp(matrix, dtype=f32))
  )",
                    Signature("serving_default", "a", "y"))));
  ASSERT_EQ(result.model.new_tensors.size(), 1);
  EXPECT_THAT(result.model.new_tensors.begin()->second.dims(),
              ElementsAre(500, 1000));
}

TEST_F(SavedModelTest, OptionsGoByKeysInEverySignature) {
  const Model input = Save(kFlat, FlatMeta());
  const Model narrow =
      Must(Try(input, {.graph = {.input_shapes = {{"i", {{2}}}}}})).model;
  for (const auto& [key, signature] : narrow.meta.signature_def()) {
    EXPECT_EQ(signature.inputs().at("i").tensor_shape().dim(0).size(), 2);
  }
  const Model one = Must(Try(input, {.signatures = {"other"}})).model;
  EXPECT_THAT(one.meta.signature_def(), ElementsAre(Key("other")));
}

TEST_F(SavedModelTest, AFedConstantIsAnInput) {
  const Model model =
      Must(Try({.graph = MakeGraph("c = f32[]{2}\n y = Neg(c)")},
               {.graph = {.fetches = {"y"}, .feeds = {"c"}}}))
          .model;
  const SignatureDef& signature =
      model.meta.signature_def().at("serving_default");
  EXPECT_EQ(signature.inputs().at("c").name(), "c:0");
  EXPECT_THAT(model.meta.meta_info_def().tags(), ElementsAre("serve"));
}

// As a Keras export: `serve` is wrapped twice, and `train` is no signature.
constexpr char kWrapped[] = R"(
    func serve(i: i32, w: resource) {
      y = Neg(Neg(ResourceGather(w, i, dtype=f32)))
      return y
    }
    func wrapper_a(i: i32, w: resource) {
      y = Identity(StatefulPartitionedCall(i, w, f=serve))
      return y
    }
    func wrapper_b(i: i32, w: resource) {
      y = StatefulPartitionedCall(i, w, f=serve)
      return y
    }
    func train(v: f32, w: resource) {
      set = AssignVariableOp(w, v)
      return v ^set
    }
    w = VarHandleOp(dtype=f32, shape=[1100000])
    a: i32[?]
    b: i32[?]
    call_a = StatefulPartitionedCall(a, w, f=wrapper_a)
    call_b = StatefulPartitionedCall(b, w, f=wrapper_b)
)";

std::string WrappedMeta() {
  return Signature("serve", "a", "call_a") +
         Signature("serving_default", "b", "call_b") + R"(object_graph_def {
    nodes { user_object {}
            children { node_id: 1 local_name: 'w' }
            children { node_id: 2 local_name: 'serve' }
            children { node_id: 3 local_name: 'train' }
            children { node_id: 4 local_name: 'signatures' } }
    nodes { variable {} }
    nodes { function { concrete_functions: 'serve' } }
    nodes { function { concrete_functions: 'train' } }
    nodes { user_object { identifier: 'signature_map' }
            children { node_id: 5 local_name: 'serve' }
            children { node_id: 6 local_name: 'serving_default' } }
    nodes { bare_concrete_function { concrete_function_name: 'wrapper_a' } }
    nodes { bare_concrete_function { concrete_function_name: 'wrapper_b' } }
    concrete_functions { key: 'serve' value { bound_inputs: 1 } }
    concrete_functions { key: 'train' value { bound_inputs: 1 } }
    concrete_functions { key: 'wrapper_a' value { bound_inputs: 1 } }
    concrete_functions { key: 'wrapper_b' value { bound_inputs: 1 } } })";
}

TEST_F(SavedModelTest, PythonAndSessionsRunOneOptimizedFunction) {
  const OptimizedModel result = Must(Try(Save(kWrapped, WrappedMeta())));
  EXPECT_THAT(result.notes, Contains(HasSubstr("no signatures: train.")));
  EXPECT_THAT(result.report.inputs,
              ElementsAre(Pair("i", "b:0"), Pair("serve/i", "a:0")));
  EXPECT_EQ(result.report.outputs.at("o"), "call_b:0");

  const SavedObjectGraph& objects = result.model.meta.object_graph_def();
  std::map<std::string, int> root;
  for (const auto& child : objects.nodes(0).children()) {
    root[child.local_name()] = child.node_id();
  }
  ASSERT_THAT(root,
              ElementsAre(Key("serve"), Key("signatures"), Key("variables")));
  const auto& signatures = objects.nodes(root["signatures"]).children();
  ASSERT_EQ(signatures.size(), 2);
  EXPECT_EQ(signatures[0].node_id(), signatures[1].node_id());
  EXPECT_EQ(result.model.graph.library().function_size(), 2);
  for (const auto& [name, function] : objects.concrete_functions()) {
    ASSERT_EQ(function.bound_inputs_size(), 1);
    EXPECT_EQ(objects.nodes(function.bound_inputs(0)).variable().name(),
              "weights/0");
  }
  EXPECT_EQ(Run(result.model, "serve"), "float32[2] {7, 999}");
  EXPECT_EQ(Run(result.model, "serving_default"), "float32[2] {7, 999}");
}

TEST_F(SavedModelTest, DamagedObjectsAreAnError) {
  const Model input = Save(kWrapped, WrappedMeta());
  Model model = input;
  SavedObjectGraph& objects = *model.meta.mutable_object_graph_def();
  objects.mutable_nodes(0)->mutable_children(0)->set_node_id(99);
  EXPECT_TRUE(Fails(Try(model), {"Python objects", "no object 99"}));
  objects = input.meta.object_graph_def();
  objects.mutable_concrete_functions()->erase("serve");
  EXPECT_TRUE(Fails(Try(model), {"Python objects", "'serve'"}));
}

}  // namespace
}  // namespace graft
