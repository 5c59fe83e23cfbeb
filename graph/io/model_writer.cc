#include "graph/io/model_writer.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "graph/base/status_macros.h"
#include "graph/io/earlier_model.h"
#include "graph/io/message_file.h"
#include "graph/io/os/file.h"
#include "graph/io/os/output_file.h"
#include "graph/io/os/staged_folder.h"
#include "graph/io/output_check.h"
#include "graph/io/saved_model_writer.h"
#include "graph/io/tfjs/tfjs_writer.h"

namespace graft {
namespace {

namespace fs = std::filesystem;

bool NamesTfJsModel(const std::string& path) {
  return fs::path(path).filename() == kTfJsFileName;
}

std::string FolderOf(const std::string& path) {
  const std::string folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

absl::Status CheckGraphOutput(const Model& input, const std::string& path) {
  RETURN_IF_ERROR(CheckFileSparesInput(input, path));
  const fs::path name = fs::path(path).filename();
  if (name == "saved_model.pb" || name == "saved_model.pbtxt") {
    return Invalid("cannot write ", path,
                   ": a loader would take this bare graph for a SavedModel. To "
                   "write one, name its folder, with a '/' at the end");
  }
  return CheckFileWritable(path);
}

absl::StatusOr<Written> WriteGraphFile(const Model& model,
                                       const std::string& path,
                                       std::optional<FileFormat> encoding) {
  const WireForm form(model.graph, model.packed_nodes);
  std::string loss;
  RETURN_IF_ERROR(WriteMessage(form, path, {encoding, &loss}));
  std::error_code is_stream;
  const uintmax_t size = fs::file_size(path, is_stream);
  Written written = {is_stream ? form.size() : static_cast<int64_t>(size)};
  if (!loss.empty()) {
    written.warnings.push_back(absl::StrCat(
        "text cannot hold ", loss,
        ", so it is there only as a comment. A .pb file keeps it."));
  }
  return written;
}

}  // namespace

absl::StatusOr<ModelFormat> FormatOfOutput(const std::string& path) {
  if (path == kStandardStream) return ModelFormat::kGraphDef;
  if (path.ends_with('/') || IsFolder(path)) return ModelFormat::kSavedModel;
  if (NamesTfJsModel(path)) return ModelFormat::kTfJs;
  RETURN_IF_ERROR(FormatOfName(path).status());
  return ModelFormat::kGraphDef;
}

absl::Status CheckOutput(const Model& input, const std::string& path,
                         ModelFormat format) {
  if (format == ModelFormat::kGraphDef) return CheckGraphOutput(input, path);
  if (format == ModelFormat::kTfJs) {
    RETURN_IF_ERROR(CheckFileSparesInput(input, path));
    RETURN_IF_ERROR(CheckFolderWritable(FolderOf(path)));
    return FindUsersFiles(FolderOf(path), FilesOfTfJsModel).status();
  }
  RETURN_IF_ERROR(CheckFolderSparesInput(input, path));
  RETURN_IF_ERROR(CheckFolderWritable(path));
  return FindUsersFiles(path).status();
}

absl::StatusOr<Written> WriteModel(const Model& model, const std::string& path,
                                   std::optional<FileFormat> encoding) {
  if (model.is_for_tfjs != (NamesTfJsModel(path) && !encoding)) {
    return Invalid("cannot write ", path,
                   ": a TensorFlow.js model needs both the name model.json and "
                   "the option `format` when optimizing");
  }
  if (model.is_for_tfjs) {
    RETURN_IF_ERROR(CheckOutput(model, path, ModelFormat::kTfJs));
    ASSIGN_OR_RETURN(const int64_t bytes,
                     WriteTfJsModel(model, FolderOf(path)));
    return Written{bytes};
  }
  if (model.kind != ModelKind::kSavedModel) {
    if (path.ends_with('/')) {
      return Invalid("cannot write ", path,
                     ": the model is a bare graph; to get a SavedModel, set "
                     "the option `format` when optimizing");
    }
    RETURN_IF_ERROR(CheckOutput(model, path, ModelFormat::kGraphDef));
    return WriteGraphFile(model, path, encoding);
  }
  if (path == kStandardStream || encoding) {
    return Invalid("cannot write ", path,
                   ": a SavedModel is a folder, with its graph in binary");
  }
  RETURN_IF_ERROR(CheckOutput(model, path, ModelFormat::kSavedModel));
  ASSIGN_OR_RETURN(const int64_t bytes, WriteSavedModel(model, path));
  return Written{bytes};
}

}  // namespace graft
