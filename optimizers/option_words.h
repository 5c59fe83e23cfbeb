// The words for the options that are enums, as flags take them and reports show
// them. `kUnchanged` has none.
#ifndef GRAFT_OPTIMIZERS_OPTION_WORDS_H_
#define GRAFT_OPTIMIZERS_OPTION_WORDS_H_

#include <utility>

#include "absl/strings/string_view.h"
#include "optimizers/options.h"

namespace graft {

template <typename Value>
using Word = std::pair<absl::string_view, Value>;

inline constexpr Word<FloatMath> kFloatMathWords[] = {
    {"exact", FloatMath::kExact},
    {"inference", FloatMath::kInference},
    {"fast", FloatMath::kFast},
};

inline constexpr Word<Target> kTargetWords[] = {
    {"portable", Target::kPortable}, {"tensorflow", Target::kTensorFlow},
    {"opencv", Target::kOpenCv},     {"tflite", Target::kTfLite},
    {"tfjs", Target::kTfJs},
};

inline constexpr Word<Layout> kLayoutWords[] = {
    {"nhwc", Layout::kNhwc},
    {"nchw", Layout::kNchw},
};

inline constexpr Word<Precision> kPrecisionWords[] = {
    {"float32", Precision::kFloat32},
};

inline constexpr Word<Weights> kWeightsWords[] = {
    {"float16", Weights::kFloat16},
    {"int8", Weights::kInt8},
};

}  // namespace graft

#endif  // GRAFT_OPTIMIZERS_OPTION_WORDS_H_
