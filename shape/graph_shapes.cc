#include "shape/graph_shapes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "graph/analysis/by_id.h"
#include "graph/op_families.h"
#include "shape/calls.h"
#include "shape/lattice.h"
#include "shape/ops/shape_functions.h"

namespace graft {
namespace {

// Real graphs settle in two or three rounds. The last round assumes nothing,
// which keeps inference linear on those that would not.
constexpr int kMaxRounds = 8;
constexpr size_t kMaxBlockSize = 4096;

bool IsLoopHeader(Node node) {
  return IsMerge(node) && std::ranges::any_of(node.inputs(), [&](Output input) {
           return IsBackEdge(input.node(), node);
         });
}

// The `_output_shapes` that a function's definition gives to an argument.
Shape ArgumentHint(const FunctionBody& body, int index) {
  const FunctionDef& function = body.original();
  const auto attrs = function.arg_attr().find(index);
  if (attrs == function.arg_attr().end() ||
      function.signature().input_arg_size() != std::ssize(body.args())) {
    return {};
  }
  return shapes::HintedShape(Attrs(attrs->second.attr()),
                             body.args()[index].output().dtype());
}

void ApplyHints(InferenceContext& c) {
  const auto& hints = c.attrs()["_output_shapes"].list().shape();
  for (int i = 0; i < std::min(hints.size(), c.num_outputs()); ++i) {
    // A resource's hint may describe what it holds.
    if (c.output(i).dtype == DT_RESOURCE) continue;
    c.set_output(i, c.Unify(c.output(i).shape, Shape::FromProto(hints[i])));
  }
}

}  // namespace

GraphShapes::GraphShapes(const MutableGraphView& view,
                         const ShapeOptions& options)
    : view_(view),
      owned_shared_(std::make_unique<Shared>(view, options)),
      shared_(*owned_shared_) {
  for (const Output feed : options.feeds) {
    if (feed && !IsPlaceholder(feed.node())) feeds_.insert(feed);
  }
  for (const InputShape& input : options.input_shapes) {
    const Node node = view.FindNode(input.node);
    if (!node || !IsPlaceholder(node)) continue;
    Dims sizes;
    for (const auto& [size, symbol] : input.sizes) {
      sizes.push_back(size >= 0        ? Dim(size)
                      : symbol.empty() ? Dim()
                                       : shared_.symbols.Named(symbol));
    }
    given_[node].shape = std::move(sizes);
  }
}

GraphShapes::GraphShapes(const FunctionBody& body, const ShapeOptions& options,
                         std::vector<TensorInfo> args)
    : GraphShapes(body.view(), options) {
  args.resize(body.args().size());
  for (TensorInfo& arg : args) {
    arg = MapSymbols(std::move(arg), [](Dim) { return Dim(); });
    arg.constant = Node();
  }
  GiveArguments(body, args);
}

GraphShapes::GraphShapes(const FunctionBody& body,
                         absl::Span<const TensorInfo> args, Shared& shared)
    : view_(body.view()), shared_(shared) {
  GiveArguments(body, args);
}

GraphShapes::GraphShapes(GraphShapes&&) noexcept = default;
GraphShapes::~GraphShapes() = default;

void GraphShapes::GiveArguments(const FunctionBody& body,
                                absl::Span<const TensorInfo> args) {
  for (int i = 0; i < std::ssize(args); ++i) {
    TensorInfo& arg = given_[body.args()[i]] = args[i];
    if (shared_.use_argument_hints && !arg.shape.has_rank()) {
      arg.shape = ArgumentHint(body, i);
    }
  }
}

void GraphShapes::InferAll() {
  const std::vector<Node> order = view_.TopologicalOrder();
  if (!owned_shared_) return InferLoops(order);

  shared_.variables_checked = true;
  for (int round = 1;; ++round) {
    if (round == kMaxRounds) shared_.variables.DistrustAll();
    const int findings = shared_.variables.num_findings();
    InferLoops(order);
    if (round == kMaxRounds || findings == shared_.variables.num_findings()) {
      return;
    }
    shared_.calls.ForgetSummaries();
  }
}

// Assumes that each loop keeps the shapes that enter it, and withdraws what the
// back edges contradict until they contradict nothing.
void GraphShapes::InferLoops(absl::Span<const Node> order) {
  LoopMasks masks;
  for (int round = 1;; ++round) {
    std::vector<std::pair<Node, TensorInfo>> assumptions;
    for (const Node node : order) {
      if (!IsLoopHeader(node)) {
        Update(node);
        continue;
      }
      if (round == kMaxRounds) masks[node] = TensorInfo();
      assumptions.emplace_back(node, AssumeInvariant(node, masks));
    }
    bool stable = true;
    for (const auto& [merge, assumed] : assumptions) {
      TensorInfo& mask = masks[merge] = assumed;
      for (const Output input : merge.inputs()) mask = Join(mask, info(input));
      stable &= SameFacts(mask, assumed);
    }
    if (stable) return;
  }
}

TensorInfo GraphShapes::AssumeInvariant(Node merge, const LoopMasks& masks) {
  std::optional<TensorInfo> entering;
  for (const Output input : merge.inputs()) {
    if (IsBackEdge(input.node(), merge)) continue;
    entering = entering ? Join(*entering, info(input)) : info(input);
  }
  TensorInfo assumed;
  if (entering && !merge.has_foreign_attrs()) assumed = *entering;
  // A value that does not change enters through a constant Enter instead.
  assumed.values.reset();
  assumed.constant = Node();
  if (const auto mask = masks.find(merge); mask != masks.end()) {
    assumed = Masked(assumed, mask->second);
  }
  const absl::Span<TensorInfo> outputs = ResetOutputs(merge);
  outputs[0].shape = assumed.shape;
  outputs[0].handle = assumed.handle;
  outputs[1].shape = Shape::Scalar();
  Publish(merge, outputs);
  return assumed;
}

void GraphShapes::Update(Node node) {
  if (!node || node.deleted() || IsLoopHeader(node)) return;
  if (VariableWatch::IsVariable(node.op()) && owned_shared_ &&
      !std::exchange(shared_.variables_checked, true) &&
      VariableWatch::IsNeeded(view_)) {
    InferAll();
  }

  const absl::Span<TensorInfo> outputs = ResetOutputs(node);
  absl::InlinedVector<const TensorInfo*, 8> inputs;
  for (const Output input : node.inputs()) {
    inputs.push_back(input.node() == node ? &InferenceContext::Unknown()
                                          : &info(input));
  }
  InferenceContext c(node.info().signature, node.attrs(),
                     view_.producer_version(), shared_.symbols, inputs,
                     outputs);
  std::string warning;
  if (!node.has_foreign_attrs()) RunShapeFunction(node, c, warning);
  if (shared_.use_node_hints) ApplyHints(c);
  shared_.variables.Observe(node, c);

  if (!c.Finish()) {
    warnings_[node.id()] = c.Complaint(node.name());
  } else if (!warning.empty()) {
    warnings_[node.id()] = absl::StrCat("node '", node.name(), "': ", warning);
  } else if (!warnings_.empty()) {
    warnings_.erase(node.id());
  }
  if (node.op() == op::kConst && outputs[0].shape.has_rank()) {
    outputs[0].constant = node;
  }
  Publish(node, outputs);
}

void GraphShapes::Forget(Node node) {
  if (node.id() >= std::ssize(outputs_)) return;
  for (TensorInfo& output : std::exchange(outputs_[node.id()], {})) {
    spare_.push_back(&output);
  }
}

void GraphShapes::RunShapeFunction(Node node, InferenceContext& c,
                                   std::string& warning) {
  const bool may_be_given = IsPlaceholder(node) || node.num_inputs() == 0;
  const auto given = may_be_given ? given_.find(node) : given_.end();
  if (node.op() == op::k_Arg || node.op() == op::k_DeviceArg) {
    if (given != given_.end()) return c.Forward(0, given->second);
    if (!shared_.use_argument_hints) return;
  }
  const shapes::Table& table = shapes::Table::Get();
  if (const shapes::Function function = table.Find(node.op())) {
    function(c);
    if (given != given_.end()) {
      c.set_output(0, c.Unify(c.output(0).shape, given->second.shape));
      c.Unify(c.shape(0), given->second.shape);  // A default must fit too.
    }
    return;
  }
  if (RunsFunctions(node.op()) || node.info().kind == OpInfo::Kind::kFunction) {
    return shared_.calls.Infer(node, c, warning);
  }
  if (shared_.custom == nullptr) return;
  const absl::string_view name = shapes::WithoutSinkSuffix(node.op_name());
  if (const ShapeRegistry::ShapeFunction* custom = shared_.custom->Find(name)) {
    (*custom)(c);
  } else if (const auto& fallback = shared_.custom->fallback()) {
    shared_.calls.InferAs(fallback(node), node, c, warning);
  }
}

absl::Span<TensorInfo> GraphShapes::ResetOutputs(Node node) {
  absl::Span<TensorInfo>& outputs = EntryOf(node, outputs_, view_.id_limit());
  const size_t count = node.num_outputs();
  if (outputs.empty() && count == 1 && !spare_.empty()) {
    outputs = {spare_.back(), 1};
    spare_.pop_back();
  }
  if (count <= outputs.size()) {
    outputs = outputs.first(count);
    for (TensorInfo& output : outputs) output = TensorInfo();
  } else {
    if (blocks_.empty() ||
        blocks_.back().capacity() - blocks_.back().size() < count) {
      blocks_.emplace_back().reserve(
          std::max(count, std::min(outputs_.size(), kMaxBlockSize)));
    }
    std::vector<TensorInfo>& block = blocks_.back();
    for (size_t i = 0; i < count; ++i) block.emplace_back();
    outputs = absl::MakeSpan(block).last(count);
  }
  for (int port = 0; port < node.num_outputs(); ++port) {
    outputs[port].dtype = node.output(port).dtype();
  }
  return outputs;
}

// Withdraws what a feed or an assignment may overrule, and names unknown sizes.
void GraphShapes::Publish(Node node, absl::Span<TensorInfo> outputs) {
  for (int port = 0; port < std::ssize(outputs); ++port) {
    TensorInfo& output = outputs[port];
    if (!feeds_.empty() && feeds_.contains(node.output(port))) {
      output = {.dtype = output.dtype};
    }
    // Two readers of a reference may see different sizes.
    if (IsRef(output.dtype) && !output.shape.ToInts()) output.shape = Shape();
    for (int axis = 0; axis < output.shape.rank(); ++axis) {
      if (output.shape[axis].is_unknown()) {
        output.shape.Set(axis, Symbols::SizeOf(node.id(), port, axis));
      }
    }
  }
}

Symbols& GraphShapes::symbols() const { return shared_.symbols; }

std::vector<ShapeWarning> GraphShapes::warnings() const {
  std::vector<ShapeWarning> warnings;
  for (const auto& [id, message] : warnings_) {
    if (const Node node = view_.NodeWithId(id)) {
      warnings.push_back({node, message});
    }
  }
  return warnings;
}

}  // namespace graft
