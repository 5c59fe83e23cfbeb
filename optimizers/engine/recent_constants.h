// Rules make the same few small constants over and over: shapes, axes, zeros.
#ifndef GRAFT_OPTIMIZERS_ENGINE_RECENT_CONSTANTS_H_
#define GRAFT_OPTIMIZERS_ENGINE_RECENT_CONSTANTS_H_

#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "graph/internal/operation.h"
#include "graph/tensor.h"

namespace graft {

// Lets such constants share one operation.
class RecentConstants {
 public:
  // The place for the operation of such a Const, which is empty until the
  // caller fills it, and lasts until the next call. Null unless `value` is
  // small.
  internal::SharedOperation* Find(const Tensor& value,
                                  const std::string& device) {
    constexpr int64_t kLargestBytes = 64;
    constexpr size_t kMostKept = 1024;
    if (value.dtype() == DT_STRING || value.is_compact() ||
        value.num_bytes() > kLargestBytes || value.source() != nullptr) {
      return nullptr;
    }
    if (operations_.size() == kMostKept) operations_.clear();
    return &operations_[{value.dtype(), value.dims(),
                         std::string(value.bytes()), device}];
  }

 private:
  absl::flat_hash_map<std::tuple<DataType, Ints, std::string, std::string>,
                      internal::SharedOperation>
      operations_;
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_ENGINE_RECENT_CONSTANTS_H_
