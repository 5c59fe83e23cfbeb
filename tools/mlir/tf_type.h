// The tf_type dialect: dtypes, control tokens and structured attributes.
#ifndef GRAFT_TOOLS_MLIR_TF_TYPE_H_
#define GRAFT_TOOLS_MLIR_TF_TYPE_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "proto/tensor.pb.h"

// clang-format off
#include "tools/mlir/tf_type.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tools/mlir/types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "tools/mlir/attrs.h.inc"
// clang-format on

namespace graft::tfg {

// Every dtype has a type, even one that is newer than our schema.
mlir::Type ImportDType(mlir::MLIRContext* context, DataType dtype);

// None if `type` is not an element type of TensorFlow's.
std::optional<DataType> ExportDType(mlir::Type type);

// Prints `@name`, even for the empty name that MLIR's printer refuses.
void PrintSymbol(mlir::AsmPrinter& printer, llvm::StringRef name);

inline absl::string_view View(llvm::StringRef text) {
  return {text.data(), text.size()};
}
inline llvm::StringRef Ref(absl::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace graft::tfg

#endif  // GRAFT_TOOLS_MLIR_TF_TYPE_H_
