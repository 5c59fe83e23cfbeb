#include "tools/mlir/tf_type.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "graph/dtype.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "proto/node.pb.h"

// clang-format off
#include "tools/mlir/tf_type.cc.inc"
#define GET_TYPEDEF_CLASSES
#include "tools/mlir/types.cc.inc"
#define GET_ATTRDEF_CLASSES
#include "tools/mlir/attrs.cc.inc"
// clang-format on

namespace graft::tfg {
namespace {

using mlir::AsmParser;
using mlir::AsmPrinter;
using mlir::Attribute;
using mlir::ParseResult;
using mlir::Type;
using Delimiter = AsmParser::Delimiter;

// Null if MLIR has no type of its own for `dtype`.
Type BuiltinType(mlir::MLIRContext* context, DataType dtype) {
  mlir::Builder b(context);
  // clang-format off
  switch (dtype) {
    case DT_FLOAT: return b.getF32Type();
    case DT_DOUBLE: return b.getF64Type();
    case DT_HALF: return b.getF16Type();
    case DT_BFLOAT16: return b.getBF16Type();
    case DT_COMPLEX64: return mlir::ComplexType::get(b.getF32Type());
    case DT_COMPLEX128: return mlir::ComplexType::get(b.getF64Type());
    case DT_BOOL: return b.getI1Type();
    case DT_INT4: return b.getIntegerType(4, /*isSigned=*/true);
    case DT_INT8: case DT_INT16: case DT_INT32: case DT_INT64:
      return b.getIntegerType(8 * DTypeSize(dtype));
    case DT_UINT4: return b.getIntegerType(4, /*isSigned=*/false);
    case DT_UINT8: case DT_UINT16: case DT_UINT32: case DT_UINT64:
      return b.getIntegerType(8 * DTypeSize(dtype), /*isSigned=*/false);
    case DT_FLOAT8_E5M2: return b.getType<mlir::Float8E5M2Type>();
    case DT_FLOAT8_E4M3FN: return b.getType<mlir::Float8E4M3FNType>();
    case DT_FLOAT8_E4M3FNUZ: return b.getType<mlir::Float8E4M3FNUZType>();
    case DT_FLOAT8_E4M3B11FNUZ: return b.getType<mlir::Float8E4M3B11FNUZType>();
    case DT_FLOAT8_E5M2FNUZ: return b.getType<mlir::Float8E5M2FNUZType>();
    default: return {};
  }
  // clang-format on
}

// DT_QINT8_REF is "qint8ref".
std::string Keyword(DataType dtype) {
  if (dtype == DT_FLOAT_REF) return "f32ref";
  if (dtype == DT_DOUBLE_REF) return "f64ref";
  return absl::AsciiStrToLower(
      absl::StrReplaceAll(DataType_Name(dtype), {{"DT_", ""}, {"_", ""}}));
}

std::optional<DataType> FindKeyword(llvm::StringRef keyword) {
  for (int number = DataType_MIN; number <= DataType_MAX; ++number) {
    const auto dtype = static_cast<DataType>(number);
    if (DataType_IsValid(number) && Keyword(dtype) == keyword) return dtype;
  }
  return std::nullopt;
}

// The lexer takes the "0x3" of "0x3x4" for one hexadecimal number.
ParseResult ParseSize(AsmParser& parser, llvm::SmallVector<int64_t>& sizes) {
  if (succeeded(parser.parseOptionalQuestion())) {
    sizes.push_back(-1);
    return mlir::success();
  }
  const llvm::SMLoc start = parser.getCurrentLocation();
  const char* text = start.getPointer();
  if (text[0] != '0' || text[1] != 'x' || !llvm::isDigit(text[2])) {
    return parser.parseInteger(sizes.emplace_back());
  }
  llvm::APInt misread;
  if (parser.parseInteger(misread)) return mlir::failure();
  const char* end = parser.getCurrentLocation().getPointer();
  sizes.append(2, 0);
  if (llvm::StringRef(text + 2, end - text - 2)
          .rtrim()
          .getAsInteger(10, sizes.back())) {
    return parser.emitError(start, "expected a decimal size");
  }
  return mlir::success();
}

constexpr llvm::StringLiteral kConstructorPrefix = "TFT_";

FullTypeAttr ParseFullType(AsmParser& parser) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  int constructor = 0;
  if (llvm::StringRef name; succeeded(parser.parseOptionalKeyword(&name))) {
    FullTypeId known = TFT_UNSET;
    if (!FullTypeId_Parse(kConstructorPrefix.str() + name.upper(), &known)) {
      parser.emitError(start, "unknown full type '") << name << "'";
      return {};
    }
    constructor = known;
  } else if (parser.parseInteger(constructor)) {
    return {};
  }
  llvm::SmallVector<FullTypeAttr> args;
  if (parser.parseCommaSeparatedList(Delimiter::OptionalLessGreater, [&] {
        return mlir::success(args.emplace_back(ParseFullType(parser)) !=
                             nullptr);
      })) {
    return {};
  }
  const llvm::SMLoc after = parser.getCurrentLocation();
  Attribute literal;
  const mlir::OptionalParseResult found =
      parser.parseOptionalAttribute(literal);
  if (found.has_value() && failed(*found)) return {};
  if (literal && !mlir::isa<mlir::StringAttr, mlir::IntegerAttr>(literal)) {
    parser.emitError(after, "expected a string or an integer");
    return {};
  }
  return FullTypeAttr::get(parser.getContext(), constructor, args, literal);
}

void PrintFullType(AsmPrinter& printer, FullTypeAttr type) {
  if (FullTypeId_IsValid(type.getConstructor())) {
    printer << llvm::StringRef(FullTypeId_Name(type.getConstructor()))
                   .drop_front(kConstructorPrefix.size())
                   .lower();
  } else {
    printer << type.getConstructor();
  }
  if (!type.getArgs().empty()) {
    printer << '<';
    llvm::interleaveComma(type.getArgs(), printer, [&](FullTypeAttr arg) {
      PrintFullType(printer, arg);
    });
    printer << '>';
  }
  if (type.getLiteral()) printer << ' ' << type.getLiteral();
}

}  // namespace

