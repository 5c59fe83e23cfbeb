// A GraphDef with its edges indexed in both directions, for editing.
#ifndef GRAFT_GRAPH_MUTABLE_GRAPH_VIEW_H_
#define GRAFT_GRAPH_MUTABLE_GRAPH_VIEW_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graph/function_library.h"
#include "graph/internal/name_index.h"
#include "graph/internal/packed_nodes.h"
#include "graph/node.h"
#include "proto/graph.pb.h"

namespace graft {

// Names are unique, every edge has both of its ends, and every node of a known
// op fits its signature in attributes, operand count and types. An edit that
// would break this returns an error that names the node, and changes nothing.
// Cycles are allowed here; see graph/check.h.
//
// An edit takes time in proportion to the edges that it touches.
class MutableGraphView {
 public:
  // An empty graph.
  MutableGraphView();

  // `custom_ops` may be null, and must otherwise outlive the view.
  static absl::StatusOr<MutableGraphView> Create(
      GraphDef graph, const OpRegistry* custom_ops = nullptr);

  // Refers to `graph`, which must outlive the view and is never changed: a node
  // is copied when it is first edited.
  static absl::StatusOr<MutableGraphView> Borrow(
      const GraphDef& graph, const OpRegistry* custom_ops = nullptr);

  MutableGraphView(MutableGraphView&&) noexcept;
  MutableGraphView& operator=(MutableGraphView&&) noexcept;
  ~MutableGraphView();

  // Exports the graph. If it was edited, its nodes are in topological order and
  // `_class` entries that name a missing node are dropped.
  GraphDef Release() &&;
  GraphDef ToGraphDef() const;

  // Reading.

  int num_nodes() const { return num_nodes_; }
  // All ids are below this.
  int id_limit() const { return static_cast<int>(by_id_.size()); }
  // Null if there is none, or it was deleted.
  Node FindNode(absl::string_view name) const;
  Node NodeWithId(int id) const {
    return static_cast<size_t>(id) < by_id_.size() ? by_id_[id] : Node();
  }
  // Resolves "node" or "node:port". The error suggests similar names.
  absl::StatusOr<Output> FindOutput(absl::string_view name) const;

  // A snapshot in order of id, so the graph may be edited during a walk.
  std::vector<Node> nodes() const;
  // A snapshot with every node after its inputs, apart from the back edges of
  // loops. An order that is already topological is kept.
  std::vector<Node> TopologicalOrder() const;

  // Whether there is any control edge, or any Switch, Merge, Enter or their
  // kin.
  bool has_control_edges() const { return !control_edges_.empty(); }
  bool has_control_flow() const { return num_control_flow_ > 0; }

  bool HasControl(Node node, Node source) const;
  // A free node name; see graft::UniqueName.
  std::string UniqueName(absl::string_view prefix) const;

  FunctionLibrary& library() const { return *library_; }
  int producer_version() const { return shell_.versions().producer(); }
  // Grows with every edit of a node or an edge.
  int64_t num_edits() const { return num_edits_; }

  // Editing.

  // Adds a node with the inputs that `def` names.
  absl::StatusOr<Node> AddNode(NodeDef def);
  // Adds a node with these edges, whatever `def.input()` says.
  absl::StatusOr<Node> AddNode(NodeDef def, absl::Span<const Output> inputs,
                               absl::Span<const Node> controls = {});

  // Gives `node` the op, device and attributes of `def`, and new operands. It
  // keeps its name, control edges and users, whose tensors must still exist
  // with the same types.
  absl::Status UpdateNode(Node node, NodeDef def,
                          absl::Span<const Output> inputs);

  // Fails if a node outside `nodes` uses one of them.
  absl::Status DeleteNodes(absl::Span<const Node> nodes);
  absl::Status DeleteNode(Node node) { return DeleteNodes({node}); }

  absl::Status Rename(Node node, absl::string_view name);
  absl::Status SetDevice(Node node, absl::string_view device);
  absl::Status SetAttr(Node node, absl::string_view name, AttrValue value);
  absl::Status RemoveAttr(Node node, absl::string_view name);

  absl::Status SetInput(Node node, int index, Output source);
  // Rewires every use of `from`, except those by `to`'s own node.
  absl::Status ReplaceUses(Output from, Output to);

  // Makes `node` wait for `source`, or no longer. Both are idempotent.
  absl::Status AddControl(Node node, Node source);
  absl::Status RemoveControl(Node node, Node source);

  // For Graft's own use.

  // Like Create, for a graph whose `nodes` are apart from the `rest`.
  static absl::StatusOr<MutableGraphView> Create(GraphDef rest,
                                                 PackedNodes nodes,
                                                 const OpRegistry* custom_ops);
  // Like Release, but the result has no nodes: they go to `nodes`.
  GraphDef Release(PackedNodes& nodes) &&;
  // Adds a node that shares `operation` with one of this view, or of another.
  absl::StatusOr<Node> AddNode(std::string name,
                               internal::SharedOperation operation,
                               absl::Span<const Output> inputs,
                               absl::Span<const Node> controls = {});

