#include "optimizers/targets/support.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graph/constant.h"

namespace graft {
namespace {

Outputs TensorsAround(Node node) {
  Outputs tensors(node.inputs().begin(), node.inputs().end());
  for (int port = 0; port < node.num_outputs(); ++port) {
    tensors.push_back(node.output(port));
  }
  return tensors;
}

// DT_INVALID if the op has no choice of types.
DataType ComputedType(Node node) {
  for (const char* name : {"T", "Tparams", "dtype", "element_dtype", "DstT"}) {
    const auto dtype = node.attr<DataType>(name);
    if (dtype != DT_INVALID) return dtype;
  }
  return DT_INVALID;
}

// An open size is the usual reason why a node could not be lowered or folded.
std::string HelpFor(const Site& site) {
  const Op op = site.node.op();
  if (op == op::kPlaceholderWithDefault || op == op::kSwitch) {
    return "bind an input that never changes with the option `constants`";
  }
  const bool open = std::ranges::any_of(
      TensorsAround(site.node),
      [&](Output tensor) { return !site.shape(tensor).ToInts(); });
  return absl::StrCat(
      open ? "fix the inputs' sizes with the option `input_shapes`, or " : "",
      "leave it out with the option `inputs` or the option `fetches`");
}

// Whether the node is part of a compressed weight; see compressed_weights.h.
bool StoresCompressedWeight(const Site& site) {
  const auto is_stored = [](Node node) {
    const DataType dtype = node.output().dtype();
    return node.op() == op::kConst && (dtype == DT_HALF || dtype == DT_INT8);
  };
  const auto expands = [&](Node node) {
    return node.op() == op::kCast && node.output().dtype() == DT_FLOAT &&
           is_stored(node.input(0).node());
  };
  return expands(site.node) ||
         (is_stored(site.node) && site.node.num_uses() > 0 &&
          std::ranges::all_of(site.node.output().uses(), expands, &Use::node));
}

std::optional<std::string> KindInTheWay(const SupportTable& table,
                                        const Site& site) {
  const Node node = site.node;
  const std::string& name = node.op_name();
  const auto row = std::ranges::find_if(table.rows, [&](const Support& s) {
    return std::ranges::count(s.ops, node.op()) > 0;
  });
  if (row == table.rows.end()) return name;
  if (StoresCompressedWeight(site) &&
      std::ranges::count(table.types, DT_HALF) > 0) {
    return std::nullopt;
  }
  const DataType computed = ComputedType(node);
  if (computed != DT_INVALID && !row->types.empty() &&
      std::ranges::count(row->types, computed) == 0) {
    return absl::StrCat(name, " of ", DTypeName(computed));
  }
  for (const Output tensor : TensorsAround(node)) {
    // Only a compressed weight may be float16.
    if (tensor.dtype() == DT_HALF ||
        std::ranges::count(table.types, tensor.dtype()) == 0) {
      return absl::StrCat(name, " of ", DTypeName(tensor.dtype()));
    }
    if (site.shape(tensor).rank() > table.highest_rank) {
      return absl::StrCat(name, " of more than ", table.highest_rank, " axes");
    }
  }
  if (row->holds == nullptr || row->holds(site)) return std::nullopt;
  return absl::StrCat(name, ", which runs only ", row->condition);
}

}  // namespace

std::optional<Objection> ObjectionFrom(const SupportTable& table,
                                       const Site& site) {
  const std::optional<std::string> kind = KindInTheWay(table, site);
  if (!kind) return std::nullopt;
  if (StoresCompressedWeight(site)) {
    return Objection{
        "a compressed weight",
        "start from float32 weights, without the option `weights`"};
  }
  return Objection{*kind, HelpFor(site)};
}

std::optional<Tensor> ConstantOperand(const Site& site, int index) {
  const Output operand = site.node.input(index);
  return operand && site.is_constant(operand) ? ValueOfConst(operand.node())
                                              : std::nullopt;
}

std::optional<Ints> IntsOperand(const Site& site, int index) {
  const std::optional<Tensor> value = ConstantOperand(site, index);
  return value ? value->ToInts() : std::nullopt;
}

bool HasChannelsLast(const Site& site) {
  return !absl::StartsWith(site.node.attr<absl::string_view>("data_format"),
                           "NC");
}

bool IsDilated(Node convolution) {
  return std::ranges::any_of(convolution.attr<IntSpan>("dilations"),
                             [](int64_t step) { return step != 1; });
}

bool HasPlainWindow(const Site& site) {
  return HasChannelsLast(site) &&
         site.node.attr<absl::string_view>("padding") != "EXPLICIT";
}

bool IsPlainPool(const Site& site) {
  const auto is_spatial = [&](const char* name) {
    const auto sizes = site.node.attr<IntSpan>(name);
    return !sizes.empty() && sizes.front() == 1 && sizes.back() == 1;
  };
  return HasPlainWindow(site) && is_spatial("ksize") && is_spatial("strides");
}

bool IsInferenceNorm(const Site& site) {
  const Node norm = site.node;
  return HasChannelsLast(site) && !norm.attr<bool>("is_training") &&
         site.shape(norm.input(0)).rank() <= 4 &&
         norm.num_uses() == std::ssize(norm.output().uses());
}

bool HasKnownElementShape(const Site& site) {
  const std::optional<Ints> sizes = IntsOperand(site, 0);
  return sizes && site.shape(site.node.input(0)).rank() == 1 &&
         ElementCount(*sizes);
}

}  // namespace graft
