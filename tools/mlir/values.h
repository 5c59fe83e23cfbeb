// Attribute values, tensors and full types, to MLIR and back.
#ifndef GRAFT_TOOLS_MLIR_VALUES_H_
#define GRAFT_TOOLS_MLIR_VALUES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "graph/attrs.h"
#include "graph/tensor.h"
#include "mlir/IR/Builders.h"
#include "proto/node.pb.h"
#include "tools/mlir/tf_type.h"

namespace graft::tfg {

// Imports the values of one graph.
class ValueImporter {
 public:
  explicit ValueImporter(mlir::MLIRContext* context) : builder_(context) {}

  mlir::Attribute Import(const AttrValue& value);
  FullTypeAttr Import(const FullTypeDef& type);

  // Escapes the names that MLIR forbids or that nodes use for their own fields.
  mlir::NamedAttrList Import(const AttrMap& attrs);

  // Any negative size becomes a dynamic one.
  mlir::TensorType ImportType(DataType dtype, const TensorShapeProto& shape);

 private:
  mlir::Attribute Import(const AttrValue::ListValue& list);
  mlir::Attribute Import(const NameAttrList& function);
  mlir::Attribute Import(const TensorShapeProto& shape);
  mlir::Attribute Import(const TensorProto& proto);
  mlir::DenseElementsAttr StoredElements(const Tensor& tensor,
                                         llvm::ArrayRef<int64_t> dims);

  mlir::Builder builder_;
  // TensorFlow's dialect has only splats and full tensors. For its sake, other
  // compact tensors are written in full until they have taken this many bytes.
  int64_t expansion_budget_ = 16 << 20;
};

absl::Status ExportValue(mlir::Attribute attr, AttrValue& value);

// The inverse of importing one entry of an AttrMap.
absl::Status ExportEntry(llvm::StringRef name, mlir::Attribute attr,
                         AttrMap& attrs);

absl::Status ExportFullType(mlir::Attribute attr, FullTypeDef& type);

absl::Status ExportType(mlir::Type type,
                        ResourceHandleProto::DtypeAndShape& out);

}  // namespace graft::tfg

#endif  // GRAFT_TOOLS_MLIR_VALUES_H_