  // Verifies the view's own bookkeeping, in linear time. For tests.
  absl::Status CheckInvariants() const;

 private:
  friend class FunctionBody;
  using HashedName = internal::HashedName;
  using NodeData = internal::NodeData;
  using Operation = internal::Operation;
  using SharedOperation = internal::SharedOperation;

  // Where a control edge stands in the lists at its two ends.
  struct ControlPositions {
    int in_controls;
    int in_users;
  };

  explicit MutableGraphView(std::shared_ptr<FunctionLibrary> library);
  static NodeData& DataOf(Node node) { return *node.data_; }

  std::vector<Node> SortNodes() const;

  // In view_import.cc.
  absl::Status LoadLibrary(GraphDef& graph);
  // Add a node without edges. The first takes a new operation, and the name in
  // its def; the second one that fits already.
  absl::StatusOr<Node> Declare(std::shared_ptr<Operation> operation);
  absl::StatusOr<Node> Declare(std::string name, SharedOperation operation);
  // `declare` adds each of `count` nodes by its id, `inputs_of` spells a node's
  // edges, and `finish` gets the node once it has them.
  template <typename Declarer, typename Speller, typename Finisher>
  absl::Status Import(int count, const Declarer& declare,
                      const Speller& inputs_of, const Finisher& finish);
  // Returns the input that it stopped at, or null.
  template <typename Texts>
  const std::string* ResolveInputs(const Texts& texts, Outputs& inputs,
                                   std::vector<Node>& controls) const;
  absl::Status Unresolved(const std::string& input) const;
  absl::Status Connect(Node node, absl::Span<const Output> inputs,
                       absl::Span<const Node> controls);
  // Repeats, with the same ids, a view from which no node was deleted.
  void CopyNodes(const MutableGraphView& other);

  // In view_export.cc.
  std::vector<Node> ExportOrder() const;
  // What to write in place of a colocation that names a missing node: the other
  // names, or a value that is not even a list if there are none.
  std::optional<AttrValue> RepairedColocation(Node node) const;
  // Gives `def`, a copy of the operation's, the node's name and colocation.
  static void Complete(Node node, const std::optional<AttrValue>& repaired,
                       NodeDef& def);
  NodeDef Export(Node node, bool is_last_use) const;
  // All but the nodes that are still in the view.
  GraphDef ReleaseRest();

  // Checks, in view_checks.cc.
  absl::Status CheckLive(Node node) const {
    return node && NodeWithId(node.id()) == node ? absl::OkStatus()
                                                 : NotLive(node);
  }
  static absl::Status NotLive(Node node);
  absl::Status CheckNewName(const HashedName& name) const;
  absl::Status CheckRoomFor(int64_t ports) const;
  absl::Status CheckRewiring(Use use, Output source) const;
  absl::Status CheckSource(Output source, DataType expected) const;
  absl::Status CheckOperands(const Operation& operation,
                             absl::Span<const Output> inputs) const;
  // Checks `operation` against what its op means in this graph.
  absl::Status Fit(Operation& operation) const;
  absl::Status CheckUpdate(Node node, const Operation& operation,
                           absl::Span<const Output> inputs) const;

  // Unchecked edits.
  void Reserve(size_t nodes) {
    blocks_.emplace_back().reserve(nodes);
    by_id_.reserve(nodes);
    by_name_.Reserve(nodes, by_id_);
  }
  Node Insert(std::string name, uint32_t name_hash, SharedOperation operation);
  void Apply(NodeData& data);
  absl::Status ExchangeAttr(Node node, absl::string_view name,
                            AttrValue* value);
  void Link(Node node, int index, Output source);
  void Unlink(Node node, int index);
  void LinkAll(Node node, absl::Span<const Output> inputs);
  void UnlinkAll(Node node);
  void LinkControl(Node node, Node source);
  void UnlinkControl(Node node, Node source);
  void Touch(Node node);

  GraphDef shell_;  // All but the nodes and the functions.
  bool has_library_ = false;
  std::shared_ptr<FunctionLibrary> library_;
  std::vector<std::vector<NodeData>> blocks_;  // None is ever reallocated.
  std::vector<Node> by_id_;                    // Null where a node was deleted.
  internal::NameIndex by_name_;
  // Keyed by the ids of the waiting node and of the source.
  absl::flat_hash_map<std::pair<int, int>, ControlPositions> control_edges_;
  mutable absl::flat_hash_map<std::string, int64_t> next_suffix_;
  // The last result of TopologicalOrder, and the num_edits() that it holds for.
  mutable std::vector<Node> order_;
  mutable int64_t edits_of_order_ = -1;
  int num_nodes_ = 0;
  int num_control_flow_ = 0;
  int64_t num_ports_ = 0;
  int64_t num_edits_ = 0;
};

}  // namespace graft

#endif  // GRAFT_GRAPH_MUTABLE_GRAPH_VIEW_H_
