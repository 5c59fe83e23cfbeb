// A graph that is ready to run, with the state that loading its model gives.
#ifndef GRAFT_GRAPH_EVAL_VERIFY_LOADED_MODEL_H_
#define GRAFT_GRAPH_EVAL_VERIFY_LOADED_MODEL_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "graph/eval/session.h"
#include "graph/io/model.h"

namespace graft {

// What verification runs: a bare graph, or a model. Refers to them.
struct Subject {
  Subject(const GraphDef& graph) : graph(graph) {}
  Subject(const Model& model) : graph(model.graph), model(&model) {}
  // A graph that opens the variables and tables of `model` by their names.
  Subject(const GraphDef& graph, const Model& model)
      : graph(graph), model(&model) {}

  const GraphDef& graph;
  const Model* model = nullptr;
};

namespace eval {

class ModelFiles;

class LoadedModel {
 public:
  // Does what TensorFlow's loader does: runs the model's restore op on its
  // checkpoint, and then its initializer on its assets. If those need an op
  // that has no kernel, only runs that use state fail. Refers to the subject's
  // graph and model.
  static absl::StatusOr<std::unique_ptr<LoadedModel>> Load(
      Subject subject, const ExecuteOptions& options);
  ~LoadedModel();

  const MutableGraphView& view() const { return view_; }
  const SessionState& state() const { return state_; }
  // Whether the loader feeds this tensor, so that a caller does not.
  bool IsLoaderFeed(Output tensor) const;

  // As in a Session.
  absl::StatusOr<Fetched> Try(const Feeds& feeds,
                              absl::Span<const std::string> fetches);
  void Commit() { session_.Commit(); }

 private:
  LoadedModel(MutableGraphView view, const ExecuteOptions& options);

  absl::Status RunLoader(const Model& model, const MutableGraphView& view,
                         Session& session);
  // Adds the paths of the model's files, as far as `view` has their tensors.
  Feeds WithPaths(const MutableGraphView& view, Feeds feeds) const;
  absl::StatusOr<Fetched> Checked(absl::StatusOr<Fetched> fetched) const;

  const ExecuteOptions options_;
  const MutableGraphView view_;
  std::unique_ptr<ModelFiles> files_;  // Null for a bare graph.
  Feeds paths_;
  SessionState state_;
  Session session_;
  // For a model whose loader is not in the graph that is run.
  std::optional<MutableGraphView> loader_view_;
  std::optional<Session> loader_session_;
};

}  // namespace eval
}  // namespace graft

#endif  // GRAFT_GRAPH_EVAL_VERIFY_LOADED_MODEL_H_
