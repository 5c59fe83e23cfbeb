#include "graph/eval/verify/loaded_model.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/internal/weight_store.h"
#include "graph/io/checkpoint.h"
#include "graph/io/os/file.h"
#include "graph/io/saved_model.h"

namespace graft::eval {
namespace {

// The graph gets paths within the model's folder, so that two models get the
// same ones.
constexpr absl::string_view kAssetFolder = "assets/";

}  // namespace

// The files as they are, or as WriteModel is going to write them.
class ModelFiles : public Files {
 public:
  explicit ModelFiles(const Model& model) : model_(model) {}

  absl::StatusOr<Tensor> Saved(const std::string& prefix,
                               const std::string& name,
                               const std::string& slice) override {
    if (prefix != kCheckpointPrefix) return NotOwn(prefix);
    const auto added = model_.new_tensors.find(name);
    if (added != model_.new_tensors.end() && slice.empty()) {
      return added->second;
    }
    if (model_.checkpoint.empty() ||
        (model_.kept_tensors && !model_.kept_tensors->contains(name))) {
      return absl::NotFoundError(
          absl::StrCat("the model has no saved tensor '", name, "'"));
    }
    if (!checkpoint_) {
      ASSIGN_OR_RETURN(checkpoint_, Checkpoint::Open(model_.checkpoint));
    }
    return checkpoint_->Defer({name, slice}, weights_);
  }

  absl::StatusOr<std::string> Asset(const std::string& path) override {
    // The name comes from the model, which must not reach outside its folder.
    const std::string plain = std::filesystem::path(path).lexically_normal();
    if (model_.folder.empty() || !absl::StartsWith(plain, kAssetFolder)) {
      return NotOwn(path);
    }
    if (model_.dropped_assets.contains(plain.substr(kAssetFolder.size()))) {
      return absl::NotFoundError(absl::StrCat("the model has no ", plain));
    }
    ASSIGN_OR_RETURN(const InputFile file,
                     InputFile::Open(JoinPath(model_.folder, plain)));
    if (file.size() > kMaxMessageBytes) {
      return absl::ResourceExhaustedError(plain + " is larger than 2 GiB");
    }
    std::string text(file.size(), '\0');
    RETURN_IF_ERROR(file.Read(0, absl::MakeSpan(text)));
    return text;
  }

  // An error if a weight could not be read.
  absl::Status status() const {
    RETURN_IF_ERROR(weights_.status());
    return model_.weights ? model_.weights->status() : absl::OkStatus();
  }

 private:
  static absl::Status NotOwn(const std::string& path) {
    return absl::UnimplementedError(
        absl::StrCat("'", path, "' is not a file of the model"));
  }

  const Model& model_;
  std::optional<Checkpoint> checkpoint_;
  WeightStore weights_;
};

LoadedModel::LoadedModel(MutableGraphView view, const ExecuteOptions& options)
    : options_(options),
      view_(std::move(view)),
      session_(view_, options_, state_) {}

LoadedModel::~LoadedModel() = default;

absl::StatusOr<std::unique_ptr<LoadedModel>> LoadedModel::Load(
    Subject subject, const ExecuteOptions& options) {
  ASSIGN_OR_RETURN(MutableGraphView view,
                   MutableGraphView::Borrow(subject.graph, options.custom_ops));
  std::unique_ptr<LoadedModel> loaded(
      new LoadedModel(std::move(view), options));
  if (subject.model == nullptr) return loaded;

  const Model& model = *subject.model;
  const MutableGraphView* loader_view = &loaded->view_;
  Session* session = &loaded->session_;
  if (&model.graph != &subject.graph) {
    ASSIGN_OR_RETURN(view,
                     MutableGraphView::Borrow(model.graph, options.custom_ops));
    loader_view = &loaded->loader_view_.emplace(std::move(view));
    session = &loaded->loader_session_.emplace(*loader_view, loaded->options_,
                                               loaded->state_);
  }
  absl::Status status = InContext(
      loaded->RunLoader(model, *loader_view, *session), "while loading");
  if (!status.ok() && !absl::IsUnimplemented(status)) return status;
  loaded->state_.unavailable = status;
  return loaded;
}

absl::Status LoadedModel::RunLoader(const Model& model,
                                    const MutableGraphView& view,
                                    Session& session) {
  files_ = std::make_unique<ModelFiles>(model);
  state_.files = files_.get();
  for (const AssetFileDef& asset : AssetsOf(model.meta)) {
    paths_[asset.tensor_info().name()] =
        Tensor::Scalar(absl::StrCat(kAssetFolder, asset.filename()));
  }
  std::vector<std::string> steps = InitializersOf(model.meta);
  if (steps.empty()) steps = TableInitializersOf(model.meta);
  if (const SaverDef& saver = model.meta.saver_def();
      !saver.restore_op_name().empty() &&
      (!model.checkpoint.empty() || !model.new_tensors.empty())) {
    paths_[saver.filename_tensor_name()] =
        Tensor::Scalar<std::string>(kCheckpointPrefix);
    steps.insert(steps.begin(), saver.restore_op_name());
  }
  for (const std::string& step : steps) {
    const std::string node = absl::StrCat("^", ParseTensorName(step).node);
    RETURN_IF_ERROR(Checked(session.Try(WithPaths(view, {}), {node})).status());
    session.Commit();
  }
  return absl::OkStatus();
}

bool LoadedModel::IsLoaderFeed(Output tensor) const {
  return std::ranges::any_of(paths_, [&](const auto& path) {
    const TensorName name = ParseTensorName(path.first);
    return name.node == tensor.node().name() && name.port == tensor.port();
  });
}

Feeds LoadedModel::WithPaths(const MutableGraphView& view, Feeds feeds) const {
  for (const auto& [name, path] : paths_) {
    const Node node = view.FindNode(ParseTensorName(name).node);
    if (node) feeds.emplace(name, path);
  }
  return feeds;
}

absl::StatusOr<Fetched> LoadedModel::Checked(
    absl::StatusOr<Fetched> fetched) const {
  if (files_ != nullptr) RETURN_IF_ERROR(files_->status());
  return fetched;
}

absl::StatusOr<Fetched> LoadedModel::Try(
    const Feeds& feeds, absl::Span<const std::string> fetches) {
  return Checked(session_.Try(WithPaths(view_, feeds), fetches));
}

}  // namespace graft::eval