Type ImportDType(mlir::MLIRContext* context, DataType dtype) {
  const Type builtin = BuiltinType(context, dtype);
  return builtin ? builtin : ElementType::get(context, dtype, {});
}

std::optional<DataType> ExportDType(Type type) {
  if (const auto element = mlir::dyn_cast<ElementType>(type)) {
    return static_cast<DataType>(element.getDtype());
  }
  for (int number = DT_FLOAT; number < DT_FLOAT_REF; ++number) {
    const auto dtype = static_cast<DataType>(number);
    if (BuiltinType(type.getContext(), dtype) == type) return dtype;
  }
  return std::nullopt;
}

void PrintSymbol(AsmPrinter& printer, llvm::StringRef name) {
  if (name.empty()) {
    printer << "@\"\"";
  } else {
    printer.printSymbolName(name);
  }
}

void TfTypeDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tools/mlir/types.cc.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tools/mlir/attrs.cc.inc"
      >();
}

Type TfTypeDialect::parseType(mlir::DialectAsmParser& parser) const {
  llvm::StringRef keyword;
  if (parser.parseKeyword(&keyword)) return {};
  if (keyword == "control") return ControlType::get(getContext());
  if (keyword == "tensor") return OpaqueTensorType::get(getContext());
  if (keyword == "dtype") {
    int number = 0;
    if (parser.parseLess() || parser.parseInteger(number) ||
        parser.parseGreater()) {
      return {};
    }
    return ImportDType(getContext(), static_cast<DataType>(number));
  }
  const std::optional<DataType> dtype = FindKeyword(keyword);
  if (!dtype || BuiltinType(getContext(), *dtype)) {
    parser.emitError(parser.getNameLoc(), "unknown type '!tf_type.")
        << keyword << "'";
    return {};
  }
  llvm::SmallVector<Type> subtypes;
  if (parser.parseCommaSeparatedList(Delimiter::OptionalLessGreater, [&] {
        return parser.parseType(subtypes.emplace_back());
      })) {
    return {};
  }
  return ElementType::get(getContext(), *dtype, subtypes);
}

