#include "tools/optimize/perform.h"

#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/base/status_macros.h"
#include "graph/io/codec/wire_form.h"
#include "graph/io/graph_file.h"
#include "graph/io/os/output_file.h"
#include "graph/io/output_check.h"
#include "optimizers/composite/library.h"
#include "optimizers/extensions.h"
#include "tools/flag_text.h"
#include "tools/op_defs.h"
#include "tools/optimize/hints.h"
#include "tools/optimize/tables.h"

namespace graft {
namespace {

absl::Status WriteReport(const ModelReport& report,
                         const Request::ReportFile& file) {
  return WriteFile(file.path,
                   file.html ? HtmlReport(report) : JsonReport(report));
}

class Performer {
 public:
  Performer(const Request& request, const Listener& listener)
      : request_(request), listener_(listener), options_(request.options) {}

  absl::StatusOr<OptimizedModel> Run() {
    RETURN_IF_ERROR(ReadOpDefinitions());
    ASSIGN_OR_RETURN(Model model, ReadInput());
    RETURN_IF_ERROR(CheckOutputs(model));
    absl::StatusOr<OptimizedModel> result =
        OptimizeModel(std::move(model), options_);
    if (options_.graph.cancelled != nullptr && *options_.graph.cancelled) {
      return absl::CancelledError("the optimization was cancelled");
    }
    RETURN_IF_ERROR(result.status());
    for (const std::string& note : result->notes) {
      listener_.say(cli::WithFlags(note));
    }
    for (const std::string& warning : result->report.warnings) {
      listener_.say("Warning: " + cli::WithFlags(warning));
    }
    // The model comes last, so that any failure leaves an earlier one whole.
    RETURN_IF_ERROR(ShowReports(result->report));
    if (!request_.output.empty()) {
      ASSIGN_OR_RETURN(const int64_t bytes, WriteOutput(result->model));
      result->report.output_bytes = bytes;
      RewriteReports(result->report);
      Summarize(*result, bytes);
    } else if (request_.explain.empty()) {
      const Model& unwritten = result->model;
      Summarize(*result,
                WireForm(unwritten.graph, unwritten.packed_nodes).size());
    }
    return result;
  }

 private:
  void Show(const std::string& activity) const {
    if (options_.graph.progress) options_.graph.progress(activity);
  }

  absl::Status ReadOpDefinitions() {
    if (const std::string& path = request_.op_defs; !path.empty()) {
      ASSIGN_OR_RETURN(std::vector<OpDef> ops, cli::ReadCustomOpDefs(path));
      options_.graph.extensions = &extensions_.emplace();
      for (OpDef& op : ops) {
        RETURN_IF_ERROR(InContext(extensions_->AddOp({std::move(op)}), path));
      }
    }
    if (request_.decompose_library.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(composites_,
                     CompositeLibrary::FromFolder(
                         request_.decompose_library,
                         extensions_ ? &extensions_->ops() : nullptr));
    options_.graph.composites = &*composites_;
    return absl::OkStatus();
  }

  absl::StatusOr<Model> ReadInput() const {
    Show("Reading " + request_.input);
    return request_.input_bytes
               ? ParseModel(*request_.input_bytes, request_.input,
                            request_.read_options)
               : ReadModel(request_.input, request_.read_options);
  }

  absl::Status CheckOutputs(const Model& input) const {
    if (!request_.output.empty()) {
      RETURN_IF_ERROR(CheckOutput(input, request_.output, options_.format));
    }
    for (const auto& [path, html] : request_.reports) {
      RETURN_IF_ERROR(CheckFileSparesInput(input, path));
      RETURN_IF_ERROR(CheckFileWritable(path));
    }
    return absl::OkStatus();
  }

  absl::Status ShowReports(const ModelReport& report) const {
    if (!request_.explain.empty()) {
      const auto text = Explain(report, request_.explain);
      RETURN_IF_ERROR(InContext(text.status(), "--explain"));
      listener_.explain(*text);
    }
    for (const Request::ReportFile& file : request_.reports) {
      RETURN_IF_ERROR(WriteReport(report, file));
    }
    return absl::OkStatus();
  }

  // The size of the model is known only once it is written. A report that went
  // to a stream, or through a link that may lead to one, has to do without.
  void RewriteReports(const ModelReport& report) const {
    for (const Request::ReportFile& file : request_.reports) {
      std::error_code error;
      if (file.path == kStandardStream ||
          !is_regular_file(std::filesystem::symlink_status(file.path, error))) {
        continue;
      }
      if (const absl::Status status = WriteReport(report, file); !status.ok()) {
        listener_.say(absl::StrCat(
            "Warning: the report lacks the output's size: ", status.message()));
      }
    }
  }

  // Returns its size.
  absl::StatusOr<int64_t> WriteOutput(const Model& model) const {
    Show("Writing " + request_.output);
    ASSIGN_OR_RETURN(const Written written,
                     WriteModel(model, request_.output, request_.encoding));
    for (const std::string& warning : written.warnings) {
      listener_.say("Warning: " + warning);
    }
    return written.bytes;
  }

  void Summarize(const OptimizedModel& result, int64_t bytes) const {
    const ModelReport& report = result.report;
    listener_.say(SizeTable(report, report.input_bytes, bytes));
    for (const std::string& hint :
         Hints(result.model, report, options_.graph)) {
      listener_.say("Hint: " + hint);
    }
  }

  const Request& request_;
  const Listener& listener_;
  ModelOptions options_;
  // What `options_` point to.
  std::optional<Extensions> extensions_;
  std::optional<CompositeLibrary> composites_;
};

}  // namespace

absl::StatusOr<OptimizedModel> Perform(const Request& request,
                                       const Listener& listener) {
  return Performer(request, listener).Run();
}

}  // namespace graft
