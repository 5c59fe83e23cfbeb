// A node's own NodeDef, which is made only when something asks for it.

#include <memory>
#include <utility>

#include "graph/node.h"

namespace graft {
namespace {

NodeDef DefOf(const internal::NodeData& data) {
  NodeDef def = *data.operation->def;
  if (def.name() != data.name) def.set_name(data.name);
  if (data.colocation)
    (*def.mutable_attr())[kColocationAttr] = *data.colocation;
  return def;
}

}  // namespace

internal::Operation& internal::NodeData::OwnOperation() {
  if (operation.use_count() == 1 && operation->owned && !colocation) {
    auto& own = const_cast<Operation&>(*operation);
    if (own.def->name() != name) own.owned->set_name(name);
    return own;
  }
  const auto own = std::make_shared<Operation>(DefOf(*this));
  own->Fit(*info).IgnoreError();  // The original fits.
  using Old = std::pair<SharedOperation, std::shared_ptr<const AttrValue>>;
  previous = std::make_shared<Old>(std::move(operation), std::move(colocation));
  operation = own;
  return *own;
}

const NodeDef& Node::def() const {
  const NodeDef& shared = *operation()->def;
  const bool is_complete = shared.name() == name() && !data_->colocation;
  return is_complete ? shared : *data_->OwnOperation().def;
}

NodeDef Node::CopyDef() const {
  NodeDef def = DefOf(*data_);
  def.clear_input();
  return def;
}

}  // namespace graft