void TfTypeDialect::printType(Type type,
                              mlir::DialectAsmPrinter& printer) const {
  const auto element = mlir::dyn_cast<ElementType>(type);
  if (!element) {
    printer << (mlir::isa<ControlType>(type) ? "control" : "tensor");
  } else if (!DataType_IsValid(element.getDtype())) {
    printer << "dtype<" << element.getDtype() << '>';
  } else {
    printer << Keyword(static_cast<DataType>(element.getDtype()));
    if (!element.getSubtypes().empty()) {
      printer << '<' << element.getSubtypes() << '>';
    }
  }
}

Attribute ShapeAttr::parse(AsmParser& parser, Type) {
  if (parser.parseLess()) return {};
  const bool unknown_rank = succeeded(parser.parseOptionalStar());
  llvm::SmallVector<int64_t> sizes;
  mlir::ArrayAttr names;
  while (failed(parser.parseOptionalGreater())) {
    if (succeeded(parser.parseOptionalComma())) {
      const llvm::SMLoc start = parser.getCurrentLocation();
      if (parser.parseAttribute(names) || parser.parseGreater()) return {};
      if (names.size() == sizes.size() &&
          llvm::all_of(names, llvm::IsaPred<mlir::StringAttr>)) {
        break;
      }
      parser.emitError(start, "expected one name for each dimension");
      return {};
    }
    const bool first = sizes.empty() && !unknown_rank;
    if ((!first && parser.parseXInDimensionList()) ||
        ParseSize(parser, sizes)) {
      return {};
    }
  }
  return get(parser.getContext(), unknown_rank, sizes, names);
}

void ShapeAttr::print(AsmPrinter& printer) const {
  printer << (getUnknownRank() ? "<*" : "<");
  for (const auto [axis, size] : llvm::enumerate(getSizes())) {
    if (axis > 0 || getUnknownRank()) printer << 'x';
    // TensorFlow would read "0x3" as a hexadecimal 3.
    if (size == 0 && axis + 1 < getSizes().size()) printer << '0';
    printer << size;
  }
  if (getNames()) printer << ", " << getNames();
  printer << '>';
}

Attribute FuncAttr::parse(AsmParser& parser, Type) {
  if (parser.parseLess()) return {};
  mlir::StringAttr function;
  mlir::DictionaryAttr attrs;
  if ((failed(parser.parseOptionalSymbolName(function)) &&
       parser.parseAttribute(function)) ||
      parser.parseComma() || parser.parseAttribute(attrs) ||
      parser.parseGreater()) {
    return {};
  }
  return get(parser.getContext(), function.getValue(), attrs);
}

void FuncAttr::print(AsmPrinter& printer) const {
  printer << '<';
  if (getFunction().empty()) {
    printer << "\"\"";
  } else {
    printer.printSymbolName(getFunction());
  }
  printer << ", " << getAttrs() << '>';
}

Attribute FullTypeAttr::parse(AsmParser& parser, Type) {
  if (parser.parseLess()) return {};
  const FullTypeAttr type = ParseFullType(parser);
  if (!type || parser.parseGreater()) return {};
  return type;
}

void FullTypeAttr::print(AsmPrinter& printer) const {
  printer << '<';
  PrintFullType(printer, *this);
  printer << '>';
}

Attribute TensorProtoAttr::parse(AsmParser& parser, Type type) {
  std::string hex;
  if (parser.parseColon() || parser.parseString(&hex)) return {};
  llvm::StringRef digits = hex;
  std::string payload;
  if (!type || !digits.consume_front("0x") ||
      !llvm::tryGetFromHex(digits, payload)) {
    parser.emitError(parser.getNameLoc(),
                     "expected hexadecimal bytes and a tensor type");
    return {};
  }
  return get(parser.getContext(), type, payload);
}

void TensorProtoAttr::print(AsmPrinter& printer) const {
  printer << " : \"0x" << llvm::toHex(getPayload()) << '"';
}

}  // namespace graft::tfg
