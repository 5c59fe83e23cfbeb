// What a node computes. Not part of the public interface.
#ifndef GRAFT_GRAPH_INTERNAL_OPERATION_H_
#define GRAFT_GRAPH_INTERNAL_OPERATION_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "graph/attrs.h"
#include "graph/ops/op.h"
#include "graph/ops/signature.h"
#include "proto/node.pb.h"

namespace graft::internal {

// A node's op, device and attributes, checked against the op's signature. That
// is all of a node but its name and its edges. Nodes share an operation where
// they can, and one that is shared never changes.
struct Operation {
  explicit Operation(NodeDef own) : owned(std::move(own)), def(&*owned) {}
  explicit Operation(std::shared_ptr<const NodeDef> borrowed)
      : def(borrowed.get()), lender(std::move(borrowed)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  // Sets the members from `info` on. To be called again whenever `def` changes
  // in more than its name and inputs.
  absl::Status Fit(const OpInfo& op);

  // `colocation` may be null.
  Attrs AttrsWith(const AttrValue* colocation) const {
    Attrs all = attrs;
    all.colocation_ = colocation;
    return all;
  }

  // Sets `operands`, provided that the op takes `count` of them.
  absl::Status ExpectOperands(size_t count) const;

  std::optional<NodeDef> owned;
  // Its name and its inputs may be missing, or those of another node.
  const NodeDef* def;
  std::shared_ptr<const void> lender;  // Keeps a borrowed def alive.

  const OpInfo* info = nullptr;
  const std::string* device = nullptr;
  bool foreign_attrs = false;
  bool function_attrs = false;
  bool takes_any_operands = false;
  Attrs attrs{def->attr()};
  // A search of protobuf's map hashes the name and misses the cache several
  // times, so `attrs` goes by this list.
  absl::InlinedVector<Attrs::Entry, 3> listed;
  DTypes outputs;
  mutable std::optional<DTypes> operands;
};

using SharedOperation = std::shared_ptr<const Operation>;

}  // namespace graft::internal

#endif  // GRAFT_GRAPH_INTERNAL_OPERATION_H_
