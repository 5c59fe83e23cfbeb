// What a SavedModel offers, as plain data for people to read.
#ifndef GRAFT_GRAPH_IO_MODEL_SUMMARY_H_
#define GRAFT_GRAPH_IO_MODEL_SUMMARY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "proto/tensor.pb.h"

namespace graft {

struct Model;

struct ModelSummary {
  struct Value {
    std::string key;     // In the signature, or in the checkpoint.
    std::string tensor;  // In the graph; empty for a variable.
    DataType dtype = DT_INVALID;
    TensorShapeProto shape;
  };
  struct Signature {
    std::string key;
    std::vector<Value> inputs;
    std::vector<Value> outputs;
  };
  struct Graph {
    std::vector<std::string> tags;
    std::vector<Signature> signatures;
    std::vector<std::string> assets;
  };

  std::vector<Graph> graphs;
  std::vector<Value> variables;
  // Why the variables could not be listed, if so.
  std::string checkpoint_problem;
};

std::vector<ModelSummary::Signature> SignaturesOf(const Model& model);

// `models` are what ReadModels gave. A GraphDef has an empty summary. Of the
// checkpoint, only the index is read.
ModelSummary SummarizeModels(absl::Span<const Model> models);

// Lines for a terminal.
std::string FormatSummary(const ModelSummary& summary,
                          size_t most_variables = SIZE_MAX);

}  // namespace graft

#endif  // GRAFT_GRAPH_IO_MODEL_SUMMARY_H_
