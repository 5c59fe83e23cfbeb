#include "optimizers/variables/mark_initialized.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

using Marks = std::map<std::string, bool>;

Marks MarksOf(const MutableGraphView& view) {
  const GraphDef graph = view.ToGraphDef();
  Marks marks;
  const auto collect = [&](const std::string& scope, const auto& nodes) {
    for (const NodeDef& def : nodes) {
      const AttrValue* mark = FindAttr(def.attr(), "_is_initialized");
      if (mark != nullptr && mark->has_b())
        marks[scope + def.name()] = mark->b();
    }
  };
  collect("", graph.node());
  for (const FunctionDef& function : graph.library().function()) {
    collect(function.signature().name() + "/", function.node_def());
  }
  return marks;
}

// The variable "main", and a function fN with the variable "vN" for each N.
MutableGraphView WithFunctions(int count) {
  std::string text = "main = VarHandleOp(dtype=f32, shape=[])\n";
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, "func f", i, "() {\n",
                    "h = VarHandleOp(dtype=f32, shape=[], shared_name='v", i,
                    "')\n return h\n}\n");
  }
  return Must(MutableGraphView::Create(MakeGraph(text)));
}

TEST(MarkInitializedVariables, GoesByDeviceContainerAndName) {
  MutableGraphView view = Must(MutableGraphView::Create(MakeGraph(R"(
      ready = VarHandleOp(dtype=f32, shape=[], shared_name='w') @/cpu:0
      empty = VarHandleOp(dtype=f32, shape=[])
      missing = VarHandleOp(dtype=f32, shape=[])
      boxed = VarHandleOp(dtype=f32, shape=[], shared_name='w', container='c')
      here = VarHandleOp(dtype=f32, shape=[], shared_name='p') @/gpu:0
      there = VarHandleOp(dtype=f32, shape=[], shared_name='p') @/gpu:1
      old = VariableV2(dtype=f32, shape=[], shared_name='w')
  )")));
  Must(MarkInitializedVariables(view, nullptr));
  EXPECT_EQ(MarksOf(view), Marks());

  InMemoryVariableStore store;
  store.Set({"", "", "w"}, Tensor::Scalar(1.f));
  store.Set({"", "", "empty"}, std::nullopt);
  store.Set({"/gpu:0", "", "p"}, Tensor::Scalar(2.f));
  Must(MarkInitializedVariables(view, &store));
  EXPECT_EQ(MarksOf(view), (Marks{{"ready", true},
                                  {"empty", false},
                                  {"missing", false},
                                  {"boxed", false},
                                  {"here", true},
                                  {"there", false}}));
  EXPECT_EQ(Must(store.State({"", "", "empty"})),
            VariableState::kUninitialized);
  EXPECT_EQ(Must(store.State({"", "", "missing"})), VariableState::kMissing);
  EXPECT_TRUE(Must(store.Value({"/cpu:0", "", "w"})) == Tensor::Scalar(1.f));
  EXPECT_TRUE(Fails(store.Value({"", "", "empty"}), {"not initialized"}));
}

// Answers for a function's variable only once two threads have asked.
class MeetingStore : public InMemoryVariableStore {
 public:
  absl::StatusOr<VariableState> State(const VariableId& id) const override {
    if (id.shared_name != "main") {
      std::unique_lock lock(mutex_);
      ++callers_;
      met_.notify_all();
      met_.wait(lock, [this] { return callers_ >= 2; });
    }
    return InMemoryVariableStore::State(id);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable met_;
  mutable int callers_ = 0;
};

TEST(MarkInitializedVariables, MarksFunctionsInParallel) {
  constexpr int kCount = 200;
  MeetingStore store;
  Marks expected = {{"main", false}};
  for (int i = 0; i < kCount; ++i) {
    expected[absl::StrCat("f", i, "/h")] = i % 3 == 0;
    if (i % 3 == 0)
      store.Set({"", "", absl::StrCat("v", i)}, Tensor::Scalar(1));
  }
  MutableGraphView parallel = WithFunctions(kCount);
  MutableGraphView serial = WithFunctions(kCount);
  Must(MarkInitializedVariables(parallel, &store, 8));
  Must(MarkInitializedVariables(serial, &store, 1));
  EXPECT_EQ(MarksOf(parallel), expected);
  EXPECT_EQ(parallel.ToGraphDef().DebugString(),
            serial.ToGraphDef().DebugString());
}

class FailingStore : public InMemoryVariableStore {
 public:
  absl::StatusOr<VariableState> State(const VariableId& id) const override {
    if (id.shared_name.ends_with('7')) return absl::UnavailableError("offline");
    return VariableState::kInitialized;
  }
};

TEST(MarkInitializedVariables, AFailureMarksNothing) {
  MutableGraphView view = WithFunctions(50);
  const FailingStore store;
  const absl::Status status = MarkInitializedVariables(view, &store, 8);
  EXPECT_TRUE(absl::IsUnavailable(status));
  EXPECT_TRUE(Fails(status, {"function 'f7'", "variable 'v7'", "offline"}));
  EXPECT_EQ(MarksOf(view), Marks());
}

}  // namespace
}  // namespace graft
