// The syntax and the verifier of the tfg dialect.

#include "tools/mlir/tfg.h"

#include <utility>

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

// clang-format off
#include "tools/mlir/tfg.cc.inc"
#define GET_OP_CLASSES
#include "tools/mlir/ops.cc.inc"
// clang-format on

namespace graft::tfg {
namespace {

using llvm::SmallVector;
using llvm::StringRef;
using mlir::Attribute;
using mlir::DictionaryAttr;
using mlir::failure;
using mlir::LogicalResult;
using mlir::OpAsmParser;
using mlir::OpAsmPrinter;
using mlir::Operation;
using mlir::OperationState;
using mlir::ParseResult;
using mlir::StringAttr;
using mlir::success;
using mlir::Type;
using mlir::ValueRange;
using Delimiter = OpAsmParser::Delimiter;
using Operands = SmallVector<OpAsmParser::UnresolvedOperand>;

// The attributes that a node spells as `keyword("value")`, in order.
constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> kKeywords[] = {
    {"device", kDevice},
    {"assigned_device", kAssignedDevice},
    {"name", kNodeName}};

constexpr llvm::StringLiteral kControlSuffix = ".ctl";

// Whether the lexer reads `name` as one word, and not as a type such as "i32".
bool IsPlainWord(StringRef name) {
  const StringRef letters = name.rtrim("0123456789");
  return !name.empty() && !llvm::isDigit(name[0]) &&
         llvm::all_of(name,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; }) &&
         (letters == name ||
          (letters != "i" && letters != "si" && letters != "ui"));
}

// The data operands, and the control operands after them.
std::pair<ValueRange, ValueRange> SplitOperands(Operation* op) {
  const ValueRange all = op->getOperands();
  const size_t data = llvm::find_if(all, IsControl) - all.begin();
  return {all.take_front(data), all.drop_front(data)};
}

ParseResult ResolveOperands(OpAsmParser& parser, const Operands& data,
                            llvm::ArrayRef<Type> types,
                            const Operands& controls, OperationState& state) {
  return failure(parser.resolveOperands(data, types, parser.getNameLoc(),
                                        state.operands) ||
                 parser.resolveOperands(controls,
                                        ControlType::get(parser.getContext()),
                                        state.operands));
}

// Op(%a, %b) [%ctl] device("d") name("n") {attrs} : (types) -> (types)
ParseResult ParseNode(OpAsmParser& parser, OperationState& state) {
  Operands data, controls;
  if (parser.parseOperandList(data, Delimiter::OptionalParen) ||
      parser.parseOperandList(controls, Delimiter::OptionalSquare)) {
    return failure();
  }
  for (const auto& [keyword, attr] : kKeywords) {
    if (failed(parser.parseOptionalKeyword(keyword))) continue;
    StringAttr value;
    if (parser.parseLParen() ||
        parser.parseAttribute(value, attr, state.attributes) ||
        parser.parseRParen()) {
      return failure();
    }
  }
  if (parser.parseOptionalAttrDict(state.attributes)) return failure();
  SmallVector<Type> types;
  if (succeeded(parser.parseOptionalColon())) {
    // Without results, TensorFlow leaves out the arrow and the parentheses.
    const bool enclosed = succeeded(parser.parseOptionalLParen());
    if (!enclosed || failed(parser.parseOptionalRParen())) {
      if (parser.parseTypeList(types) || (enclosed && parser.parseRParen())) {
        return failure();
      }
    }
    if (parser.parseOptionalArrowTypeList(state.types)) return failure();
  }
  state.addTypes(ControlType::get(parser.getContext()));
  return ResolveOperands(parser, data, types, controls, state);
}

void PrintNode(Operation* op, OpAsmPrinter& printer) {
  const auto [data, controls] = SplitOperands(op);
  if (!data.empty()) printer << '(' << data << ')';
  if (!controls.empty()) printer << " [" << controls << ']';
  SmallVector<StringRef> printed;
  for (const auto& [keyword, attr] : kKeywords) {
    if (const auto value = op->getAttrOfType<StringAttr>(attr)) {
      printer << ' ' << keyword << '(' << value << ')';
      printed.push_back(attr);
    }
  }
  printer.printOptionalAttrDict(op->getAttrs(), printed);
  const ValueRange results = op->getResults().drop_back();
  if (!results.empty()) {
    printer << " : (" << data.getTypes() << ") -> (" << results.getTypes()
            << ')';
  } else if (!data.empty()) {
    printer << " : " << data.getTypes();
  }
}

// Names a node's results "%Relu, %ctl".
struct NodeAsmNames : mlir::OpAsmOpInterface::FallbackModel<NodeAsmNames> {
  void getAsmResultNames(Operation* op,
                         mlir::OpAsmSetValueNameFn set_name) const {
    const mlir::ResultRange results = op->getResults();
    if (results.size() > 1)
      set_name(results.front(), op->getName().stripDialect());
    if (!results.empty()) set_name(results.back(), "ctl");
  }
  void getAsmBlockArgumentNames(Operation*, mlir::Region&,
                                mlir::OpAsmSetValueNameFn) const {}
  void getAsmBlockNames(Operation*, mlir::OpAsmSetBlockNameFn) const {}
  static StringRef getDefaultDialect() { return ""; }
};

LogicalResult VerifyOperandOrder(Operation* op) {
  if (llvm::all_of(SplitOperands(op).second, IsControl)) return success();
  return op->emitOpError("has a data operand after a control operand");
}

LogicalResult VerifyNode(Operation* op) {
  if (op->getNumRegions() > 0 || op->getNumSuccessors() > 0) {
    return op->emitOpError(
        "has a region or a successor, which a node cannot have");
  }
  if (llvm::count_if(op->getResults(), IsControl) != 1 ||
      !IsControl(op->getResults().back())) {
    return op->emitOpError("must have one control result, after the others");
  }
  for (const StringRef name : {kDevice, kAssignedDevice, kOpName}) {
    if (op->hasAttr(name) && !op->getAttrOfType<StringAttr>(name)) {
      return op->emitOpError("needs a string for '") << name << "'";
    }
  }
  if (op->hasAttr(kFullType) && !op->getAttrOfType<FullTypeAttr>(kFullType)) {
    return op->emitOpError("needs a full type for '") << kFullType << "'";
  }
  return VerifyOperandOrder(op);
}

LogicalResult VerifyNodes(mlir::Block& block) {
  llvm::DenseSet<StringAttr> names;
  for (Operation& op : block) {
    if (!mlir::isa_and_present<TfgDialect>(op.getDialect())) {
      return op.emitOpError("is not of the tfg dialect");
    }
    if (!IsNode(op)) continue;
    const auto name = op.getAttrOfType<StringAttr>(kNodeName);
    if (!name) return op.emitOpError("has no name");
    if (!names.insert(name).second) {
      return op.emitOpError("has the name '")
             << name.getValue() << "' of an earlier node";
    }
    if (failed(VerifyNode(&op))) return failure();
  }
  return success();
}

DictionaryAttr DictAt(mlir::MLIRContext* context, mlir::ArrayAttr dicts,
                      unsigned index) {
  return dicts && index < dicts.size()
             ? mlir::cast<DictionaryAttr>(dicts[index])
             : DictionaryAttr::get(context);
}

ParseResult ParseDict(OpAsmParser& parser, SmallVector<Attribute>& dicts) {
  mlir::NamedAttrList attrs;
  if (parser.parseOptionalAttrDict(attrs)) return failure();
  dicts.push_back(attrs.getDictionary(parser.getContext()));
  return success();
}

}  // namespace

void TfgDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "tools/mlir/ops.cc.inc"
      >();
  allowUnknownOperations();
}

std::optional<mlir::Dialect::ParseOpHook> TfgDialect::getParseOperationHook(
    StringRef) const {
  return ParseOpHook(ParseNode);
}

llvm::unique_function<void(Operation*, OpAsmPrinter&)>
TfgDialect::getOperationPrinter(Operation* op) const {
  // Other names survive only within the quotes of the generic form.
  if (!IsPlainWord(op->getName().stripDialect())) return nullptr;
  return PrintNode;
}

void* TfgDialect::getRegisteredInterfaceForOp(mlir::TypeID interface,
                                              mlir::OperationName name) {
  static NodeAsmNames stateless_model;
  const bool wanted = interface == mlir::TypeID::get<mlir::OpAsmOpInterface>();
  return wanted && !name.isRegistered() ? &stateless_model : nullptr;
}

LogicalResult GraphOp::verifyRegions() { return VerifyNodes(*getBody()); }

DictionaryAttr FuncOp::getArgDict(unsigned index) {
  return DictAt(getContext(), getArgAttrsAttr(), index);
}

DictionaryAttr FuncOp::getResultDict(unsigned index) {
  return DictAt(getContext(), getResAttrsAttr(), index);
}

