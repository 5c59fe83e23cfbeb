// GraphDef to an MLIR module and back.
#ifndef GRAFT_TOOLS_MLIR_CONVERT_H_
#define GRAFT_TOOLS_MLIR_CONVERT_H_

#include <string>

#include "absl/status/statusor.h"
#include "graph/ops/op_registry.h"
#include "mlir/IR/OwningOpRef.h"
#include "proto/graph.pb.h"
#include "tools/mlir/tfg.h"

namespace graft::tfg {

// Fails if names are repeated or, outside functions, undefined. Ops, attributes
// and types are not judged. `context` must have loaded TfgDialect.
absl::StatusOr<mlir::OwningOpRef<mlir::ModuleOp>> ImportGraph(
    mlir::MLIRContext* context, const GraphDef& graph,
    const OpRegistry* custom_ops);

// `module` must have passed the verifier.
absl::StatusOr<GraphDef> ExportGraph(mlir::ModuleOp module,
                                     const OpRegistry* custom_ops);

// For messages: "file:line:column", or what else `location` tells.
std::string Describe(mlir::Location location);

// The spellings that import and export share. "Ours" marks those for which
// TensorFlow's dialect has no counterpart.

// On the module, all ours. Gradients are lists of [subject, gradient function].
inline constexpr llvm::StringLiteral kGradients = "tfg.gradients";
inline constexpr llvm::StringLiteral kRegisteredGradients =
    "tfg.registered_gradients";
inline constexpr llvm::StringLiteral kLegacyVersion = "tfg.legacy_version";

// Precedes the attributes that a FunctionDef gives itself or an argument.
inline constexpr llvm::StringLiteral kUserPrefix = "tf.";

// On a function.
inline constexpr llvm::StringLiteral kControlOutput = "control_output";
inline constexpr llvm::StringLiteral kAttrDefs = "tfg.func_attrs";
inline constexpr llvm::StringLiteral kAttrOrder =
    "tfg.func_attr_order";                                              // Ours.
inline constexpr llvm::StringLiteral kSummary = "tfg.summary";          // Ours.
inline constexpr llvm::StringLiteral kDeprecation = "tfg.deprecation";  // Ours.

struct SignatureFlag {
  llvm::StringLiteral name;
  bool (OpDef::*get)() const;
  void (OpDef::*set)(bool);
};

// Unit attributes on a function, all ours but the first.
inline constexpr SignatureFlag kSignatureFlags[] = {
    {"is_stateful", &OpDef::is_stateful, &OpDef::set_is_stateful},
    {"tfg.is_aggregate", &OpDef::is_aggregate, &OpDef::set_is_aggregate},
    {"tfg.is_commutative", &OpDef::is_commutative, &OpDef::set_is_commutative},
    {"tfg.allows_uninitialized_input", &OpDef::allows_uninitialized_input,
     &OpDef::set_allows_uninitialized_input},
    {"tfg.is_distributed_communication", &OpDef::is_distributed_communication,
     &OpDef::set_is_distributed_communication},
};

// In an entry of kAttrDefs.
inline constexpr llvm::StringLiteral kAttrKind = "function_type";
inline constexpr llvm::StringLiteral kAttrDescription = "description";
inline constexpr llvm::StringLiteral kAttrDefault = "default_value";
inline constexpr llvm::StringLiteral kAttrAllowed = "allowed_values";
inline constexpr llvm::StringLiteral kAttrMinimum = "minimum";
inline constexpr llvm::StringLiteral kAttrUnusedMinimum =
    "unused_minimum";  // Ours.

// On an argument or a result.
inline constexpr llvm::StringLiteral kArgType = "tfg.type";
inline constexpr llvm::StringLiteral kArgIsRef = "tfg.is_ref";
inline constexpr llvm::StringLiteral kArgHandleData = "tfg.handle_data";
inline constexpr llvm::StringLiteral kArgFullType =
    "tfg.experimental_full_type";

struct ArgText {
  llvm::StringLiteral name;
  const std::string& (OpDef::ArgDef::*get)() const;
  std::string* (OpDef::ArgDef::*get_mutable)();
};

inline constexpr ArgText kArgTexts[] = {
    {kArgName, &OpDef::ArgDef::name, &OpDef::ArgDef::mutable_name},
    {"tfg.description", &OpDef::ArgDef::description,
     &OpDef::ArgDef::mutable_description},
    {"tfg.type_attr", &OpDef::ArgDef::type_attr,
     &OpDef::ArgDef::mutable_type_attr},
    {"tfg.number_attr", &OpDef::ArgDef::number_attr,
     &OpDef::ArgDef::mutable_number_attr},
    {"tfg.type_list_attr", &OpDef::ArgDef::type_list_attr,
     &OpDef::ArgDef::mutable_type_list_attr},
};

// On a control result that the signature does not list. Ours.
inline constexpr llvm::StringLiteral kUnlisted = "tfg.unlisted";

}  // namespace graft::tfg

#endif  // GRAFT_TOOLS_MLIR_CONVERT_H_
