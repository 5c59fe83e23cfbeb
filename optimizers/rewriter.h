// Local rules, and the Rewriter that makes them safe.
#ifndef GRAFT_OPTIMIZERS_REWRITER_H_
#define GRAFT_OPTIMIZERS_REWRITER_H_

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/node.h"
#include "graph/tensor.h"
#include "optimizers/options.h"
#include "shape/graph_shapes.h"
#include "shape/shape.h"

namespace graft {

class EngineContext;
class NodeBuilder;
class Ordering;
class Rewriter;

// What takes the place of a rule's root: a tensor for each of its outputs. An
// output that nothing uses may be null. A new node with as many outputs as the
// root replaces all of them.
class Replacement {
 public:
  // No match.
  Replacement() = default;
  Replacement(Output tensor) : matched_(tensor), outputs_({tensor}) {}
  Replacement(Node node) : Replacement(Output(node)) {}
  explicit Replacement(Outputs tensors)
      : matched_(true), outputs_(std::move(tensors)) {}

  explicit operator bool() const { return matched_; }
  const Outputs& outputs() const { return outputs_; }

 private:
  bool matched_ = false;
  Outputs outputs_;
};

struct NoMatch {
  operator Replacement() const { return {}; }
};
inline constexpr NoMatch kNoMatch;

// A rule says only what it matches and what replaces it. Each must lower some
// cost, so that rewriting ends.
struct Rule {
  // Which nodes the rule is tried on.
  struct Roots {
    std::vector<Op> ops;
    std::vector<std::string> custom_ops;
    bool elementwise = false;  // Every op with that trait.
    bool all = false;
    // Also nodes with effects, which the rule then has to keep.
    bool with_effects = false;
  };

  std::string name;
  Roots roots;
  std::function<Replacement(Node root, Rewriter&)> apply;
  std::string summary;
  // The least mode in which the rule is tried.
  FloatMath float_math = FloatMath::kExact;
};

// A rule's only access to the graph. The Rewriter keeps fetched names, control
// dependencies, frames, deadness, types, shapes, devices and gradients. It
// drops a replacement for which it cannot, or which the target reads worse.
class Rewriter {
 public:
  using AttrList = std::initializer_list<NamedAttr>;

  // Matching.

  // The node behind `tensor`, or null if a rule may not look through it: it has
  // an effect or a gradient of its own, may be fed, or runs on another device.
  Node Match(Output tensor);
  // The same, if its op is one of these.
  Node Match(Output tensor, Op op);
  Node Match(Output tensor, std::initializer_list<Op> ops);
  // The same, if it also has no other use, and so goes away with the root.
  Node MatchSole(Output tensor);
  Node MatchSole(Output tensor, Op op);
  Node MatchSole(Output tensor, std::initializer_list<Op> ops);

  // Whether the caller fetches or feeds `node`, or it is a function's result or
  // argument. All its outputs then count as used.
  bool IsPinned(Node node) const;
  // Whether the replacement may use `node` although the root does not: it comes
  // earlier, and waits for nothing that an operand of the root does not.
  bool CanReuse(Node node) const;

  const Shape& shape(Output tensor) const { return info(tensor).shape; }
  const TensorInfo& info(Output tensor) const { return shapes_.info(tensor); }
  // The value of a constant. It refers to the graph, so it must not be kept.
  std::optional<Tensor> Constant(Output tensor);
  // The elements of a small constant of integers.
  std::optional<Ints> IntsOf(Output tensor);
  // The one element of such a constant, as an axis below `rank`.
  std::optional<int> Axis(Output tensor, int rank);
  std::optional<Ints> Permutation(Output tensor);
  // The value of every element, if `tensor` is known to hold only one.
  std::optional<double> Uniform(Output tensor);
  // Whether broadcasting `small` against `large` surely leaves its shape.
  bool FitsInto(Output small, Output large) const;

  // Whether a built-in or a custom kernel computes the op of `node`.
  bool CanEvaluate(Node node) const;
  // Runs that kernel in at most `memory` bytes, and within the run's budget.
  absl::StatusOr<std::vector<Tensor>> Evaluate(
      Node node, absl::Span<const Tensor> operands, int64_t memory);
  // What a loop's condition says of these operands, if the constants among them
  // decide that and the function writes no state.
  std::optional<bool> Test(const NameAttrList& condition,
                           absl::Span<const Output> operands);

  const OptimizeOptions& options() const;
  // Whether an identity of `mode` may be used on the root's type. Integers wrap
  // around exactly, so for them it always may.
  bool Allows(FloatMath mode) const;
  // Records why the rule does not apply although it nearly does.
  NoMatch Decline(absl::string_view reason);

  // Building. Type attributes and list lengths follow from the operands. A node
  // that is not valid comes back null, as does any node built on it.

  Node Add(Op op, absl::Span<const Output> inputs, AttrList attrs = {});
  Node Add(absl::string_view custom_op, absl::Span<const Output> inputs,
           AttrList attrs = {});
  // The op and attributes of `node`, on other operands.
  Node Like(Node node, absl::Span<const Output> inputs, AttrList attrs = {});
  Node Const(Tensor value);
  Node IntVector(const Ints& values, DataType dtype = DT_INT32);
  // Just `x` if the permutation moves nothing.
  Output Transpose(Output x, const Ints& permutation);

 private:
  friend class RuleRunner;

  Rewriter(EngineContext& context, GraphShapes& shapes, Ordering& ordering)
      : context_(context), shapes_(shapes), ordering_(ordering) {}

  // `original` is the node that `builder` copies, if any.
  Node Stage(NodeBuilder& builder, Node original = {});
  Node Stage(std::string name, internal::SharedOperation operation,
             absl::Span<const Output> inputs);
  Node Analyze(Node staged);
  std::string StagedName(Node base) const;
  bool IsStaged(Node node) const { return node.id() >= first_staged_; }

  EngineContext& context_;
  GraphShapes& shapes_;
  Ordering& ordering_;
  const Rule* rule_ = nullptr;
  Node root_;
  int first_staged_ = 0;
  std::vector<Node> matched_;
  std::vector<Node> constants_read_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_REWRITER_H_
