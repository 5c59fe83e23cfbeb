#include "optimizers/report/run_options.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/dtype.h"
#include "optimizers/composite/library.h"
#include "optimizers/option_words.h"

namespace graft {
namespace {

constexpr Word<ModelFormat> kFormatWords[] = {
    {"SavedModel", ModelFormat::kSavedModel},
    {"TensorFlow.js", ModelFormat::kTfJs},
};

// Empty if `value` has no word.
template <typename Value, typename Words>
std::string WordFor(Value value, const Words& words) {
  for (const auto& [word, meaning] : words) {
    if (meaning == value) return std::string(word);
  }
  return "";
}

std::string ListText(const std::vector<std::string>& items) {
  return absl::StrJoin(items, ",");
}

std::string ShapesText(const std::vector<InputShape>& shapes) {
  const auto add_size = [](std::string* text, const InputShape::Size& size) {
    absl::StrAppend(text, size.size >= 0        ? absl::StrCat(size.size)
                          : size.symbol.empty() ? "?"
                                                : size.symbol);
  };
  return absl::StrJoin(shapes, ";", [&](std::string* text, const auto& shape) {
    absl::StrAppend(text, shape.node, "=",
                    absl::StrJoin(shape.sizes, ",", add_size));
  });
}

// A tensor may be large, so it is shown by its type and shape.
std::string ConstantsText(const ModelOptions& options) {
  std::map<std::string, std::string> constants = options.constants;
  for (const auto& [name, tensor] : options.graph.constants) {
    constants[name] = absl::StrCat(DTypeName(tensor.dtype()), "[",
                                   absl::StrJoin(tensor.dims(), ","), "]");
  }
  return absl::StrJoin(constants, ";", absl::PairFormatter("="));
}

}  // namespace

std::vector<std::pair<std::string, std::string>> DescribeOptions(
    const ModelOptions& options) {
  const OptimizeOptions& graph = options.graph;
  const Target target =
      options.format == ModelFormat::kTfJs ? Target::kTfJs : graph.target;
  // An empty value stands for an option that was not given.
  std::vector<std::pair<std::string, std::string>> all = {
      {"passes", ListText(graph.passes)},
      {"skip", ListText(graph.skip)},
      {"target", WordFor(target, kTargetWords)},
      {"float_math", WordFor(graph.float_math, kFloatMathWords)},
      {"format", WordFor(options.format, kFormatWords)},
      {"signatures", ListText(options.signatures)},
      {"fetches", ListText(graph.fetches)},
      {"feeds", ListText(graph.feeds)},
      {"inputs", ListText(options.inputs)},
      {"rename", absl::StrJoin(options.rename, ",", absl::PairFormatter("="))},
      {"input_shapes", ShapesText(graph.input_shapes)},
      {"constants", ConstantsText(options)},
      {"moving_averages", !options.moving_averages   ? ""
                          : *options.moving_averages ? "true"
                                                     : "false"},
      {"layout", WordFor(graph.layout, kLayoutWords)},
      {"precision", WordFor(graph.precision, kPrecisionWords)},
      {"weights", WordFor(graph.weights, kWeightsWords)},
      {"composites", graph.composites ? ListText(graph.composites->ops()) : ""},
      {"decompose", ListText(graph.decompose)},
      {"max_rewrites",
       graph.max_rewrites ? absl::StrCat(*graph.max_rewrites) : ""},
      {"verify", options.verify ? "true" : ""},
      {"sample_shapes", ShapesText(options.sample_shapes)},
  };
  std::erase_if(all, [](const auto& option) { return option.second.empty(); });
  return all;
}

}  // namespace graft