// The parser finds an argument's control token by its name alone, so the two
// names must reach the text unaltered.
void FuncOp::getAsmBlockArgumentNames(mlir::Region& region,
                                      mlir::OpAsmSetValueNameFn set_name) {
  for (unsigned i = 0; i + 1 < region.getNumArguments(); i += 2) {
    const auto given = getArgDict(i).getAs<StringAttr>(kArgName);
    const std::string name = given && IsPlainWord(given)
                                 ? given.str()
                                 : "arg." + std::to_string(i / 2);
    set_name(region.getArgument(i), name);
    set_name(region.getArgument(i + 1), name + kControlSuffix.str());
  }
}

// func generic @f(%x: type {attrs}) -> (type {attrs}) attributes {attrs} {...}
ParseResult FuncOp::parse(OpAsmParser& parser, OperationState& state) {
  mlir::Builder& b = parser.getBuilder();
  if (succeeded(parser.parseOptionalKeyword("generic"))) {
    state.addAttribute(getGenericAttrName(state.name), b.getUnitAttr());
  }
  SmallVector<OpAsmParser::Argument> args;
  SmallVector<Type> arg_types, result_types;
  SmallVector<Attribute> arg_dicts, result_dicts;
  const auto parse_argument = [&]() -> ParseResult {
    OpAsmParser::Argument data;
    if (parser.parseArgument(data, /*allowType=*/true, /*allowAttrs=*/true))
      return failure();
    OpAsmParser::Argument control = data;
    control.ssaName.name = b.getStringAttr(data.ssaName.name + kControlSuffix);
    control.type = b.getType<ControlType>();
    args.append({data, control});
    arg_types.append({data.type, control.type});
    const DictionaryAttr none = b.getDictionaryAttr({});
    arg_dicts.append({data.attrs ? data.attrs : none, none});
    return success();
  };
  const auto parse_result = [&] {
    return failure(parser.parseType(result_types.emplace_back()) ||
                   ParseDict(parser, result_dicts));
  };
  StringAttr name;
  if (parser.parseSymbolName(name, getSymNameAttrName(state.name),
                             state.attributes) ||
      parser.parseCommaSeparatedList(Delimiter::Paren, parse_argument) ||
      (succeeded(parser.parseOptionalArrow()) &&
       parser.parseCommaSeparatedList(Delimiter::Paren, parse_result)) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes)) {
    return failure();
  }
  state.addAttribute(
      getFunctionTypeAttrName(state.name),
      mlir::TypeAttr::get(b.getFunctionType(arg_types, result_types)));
  state.addAttribute(getArgAttrsAttrName(state.name),
                     b.getArrayAttr(arg_dicts));
  state.addAttribute(getResAttrsAttrName(state.name),
                     b.getArrayAttr(result_dicts));
  return parser.parseRegion(*state.addRegion(), args);
}

void FuncOp::print(OpAsmPrinter& printer) {
  printer << (getGeneric() ? " generic " : " ");
  PrintSymbol(printer, getSymName());
  printer << '(';
  for (unsigned i = 0; i < getBody()->getNumArguments(); i += 2) {
    if (i > 0) printer << ", ";
    printer.printRegionArgument(getBody()->getArgument(i),
                                getArgDict(i).getValue());
  }
  printer << ')';
  if (const auto results = getFunctionType().getResults(); !results.empty()) {
    printer << " -> (";
    llvm::interleaveComma(llvm::enumerate(results), printer, [&](auto result) {
      printer << result.value();
      printer.printOptionalAttrDict(getResultDict(result.index()).getValue());
    });
    printer << ')';
  }
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(),
      {getSymNameAttrName(), getFunctionTypeAttrName(), getArgAttrsAttrName(),
       getResAttrsAttrName(), getGenericAttrName()});
  printer << ' ';
  printer.printRegion(getNodes(), /*printEntryBlockArgs=*/false);
}

