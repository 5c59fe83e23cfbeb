#include "graph/endpoints.h"

#include "absl/strings/str_cat.h"
#include "graph/base/names.h"
#include "graph/base/status_macros.h"

namespace graft {
namespace {

absl::StatusOr<Output> FindFetch(const MutableGraphView& graph,
                                 const std::string& name) {
  const TensorName parsed = ParseTensorName(name);
  const Node node = graph.FindNode(parsed.node);
  if (node && (parsed.node == name || parsed.port == TensorName::kControl)) {
    return node.output();
  }
  return graph.FindOutput(name);
}

}  // namespace

absl::StatusOr<Endpoints> FindEndpoints(const MutableGraphView& graph,
                                        const EndpointNames& names) {
  Endpoints endpoints;
  for (const std::string& name : names.fetches) {
    const absl::StatusOr<Output> tensor = FindFetch(graph, name);
    RETURN_IF_ERROR(InContext(tensor.status(), "fetch '", name, "'"));
    endpoints.fetches.push_back(*tensor);
  }
  for (const std::string& name : names.feeds) {
    const absl::StatusOr<Output> tensor = graph.FindOutput(name);
    RETURN_IF_ERROR(InContext(tensor.status(), "feed '", name, "'"));
    endpoints.feeds.push_back(*tensor);
  }
  return endpoints;
}

EndpointNames NamesOf(const Endpoints& endpoints) {
  EndpointNames names;
  for (const Output fetch : endpoints.fetches) {
    names.fetches.push_back(fetch.name());
  }
  for (const Output feed : endpoints.feeds) names.feeds.push_back(feed.name());
  return names;
}

std::vector<Node> NodesOf(const Endpoints& endpoints) {
  std::vector<Node> nodes;
  nodes.reserve(endpoints.fetches.size() + endpoints.feeds.size());
  for (const Output fetch : endpoints.fetches) nodes.push_back(fetch.node());
  for (const Output feed : endpoints.feeds) nodes.push_back(feed.node());
  return nodes;
}

std::string FullName(Output tensor) {
  const Node node = tensor.node();
  return node.num_outputs() == 0
             ? node.name()
             : absl::StrCat(node.name(), ":", tensor.port());
}

}  // namespace graft
