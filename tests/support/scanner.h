// The words and the constants of the test notation.
#ifndef GRAFT_TESTS_SUPPORT_SCANNER_H_
#define GRAFT_TESTS_SUPPORT_SCANNER_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace graft {

// A constant whose type may still be open.
struct Literal {
  std::optional<DataType> dtype;
  Ints dims;
  std::vector<std::string> values;

  Tensor As(DataType wanted) const;
};

class Scanner {
 public:
  explicit Scanner(absl::string_view line) : line_(line), rest_(line) {}

  bool AtEnd();
  bool Peek(absl::string_view token);
  bool Accept(absl::string_view token);
  void Expect(absl::string_view token);
  // A name or a number; empty if none comes next.
  std::string Word();
  // Everything up to the next space.
  std::string Text();
  // Everything up to a comma or a closing parenthesis outside any brackets.
  std::string Balanced();

  DataType Type();
  std::optional<Ints> Dims();  // None if no bracket follows.
  std::optional<Literal> TryLiteral();

  [[noreturn]] void Fail(absl::string_view problem) const;

 private:
  std::string Element();
  void NestedList(Literal& literal, size_t depth);

  absl::string_view line_;
  absl::string_view rest_;
};

std::optional<DataType> ShortOrLongDType(absl::string_view name);

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_SCANNER_H_
