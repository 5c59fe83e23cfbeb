// Pipelines for tests, written and read as "Map(f=inc) | Take(3)".
#ifndef GRAFT_TESTS_OPTIMIZERS_DATA_PIPELINES_H_
#define GRAFT_TESTS_OPTIMIZERS_DATA_PIPELINES_H_

#include <string>
#include <vector>

#include "optimizers/optimize.h"

namespace graft {

// A range of int64, then `stages`, named s1, s2 and so on, whose ops leave out
// the word "Dataset"; then the _Retval "out". `more` is in the test notation.
// pipelines.cc lists the functions and tensors that a stage may use;
// ELEMENTS stands for the output types and shapes.
GraphDef MakePipeline(const std::string& stages, const std::string& more = "");

// The stages between the range and `last`: their ops, their operands, and their
// settings that differ from the defaults.
std::string Outline(const GraphDef& graph, const std::string& last = "out");

// Fetches every node that nothing consumes, unless `options` says otherwise.
Optimized Rewrite(const GraphDef& graph, const std::string& pass,
                  OptimizeOptions options = {});

// The reasons for declining and the warnings, a line each.
std::string Remarks(const Report& report);

}  // namespace graft

#endif  // GRAFT_TESTS_OPTIMIZERS_DATA_PIPELINES_H_
