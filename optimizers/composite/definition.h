// What one op is made of.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_DEFINITION_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_DEFINITION_H_

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/function_body.h"
#include "optimizers/composite/syntax.h"

namespace graft {
class Composite;
}  // namespace graft

namespace graft::composite {

// Immutable. Every error names the file and the op.
class Definition {
 public:
  static absl::StatusOr<Definition> FromFunction(FunctionDef function,
                                                 std::string file);
  static absl::StatusOr<Definition> FromComposite(const Composite& composite,
                                                  std::string file);

  const std::string& name() const { return signature_.name(); }
  const std::string& file() const { return file_; }
  const OpDef& signature() const { return signature_; }
  // The ops, and the functions in attributes, that any variant mentions.
  const std::set<std::string>& mentions() const { return mentions_; }

  // The value of each attribute of the signature, checked against it.
  absl::StatusOr<AttrMap> Bind(const Attrs& attrs) const;

  // The body for `bound`, type-checked, with the ops that `scope` knows. If no
  // variant covers the attributes, the error is kUnimplemented.
  absl::StatusOr<FunctionBody> Instantiate(const AttrMap& bound,
                                           const MutableGraphView& scope) const;

  // Fails if a variant type-checks for none of the attributes that it is tried
  // on. Instantiate checks again for those of each node.
  absl::Status Check(const MutableGraphView& scope) const;

  absl::Status Blame(const absl::Status& status) const;

 private:
  struct Test {
    std::string attr;
    std::optional<int> index;
    std::vector<AttrValue> values;
  };
  struct Variant {
    std::vector<Test> tests;
    std::vector<Statement> statements;  // The common ones included.
  };

  Definition() = default;
  absl::Status Read(const Composite& composite);
  absl::StatusOr<Test> ReadTest(const std::string& text) const;
  absl::Status NoVariantCovers(const AttrMap& bound) const;
  absl::StatusOr<FunctionBody> Open(const Variant& variant,
                                    const AttrMap& bound,
                                    const MutableGraphView& scope,
                                    bool trial) const;

  std::string file_;
  OpDef signature_;
  std::shared_ptr<const FunctionDef> function_;  // Null if it has statements.
  std::vector<Variant> variants_;
  std::set<std::string> mentions_;
};

}  // namespace graft::composite

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_DEFINITION_H_
