// The statements and conditions of a composite, parsed.
#ifndef GRAFT_OPTIMIZERS_COMPOSITE_SYNTAX_H_
#define GRAFT_OPTIMIZERS_COMPOSITE_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graph/tensor.h"

namespace graft::composite {

struct Expression {
  enum class Kind : uint8_t {
    kName,     // x
    kAttr,     // $alpha
    kLiteral,  // 6, 0.5, true, 'text'
    kList,     // [a, b]
    kIndex,    // args[0]
    kCall,     // Mul(a, b, T=$T)
    kFold,     // fold(AddV2, inputs)
  };

  Kind kind = Kind::kName;
  std::string name;  // Of the value, the attribute or the op.
  Tensor literal;    // A number is an int64 or a float64 until it is used.
  int index = 0;
  std::vector<Expression> operands;
  // Each value is "$attribute", or text for ParseAttrValue.
  std::vector<std::pair<std::string, std::string>> attrs;
};

// name = value
struct Statement {
  std::string name;
  Expression value;
};

// attr = value | value, or attr[index] = value | value
struct Condition {
  std::string attr;
  std::optional<int> index;         // Negative from the end.
  std::vector<std::string> values;  // For ParseAttrValue.
};

absl::StatusOr<Statement> ParseStatement(absl::string_view text);
absl::StatusOr<Condition> ParseCondition(absl::string_view text);

}  // namespace graft::composite

#endif  // GRAFT_OPTIMIZERS_COMPOSITE_SYNTAX_H_