LogicalResult FuncOp::verifyRegions() {
  mlir::Block& body = *getBody();
  if (!llvm::equal(body.getArgumentTypes(), getFunctionType().getInputs())) {
    return emitOpError("has block arguments that differ from its type");
  }
  llvm::DenseSet<StringAttr> names;
  for (unsigned i = 0; i < body.getNumArguments(); i += 2) {
    if (i + 1 == body.getNumArguments() || IsControl(body.getArgument(i)) ||
        !IsControl(body.getArgument(i + 1))) {
      return emitOpError("must have a control token after each argument");
    }
    const auto name = getArgDict(i).getAs<StringAttr>(kArgName);
    if (!name || !names.insert(name).second) {
      return emitOpError("needs a unique '")
             << kArgName << "' for argument " << i / 2;
    }
  }
  for (unsigned i = 0; i < getFunctionType().getNumResults(); ++i) {
    if (!getResultDict(i).getAs<StringAttr>(kArgName)) {
      return emitOpError("needs a '") << kArgName << "' for result " << i;
    }
  }
  const auto size = [](mlir::DenseIntElementsAttr list) {
    return list ? list.size() : 0;
  };
  if (size(getResourceArgUniqueIdsKeysAttr()) !=
          size(getResourceArgUniqueIdsValuesAttr()) ||
      size(getResourceArgUniqueIdsKeysAttr()) > body.getNumArguments() / 2) {
    return emitOpError("must have at most one resource id for each argument");
  }
  if (!mlir::isa<ReturnOp>(body.back()))
    return emitOpError("must end with 'return'");
  return VerifyNodes(body);
}

// return(%a, %b) [%ctl {attrs}] : types
ParseResult ReturnOp::parse(OpAsmParser& parser, OperationState& state) {
  Operands data, controls;
  SmallVector<Attribute> dicts;
  SmallVector<Type> types;
  const auto parse_control = [&] {
    return failure(parser.parseOperand(controls.emplace_back()) ||
                   ParseDict(parser, dicts));
  };
  if (parser.parseOperandList(data, Delimiter::OptionalParen) ||
      parser.parseCommaSeparatedList(Delimiter::OptionalSquare,
                                     parse_control) ||
      parser.parseOptionalColonTypeList(types)) {
    return failure();
  }
  state.addAttribute(getControlRetAttrsAttrName(state.name),
                     parser.getBuilder().getArrayAttr(dicts));
  return ResolveOperands(parser, data, types, controls, state);
}

void ReturnOp::print(OpAsmPrinter& printer) {
  const auto [data, controls] = SplitOperands(*this);
  if (!data.empty()) printer << '(' << data << ')';
  if (!controls.empty()) {
    printer << " [";
    llvm::interleaveComma(
        llvm::enumerate(controls), printer, [&](auto control) {
          printer << control.value();
          printer.printOptionalAttrDict(
              DictAt(getContext(), getControlRetAttrs(), control.index())
                  .getValue());
        });
    printer << ']';
  }
  if (!data.empty()) printer << " : " << data.getTypes();
}

// Element types are not compared: a GraphDef does not promise that they agree.
LogicalResult ReturnOp::verify() {
  auto function = mlir::cast<FuncOp>((*this)->getParentOp());
  const auto [data, controls] = SplitOperands(*this);
  const ValueRange declared = function.getGeneric() ? getValues() : data;
  if (!llvm::equal(declared, function.getFunctionType().getResults(),
                   [](mlir::Value value, Type type) {
                     return IsControl(value) == mlir::isa<ControlType>(type);
                   })) {
    return emitOpError("does not match the results of its function");
  }
  for (unsigned i = 0; i < controls.size() && !function.getGeneric(); ++i) {
    if (!DictAt(getContext(), getControlRetAttrs(), i)
             .getAs<StringAttr>(kArgName)) {
      return emitOpError("needs a '")
             << kArgName << "' for control result " << i;
    }
  }
  return VerifyOperandOrder(*this);
}

}  // namespace graft::tfg
