// Where a caller meets a graph: the tensors that it fetches and feeds.
#ifndef GRAFT_GRAPH_ENDPOINTS_H_
#define GRAFT_GRAPH_ENDPOINTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/mutable_graph_view.h"

namespace graft {

template <typename TensorRef>
struct EndpointsOf {
  void Append(const EndpointsOf& more) {
    fetches.insert(fetches.end(), more.fetches.begin(), more.fetches.end());
    feeds.insert(feeds.end(), more.feeds.begin(), more.feeds.end());
  }

  // A node that is only run, and may have no outputs, stands as its port 0.
  std::vector<TensorRef> fetches;
  std::vector<TensorRef> feeds;
};

// By name, as options and files have them, and as tensors of a view.
using EndpointNames = EndpointsOf<std::string>;
using Endpoints = EndpointsOf<Output>;

// A fetch may also be "^node", or the bare name of a node without outputs. The
// error names the fetch or the feed, and suggests similar names.
absl::StatusOr<Endpoints> FindEndpoints(const MutableGraphView& graph,
                                        const EndpointNames& names);

EndpointNames NamesOf(const Endpoints& endpoints);

// The nodes of the fetches, and then those of the feeds.
std::vector<Node> NodesOf(const Endpoints& endpoints);

// "node:0", as a signature spells it; the bare name of a node without outputs.
std::string FullName(Output tensor);

}  // namespace graft

#endif  // GRAFT_GRAPH_ENDPOINTS_H_
