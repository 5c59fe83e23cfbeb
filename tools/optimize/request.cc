#include "tools/optimize/request.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"
#include "graph/io/os/file.h"
#include "optimizers/option_words.h"
#include "tools/flag_text.h"

namespace graft {
namespace {

using Names = std::vector<std::string>;
using Bindings = std::map<std::string, std::string>;

constexpr Word<bool> kSwitchWords[] = {{"true", true}, {"false", false}};
constexpr Word<FileFormat> kEncodingWords[] = {{"pb", FileFormat::kBinary},
                                               {"pbtxt", FileFormat::kText}};

// Leaves `result` as it is if the option was not given.
template <typename T, typename Words>
absl::Status Choose(const OptionValues& values, const std::string& option,
                    T& result, const Words& choices) {
  if (!values.Has(option)) return absl::OkStatus();
  const std::string value = values.Last(option);
  std::string words;
  for (const auto& [word, meaning] : choices) {
    if (absl::EqualsIgnoreCase(word, value)) {
      result = meaning;
      return absl::OkStatus();
    }
    absl::StrAppend(&words, words.empty() ? "" : ", ", word);
  }
  return Invalid("--", option, " is one of ", words, "; not '", value, "'");
}

// An empty list is likely an unset variable of the shell.
absl::StatusOr<Names> NonEmptyList(const OptionValues& values,
                                   const std::string& option) {
  Names items = values.List(option);
  if (items.empty() && values.Has(option)) {
    return Invalid("--", option,
                   " is empty; name a tensor, or leave the flag out");
  }
  return items;
}

absl::StatusOr<std::vector<InputShape>> ParseShapes(const OptionValues& values,
                                                    const std::string& option) {
  auto shapes = ParseInputShapes(absl::StrJoin(values.All(option), ";"));
  RETURN_IF_ERROR(InContext(shapes.status(), "--", option));
  return shapes;
}

// "a=1;b=2".
absl::StatusOr<Bindings> ParseBindings(const OptionValues& values) {
  Bindings bindings;
  for (const absl::string_view binding : values.List("constant", ';')) {
    const size_t equals = binding.find('=');
    if (equals == binding.npos) {
      return Invalid("--constant: expected NAME=VALUE, not '", binding, "'");
    }
    const absl::string_view name =
        absl::StripAsciiWhitespace(binding.substr(0, equals));
    bindings[WithoutPort0(name)] =
        std::string(absl::StripAsciiWhitespace(binding.substr(equals + 1)));
  }
  return bindings;
}

// "a=b,c=d".
absl::StatusOr<Bindings> ParseRenaming(const OptionValues& values) {
  ASSIGN_OR_RETURN(const Names pairs, NonEmptyList(values, "rename"));
  Bindings names;
  for (const std::string& pair : pairs) {
    const Names sides = cli::SplitList(pair, '=');
    if (sides.size() != 2) {
      return Invalid("--rename: expected OLD=NEW, not '", pair, "'");
    }
    if (!names.emplace(sides[0], sides[1]).second) {
      return Invalid("--rename names '", sides[0], "' twice");
    }
  }
  return names;
}

absl::Status ParseChoices(const OptionValues& values,
                          OptimizeOptions& options) {
  RETURN_IF_ERROR(
      Choose(values, "float_math", options.float_math, kFloatMathWords));
  RETURN_IF_ERROR(Choose(values, "target", options.target, kTargetWords));
  RETURN_IF_ERROR(Choose(values, "layout", options.layout, kLayoutWords));
  RETURN_IF_ERROR(
      Choose(values, "precision", options.precision, kPrecisionWords));
  return Choose(values, "weights", options.weights, kWeightsWords);
}

absl::Status ParseGraphOptions(const OptionValues& values,
                               OptimizeOptions& options) {
  options.passes = values.List("passes");
  if (options.passes.empty()) return Invalid("--passes is empty; try 'none'");
  options.skip = values.List("skip");
  ASSIGN_OR_RETURN(options.fetches, NonEmptyList(values, "fetch"));
  options.feeds = values.List("feed");
  ASSIGN_OR_RETURN(options.input_shapes, ParseShapes(values, "input_shape"));
  options.decompose = values.List("decompose");
  if (values.Has("max_rewrites")) {
    const std::string text = values.Last("max_rewrites");
    int64_t& limit = options.max_rewrites.emplace();
    if (!absl::SimpleAtoi(text, &limit)) {
      return Invalid("--max_rewrites takes a number, not '", text, "'");
    }
    if (limit < 0) return Invalid("--max_rewrites must not be negative");
  }
  return ParseChoices(values, options);
}

absl::Status ParseModelOptions(const OptionValues& values,
                               ModelOptions& options) {
  options.signatures = values.List("signature");
  ASSIGN_OR_RETURN(options.inputs, NonEmptyList(values, "inputs"));
  ASSIGN_OR_RETURN(options.rename, ParseRenaming(values));
  ASSIGN_OR_RETURN(options.constants, ParseBindings(values));
  ASSIGN_OR_RETURN(options.sample_shapes, ParseShapes(values, "sample_shape"));
  RETURN_IF_ERROR(
      Choose(values, "moving_averages", options.moving_averages, kSwitchWords));
  RETURN_IF_ERROR(Choose(values, "verify", options.verify, kSwitchWords));
  RETURN_IF_ERROR(ParseGraphOptions(values, options.graph));
  return CheckModelOptions(options);
}

absl::Status ParseOutput(const OptionValues& values, Request& request) {
  request.output = values.Last("output");
  if (request.output.empty()) return absl::OkStatus();
  if (!values.Last("output_format").empty()) {
    return Choose(values, "output_format", request.encoding, kEncodingWords);
  }
  if (request.output == kStandardStream && isatty(STDOUT_FILENO)) {
    request.encoding = FileFormat::kText;
  } else {
    ASSIGN_OR_RETURN(request.options.format, FormatOfOutput(request.output));
  }
  return absl::OkStatus();
}

// The files need not exist.
bool SameFile(const std::string& a, const std::string& b) {
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const std::filesystem::path full = std::filesystem::weakly_canonical(
        std::filesystem::absolute(path, error), error);
    return error ? path : full.string();
  };
  return resolved(a) == resolved(b);
}

absl::Status ParseReports(const OptionValues& values, Request& request) {
  const Names paths = values.All("report");
  request.explain = values.Last("explain");
  request.options.trace_nodes = !request.explain.empty();
  if (!request.explain.empty() &&
      (request.output == kStandardStream ||
       std::ranges::count(paths, kStandardStream) > 0)) {
    return Invalid("--explain needs standard output for itself");
  }
  Names taken = {request.input, request.output};
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    if (std::ranges::any_of(
            taken, [&](const auto& other) { return SameFile(path, other); })) {
      return Invalid("--report needs a file of its own");
    }
    const bool html = absl::EndsWithIgnoreCase(path, ".html");
    if (!html && !absl::EndsWithIgnoreCase(path, ".json") &&
        path != kStandardStream) {
      return Invalid("the name of --report must end in .json or .html");
    }
    taken.push_back(path);
    request.reports.push_back({path, html});
    request.options.trace_nodes |= html;
    request.options.graph.detailed_report = true;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Request> ParseRequest(std::string input,
                                     const OptionValues& values) {
  Request request = {.input = std::move(input),
                     .read_options = {.tags = values.List("tags"),
                                      .checkpoint = values.Last("checkpoint")},
                     .op_defs = values.Last("op_defs"),
                     .decompose_library = values.Last("decompose_library")};
  if (request.read_options.tags.empty() && values.Has("tags")) {
    request.read_options.tags.emplace_back();
  }
  RETURN_IF_ERROR(ParseOutput(values, request));
  RETURN_IF_ERROR(ParseModelOptions(values, request.options));
  RETURN_IF_ERROR(ParseReports(values, request));
  return request;
}

}  // namespace graft
