#include "tests/shape/expect_shapes.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/support/notation.h"
#include "tests/support/outcome.h"

namespace graft {
namespace {

using Halves = std::pair<std::string, std::string>;

std::vector<std::string> Statements(absl::string_view text) {
  std::vector<std::string> statements = {""};
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    const std::string& last = statements.back();
    if (std::ranges::count(last, '(') == std::ranges::count(last, ')') &&
        !absl::StartsWith(line, "=>")) {
      statements.emplace_back();
    }
    absl::StrAppend(&statements.back(), statements.back().empty() ? "" : " ",
                    line);
  }
  return statements;
}

struct Expectation {
  std::string node;
  std::string statement;
  std::string outputs;
};

struct Annotated {
  std::string notation;
  std::string input_shapes;
  std::vector<Expectation> expectations;
};

Annotated TakeApart(absl::string_view text) {
  Annotated result;
  for (const std::string& line : Statements(text)) {
    auto [statement, outputs] = Halves(absl::StrSplit(line, " => "));
    absl::string_view rest = statement;
    if (!absl::ConsumePrefix(&rest, "feed "))
      absl::ConsumePrefix(&rest, "fetch ");
    const size_t end = rest.find_first_of(":=(");
    const char kind = end == absl::string_view::npos ? ' ' : rest[end];
    std::string name(absl::StripAsciiWhitespace(rest.substr(0, end)));
    const size_t open = statement.find('[');
    if (kind == '(' && !outputs.empty()) {
      name = absl::StrCat("case_", result.expectations.size());
      statement = absl::StrCat(name, " = ", statement);
    } else if (kind == ':' && open != std::string::npos &&
               std::any_of(statement.begin() + open, statement.end(),
                           absl::ascii_isalpha)) {
      absl::StrAppend(&result.input_shapes, name, "=", statement.substr(open),
                      ";");
      statement.erase(open);
    }
    absl::StrAppend(&result.notation, statement, "\n");
    if (!outputs.empty())
      result.expectations.push_back({name, statement, outputs});
  }
  return result;
}

}  // namespace

std::string Describe(const GraphShapes& shapes, Node node) {
  SymbolNames names(shapes.symbols());
  std::string text;
  for (int port = 0; port < node.num_outputs(); ++port) {
    const TensorInfo& info = shapes.info(node.output(port));
    absl::StrAppend(&text, port > 0 ? " " : "", names.Spell(info.shape));
    if (info.values && !std::ranges::all_of(*info.values, &Dim::is_unknown)) {
      absl::StrAppend(&text, "=", names.Spell(*info.values));
    }
  }
  return text;
}

void ExpectShapes(absl::string_view text, ShapeOptions options,
                  const OpRegistry* custom_ops) {
  const Annotated annotated = TakeApart(text);
  TestGraph test = ParseTestGraph(annotated.notation, custom_ops);
  const MutableGraphView view =
      Must(MutableGraphView::Borrow(test.graph, custom_ops));
  options.input_shapes = Must(ParseInputShapes(annotated.input_shapes));
  for (const std::string& feed : test.feeds) {
    options.feeds.push_back(Must(view.FindOutput(feed)));
  }
  GraphShapes shapes(view, options);
  shapes.InferAll();

  std::map<std::string, std::string> warnings;
  for (const auto& [node, message] : shapes.warnings())
    warnings[node.name()] = message;
  EXPECT_FALSE(annotated.expectations.empty());
  for (const auto& [name, statement, outputs] : annotated.expectations) {
    absl::string_view reason = outputs;
    if (absl::ConsumePrefix(&reason, "fails: ")) {
      EXPECT_TRUE(absl::StrContains(warnings[name], reason))
          << statement << "\nwarns: " << warnings[name];
      warnings.erase(name);
    } else {
      EXPECT_EQ(Describe(shapes, view.FindNode(name)), outputs) << statement;
    }
  }
  for (const auto& [name, message] : warnings) ADD_FAILURE() << message;
}

}  // namespace graft
