// Reads a graph, optimizes it and writes it; see docs/command-line.md.

#include <string>

#include "tools/cli.h"
#include "tools/optimize/flags.h"
#include "tools/optimize/hints.h"
#include "tools/optimize/job.h"
#include "tools/report/terminal.h"

int main(int argc, char** argv) {
  namespace cli = graft::cli;
  const graft::Request request = graft::ParseRequest(argc, argv);
  graft::Job job = graft::Prepare(request);

  const graft::Report report = graft::OptimizeModel(request, job);
  for (const std::string& warning : report.warnings) {
    cli::Say("Warning: " + warning);
  }
  if (job.options.fetches.empty() && job.options.passes[0] != "none") {
    cli::Say("No --fetch, so these are kept as outputs: " +
             graft::ShortList(report.fetches));
  }

  const std::vector<std::string> hints =
      graft::Hints(job.model.graph, report, job.options);

  if (!request.explain.empty()) graft::PrintExplanation(request, job);

  // The graph comes last, so that any failure leaves an earlier one whole.
  if (!request.report.empty()) graft::WriteReport(request, job, report);
  if (request.output.empty()) cli::Exit(cli::kSuccess);
  const int64_t bytes_written = graft::WriteOutput(request, job);
  cli::Say(graft::SizeTable(report, job.bytes_read, bytes_written));
  for (const std::string& hint : hints) cli::Say("Hint: " + hint);
  cli::Exit(cli::kSuccess);
}
