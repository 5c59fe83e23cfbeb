// The fixed parts of the two dialects that spell a TensorFlow graph.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/RegionKindInterface.td"
include "mlir/IR/SymbolInterfaces.td"

def TfType_Dialect : Dialect {
  let name = "tf_type";
  let summary = "The types and attributes that MLIR has no built-in form for";
  let cppNamespace = "::graft::tfg";
  let useDefaultAttributePrinterParser = 1;
  // One class covers most dtypes, so types cannot be told apart by a mnemonic.
  let extraClassDeclaration = [{
    ::mlir::Type parseType(::mlir::DialectAsmParser& parser) const override;
    void printType(::mlir::Type type, ::mlir::DialectAsmPrinter& printer) const override;
  }];
}

class TfType_Type<string name, string id> : TypeDef<TfType_Dialect, name> {
  let typeName = "tf_type." # id;
}

def TfType_ControlType : TfType_Type<"Control", "control"> {
  let summary = "control token";
}

def TfType_OpaqueTensorType : TfType_Type<"OpaqueTensor", "tensor"> {
  let summary = "tensors of unknown type and number";
}

def TfType_ElementType : TfType_Type<"Element", "element"> {
  let summary = "string, quantized, reference, resource or variant dtype";
  let parameters = (ins "int":$dtype, ArrayRefParameter<"::mlir::Type">:$subtypes);
}

class TfType_Attr<string name, string id, list<Trait> traits = []>
    : AttrDef<TfType_Dialect, name, traits> {
  let mnemonic = id;
}

def TfType_VersionAttr : TfType_Attr<"Version", "version"> {
  let summary = "graph versions";
  let parameters = (ins "int32_t":$producer, "int32_t":$min_consumer,
                        OptionalArrayRefParameter<"int32_t">:$bad_consumers);
  let assemblyFormat = [{
    `<` `producer` `=` $producer `,` `min_consumer` `=` $min_consumer
    (`,` `bad_consumers` `=` ` ` `[` $bad_consumers^ `]`)? `>`
  }];
}

def TfType_ShapeAttr : TfType_Attr<"Shape", "shape"> {
  let summary = "partly known shape: <*>, <>, <-1x3>";
  // `names` is null unless a dimension has one.
  let parameters = (ins "bool":$unknown_rank, ArrayRefParameter<"int64_t">:$sizes,
                        "::mlir::ArrayAttr":$names);
  let hasCustomAssemblyFormat = 1;
}

def TfType_FuncAttr : TfType_Attr<"Func", "func"> {
  let summary = "function with values for its attributes: <@f, {T = f32}>";
  let parameters = (ins StringRefParameter<>:$function, "::mlir::DictionaryAttr":$attrs);
  let hasCustomAssemblyFormat = 1;
}

def TfType_PlaceholderAttr : TfType_Attr<"Placeholder", "placeholder"> {
  let summary = "attribute of the enclosing function";
  let parameters = (ins "::mlir::StringAttr":$attr);
  let assemblyFormat = "`<` $attr `>`";
}

def TfType_FullTypeAttr : TfType_Attr<"FullType", "full_type"> {
  let summary = "type constructor with arguments: <dataset<tensor<var \"T\">>>";
  // `literal` is null, a string or an integer.
  let parameters = (ins "int":$constructor, ArrayRefParameter<"FullTypeAttr">:$args,
                        "::mlir::Attribute":$literal);
  let hasCustomAssemblyFormat = 1;
}

def TfType_TensorProtoAttr : TfType_Attr<"TensorProto", "tensor_proto", [TypedAttrInterface]> {
  let summary = "tensor of a dtype that TensorFlow's dialect keeps opaque";
  let parameters = (ins AttributeSelfTypeParameter<"">:$type, StringRefParameter<>:$payload);
  let hasCustomAssemblyFormat = 1;
}

def TfType_CompactAttr : TfType_Attr<"Compact", "compact", [TypedAttrInterface]> {
  let summary = "tensor that starts with `head` and repeats its last element";
  let parameters = (ins AttributeSelfTypeParameter<"">:$type, "::mlir::DenseElementsAttr":$head);
  let assemblyFormat = "`<` $head `>`";
}

