#include "graph/io/codec/file_weights.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graph/base/status_macros.h"
#include "graph/internal/weight_reference.h"
#include "graph/io/os/cores.h"

namespace graft {
namespace {

// For less, the system calls cost more than the memory does.
constexpr size_t kLeastBytes = 32 << 10;
// Small enough to be still cached when it is used.
constexpr size_t kPieceBytes = 128 << 10;

// Finds the range of float32 elements from their upper 16 bits, for which every
// processor has a vector minimum and maximum.
class MagnitudeFinder {
 public:
  void Add(absl::string_view bytes) {
    Lanes halves = {};
    for (; bytes.size() >= sizeof(halves);
         bytes.remove_prefix(sizeof(halves))) {
      std::memcpy(halves.data(), bytes.data(), sizeof(halves));
      Add(halves);
    }
    halves = {};
    bytes.copy(reinterpret_cast<char*>(halves.data()), bytes.size());
    Add(halves);
  }

  WeightSource::Magnitudes Result() const {
    int least = kInfinite;
    int greatest = 0;
    for (size_t upper = 1; upper < least_.size(); upper += 2) {
      least = std::min(least, kWithoutSign - least_[upper] + kLeastNormal);
      greatest = std::max<int>(greatest, greatest_[upper]);
    }
    return {Value(least), Value(std::min(greatest + 1, kInfinite))};
  }

 private:
  using Lanes = std::array<int16_t, 8>;
  static constexpr int kWithoutSign = 0x7fff;
  static constexpr int kLeastNormal = 0x0080;
  static constexpr int kInfinite = 0x7f80;

  static float Value(uint32_t upper) {
    return std::bit_cast<float>(upper << 16);
  }

  void Add(const Lanes& halves) {
    for (size_t i = 0; i < halves.size(); ++i) {
      // Zeros and denormals wrap around, and so never are the least.
      const auto size = static_cast<int16_t>(halves[i] & kWithoutSign);
      const auto smallness =
          static_cast<int16_t>(~(halves[i] - kLeastNormal) & kWithoutSign);
      greatest_[i] = std::max(greatest_[i], size);
      least_[i] = std::max(least_[i], smallness);
    }
  }

  Lanes least_ = {};  // How far below the top, counted from kLeastNormal.
  Lanes greatest_ = {};
};

}  // namespace

struct FileWeights::Shared {
  Shared(FileContents file, absl::string_view name)
      : file(std::move(file)), name(name) {}
  ~Shared() { is_closing = true; }

  // A run that asks for one weight's magnitudes asks for nearly all of them, in
  // about the order of the file. So another thread starts from its end.
  void StartHelper();

  const FileContents file;
  const std::string name;
  std::mutex mutex;  // Guards the next three while the file is parsed.
  WeightStore store;
  std::vector<Weight*> floats;
  bool is_empty = true;
  std::once_flag helper_started;
  std::atomic<bool> is_closing = false;
  std::future<void> helper;  // Last, so that it ends before the rest goes.
};

class FileWeights::Weight : public WeightSource {
 public:
  Weight(Shared& shared, absl::string_view content)
      : shared_(shared), content_(content) {}

  int64_t size() const override { return std::ssize(content_); }

  absl::Status Stream(Sink sink) const override {
    const size_t length = std::min(kPieceBytes, content_.size());
    const auto buffer = std::make_unique_for_overwrite<char[]>(length);
    for (size_t at = 0; at < content_.size(); at += length) {
      const size_t count = std::min(length, content_.size() - at);
      RETURN_IF_ERROR(Peek(static_cast<int64_t>(at), {buffer.get(), count}));
      RETURN_IF_ERROR(sink({buffer.get(), count}));
    }
    return absl::OkStatus();
  }

  absl::Status Peek(int64_t offset, absl::Span<char> out) const override {
    if (shared_.file.Copy(content_.substr(offset, out.size()), out.data())) {
      return absl::OkStatus();
    }
    return absl::DataLossError(absl::StrCat(
        shared_.name, ": the file was cut short or became unreadable"));
  }

  std::optional<Magnitudes> magnitudes() const override {
    std::call_once(shared_.helper_started, [this] { shared_.StartHelper(); });
    FindMagnitudes();
    return magnitudes_;
  }

  void FindMagnitudes() const {
    std::call_once(magnitudes_found_, [this] {
      MagnitudeFinder finder;
      const absl::Status status = Stream([&](absl::string_view piece) {
        finder.Add(piece);
        return absl::OkStatus();
      });
      if (status.ok()) magnitudes_ = finder.Result();
    });
  }

  const char* position() const { return content_.data(); }

 private:
  Shared& shared_;
  const absl::string_view content_;
  mutable std::once_flag magnitudes_found_;
  mutable std::optional<Magnitudes> magnitudes_;
};

void FileWeights::Shared::StartHelper() {
  constexpr size_t kLeastFileBytes = 2 << 20;
  if (file.bytes().size() < kLeastFileBytes || AvailableCores() < 2) return;
  // If it can get no thread, it never runs.
  helper = std::async(std::launch::async | std::launch::deferred, [this] {
    // It may outlast the run, and must not take a signal that a writer holds.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::ranges::sort(floats, std::greater(), &Weight::position);
    for (const Weight* weight : floats) {
      if (!is_closing) weight->FindMagnitudes();
    }
  });
}

FileWeights::FileWeights(const FileContents& file, absl::string_view name)
    : shared_(std::make_shared<Shared>(file, name)) {}

bool FileWeights::Defer(absl::string_view content, TensorProto& tensor) {
  const DataType dtype = tensor.dtype();
  if (content.size() < kLeastBytes ||
      !(IsFloating(dtype) || IsInteger(dtype)) ||
      !tensor.tensor_content().empty()) {
    return false;
  }
  Ints dims;
  for (const auto& dim : tensor.tensor_shape().dim())
    dims.push_back(dim.size());
  const int size = DTypeSize(dtype);
  if (dims.size() > kMaxRank || size == 0 || content.size() % size != 0 ||
      ElementCount(dims) != std::ssize(content) / size) {
    return false;
  }
  auto weight = std::make_unique<Weight>(*shared_, content);
  internal::Refer(tensor, *weight);
  const std::lock_guard lock(shared_->mutex);
  if (dtype == DT_FLOAT) shared_->floats.push_back(weight.get());
  shared_->store.Add(dtype, std::move(dims), std::move(weight));
  shared_->is_empty = false;
  return true;
}

std::shared_ptr<const WeightStore> FileWeights::store() const {
  if (shared_->is_empty) return nullptr;
  return {shared_, &shared_->store};
}

}  // namespace graft
