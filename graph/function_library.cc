#include "graph/function_library.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "graph/attrs.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/base/unknown_fields.h"

namespace graft {
namespace {

bool SameArgument(const OpDef::ArgDef& a, const OpDef::ArgDef& b) {
  return a.name() == b.name() && a.type() == b.type() &&
         a.type_attr() == b.type_attr() && a.number_attr() == b.number_attr() &&
         a.type_list_attr() == b.type_list_attr();
}

bool SameInterface(const OpDef& a, const OpDef& b) {
  return std::ranges::equal(a.input_arg(), b.input_arg(), SameArgument) &&
         std::ranges::equal(a.output_arg(), b.output_arg(), SameArgument);
}

// TensorFlow accepts a function that is defined twice in the same way.
bool LooksAlike(const FunctionDef& a, const FunctionDef& b) {
  const auto same_node = [](const NodeDef& x, const NodeDef& y) {
    return x.name() == y.name() && x.op() == y.op() &&
           std::ranges::equal(x.input(), y.input()) &&
           std::all_of(x.attr().begin(), x.attr().end(), [&](const auto& attr) {
             return SameAttr(attr.second, Attrs(y.attr())[attr.first]);
           });
  };
  const auto same_result = [&](const auto& entry) {
    const auto other = b.ret().find(entry.first);
    return other != b.ret().end() && other->second == entry.second;
  };
  return SameInterface(a.signature(), b.signature()) &&
         std::all_of(a.ret().begin(), a.ret().end(), same_result) &&
         std::ranges::equal(a.node_def(), b.node_def(), same_node);
}

// Tells most ops apart, in a fraction of the time of a real hash.
uint8_t QuickHash(absl::string_view name) {
  if (name.empty()) return 0;
  return name.size() +
         7 * (name.front() + 7 * (name.back() + 7 * name[name.size() / 2]));
}

template <typename Entries, typename Predicate>
void EraseIf(Entries& entries, const Predicate& predicate) {
  entries.erase(std::remove_if(entries.begin(), entries.end(), predicate),
                entries.end());
}

}  // namespace

absl::Status FunctionLibrary::Load(
    const std::shared_ptr<const FunctionDefLibrary>& proto) {
  for (const FunctionDef& function : proto->function()) {
    const std::string& name = function.signature().name();
    if (const auto earlier = Find(name); earlier == nullptr) {
      Insert({proto, &function});
    } else if (!LooksAlike(*earlier, function)) {
      return Invalid("function '", name, "' has two different definitions");
    }
  }
  *rest_.mutable_gradient() = proto->gradient();
  *rest_.mutable_registered_gradients() = proto->registered_gradients();
  CopyUnknownFields(*proto, rest_);
  return absl::OkStatus();
}

void FunctionLibrary::Insert(std::shared_ptr<const FunctionDef> function) {
  const std::string& name = function->signature().name();
  index_[name] = static_cast<int>(functions_.size());
  Redefine(name);
  functions_.push_back(std::move(function));
}

void FunctionLibrary::Redefine(absl::string_view name) {
  if (ops_.erase(name) == 0) return;
  recent_ops_[QuickHash(name)] = nullptr;
  bodies_.clear();
  callees_.clear();
  interface_operations_.clear();
}

void FunctionLibrary::Retire(const FunctionDef* function) {
  bodies_.erase(function);
  callees_.erase(function);
}

std::shared_ptr<const FunctionDef> FunctionLibrary::Find(
    absl::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : functions_[found->second];
}

std::vector<std::shared_ptr<const FunctionDef>> FunctionLibrary::functions()
    const {
  std::vector<std::shared_ptr<const FunctionDef>> present = functions_;
  std::erase(present, nullptr);
  return present;
}

std::vector<std::string> FunctionLibrary::names() const {
  std::vector<std::string> names;
  names.reserve(size());
  for (const auto& function : functions_) {
    if (function != nullptr) names.push_back(function->signature().name());
  }
  return names;
}

absl::Status FunctionLibrary::Add(FunctionDef function) {
  const std::string& name = function.signature().name();
  if (name.empty()) return Invalid("a function needs a name");
  if (index_.contains(name)) {
    return absl::AlreadyExistsError(
        absl::StrCat("function '", name, "' already exists"));
  }
  Insert(std::make_shared<FunctionDef>(std::move(function)));
  return absl::OkStatus();
}

absl::Status FunctionLibrary::Replace(FunctionDef function) {
  const std::string& name = function.signature().name();
  const auto found = index_.find(name);
  if (found == index_.end()) {
    return absl::NotFoundError(absl::StrCat("no function '", name, "'"));
  }
  std::shared_ptr<const FunctionDef>& slot = functions_[found->second];
  if (!SameInterface(slot->signature(), function.signature())) {
    return Invalid("the new body of function '", name,
                   "' has other arguments or results");
  }
  Retire(slot.get());
  slot = std::make_shared<FunctionDef>(std::move(function));
  return absl::OkStatus();
}

void FunctionLibrary::Remove(absl::string_view name) {
  const auto found = index_.find(name);
  if (found == index_.end()) return;
  // `name` may point into the definition.
  const auto removed = std::exchange(functions_[found->second], nullptr);
  index_.erase(found);
  Redefine(name);
  Retire(removed.get());
  EraseIf(*rest_.mutable_gradient(), [&](const GradientDef& entry) {
    return entry.function_name() == name || entry.gradient_func() == name;
  });
  EraseIf(*rest_.mutable_registered_gradients(),
          [&](const auto& entry) { return entry.gradient_func() == name; });
}

void FunctionLibrary::RemoveGradients(
    absl::FunctionRef<bool(const GradientDef&)> is_unwanted) {
  rest_.clear_registered_gradients();
  auto& entries = *rest_.mutable_gradient();
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_unwanted),
                entries.end());
}

