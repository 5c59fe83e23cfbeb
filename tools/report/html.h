// The report as one page that needs no other file and no network.
#ifndef GRAFT_TOOLS_REPORT_HTML_H_
#define GRAFT_TOOLS_REPORT_HTML_H_

#include <string>

#include "absl/strings/string_view.h"
#include "optimizers/report.h"
#include "tools/report/fates.h"
#include "tools/report/json.h"

namespace graft {

// The page holds its content as JSON, which the scripts in page/ display.
std::string HtmlReport(absl::string_view title, Report report,
                       const TensorNames& inputs, const TensorNames& outputs,
                       const Fates& fates);

}  // namespace graft

#endif  // GRAFT_TOOLS_REPORT_HTML_H_
