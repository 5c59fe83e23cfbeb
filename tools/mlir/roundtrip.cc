#include "tools/mlir/roundtrip.h"

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "graph/status_macros.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "tools/mlir/convert.h"

namespace graft {
namespace {

// A context with our dialects, which keeps its first error. Each conversion has
// its own, so that nothing but the text can carry a graph across.
class Context {
 public:
  Context() {
    context_.loadDialect<tfg::TfgDialect>();
    context_.printOpOnDiagnostic(false);
    context_.getDiagEngine().registerHandler([this](mlir::Diagnostic& d) {
      if (d.getSeverity() != mlir::DiagnosticSeverity::Error) return;
      // A message can quote a value of any size.
      constexpr size_t kLongest = 400;
      error_.Update(Invalid(tfg::Describe(d.getLocation()), ": ",
                            d.str().substr(0, kLongest)));
    });
  }

  mlir::MLIRContext* get() { return &context_; }
  absl::Status error() const {
    return error_.ok() ? Invalid("MLIR failed without a reason") : error_;
  }

 private:
  absl::Status error_;
  mlir::MLIRContext context_{mlir::MLIRContext::Threading::DISABLED};
};

// How deeply values nest once the aliases in them, "#name = ...", are expanded.
// A definition counts until the next one or its first use, which errs upwards.
class AliasDepths {
 public:
  // These take the number of open brackets.
  void NoteBracket(int depth) { deepest_ = std::max(deepest_, depth); }

  // `text` starts with '#' or '!'.
  void NoteName(absl::string_view text, int depth) {
    size_t size = 1;
    while (size < text.size() && (absl::ascii_isalnum(text[size]) ||
                                  absl::StrContains("_$.-", text[size]))) {
      ++size;
    }
    const absl::string_view name = text.substr(0, size);
    const bool defines =
        depth == 0 &&
        absl::StartsWith(absl::StripLeadingAsciiWhitespace(text.substr(size)),
                         "=");
    if (defines || name == open_) depths_[std::exchange(open_, "")] = deepest_;
    if (defines) {
      open_ = name;
      deepest_ = 0;
    } else if (const auto alias = depths_.find(name); alias != depths_.end()) {
      NoteBracket(depth + alias->second);
    }
  }

  int deepest() const { return deepest_; }

 private:
  absl::flat_hash_map<absl::string_view, int> depths_;
  absl::string_view open_;
  int deepest_ = 0;  // Since the last definition began.
};

// Reading a value recurses once for each level of it, and MLIR has no limit.
absl::Status CheckNesting(absl::string_view text, absl::string_view source) {
  constexpr int kDeepest = 512;  // Above the highest rank of a tensor.
  // The locations of a call stack form a chain of aliases.
  constexpr int kDeepestWithAliases = 2048;
  AliasDepths aliases;
  int depth = 0;
  size_t line = 1, line_start = 0;
  bool quoted = false, comment = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') {
      ++line;
      line_start = i + 1;
      quoted = comment = false;
    } else if (comment) {
      continue;
    } else if (quoted) {
      if (c == '\\') ++i;
      quoted = c != '"';
    } else if (c == '"') {
      quoted = true;
    } else if (absl::StartsWith(text.substr(i), "//")) {
      comment = true;
    } else if (absl::StartsWith(text.substr(i), "->")) {
      ++i;
    } else if (c == ')' || c == ']' || c == '}' || c == '>') {
      depth = std::max(depth - 1, 0);
    } else if (c == '(' || c == '[' || c == '{' || c == '<') {
      aliases.NoteBracket(++depth);
    } else if (c == '#' || c == '!') {
      aliases.NoteName(text.substr(i), depth);
    }
    if (depth > kDeepest || aliases.deepest() > kDeepestWithAliases) {
      return Invalid(source, ":", line, ":", i - line_start + 1,
                     ": brackets are nested too deeply");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<GraphDef> ParseAndExport(const std::string& text,
                                        absl::string_view source,
                                        const OpRegistry* custom_ops) {
  Context context;
  const auto module = mlir::parseSourceString<mlir::ModuleOp>(
      text, context.get(), tfg::Ref(source));
  if (!module) return context.error();
  return tfg::ExportGraph(*module, custom_ops);
}

}  // namespace

absl::StatusOr<std::string> ToMlirText(const GraphDef& graph,
                                       const OpRegistry* custom_ops) {
  Context context;
  ASSIGN_OR_RETURN(const auto module,
                   tfg::ImportGraph(context.get(), graph, custom_ops));
  if (failed(mlir::verify(*module))) return context.error();
  std::string text;
  llvm::raw_string_ostream out(text);
  module.get().print(out,
                     mlir::OpPrintingFlags().assumeVerified().useLocalScope());
  out << '\n';
  return text;
}

absl::StatusOr<GraphDef> FromMlirText(const std::string& text,
                                      absl::string_view source,
                                      const OpRegistry* custom_ops) {
  RETURN_IF_ERROR(CheckNesting(text, source));
  ASSIGN_OR_RETURN(GraphDef graph, ParseAndExport(text, source, custom_ops));
  // MLIR has neither restriction, and protobuf checks them only when it reads.
  if (graph.ByteSizeLong() <= INT_MAX &&
      !GraphDef().ParseFromString(graph.SerializeAsString())) {
    return Invalid(source,
                   ": a name is not UTF-8, or a value is nested more deeply "
                   "than a GraphDef allows");
  }
  return graph;
}

bool LooksLikeMlir(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  // No form of GraphDef starts with a comment of this kind.
  return llvm::any_of(
      std::array{"//", "module ", "module{", "\"builtin.module\"", "tfg.",
                 "\"tfg."},
      [&](const char* start) { return absl::StartsWith(text, start); });
}

absl::StatusOr<std::vector<Difference>> DiffWithMlirText(
    GraphDef original, const std::string& text, const OpRegistry* custom_ops) {
  ASSIGN_OR_RETURN(GraphDef exported,
                   ParseAndExport(text, "MLIR text", custom_ops));
  return Diff(std::move(original), std::move(exported), custom_ops);
}

}  // namespace graft
