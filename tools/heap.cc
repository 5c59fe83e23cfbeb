#include "tools/heap.h"

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#endif

namespace graft::cli {

void UseHugePages() {
#ifdef __GLIBC__
  constexpr size_t kHugePage = 2 << 20;
  // Address space only: a page costs nothing until it is touched.
  constexpr size_t kReserved = size_t{2} << 30;
  // A sanitizer's malloc declines these.
  if (mallopt(M_MMAP_MAX, 0) != 1 || mallopt(M_TRIM_THRESHOLD, -1) != 1) return;
  mallopt(M_ARENA_MAX, 1);  // Another thread's arena would have small pages.

  // Once the block shrinks again, its range is malloc's to hand out.
  void* block = std::malloc(kReserved);
  if (block == nullptr) return;
  const size_t gap = -reinterpret_cast<uintptr_t>(block) % kHugePage;
  madvise(static_cast<char*>(block) + gap, kReserved - kHugePage,
          MADV_HUGEPAGE);
  // What lies before the first huge page stays allocated, and so untouched.
  [[maybe_unused]] static void* volatile filler;
  filler = std::realloc(block, gap + 1);
#endif
}

}  // namespace graft::cli
