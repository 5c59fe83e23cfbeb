#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "graph/base/printable.h"
#include "graph/endpoints.h"
#include "optimizers/report/labels.h"
#include "tools/cli.h"
#include "tools/inspect/inspection.h"

namespace graft::inspect {
namespace {

using absl::StrAppend;
using absl::StrCat;

class TextPrinter {
 public:
  TextPrinter(const Inspection& inspection, bool everything)
      : inspection_(inspection),
        names_(inspection.shapes.symbols()),
        everything_(everything) {}

  std::string Print() && {
    const Inspection& i = inspection_;
    text_ = Printable(cli::WithFlags(FormatSummary(i.model, Limit())));
    if (!text_.empty()) text_ += '\n';
    StrAppend(&text_, "Nodes: ", i.view.num_nodes(),
              ", of which the outputs need ", i.needed_nodes,
              "\nProducer version: ", i.view.producer_version(), "\n");
    Total("Constants", i.constants);
    Total("Variables", i.variables);
    Tensors("Inputs", i.inputs);
    Tensors(i.outputs_guessed ? "Likely outputs" : "Outputs", i.outputs);
    Layers();
    Counts("Ops", i.ops, i.ops.size());
    Counts("Unknown ops", i.unknown_ops, i.unknown_ops.size());
    Counts("Functions, with their numbers of nodes", i.functions, Limit());
    if (everything_) Tensors("Tensors", AllTensors(i.view));
    return std::move(text_);
  }

 private:
  using Row = std::array<std::string, 2>;
  static constexpr size_t kShortList = 20;
  static constexpr size_t kWidestColumn = 60;

  size_t Limit() const { return everything_ ? SIZE_MAX : kShortList; }

  void Total(absl::string_view title, const Storage& storage) {
    if (storage.tensors == 0) return;
    absl::StrAppendFormat(&text_, "%s: %d, with %d parameters in %d bytes\n",
                          title, storage.tensors, storage.elements,
                          storage.bytes);
  }

  // `rows` are the first of `total`.
  void Section(absl::string_view title, const std::vector<Row>& rows,
               size_t total) {
    if (total == 0) return;
    size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row[0].size());
    StrAppend(&text_, "\n", title, ":\n");
    for (const Row& row : rows) {
      absl::StrAppendFormat(&text_, "  %-*s  %s\n",
                            static_cast<int>(std::min(width, kWidestColumn)),
                            row[0], row[1]);
    }
    if (total > rows.size()) {
      StrAppend(&text_, "  and ", total - rows.size(),
                " more; --shapes lists all\n");
    }
  }

  void Tensors(absl::string_view title, absl::Span<const Output> tensors) {
    std::vector<Row> rows;
    for (const Output tensor : tensors.subspan(0, Limit())) {
      const Node node = tensor.node();
      if (node.num_outputs() == 0) {
        rows.push_back({OneLine(node.name()), OneLine(node.op_name())});
        continue;
      }
      const TensorInfo& info = inspection_.shapes.info(tensor);
      std::string type = TypeText(info, names_);
      if (info.values && !std::ranges::all_of(*info.values, &Dim::is_unknown)) {
        StrAppend(&type, " = ",
                  info.shape.rank() == 0 ? names_.Spell(info.values->front())
                                         : names_.Spell(*info.values));
      }
      rows.push_back({OneLine(FullName(tensor)),
                      StrCat(type, "  ", OneLine(node.op_name()))});
    }
    Section(title, rows, tensors.size());
  }

  void Layers() {
    const absl::Span<const LayerInfo> layers = inspection_.layers;
    std::vector<Row> rows;
    for (const auto& [name, dtype, shape] : layers.subspan(0, Limit())) {
      std::vector<std::string> sizes;
      for (const auto& dim : shape.dim()) {
        sizes.push_back(dim.size() >= 0      ? StrCat(dim.size())
                        : dim.name().empty() ? "?"
                                             : OneLine(dim.name()));
      }
      if (shape.unknown_rank()) sizes = {"..."};
      rows.push_back({OneLine(name),
                      StrCat(dtype == DT_INVALID ? "unknown" : DTypeName(dtype),
                             "[", absl::StrJoin(sizes, ","), "]")});
    }
    Section(StrCat("Layers of ", OneLine(inspection_.signature),
                   ", for --fetch and --inputs of graph_optimize"),
            rows, layers.size());
  }

  void Counts(absl::string_view title, absl::Span<const Count> counts,
              size_t limit) {
    std::vector<Row> rows;
    for (const auto& [name, count] : counts.subspan(0, limit)) {
      rows.push_back({OneLine(name), StrCat(count)});
    }
    Section(title, rows, counts.size());
  }

  const Inspection& inspection_;
  SymbolNames names_;
  bool everything_;
  std::string text_;
};

// For the inside of a quoted label, in which Graphviz also expands entities.
std::string DotText(absl::string_view text) {
  return absl::StrReplaceAll(OneLine(text),
                             {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

}  // namespace

std::vector<Output> AllTensors(const MutableGraphView& view) {
  std::vector<Output> tensors;
  for (const Node node : view.nodes()) {
    for (int port = 0; port < node.num_outputs(); ++port) {
      tensors.push_back(node.output(port));
    }
  }
  return tensors;
}

std::string ToText(const Inspection& inspection, bool every_tensor) {
  return TextPrinter(inspection, every_tensor).Print();
}

std::string ToDot(const Inspection& inspection) {
  SymbolNames names(inspection.shapes.symbols());
  std::string text = "digraph {\n  node [shape=box];\n";
  for (const Node node : inspection.view.nodes()) {
    StrAppend(&text, "  n", node.id(), " [label=\"", DotText(node.name()),
              "\\n", DotText(node.op_name()), "\"];\n");
    for (const Output input : node.inputs()) {
      const std::string port =
          input.port() > 0 ? StrCat(":", input.port(), " ") : "";
      StrAppend(&text, "  n", input.node().id(), " -> n", node.id(),
                " [label=\"", port,
                DotText(TypeText(inspection.shapes.info(input), names)),
                "\"];\n");
    }
    for (const Node control : node.controls()) {
      StrAppend(&text, "  n", control.id(), " -> n", node.id(),
                " [style=dashed];\n");
    }
  }
  return text + "}\n";
}

}  // namespace graft::inspect
