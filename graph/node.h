// Read-only handles on the nodes and tensors of a MutableGraphView.
#ifndef GRAFT_GRAPH_NODE_H_
#define GRAFT_GRAPH_NODE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/attrs.h"
#include "graph/internal/operation.h"
#include "graph/ops/op.h"
#include "proto/node.pb.h"

namespace graft {

namespace internal {
class NameIndex;
struct NodeData;
}  // namespace internal

class Output;

// A pointer-sized handle, valid for as long as its view, even after the node
// is deleted. A default-constructed handle is null and may only be tested and
// compared. Spans and references last until the next edit of the view.
class Node {
 public:
  Node() = default;

  explicit operator bool() const { return data_ != nullptr; }
  friend bool operator==(Node, Node) = default;

  // Dense and never reused: an index for side tables.
  int id() const;
  // A deleted node has no name, attributes or edges.
  bool deleted() const;

  const std::string& name() const;
  const std::string& device() const;
  const std::string& op_name() const { return operation()->def->op(); }
  Op op() const { return info().op; }
  const OpInfo& info() const;
  const Traits& traits() const { return info().traits; }

  // Its `input` field is stale until the graph is exported: use inputs().
  // A node that shares its attributes with others has to copy them for this,
  // so attrs() is the faster way to read them.
  const NodeDef& def() const;
  // The same as a copy, without inputs.
  NodeDef CopyDef() const;
  // For Graft's own use.
  const internal::SharedOperation& operation() const;

  Attrs attrs() const;
  template <typename T>
  T attr(absl::string_view name) const {
    return attrs().Get<T>(name);
  }

  // Whether an attribute may change what the op does in a way that we do not
  // know: one that its signature lacks, or a kernel label.
  bool has_foreign_attrs() const;
  // Whether an attribute names a function.
  bool has_function_attrs() const;

  // The operands. input() is null if `i` is out of range.
  absl::Span<const Output> inputs() const;
  Output input(int i) const;
  int num_inputs() const;

  // For an unknown op: as many as the graph refers to.
  int num_outputs() const;
  Output output(int port = 0) const;

  // The nodes that this one waits for, and those that wait for it.
  absl::Span<const Node> controls() const;
  absl::Span<const Node> control_users() const;

  // Operand edges from all outputs together.
  int num_uses() const;
  bool has_users() const { return num_uses() > 0 || !control_users().empty(); }

  template <typename H>
  friend H AbslHashValue(H h, Node node) {
    return H::combine(std::move(h), node.data_);
  }

 private:
  friend class MutableGraphView;
  friend class Output;
  friend class internal::NameIndex;
  explicit Node(internal::NodeData* data) : data_(data) {}

  internal::NodeData* data_ = nullptr;
};

// Operand `index` of `node`.
struct Use {
  Node node;
  int index = 0;
};

// One output of a node: a tensor.
class Output {
 public:
  Output() = default;
  // Implicit, since most nodes have one output.
  Output(Node node, int port = 0) : node_(node), port_(port) {}

  explicit operator bool() const { return static_cast<bool>(node_); }
  friend bool operator==(Output, Output) = default;

  Node node() const { return node_; }
  int port() const { return port_; }
  // DT_INVALID for the output of an unknown op.
  DataType dtype() const;
  // In no particular order, though the same on every run.
  absl::Span<const Use> uses() const;
  // "node" for port 0, else "node:port".
  std::string name() const;

  template <typename H>
  friend H AbslHashValue(H h, Output output) {
    return H::combine(std::move(h), output.node_, output.port_);
  }

 private:
  bool exists() const;

  Node node_;
  int port_ = 0;
};

using Outputs = absl::InlinedVector<Output, 4>;

inline bool IsMerge(Node node) {
  return node.op() == op::kMerge || node.op() == op::kRefMerge;
}

// Whether an operand edge closes a first-generation loop.
inline bool IsBackEdge(Node source, Node user) {
  return IsMerge(user) && (source.op() == op::kNextIteration ||
                           source.op() == op::kRefNextIteration);
}

// Implementation details follow.

namespace internal {

struct Port {
  absl::InlinedVector<Use, 1> uses;
  DataType dtype = DT_INVALID;
};

struct NodeData {
  // Makes the operation this node's alone, with its name and its colocation in
  // the def. The one before is kept, so that what refers to it stays valid.
  Operation& OwnOperation();

  // What most walks of the graph read comes first.
  const OpInfo* info = nullptr;
  int id = 0;
  int num_uses = 0;
  uint32_t name_hash = 0;
  bool deleted = false;
  // Whether the edges differ from the inputs of the operation's def.
  bool inputs_stale = false;
  bool foreign_attrs = false;
  bool function_attrs = false;
  absl::InlinedVector<Output, 2> inputs;
  absl::InlinedVector<Node, 2> controls;
  absl::InlinedVector<Port, 1> ports;
  absl::InlinedVector<Node, 2> control_users;
  // Where each operand stands in its source's `uses`, for O(1) removal.
  absl::InlinedVector<int, 4> use_positions;
  SharedOperation operation;
  std::shared_ptr<const AttrValue> colocation;  // Unless in the operation.
  std::string name;
  std::shared_ptr<const void> previous;  // See OwnOperation.
};

}  // namespace internal

inline int Node::id() const { return data_->id; }
inline bool Node::deleted() const { return data_->deleted; }
inline const std::string& Node::name() const { return data_->name; }
inline const std::string& Node::device() const { return *operation()->device; }
inline const OpInfo& Node::info() const { return *data_->info; }
inline const internal::SharedOperation& Node::operation() const {
  return data_->operation;
}
inline Attrs Node::attrs() const {
  return operation()->AttrsWith(data_->colocation.get());
}
inline bool Node::has_foreign_attrs() const { return data_->foreign_attrs; }
inline bool Node::has_function_attrs() const { return data_->function_attrs; }
inline absl::Span<const Output> Node::inputs() const { return data_->inputs; }
inline int Node::num_inputs() const {
  return static_cast<int>(data_->inputs.size());
}
inline Output Node::input(int i) const {
  return i >= 0 && i < num_inputs() ? data_->inputs[i] : Output();
}
inline int Node::num_outputs() const {
  return static_cast<int>(data_->ports.size());
}
inline Output Node::output(int port) const { return {*this, port}; }
inline absl::Span<const Node> Node::controls() const { return data_->controls; }
inline absl::Span<const Node> Node::control_users() const {
  return data_->control_users;
}
inline int Node::num_uses() const { return data_->num_uses; }

inline bool Output::exists() const {
  return node_ && port_ >= 0 && port_ < node_.num_outputs();
}
inline DataType Output::dtype() const {
  return exists() ? node_.data_->ports[port_].dtype : DT_INVALID;
}
inline absl::Span<const Use> Output::uses() const {
  if (!exists()) return {};
  return node_.data_->ports[port_].uses;
}
inline std::string Output::name() const {
  return port_ == 0 ? node_.name() : node_.name() + ":" + std::to_string(port_);
}

}  // namespace graft

#endif  // GRAFT_GRAPH_NODE_H_
