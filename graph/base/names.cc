#include "graph/base/names.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace graft {
namespace {

// Levenshtein's, ignoring case.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool differs =
          absl::ascii_tolower(c) != absl::ascii_tolower(b[j - 1]);
      const size_t best =
          std::min({diagonal + (differs ? 1 : 0), row[j] + 1, row[j - 1] + 1});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

TensorName ParseTensorName(absl::string_view text) {
  if (absl::ConsumePrefix(&text, "^")) return {text, TensorName::kControl};
  size_t digits = text.size();
  while (digits > 0 && absl::ascii_isdigit(text[digits - 1])) --digits;
  int port = 0;
  if (digits > 1 && text[digits - 1] == ':' &&
      absl::SimpleAtoi(text.substr(digits), &port)) {
    return {text.substr(0, digits - 1), port};
  }
  return {text, 0};
}

std::string WithPort(absl::string_view tensor) {
  const TensorName name = ParseTensorName(tensor);
  return absl::StrCat(name.node, ":", name.port);
}

std::string WithoutPort0(absl::string_view tensor) {
  return std::string(absl::StripSuffix(tensor, ":0"));
}

std::string UniqueName(absl::string_view prefix, int64_t first, int64_t& next,
                       absl::FunctionRef<bool(absl::string_view)> taken) {
  if (!taken(prefix)) return std::string(prefix);
  constexpr absl::string_view kGenerated = "_generated";
  const absl::string_view suffix =
      absl::ConsumeSuffix(&prefix, kGenerated) ? kGenerated : "";
  for (next = std::max(next, first);; ++next) {
    std::string name = absl::StrCat(prefix, "/_", next, suffix);
    if (!taken(name)) return name;
  }
}

std::string DidYouMean(absl::string_view name,
                       absl::Span<const absl::string_view> candidates) {
  constexpr size_t kShown = 3;
  constexpr size_t kLongestName = 512;
  if (name.size() > kLongestName) return "";
  const size_t near = std::max<size_t>(2, name.size() / 4);
  const std::string as_last_part = absl::StrCat("/", name);
  std::vector<std::pair<size_t, absl::string_view>> found;
  for (const absl::string_view candidate : candidates) {
    // Python's importer puts a scope, by default "import/", before each name.
    const bool is_imported = name.size() > candidate.size() &&
                             absl::EndsWith(name, candidate) &&
                             name[name.size() - candidate.size() - 1] == '/';
    if (is_imported) {
      const bool is_whole =
          name.find('/') + 1 == name.size() - candidate.size();
      found.emplace_back(is_whole ? 0 : near, candidate);
    } else if (absl::EndsWith(candidate, as_last_part)) {
      found.emplace_back(1, candidate);
    } else if (candidate.size() <= name.size() + near &&
               name.size() <= candidate.size() + near) {
      const size_t distance = EditDistance(name, candidate);
      if (distance <= near) found.emplace_back(distance, candidate);
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  std::string text;
  for (size_t i = 0; i < std::min(found.size(), kShown); ++i) {
    absl::StrAppend(&text, i == 0 ? "; did you mean '" : " or '",
                    found[i].second, "'");
  }
  return text.empty() ? text : text + "?";
}

std::string EscapeNewlines(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"\n", "\\n"}});
}

}  // namespace graft
