// Adds a rule and a pass of its own to the optimizer.
//
//   custom_pass examples/classifier.pbtxt

#include <iostream>
#include <utility>

#include "graph/graph_utils.h"
#include "graph/io/graph_file.h"
#include "optimizers/extensions.h"
#include "optimizers/optimize.h"

namespace {

using graft::Node;
namespace op = graft::op;

// Relu(x) => Maximum(x, 0), for a device that has no Relu.
graft::Replacement ReluAsMaximum(Node relu, graft::Rewriter& r) {
  if (relu.output().dtype() != graft::DT_FLOAT) return graft::kNoMatch;
  return r.Add(op::kMaximum,
               {relu.input(0), r.Const(graft::Tensor::Scalar(0.0F))});
}

absl::Status PlaceConvolutions(graft::PassContext& context) {
  for (const Node conv : graft::FindNodesWithOp(context.graph(), "Conv2D")) {
    if (!context.Allow("place_convolutions", conv)) break;
    absl::Status status = context.graph().SetDevice(conv, "/device:NPU:0");
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status Run(const char* path) {
  graft::Extensions extensions;
  absl::Status status = extensions.AddRule({"relu_as_maximum",
                                            {{op::kRelu}},
                                            ReluAsMaximum,
                                            "Relu(x) => Maximum(x, 0)"});
  status.Update(
      extensions.AddPass({"place_convolutions", "Puts convolutions on the NPU",
                          PlaceConvolutions}));
  absl::StatusOr<graft::GraphDef> graph = graft::ReadGraph(path);
  status.Update(graph.status());
  if (!status.ok()) return status;

  const absl::StatusOr<graft::Optimized> result = graft::Optimize(
      *std::move(graph),
      {.passes = {"default", "place_convolutions"}, .extensions = &extensions});
  if (!result.ok()) return result.status();
  for (const graft::NodeDef& node : result->graph.node()) {
    if (node.op() != "Const")
      std::cout << node.op() << " " << node.device() << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? Run(argv[1])
                : absl::InvalidArgumentError("usage: custom_pass FILE");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
