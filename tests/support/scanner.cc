#include "tests/support/scanner.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace graft {
namespace {

bool IsScalarWord(const std::string& word) {
  double number = 0;
  return word == "true" || word == "false" || absl::SimpleAtod(word, &number);
}

DataType NaturalType(const std::vector<std::string>& values) {
  DataType dtype = DT_INT32;
  for (const std::string& value : values) {
    int64_t integer = 0;
    if (value.starts_with('\'')) return DT_STRING;
    if (value == "true" || value == "false") return DT_BOOL;
    if (!absl::SimpleAtoi(value, &integer)) dtype = DT_FLOAT;
  }
  return dtype;
}

}  // namespace

std::optional<DataType> ShortOrLongDType(absl::string_view name) {
  if (name == "str") return DT_STRING;
  for (const auto& [brief, full] : {std::pair("bf", "bfloat"),
                                    {"f", "float"},
                                    {"i", "int"},
                                    {"u", "uint"}}) {
    absl::string_view bits = name;
    if (absl::ConsumePrefix(&bits, brief) && !bits.empty() &&
        absl::ascii_isdigit(bits[0])) {
      return ParseDType(absl::StrCat(full, bits));
    }
  }
  return ParseDType(name);
}

Tensor Literal::As(DataType wanted) const {
  const DataType type =
      dtype.value_or(wanted == DT_INVALID ? NaturalType(values) : wanted);
  std::vector<std::string> strings;
  std::vector<int64_t> ints;
  std::vector<double> doubles;
  for (const std::string& value : values) {
    if (type == DT_STRING) {
      absl::CUnescape(value.substr(1), &strings.emplace_back());
    } else if (value == "true" || value == "false") {
      ints.push_back(value == "true" ? 1 : 0);
    } else if (IsInteger(type) || type == DT_BOOL) {
      ints.push_back(std::stoll(value));
    } else {
      doubles.push_back(std::strtod(value.c_str(), nullptr));
    }
  }
  if (type == DT_STRING) return Tensor::Of<std::string>(dims, strings);
  return ints.empty() ? Tensor::FromDoubles(type, dims, doubles)
                      : Tensor::FromInts(type, dims, ints);
}

bool Scanner::AtEnd() { return Peek("#") || rest_.empty(); }

bool Scanner::Peek(absl::string_view token) {
  rest_ = absl::StripLeadingAsciiWhitespace(rest_);
  return absl::StartsWith(rest_, token);
}

bool Scanner::Accept(absl::string_view token) {
  return Peek(token) && absl::ConsumePrefix(&rest_, token);
}

void Scanner::Expect(absl::string_view token) {
  if (!Accept(token)) Fail(absl::StrCat("expected '", token, "'"));
}

std::string Scanner::Word() {
  Peek("");
  const absl::string_view word =
      rest_.substr(0, rest_.find_first_of(" :,()[]{}='^@#"));
  rest_.remove_prefix(word.size());
  return std::string(word);
}

std::string Scanner::Text() {
  const absl::string_view text = rest_.substr(0, rest_.find(' '));
  rest_.remove_prefix(text.size());
  return std::string(text);
}

std::string Scanner::Balanced() {
  Peek("");
  size_t end = 0;
  bool quoted = false;
  for (int depth = 0; end < rest_.size(); ++end) {
    const char c = rest_[end];
    quoted ^= c == '\'';
    if (quoted) continue;
    if (depth == 0 && (c == ',' || c == ')')) break;
    depth += (c == '[' || c == '{' ? 1 : 0) - (c == ']' || c == '}' ? 1 : 0);
  }
  const std::string text(rest_.substr(0, end));
  rest_.remove_prefix(end);
  return text;
}

DataType Scanner::Type() {
  const std::optional<DataType> dtype = ShortOrLongDType(Word());
  if (!dtype) Fail("expected a dtype");
  return *dtype;
}

std::optional<Ints> Scanner::Dims() {
  if (!Accept("[")) return std::nullopt;
  Ints dims;
  while (!Accept("]")) {
    dims.push_back(Accept("?") ? -1 : std::stoll(Word()));
    Accept(",");
  }
  return dims;
}

// A string keeps its opening quote, which tells it from a number.
std::string Scanner::Element() {
  if (!Accept("'")) {
    const std::string word = Word();
    if (!IsScalarWord(word)) Fail("expected a value");
    return word;
  }
  const absl::string_view text = rest_.substr(0, rest_.find('\''));
  rest_.remove_prefix(text.size());
  Expect("'");
  return absl::StrCat("'", text);
}

void Scanner::NestedList(Literal& literal, size_t depth) {
  if (!Accept("[")) return literal.values.push_back(Element());
  literal.dims.resize(std::max(literal.dims.size(), depth + 1));
  for (literal.dims[depth] = 0; !Accept("]"); Accept(",")) {
    NestedList(literal, depth + 1);
    ++literal.dims[depth];
  }
}

std::optional<Literal> Scanner::TryLiteral() {
  Literal literal;
  const std::string word = Scanner(*this).Word();
  if (Peek("[") || Peek("'") || IsScalarWord(word)) {
    NestedList(literal, 0);
    return literal;
  }
  if (!ShortOrLongDType(word) || !(Peek(word + "[") || Peek(word + "{"))) {
    return std::nullopt;
  }
  literal.dtype = Type();
  literal.dims = Dims().value_or(Ints());
  for (Expect("{"); !Accept("}"); Accept(",")) {
    literal.values.push_back(Element());
  }
  return literal;
}

void Scanner::Fail(absl::string_view problem) const {
  throw std::invalid_argument(
      absl::StrCat(problem, " before \"", rest_, "\" in: ", line_));
}

}  // namespace graft
