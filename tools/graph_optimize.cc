// Reads a graph, optimizes it and writes it; see docs/command-line.md.

#include <utility>

#include "graph/status_macros.h"
#include "optimizers/optimize.h"
#include "tools/cli.h"
#include "tools/optimize/flags.h"
#include "tools/optimize/job.h"
#include "tools/report/terminal.h"

int main(int argc, char** argv) {
  namespace cli = graft::cli;
  const graft::Request request = graft::ParseRequest(argc, argv);
  graft::Job job = graft::Prepare(request);

  absl::StatusOr<graft::Optimized> result =
      graft::Optimize(std::move(job.model.graph), job.options);
  cli::OrExit(graft::InContext(result.status(), job.name));
  job.model.graph = std::move(result->graph);
  const graft::Report& report = result->report;
  for (const std::string& warning : report.warnings) {
    cli::Say("Warning: " + warning);
  }
  if (job.options.fetches.empty() && job.options.passes[0] != "none") {
    cli::Say("No --fetch, so these are kept as outputs: " +
             graft::ShortList(report.fetches));
  }

  // The graph comes last, so that any failure leaves an earlier one whole.
  if (!request.report.empty()) graft::WriteReport(request, job, report);
  const int64_t bytes_written = graft::WriteOutput(request, job);
  cli::Say(graft::SizeTable(report, job.bytes_read, bytes_written));
  cli::Exit(cli::kSuccess);
}