def Tfg_Dialect : Dialect {
  let name = "tfg";
  let summary = "TensorFlow graphs";
  let description = [{
    A node is an unregistered operation named after its op. Its operands are
    data, then control tokens; its results are data, then one control token.
  }];
  let cppNamespace = "::graft::tfg";
  let dependentDialects = ["TfTypeDialect"];
  let hasOperationInterfaceFallback = 1;
  let extraClassDeclaration = [{
    std::optional<ParseOpHook> getParseOperationHook(::llvm::StringRef name) const override;
    ::llvm::unique_function<void(::mlir::Operation*, ::mlir::OpAsmPrinter&)>
    getOperationPrinter(::mlir::Operation* op) const override;
  }];
}

class Tfg_Op<string mnemonic, list<Trait> traits = []> : Op<Tfg_Dialect, mnemonic, traits>;

// Holds nodes, in a region where a value may be used before its definition.
class Tfg_BodyOp<string mnemonic, list<Trait> traits>
    : Tfg_Op<mnemonic, traits # [HasParent<"::mlir::ModuleOp">, IsolatedFromAbove, SingleBlock,
                                 RegionKindInterface, HasOnlyGraphRegion, OpAsmOpInterface]> {
  let regions = (region SizedRegion<1>:$nodes);
  let hasRegionVerifier = 1;
  code commonDeclarations = [{
    static ::llvm::StringRef getDefaultDialect() { return "tfg"; }
  }];
}

def Tfg_GraphOp : Tfg_BodyOp<"graph", [NoTerminator, NoRegionArguments]> {
  let summary = "The nodes outside any function";
  let arguments = (ins TfType_VersionAttr:$version);
  let assemblyFormat = "qualified($version) attr-dict-with-keyword $nodes";
  let extraClassDeclaration = commonDeclarations;
}

def Tfg_FuncOp : Tfg_BodyOp<"func", [Symbol]> {
  let summary = "A function of the library";
  let description = [{
    Each argument is followed by its control token. In a `generic` function the
    types depend on attributes, so all values are opaque, and the control
    results are listed after the others.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs,
                       UnitAttr:$generic,
                       OptionalAttr<StrAttr>:$description,
                       UnitAttr:$is_stateful,
                       OptionalAttr<FlatSymbolRefAttr>:$gradient,
                       OptionalAttr<I32ElementsAttr>:$resource_arg_unique_ids_keys,
                       OptionalAttr<I32ElementsAttr>:$resource_arg_unique_ids_values);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = commonDeclarations # [{
    // The attributes of a block argument or a result; empty if it has none.
    ::mlir::DictionaryAttr getArgDict(unsigned index);
    ::mlir::DictionaryAttr getResultDict(unsigned index);
    void getAsmBlockArgumentNames(::mlir::Region& region, ::mlir::OpAsmSetValueNameFn set_name);
  }];
}

def Tfg_ReturnOp : Tfg_Op<"return", [Terminator, HasParent<"FuncOp">]> {
  let summary = "A function's results, then its control results";
  let arguments = (ins Variadic<AnyType>:$values, DictArrayAttr:$control_ret_attrs);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Tfg_GetResultOp : Tfg_Op<"get_result", [HasParent<"FuncOp">]> {
  let summary = "Element `number` of the output `name` of an opaque value";
  let description = [{
    With `whole`, all of that output. With an empty `name`, an element of a
    list argument.
  }];
  let arguments = (ins TfType_OpaqueTensorType:$value, StrAttr:$name, I32Attr:$number,
                       UnitAttr:$whole);
  let results = (outs TfType_OpaqueTensorType:$element);
  let assemblyFormat = "`(` $value `)` $name `:` $number attr-dict-with-keyword";
}

def Tfg_UndefinedOp : Tfg_Op<"undefined", [HasParent<"FuncOp">]> {
  let summary = "A name that a function uses but does not define";
  let description = [{
    TensorFlow loads such a function as long as nothing calls it. Without a
    name, this stands for a result that the function does not provide.
  }];
  let arguments = (ins OptionalAttr<StrAttr>:$name);
  let results = (outs TfType_OpaqueTensorType:$value, TfType_ControlType:$control);
  let assemblyFormat = "($name^)? attr-dict";
}
