// A function's body as a graph, and back.
#ifndef GRAFT_GRAPH_FUNCTION_BODY_H_
#define GRAFT_GRAPH_FUNCTION_BODY_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/mutable_graph_view.h"

namespace graft {

// In the view, each argument tensor is an _Arg node, each result is the operand
// of a _Retval node, and each control output is a NoOp that waits for it. These
// nodes may be rewired but not deleted. The rest is edited like any graph.
//
// Opening copies no weights: a node is copied when it is first edited.
class FunctionBody {
 public:
  // Opens `function` with the library and version of `outer`. If the function
  // has attributes, `attrs` gives their values and the body is that instance.
  static absl::StatusOr<FunctionBody> Open(
      std::shared_ptr<const FunctionDef> function,
      const MutableGraphView& outer, const AttrMap& attrs = {});

  // Opens the function of the library that a `func` attribute names.
  static absl::StatusOr<FunctionBody> Open(const NameAttrList& function,
                                           const MutableGraphView& outer);

  // Like Open, for a caller that only reads. The library keeps the body of a
  // function without attributes for the next one, and must outlive the result.
  using Shared = std::shared_ptr<const FunctionBody>;
  static absl::StatusOr<Shared> Read(
      std::shared_ptr<const FunctionDef> function,
      const MutableGraphView& outer, const AttrMap& attrs = {});
  static absl::StatusOr<Shared> Read(const NameAttrList& function,
                                     const MutableGraphView& outer);

  MutableGraphView& view() { return view_; }
  const MutableGraphView& view() const { return view_; }
  const FunctionDef& original() const { return *original_; }

  // One node for each tensor: a list in the signature is flattened.
  const std::vector<Node>& args() const { return args_; }
  const std::vector<Node>& results() const { return results_; }
  const std::vector<Node>& control_results() const { return control_results_; }

  // Whether the body uses an output of an unknown op. Its port in the view is
  // then a stand-in, so the node must not be moved into another graph.
  bool has_unknown_ports() const { return !unknown_outputs_.empty(); }

  // Change the interface. Only an argument that nothing uses can go.
  absl::Status RemoveArg(int index);
  absl::Status RemoveResult(int index);

  // The function as it is now, under its original name and with no attributes
  // left to bind.
  absl::StatusOr<FunctionDef> ToFunctionDef() const;

 private:
  // A tensor of the interface, and its place in the original signature.
  struct Slot {
    int arg;
    std::string name;
  };

  FunctionBody(std::shared_ptr<const FunctionDef> function,
               const MutableGraphView& outer);

  static absl::StatusOr<FunctionBody> Parse(
      std::shared_ptr<const FunctionDef> function,
      const MutableGraphView& outer, const AttrMap& attrs);
  // Of a body that was not edited. It costs far less than parsing again.
  FunctionBody Copy(const MutableGraphView& outer) const;

  // An _Arg, or a _Retval if there is a `result`.
  absl::StatusOr<Node> AddInterfaceNode(const std::string& name, DataType dtype,
                                        size_t index,
                                        absl::Span<const Output> result = {});
  absl::Status DeclareArgs(const Attrs& attrs);
  absl::Status DeclareNodes(const Attrs& attrs, std::vector<Node>& nodes);
  absl::Status ConnectNode(Node node);
  absl::Status AddResults(const Attrs& attrs);
  absl::Status AddControlResults();
  absl::Status Resolve(absl::string_view text, Outputs& tensors);
  absl::StatusOr<Output> UnknownOpOutput(Node node, absl::string_view output);

  absl::StatusOr<std::string> Spell(Output tensor) const;
  absl::Status ExportNode(Node node, NodeDef& def) const;
  void ExportArgs(FunctionDef& function) const;
  absl::Status ExportResults(FunctionDef& function) const;

  std::shared_ptr<const FunctionDef> original_;
  MutableGraphView view_;
  std::vector<Node> args_;
  std::vector<Node> results_;
  std::vector<Node> control_results_;
  std::vector<Slot> arg_slots_;
  std::vector<Slot> result_slots_;
  std::vector<std::string> control_names_;
  // The arguments that stand for a list of tensors.
  absl::flat_hash_map<std::string, Outputs> list_args_;
  // The names of an unknown op's outputs, by port, as the body spells them.
  absl::flat_hash_map<Node, std::vector<std::string>> unknown_outputs_;
};

// The function that `node` calls, with its attributes, if it is a direct call,
// a PartitionedCall or a StatefulPartitionedCall.
std::optional<NameAttrList> CalledFunction(Node node);

}  // namespace graft

#endif  // GRAFT_GRAPH_FUNCTION_BODY_H_
