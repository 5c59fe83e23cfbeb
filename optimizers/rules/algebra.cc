// Identities of binary ops that hold for every value, NaN and -0 included.

#include <algorithm>
#include <cmath>

#include "optimizers/rules/operands.h"
#include "optimizers/rules/rules.h"

namespace graft {
namespace {

using enum Op;

// x + 0 turns -0 into +0, so only -0 is neutral in a sum of floats.
bool IsNeutral(Node node, double value, Rewriter& r) {
  const bool any_zero = value == 0 && r.Allows(FloatMath::kFast);
  switch (node.op()) {
    case kAdd:
    case kAddV2:
      return any_zero || (value == 0 && std::signbit(value));
    case kSub:
      return any_zero || (value == 0 && !std::signbit(value));
    case kLogicalOr:
    case kBitwiseOr:
    case kBitwiseXor:
      return value == 0;
    case kFloorDiv:
    case kTruncateDiv:
      return value == 1 && IsInteger(node.output().dtype());
    default:
      return value == 1;
  }
}

// x * 1, x - 0, x && true and so on => x, unless the constant broadcasts x.
Replacement DropNeutralOperand(Node node, Rewriter& r) {
  const bool symmetric = node.traits().commutative || node.op() == kAdd;
  for (const auto& [x, c] : BothOrders(node)) {
    const std::optional<double> value = r.Uniform(c);
    if (value && IsNeutral(node, *value, r) && r.FitsInto(c, x)) return x;
    if (!symmetric) break;
  }
  return kNoMatch;
}

// x * 0 => ZerosLike(x) for integers;  x && false => ZerosLike(x)
Replacement AbsorbIntoZero(Node node, Rewriter& r) {
  if (node.op() == kMul && !r.Allows(FloatMath::kFast)) return kNoMatch;
  for (const auto& [x, zero] : BothOrders(node)) {
    if (r.Uniform(zero) != 0) continue;
    if (r.FitsInto(x, zero)) return zero;
    if (r.FitsInto(zero, x)) return r.Add(kZerosLike, {x});
  }
  return kNoMatch;
}

// x * -1 => Neg(x)
Replacement MultiplyByMinusOne(Node mul, Rewriter& r) {
  for (const auto& [x, c] : BothOrders(mul)) {
    if (CanNegate(x) && r.Uniform(c) == -1 && r.FitsInto(c, x)) {
      return r.Add(kNeg, {x});
    }
  }
  return kNoMatch;
}

// The y of a sole Neg(y) or Neg(a) * b, whose negation `tensor` is.
Output WithoutNegation(Output tensor, Rewriter& r) {
  if (const Node neg = r.MatchSole(tensor, kNeg)) return neg.input(0);
  if (const Node mul = r.MatchSole(tensor, kMul)) {
    for (const auto& [a, b] : BothOrders(mul)) {
      const Node neg = r.MatchSole(a, kNeg);
      if (neg) return r.Like(mul, {neg.input(0), b});
    }
  }
  return {};
}

// x + Neg(y) => x - y;  x - Neg(y) => x + y
Replacement AddNegation(Node node, Rewriter& r) {
  if (!CanNegate(node)) return kNoMatch;
  for (const auto& [x, negated] : BothOrders(node)) {
    if (const Output y = WithoutNegation(negated, r)) {
      return r.Add(IsAdd(node) ? kSub : kAddV2, {x, y});
    }
    if (!IsAdd(node)) break;
  }
  return kNoMatch;
}

// Neg(x) * c => x * -c;  Neg(x) * Neg(y) => x * y
Replacement MultiplyNegation(Node mul, Rewriter& r) {
  for (const auto& [negated, other] : BothOrders(mul)) {
    const Node neg = r.MatchSole(negated, kNeg);
    if (!neg) continue;
    if (const Node second = r.Match(other, kNeg)) {
      return r.Like(mul, {neg.input(0), second.input(0)});
    }
    const std::optional<double> c = r.Uniform(other);
    if (c && r.shape(other).rank() == 0 && IsFloating(other.dtype())) {
      const Node minus_c =
          r.Const(Tensor::FromDoubles(other.dtype(), {}, {-*c}));
      return r.Like(mul, {neg.input(0), minus_c});
    }
  }
  return kNoMatch;
}

// Maximum(x, x), x && x and so on => x
Replacement CombineWithItself(Node node, Rewriter&) {
  return node.input(0) == node.input(1) ? Replacement(node.input(0)) : kNoMatch;
}

// Select(true, x, y) => x;  Select(c, x, x) => x
Replacement SelectKnown(Node select, Rewriter& r) {
  const std::optional<double> condition = r.Uniform(select.input(0));
  if (!condition && select.input(1) != select.input(2)) return kNoMatch;
  const Output chosen = select.input(condition == 0 ? 2 : 1);
  const bool keeps_shape = select.op() == kSelect ||
                           std::ranges::all_of(select.inputs(), [&](Output x) {
                             return x == chosen || r.FitsInto(x, chosen);
                           });
  return keeps_shape ? Replacement(chosen) : kNoMatch;
}

// Select(Not(c), x, y) => Select(c, y, x)
Replacement SelectNegated(Node select, Rewriter& r) {
  const Node negation = r.MatchSole(select.input(0), kLogicalNot);
  if (!negation) return kNoMatch;
  return r.Like(select, {negation.input(0), select.input(2), select.input(1)});
}

// AddN(x) => x;  AddN(x, y) stays, as does the order of a longer sum.
Replacement AddOne(Node sum, Rewriter&) {
  return sum.num_inputs() == 1 ? Replacement(sum.input(0)) : kNoMatch;
}

}  // namespace

std::vector<Rule> AlgebraRules() {
  return {
      {"drop_neutral_operand",
       {{kAdd, kAddV2, kSub, kMul, kDiv, kRealDiv, kFloorDiv, kTruncateDiv,
         kPow, kLogicalAnd, kLogicalOr, kBitwiseOr, kBitwiseXor}},
       DropNeutralOperand,
       "x * 1, x - 0, x && true => x; x + 0 for integers, or in fast mode"},
      {"absorb_into_zero",
       {{kMul, kLogicalAnd}},
       AbsorbIntoZero,
       "x && false => zeros; x * 0 for integers, or in fast mode"},
      {"multiply_by_minus_one", {{kMul}}, MultiplyByMinusOne, "x * -1 => -x"},
      {"add_negation",
       {{kAdd, kAddV2, kSub}},
       AddNegation,
       "x + -y => x - y; x - -y => x + y"},
      {"multiply_negation",
       {{kMul}},
       MultiplyNegation,
       "-x * c => x * -c; -x * -y => x * y"},
      {"combine_with_itself",
       {{kMaximum, kMinimum, kLogicalAnd, kLogicalOr, kBitwiseAnd, kBitwiseOr}},
       CombineWithItself,
       "Maximum(x, x), x && x => x"},
      {"select_known",
       {{kSelect, kSelectV2}},
       SelectKnown,
       "Select(true, x, y), Select(c, x, x) => x"},
      {"select_negated",
       {{kSelect, kSelectV2}},
       SelectNegated,
       "Select(!c, x, y) => Select(c, y, x)"},
      {"add_one", {{kAddN}}, AddOne, "AddN(x) => x"},
  };
}

}  // namespace graft