std::string FunctionLibrary::UniqueName(absl::string_view prefix) const {
  return graft::UniqueName(
      prefix, size(), next_suffix_[prefix],
      [this](absl::string_view name) { return index_.contains(name); });
}

const OpInfo& FunctionLibrary::FindOp(absl::string_view name) const {
  const OpInfo*& recent = recent_ops_[QuickHash(name)];
  if (recent != nullptr && recent->signature.name() == name) return *recent;
  const OpInfo*& known = ops_[name];
  if (known == nullptr) {
    op_storage_.push_back(std::make_unique<OpInfo>(DescribeOp(name)));
    known = op_storage_.back().get();
  }
  recent = known;
  return *known;
}

OpInfo FunctionLibrary::DescribeOp(absl::string_view name) const {
  if (const auto function = Find(name)) {
    return {.kind = OpInfo::Kind::kFunction,
            .signature = function->signature(),
            .traits = {.effect = Effect::kPure}};
  }
  if (const std::optional<Op> op = FindBuiltinOp(name)) {
    return BuiltinOpInfo(*op);
  }
  if (const OpInfo* custom = custom_ops_ ? custom_ops_->Find(name) : nullptr) {
    return *custom;
  }
  OpInfo unknown;
  unknown.signature.set_name(std::string(name));
  return unknown;
}

FunctionDefLibrary FunctionLibrary::ToProto() const {
  FunctionDefLibrary proto = rest_;
  for (const auto& function : functions()) *proto.add_function() = *function;
  return proto;
}

FunctionDefLibrary FunctionLibrary::Release() && {
  bodies_.clear();
  FunctionDefLibrary proto = std::move(rest_);
  for (const std::shared_ptr<const FunctionDef>& function : functions_) {
    if (function.use_count() == 1) {
      // Only a borrowed definition is truly const, and that has no owner.
      proto.add_function()->Swap(const_cast<FunctionDef*>(function.get()));
    } else if (function != nullptr) {
      *proto.add_function() = *function;
    }
  }
  return proto;
}

void ForEachCallee(const NodeDef& def, const FunctionLibrary& library,
                   absl::FunctionRef<void(const std::string&)> visit) {
  const OpInfo& info = library.FindOp(def.op());
  if (info.kind == OpInfo::Kind::kFunction) visit(def.op());
  absl::InlinedVector<const std::string*, 2> names;
  for (const auto& entry : def.attr()) {
    ForEachFunction(entry.second, [&](const NameAttrList& function) {
      names.push_back(&function.name());
    });
  }
  // The map's order differs between runs.
  if (names.size() > 1) {
    std::ranges::sort(names, [](auto* a, auto* b) { return *a < *b; });
  }
  for (const std::string* name : names) visit(*name);
}

std::vector<std::string> CalleesOf(const FunctionDef& function,
                                   const FunctionLibrary& library) {
  const auto known = library.callees_.find(&function);
  if (known != library.callees_.end()) return known->second;
  std::vector<std::string> callees;
  for (const NodeDef& def : function.node_def()) {
    ForEachCallee(def, library,
                  [&](const std::string& name) { callees.push_back(name); });
  }
  if (library.Find(function.signature().name()).get() == &function) {
    library.callees_[&function] = callees;
  }
  return callees;
}

}  // namespace graft
