// Runs the cases of compare_kernels.py on Graft's kernels and executor.
//
// With an argument, it lists the ops that have a kernel. Otherwise it answers
// each request on standard input. Both are AttrValues, each after a line with
// its length. A request's strings are a GraphDef and its fetches; without
// fetches, the last node is evaluated on the constants before it, as a fold
// would. An answer has a status code, a message and the tensors.

#include <iostream>
#include <string>
#include <vector>

#include "graph/base/status_macros.h"
#include "graph/constant.h"
#include "graph/eval/evaluate.h"
#include "graph/eval/session.h"
#include "graph/eval/state_ops.h"
#include "graph/io/checkpoint.h"
#include "graph/io/graph_file.h"

namespace graft {
namespace {

// Any file, where a model may read only its own.
class AllFiles : public eval::Files {
 public:
  absl::StatusOr<Tensor> Saved(const std::string& prefix,
                               const std::string& name,
                               const std::string& slice) override {
    ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(prefix));
    return checkpoint.Read({name, slice});
  }

  absl::StatusOr<std::string> Asset(const std::string& path) override {
    return ReadFile(path);
  }
};

// The leading fetches that are "^node" get a run each, and have no result.
absl::StatusOr<std::vector<Tensor>> RunInOrder(
    const GraphDef& graph, absl::Span<const std::string> fetches) {
  ASSIGN_OR_RETURN(const auto view, MutableGraphView::Borrow(graph));
  AllFiles files;
  eval::SessionState state = {.files = &files};
  const ExecuteOptions options;
  eval::Session session(view, options, state);
  for (; fetches.size() > 1 && fetches[0].starts_with('^');
       fetches.remove_prefix(1)) {
    RETURN_IF_ERROR(session.Try({}, fetches.first(1)).status());
    session.Commit();
  }
  ASSIGN_OR_RETURN(const eval::Fetched fetched, session.Try({}, fetches));
  std::vector<Tensor> results;
  for (const absl::StatusOr<Tensor>& result : fetched) {
    ASSIGN_OR_RETURN(results.emplace_back(), result);
  }
  return results;
}

absl::StatusOr<std::vector<Tensor>> Run(const AttrValue::ListValue& request) {
  GraphDef graph;
  if (request.s().empty() || !graph.ParseFromString(request.s(0)) ||
      graph.node().empty()) {
    return absl::DataLossError("the request is malformed");
  }
  const std::vector<std::string> fetches(request.s().begin() + 1,
                                         request.s().end());
  if (!fetches.empty()) return RunInOrder(graph, fetches);

  std::vector<Tensor> inputs;
  for (int i = 0; i + 1 < graph.node_size(); ++i) {
    ASSIGN_OR_RETURN(inputs.emplace_back(), ConstValue(graph.node(i)).Borrow());
  }
  const NodeDef& node = *graph.node().rbegin();
  const std::optional<Op> op = FindBuiltinOp(node.op());
  if (!op) return absl::NotFoundError(node.op());
  const OpInfo info = BuiltinOpInfo(*op);
  EvalBudget budget = {.bytes = 1 << 28, .work = 1 << 30};
  ASSIGN_OR_RETURN(
      std::vector<Tensor> outputs,
      Evaluate(info, Attrs(node.attr(), &info.signature), inputs, budget));
  for (Tensor& output : outputs) output.mutable_bytes();  // Outlives `graph`.
  return outputs;
}

void Serve() {
  for (size_t length = 0; std::cin >> length;) {
    std::string bytes(length, '\0');
    std::cin.ignore().read(bytes.data(), std::ssize(bytes));
    AttrValue request;
    if (!request.ParseFromString(bytes)) request.Clear();
    const absl::StatusOr<std::vector<Tensor>> results = Run(request.list());
    AttrValue answer;
    answer.mutable_list()->add_i(results.status().raw_code());
    answer.mutable_list()->add_s(std::string(results.status().message()));
    for (const Tensor& result : results.value_or(std::vector<Tensor>())) {
      *answer.mutable_list()->add_tensor() = result.Expanded().ToProto();
    }
    bytes = answer.SerializeAsString();
    std::cout << bytes.size() << '\n' << bytes << std::flush;
  }
}

void ListOps() {
  for (int i = 0; i < kNumBuiltinOps; ++i) {
    const auto op = static_cast<Op>(i);
    if (HasKernel(BuiltinOpInfo(op)) || eval::FindStateOp(op) != nullptr) {
      std::cout << OpName(op) << '\n';
    }
  }
}

}  // namespace
}  // namespace graft

int main(int argc, char**) {
  argc > 1 ? graft::ListOps() : graft::Serve();
  return 0;
}
