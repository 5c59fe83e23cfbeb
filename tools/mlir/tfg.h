// The tfg dialect: graphs, functions and their nodes.
#ifndef GRAFT_TOOLS_MLIR_TFG_H_
#define GRAFT_TOOLS_MLIR_TFG_H_

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/RegionKindInterface.h"
#include "mlir/IR/SymbolTable.h"
#include "tools/mlir/tf_type.h"

// clang-format off
#include "tools/mlir/tfg.h.inc"
#define GET_OP_CLASSES
#include "tools/mlir/ops.h.inc"
// clang-format on

namespace graft::tfg {

// The attributes that hold a node's own fields.
inline constexpr llvm::StringLiteral kNodeName = "_mlir_name";
inline constexpr llvm::StringLiteral kDevice = "_mlir_device";
inline constexpr llvm::StringLiteral kAssignedDevice = "_mlir_assigned_device";
inline constexpr llvm::StringLiteral kFullType = "_mlir_fulltype";
// Holds an op's name if it cannot be the operation's, as "func" cannot.
inline constexpr llvm::StringLiteral kOpName = "_mlir_op";

inline bool IsNodeField(llvm::StringRef name) {
  return llvm::is_contained(
      {kNodeName, kDevice, kAssignedDevice, kFullType, kOpName}, name);
}

// The name of a function's argument, result or control result.
inline constexpr llvm::StringLiteral kArgName = "tfg.name";

inline bool IsControl(mlir::Value value) {
  return mlir::isa<ControlType>(value.getType());
}

// Whether `op`, in a graph or a function, stands for a NodeDef.
inline bool IsNode(mlir::Operation& op) { return !op.isRegistered(); }

}  // namespace graft::tfg

#endif  // GRAFT_TOOLS_MLIR_TFG_H_
