// The report as JSON, for programs. docs/command-line.md lists its fields.
#ifndef GRAFT_TOOLS_REPORT_JSON_H_
#define GRAFT_TOOLS_REPORT_JSON_H_

#include <map>
#include <string>

#include "optimizers/report.h"

namespace graft {

// From a signature's key, or a tensor's name in the input, to the tensor's name
// in the output.
using TensorNames = std::map<std::string, std::string>;

std::string JsonReport(const Report& report, const TensorNames& inputs,
                       const TensorNames& outputs);

}  // namespace graft

#endif  // GRAFT_TOOLS_REPORT_JSON_H_
