#include "tools/report/json.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli.h"

namespace graft {
namespace {

// Raised when a field changes its meaning or goes; not when one is added.
constexpr int kFormatVersion = 1;

using Members = std::vector<std::pair<std::string, std::string>>;

std::string Object(const Members& members, absl::string_view gap = " ") {
  std::string text;
  for (const auto& [name, value] : members) {
    absl::StrAppend(&text, text.empty() ? "" : absl::StrCat(",", gap),
                    cli::JsonString(name), ": ", value);
  }
  return absl::StrCat("{", text, "}");
}

std::string Json(const std::string& text) { return cli::JsonString(text); }
std::string Json(int64_t number) { return absl::StrCat(number); }

// JSON has no infinity.
std::string Json(double number) {
  constexpr double kLargest = 1e300;
  return absl::StrFormat("%.15g", number < kLargest ? number : kLargest);
}

template <typename Value>
std::string Json(const std::map<std::string, Value>& map) {
  Members members;
  for (const auto& [name, value] : map) members.emplace_back(name, Json(value));
  return Object(members);
}

std::string Json(const Report::Size& size) {
  return Object({{"nodes", Json(size.nodes)},
                 {"functions", Json(size.functions)},
                 {"parameter_bytes", Json(size.parameter_bytes)},
                 {"flops", Json(size.flops)},
                 {"ops", Json(size.ops)}});
}

std::string Json(const Report::Activity& activity) {
  Members members = {{"name", Json(activity.name)}};
  if (!activity.pass.empty()) members.emplace_back("pass", Json(activity.pass));
  members.emplace_back("rewrites", Json(activity.rewrites));
  members.emplace_back("seconds", Json(activity.seconds));
  return Object(members);
}

std::string Json(const Report::Declined& declined) {
  return Object({{"function", Json(declined.function)},
                 {"node", Json(declined.node)},
                 {"rule", Json(declined.rule)},
                 {"reason", Json(declined.reason)}});
}

std::string Json(const Report::Event& event) {
  using Kind = Report::Event::Kind;
  Members members = {
      {"rewrite", Json(event.rewrite)},
      {"kind", Json(event.kind == Kind::kMade       ? "made"
                    : event.kind == Kind::kReplaced ? "replaced"
                                                    : "removed")},
      {"function", Json(event.function)},
      {"node", Json(event.node)},
      {"op", Json(event.op)},
      {"rule", Json(event.rule)}};
  if (event.kind == Kind::kReplaced) {
    members.emplace_back("replacement", Json(event.replacement));
  }
  return Object(members);
}

// An item a line, for the sake of grep and diff.
template <typename Item>
std::string Json(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) {
    absl::StrAppend(&text, text.empty() ? "\n  " : ",\n  ", Json(item));
  }
  return absl::StrCat("[", text, "]");
}

}  // namespace

std::string JsonReport(const Report& report, const TensorNames& inputs,
                       const TensorNames& outputs) {
  return Object({{"format_version", Json(int64_t{kFormatVersion})},
                 {"inputs", Json(inputs)},
                 {"outputs", Json(outputs)},
                 {"fetches", Json(report.fetches)},
                 {"before", Json(report.before)},
                 {"after", Json(report.after)},
                 {"rewrites", Json(report.rewrites)},
                 {"passes", Json(report.passes)},
                 {"rules", Json(report.rules)},
                 {"warnings", Json(report.warnings)},
                 {"declined", Json(report.declined)},
                 {"history", Json(report.history)}},
                "\n ") +
         "\n";
}

}  // namespace graft
