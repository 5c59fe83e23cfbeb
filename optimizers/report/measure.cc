#include "optimizers/report/measure.h"

#include "absl/container/flat_hash_map.h"
#include "graph/constant.h"
#include "optimizers/report/flops.h"

namespace graft {

Report::Size Measure(const PassContext& main) {
  const MutableGraphView& graph = main.graph();
  const bool detailed = main.options().detailed_report;
  Report::Size size = {.functions = graph.library().size()};
  absl::flat_hash_map<const OpInfo*, int64_t> ops;
  const auto count = [&](const OpInfo& info, const NodeDef& def) {
    ++size.nodes;
    ++ops[&info];
    if (detailed) size.parameter_bytes += StoredBytes(def);
  };
  for (const Node node : graph.nodes())
    count(node.info(), *node.operation()->def);
  for (const auto& function : graph.library().functions()) {
    for (const NodeDef& def : function->node_def()) {
      count(graph.library().FindOp(def.op()), def);
    }
  }
  for (const auto& [op, number] : ops) size.ops[op->signature.name()] += number;
  if (detailed) size.flops = EstimateFlops(main);
  return size;
}

}  // namespace graft
