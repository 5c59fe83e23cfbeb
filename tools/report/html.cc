#include "tools/report/html.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tools/cli.h"

namespace graft {
namespace {

// kPage, kStyle and kScript. As constants they cost nothing at start-up.
#include "tools/report/page.inc"

using cli::JsonString;

template <typename Item, typename Format>
std::string Array(const std::vector<Item>& items, const Format& format) {
  const auto append = [&](std::string* text, const Item& item) {
    text->append(format(item));
  };
  return absl::StrCat("[", absl::StrJoin(items, ",", append), "]");
}

// Nodes and fates are arrays rather than objects, which halves a large page.
// page/data.js gives the fields their names back.

std::string InputJson(OutlineNode::Input input) {
  return absl::StrCat("[", input.node, ",", input.port, "]");
}

std::string NodeJson(const OutlineNode& node) {
  return absl::StrCat(
      "[", JsonString(node.op), ",", Array(node.inputs, InputJson), ",",
      Array(node.outputs, JsonString), ",", JsonString(node.function), ",",
      JsonString(node.name), "]");
}

std::string FateJson(const Fate& fate) {
  return absl::StrCat("[", JsonString(fate.function), ",",
                      JsonString(fate.name), ",", JsonString(fate.op), ",",
                      JsonString(FateName(fate.kind)), ",",
                      JsonString(fate.rule), ",", fate.before, ",", fate.after,
                      ",", Array(fate.story, JsonString), "]");
}

}  // namespace

std::string HtmlReport(absl::string_view title, Report report,
                       const TensorNames& inputs, const TensorNames& outputs,
                       const Fates& fates) {
  report.history.clear();  // The fates tell it.
  const std::string json =
      absl::StrCat("{\"title\":", JsonString(title),
                   ",\n\"report\":", JsonReport(report, inputs, outputs),
                   ",\"before\":", Array(fates.before, NodeJson),
                   ",\n\"after\":", Array(fates.after, NodeJson),
                   ",\n\"fates\":", Array(fates.nodes, FateJson), "}");
  // Without a '<', no name can end the script element or open a comment in it.
  const std::string data = absl::StrReplaceAll(json, {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      kPage, {{"@STYLE@", kStyle}, {"@DATA@", data}, {"@SCRIPT@", kScript}});
}

}  // namespace graft
