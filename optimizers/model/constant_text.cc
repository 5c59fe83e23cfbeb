#include "optimizers/model/constant_text.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/attrs.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"

namespace graft {
namespace {

using Words = std::vector<std::string>;

absl::StatusOr<const NodeDef*> FindPlaceholder(absl::string_view name,
                                               const GraphDef& graph) {
  std::vector<absl::string_view> others;
  for (const NodeDef& def : graph.node()) {
    if (!absl::StartsWith(def.op(), "Placeholder")) continue;
    if (def.name() == name) return &def;
    others.push_back(def.name());
  }
  return absl::NotFoundError(absl::StrCat("the graph has no such placeholder",
                                          DidYouMean(name, others)));
}

Words SplitAtCommas(absl::string_view list) {
  Words words = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& word : words) absl::StripAsciiWhitespace(&word);
  return words;
}

// The items of "[[a, b[0]], [c, d]]". Brackets within an item stay.
Words ListItems(absl::string_view list) {
  Words items;
  for (const std::string& word : SplitAtCommas(list)) {
    absl::string_view item = word;
    while (absl::ConsumePrefix(&item, "[")) {
      item = absl::StripLeadingAsciiWhitespace(item);
    }
    auto excess = std::ranges::count(item, ']') - std::ranges::count(item, '[');
    while (excess-- > 0 && absl::ConsumeSuffix(&item, "]")) {
      item = absl::StripTrailingAsciiWhitespace(item);
    }
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

// The optimizer reports an input shape that contradicts the placeholder.
TensorShapeProto NarrowedShape(const NodeDef& placeholder,
                               absl::Span<const InputShape> input_shapes) {
  TensorShapeProto shape = Attrs(placeholder.attr())["shape"].shape();
  for (const auto& [node, sizes] : input_shapes) {
    if (WithoutPort0(node) != placeholder.name()) continue;
    if (shape.dim().empty()) {
      while (shape.dim_size() < std::ssize(sizes))
        shape.add_dim()->set_size(-1);
    }
    if (shape.dim_size() != std::ssize(sizes)) continue;
    for (int axis = 0; axis < shape.dim_size(); ++axis) {
      if (shape.dim(axis).size() < 0)
        shape.mutable_dim(axis)->set_size(sizes[axis].size);
    }
  }
  return shape;
}

// The shape in which the placeholder takes `count` elements.
absl::StatusOr<Ints> FitShape(const TensorShapeProto& shape, int64_t count,
                              bool is_list) {
  // Old graphs declare no sizes where they mean any rank.
  if (shape.dim().empty()) return is_list || count != 1 ? Ints{count} : Ints{};
  Ints dims;
  for (const auto& dim : shape.dim()) dims.push_back(dim.size());
  const auto open = std::ranges::find(dims, -1);
  if (open != dims.end()) {
    *open = 1;
    const int64_t rest = ElementCount(dims).value_or(0);
    *open = rest > 0 && count % rest == 0 ? count / rest : -1;
  }
  const std::optional<int64_t> total = ElementCount(dims);
  if (total && (*total == count || (count == 1 && *total > 0))) return dims;
  return Invalid("the placeholder's shape does not say how to arrange ", count,
                 " value(s)");
}

absl::StatusOr<Tensor> ParseIntegers(const Words& words, DataType dtype,
                                     Ints dims) {
  std::vector<int64_t> values;
  for (const std::string& word : words) {
    bool truth = false;
    int64_t value = 0;
    const bool parsed = dtype == DT_BOOL ? absl::SimpleAtob(word, &truth)
                                         : absl::SimpleAtoi(word, &value);
    if (truth) value = 1;
    if (!parsed || (IsUnsigned(dtype) && value < 0) ||
        Tensor::FromInts(dtype, {}, {value}).DoubleAt(0) !=
            static_cast<double>(value)) {
      return Invalid("'", word, "' is not a value of type ", DTypeName(dtype));
    }
    values.push_back(value);
  }
  return Tensor::FromInts(dtype, std::move(dims), values);
}

absl::StatusOr<Tensor> ParseFloats(const Words& words, DataType dtype,
                                   Ints dims) {
  const DataType real = dtype == DT_COMPLEX64    ? DT_FLOAT
                        : dtype == DT_COMPLEX128 ? DT_DOUBLE
                                                 : dtype;
  std::vector<double> values;
  for (const std::string& word : words) {
    double value = 0;
    if (!absl::SimpleAtod(word, &value)) {
      return Invalid("'", word, "' is not a number");
    }
    if (std::isinf(Tensor::FromDoubles(real, {}, {value}).DoubleAt(0)) &&
        !absl::StrContains(absl::AsciiStrToLower(word), "inf")) {
      return Invalid("'", word, "' is too large for ", DTypeName(dtype));
    }
    values.push_back(value);
  }
  return Tensor::FromDoubles(dtype, std::move(dims), values);
}

absl::StatusOr<Tensor> ParseValue(absl::string_view text, const NodeDef& def,
                                  absl::Span<const InputShape> input_shapes) {
  const DataType dtype = Attrs(def.attr()).Get<DataType>("dtype");
  const TensorShapeProto shape = NarrowedShape(def, input_shapes);
  const bool is_list = absl::StartsWith(text, "[");
  const bool is_one_string =
      dtype == DT_STRING && !is_list && shape.dim().empty();
  const Words words = is_one_string ? Words{std::string(text)}
                      : is_list     ? ListItems(text)
                                    : SplitAtCommas(text);
  if (words.empty() && !is_list) return Invalid("the value is missing");
  if (is_list && shape.dim().empty() &&
      absl::StartsWith(absl::StripLeadingAsciiWhitespace(text.substr(1)),
                       "[")) {
    return Invalid(
        "a nested list needs the placeholder's sizes; give them with the "
        "option `input_shapes`");
  }
  ASSIGN_OR_RETURN(Ints dims, FitShape(shape, std::ssize(words), is_list));
  if (dtype == DT_STRING)
    return Tensor::Of<std::string>(std::move(dims), words);
  if (dtype == DT_BOOL || IsInteger(dtype)) {
    return ParseIntegers(words, dtype, std::move(dims));
  }
  if (!IsFloating(dtype) && !IsComplex(dtype)) {
    return Invalid("a value of type ", DTypeName(dtype), " cannot be given");
  }
  return ParseFloats(words, dtype, std::move(dims));
}

}  // namespace

bool IsBound(const std::string& input, const ModelOptions& options) {
  const auto has = [&](const std::string& name) {
    return options.constants.contains(name) ||
           options.graph.constants.contains(name);
  };
  return has(input) || has(input + ":0");
}

absl::StatusOr<std::map<std::string, Tensor>> ParseConstants(
    const std::map<std::string, std::string>& texts, const GraphDef& graph,
    absl::Span<const InputShape> input_shapes) {
  std::map<std::string, Tensor> constants;
  for (const auto& [tensor, text] : texts) {
    const std::string name = WithoutPort0(tensor);
    const absl::StatusOr<const NodeDef*> def = FindPlaceholder(name, graph);
    absl::StatusOr<Tensor> value =
        def.ok() ? ParseValue(text, **def, input_shapes) : def.status();
    RETURN_IF_ERROR(
        InContext(value.status(), "the option `constants`: '", name, "'"));
    constants[name] = *std::move(value);
  }
  return constants;
}

}  // namespace graft
