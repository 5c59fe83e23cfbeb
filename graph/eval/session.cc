#include "graph/eval/session.h"

#include <memory>
#include <utility>

#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/eval/interpreter.h"
#include "graph/eval/kernel_util.h"
#include "graph/eval/state_ops.h"

namespace graft::eval {
namespace {

absl::StatusOr<Output> ResolveFetch(const MutableGraphView& view,
                                    absl::string_view name) {
  const TensorName parsed = ParseTensorName(name);
  const Node node = view.FindNode(parsed.node);
  if (node && node.op() == op::k_Retval) return node.input(0);
  if (node && (parsed.port == TensorName::kControl ||
               (parsed.port == 0 && node.num_outputs() == 0))) {
    return Output(node, kControlOutlet);
  }
  if (node && node.info().kind == OpInfo::Kind::kUnknown &&
      parsed.port >= node.num_outputs()) {
    return Unsupported(absl::StrCat("op ", node.op_name()));
  }
  return view.FindOutput(name);
}

absl::StatusOr<Tensor> Export(Value value) {
  if (value.is_reference) {
    ASSIGN_OR_RETURN(value, ReadVariable(value));
  }
  if (!value.live()) {
    return Invalid(
        "it has no value: it is on a branch that was not taken, or "
        "inside a loop");
  }
  if (value.list || value.resource) {
    return absl::UnimplementedError("a list or resource cannot be fetched");
  }
  ASSIGN_OR_RETURN(value.tensor, value.tensor.Loaded());
  // Writing access makes it own what it borrowed from the graph.
  if (value.is_tensor()) value.tensor.mutable_bytes();
  return std::move(value.tensor);
}

// A copy that can be changed on its own. The values themselves are shared.
SessionState Snapshot(SessionState state) {
  const auto unshare = [](auto& resources) {
    for (auto& [name, resource] : resources) {
      resource = std::make_shared<Resource>(*resource);
    }
  };
  unshare(state.variables);
  unshare(state.tables);
  return state;
}

}  // namespace

Session::Session(const MutableGraphView& view, const ExecuteOptions& options,
                 SessionState& state)
    : view_(view),
      state_(state),
      interpreter_(std::make_unique<Interpreter>(view, options, draft_)) {}

Session::~Session() = default;

void Session::Commit() { state_ = std::exchange(draft_, {}); }

absl::StatusOr<Fetched> Session::Try(const Feeds& feeds,
                                     absl::Span<const std::string> fetches) {
  draft_ = Snapshot(state_);
  std::vector<Output> fed;
  Values values;
  for (const auto& [name, tensor] : feeds) {
    ASSIGN_OR_RETURN(fed.emplace_back(), view_.FindOutput(name));
    const DataType dtype = BaseType(fed.back().dtype());
    if (tensor.dtype() == DT_INVALID ||
        (dtype != DT_INVALID && dtype != tensor.dtype())) {
      return Invalid("feed '", name, "' is ", DTypeName(tensor.dtype()),
                     ", expected ", DTypeName(dtype));
    }
    RETURN_IF_ERROR(Extent(tensor.dims()).status());
    values.push_back(Value::Of(tensor));
  }
  std::vector<Output> wanted;
  for (const std::string& name : fetches) {
    ASSIGN_OR_RETURN(wanted.emplace_back(), ResolveFetch(view_, name));
  }
  ASSIGN_OR_RETURN(Values results,
                   interpreter_->Run(fed, std::move(values), wanted));
  Fetched fetched;
  for (size_t i = 0; i < results.size(); ++i) {
    if (wanted[i].port() == kControlOutlet) results[i] = {results[i].state};
    absl::StatusOr<Tensor> result = Export(std::move(results[i]));
    if (!result.ok())
      result = InContext(result.status(), "fetch '", fetches[i], "'");
    fetched.push_back(std::move(result));
  }
  return fetched;
}

}  // namespace graft::eval
