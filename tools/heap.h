// The programs' memory. The library leaves such choices to its host.
#ifndef GRAFT_TOOLS_HEAP_H_
#define GRAFT_TOOLS_HEAP_H_

namespace graft::cli {

// Makes malloc use huge pages, and keep what is freed. Page faults otherwise
// take half of a run on a large model. Does nothing where it cannot.
void UseHugePages();

}  // namespace graft::cli

#endif  // GRAFT_TOOLS_HEAP_H_
