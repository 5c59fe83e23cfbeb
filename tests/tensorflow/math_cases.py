"""Cases for elementwise ops, reductions and matrix ops."""

import itertools

import numpy as np
import tensorflow as tf
from op_case import (
    BF16,
    F16,
    F32,
    F64,
    FLOATS,
    INTS,
    NUMBERS,
    Case,
    edges,
    i32,
    normal_edges,
    ordinary_edges,
    pairs,
    sample,
)


def unary():
    exact = "Abs Neg Square Floor Ceil Round Rint IsNan IsInf IsFinite LeakyRelu OnesLike ZerosLike"
    close = """Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh
        Atanh Erf Erfc Sigmoid Softplus Softsign"""
    for dtype in FLOATS:
        x = np.concatenate([edges(dtype), sample(dtype, 31)])
        yield from (Case(op, x) for op in exact.split())
        yield from (Case(op, x, match="close") for op in close.split())
        yield from (Case(op, x[np.abs(x.astype(F64)) < 8], match="sums") for op in ("Elu", "Selu"))
        yield Case("Sign", x, match="close")
        yield Case("Log", normal_edges(dtype), match="close")
        yield Case("Log", x, match="close", may_decline=True)
        yield Case("Sign", np.array([-0.0], dtype))
        yield Case("LeakyRelu", x, alpha=1.7)
        yield from (Case("CheckNumerics", y, message="m") for y in (x, sample(dtype, 3)))
    for dtype, op in itertools.product(INTS, ["Abs", "Neg", "Sign", "Square", "Round", "Invert"]):
        if op == "Invert" or dtype in INTS[:4]:
            yield Case(op, edges(dtype), may_decline=op == "Round")
    for dtype, op in itertools.product(NUMBERS, ("Relu", "Relu6")):
        yield Case(op, ordinary_edges(dtype))
        yield Case(op, edges(dtype), may_decline=True)
    yield Case("LogicalNot", sample(np.bool_, 5))
    yield Case("Exp", sample(F32, 2, 0))
    yield Case("_UnaryOpsComposition", sample(F32, 9), op_names=["Abs", "Sqrt", "Neg", "Elu", "Tanh"], match="close")


def casts():
    for source, target in itertools.product([*NUMBERS, np.bool_], repeat=2):
        x = sample(source, 8) if source is np.bool_ else edges(source)
        if source in FLOATS and target in INTS:
            yield Case("Cast", x, DstT=tf.as_dtype(target), may_decline=True)
            wide = x.astype(F64)
            x = x[(wide > np.iinfo(target).min - 1.0) & (wide < np.iinfo(target).max)]
        yield Case("Cast", x, DstT=tf.as_dtype(target))
    # Rounding through float32 differs from rounding once.
    yield Case("Cast", np.array([1 + 2.0**-11 + 2.0**-30]), DstT=tf.float16)
    yield Case("Cast", sample(F32, 3), DstT=tf.bfloat16, Truncate=True, may_decline=True)
    for source, target, shape in [(F32, tf.int32, [3]), (F32, tf.uint8, [2]), (np.int8, tf.int32, [2, 4])]:
        yield Case("Bitcast", sample(source, *shape), type=target)
    yield Case("Bitcast", sample(np.int8, 3), type=tf.int32)


def binary():
    everywhere = "Add AddV2 Sub Mul SquaredDifference Equal NotEqual Less LessEqual Greater GreaterEqual"
    dividing = "Div TruncateDiv FloorDiv Mod TruncateMod FloorMod"
    for dtype in NUMBERS:
        x = edges(dtype)
        yield from (Case(op, *pairs(x, x)) for op in everywhere.split())
        for op in ("Maximum", "Minimum"):
            yield Case(op, *pairs(ordinary_edges(dtype), ordinary_edges(dtype)))
            yield Case(op, *pairs(x, x), may_decline=True)
        yield Case("AddN", [sample(dtype, 2, 3) for _ in range(4)], match="sums")
        yield Case("ClipByValue", sample(dtype, 9), np.array(1, dtype), np.array(3, dtype))
        yield Case("ClipByValue", *(sample(dtype, 9) for _ in range(3)))
        yield Case("ClipByValue", x, np.array(1, dtype), np.array(3, dtype), may_decline=True)
    for dtype in FLOATS:
        x, y = pairs(edges(dtype), edges(dtype))
        yield from (Case(op, x, y) for op in f"{dividing} RealDiv DivNoNan MulNoNan Xdivy".split())
        for op in ["Pow", "Atan2", "Xlogy", "Xlog1py"]:
            yield Case(op, *pairs(normal_edges(dtype), normal_edges(dtype)), match="close")
            yield Case(op, x, y, match="close", may_decline=True)
    for dtype in INTS:
        x = edges(dtype)
        for op in dividing.split():
            yield Case(op, *pairs(x, x[(x != 0) & (x + 1 != 0)]))
            yield Case(op, x[:-1], x[np.argmax(x + 1 == 0)])
            yield Case(op, x, x)
        yield from (
            Case(op, *pairs(x, x)) for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"]
        )
        yield from (Case("Pow", *pairs(x, y)) for y in (x[x >= 0], x))
    for op in ["LogicalAnd", "LogicalOr", "Equal", "NotEqual"]:
        yield Case(op, *pairs(np.array([False, True]), np.array([False, True])))
    yield from (Case(op, sample(object, 9, 1), sample(object, 8)) for op in ("Add", "Equal", "NotEqual"))
    yield from (Case(op, i32(1, 2), i32(1, 2, 3), incompatible_shape_error=False) for op in ("Equal", "NotEqual"))
    shapes = [(), (1,), (3,), (2, 1), (2, 3), (4, 1, 3), (1, 2, 1), (0,), (2, 0, 1), (300,), (2, 300)]
    for a, b in itertools.product(shapes, repeat=2):
        yield Case("Sub", sample(F32, *a), sample(F32, *b))
        yield Case("Less", sample(np.int32, *a), sample(np.int32, *b))
        yield Case("SelectV2", sample(np.bool_, *a), sample(F32, *b), sample(F32))
        yield Case("Select", sample(np.bool_, *a), sample(object, *b), sample(object, *b))
        yield Case("BroadcastTo", sample(F32, *a), i32(*b))
        yield from (Case(op, i32(*a), i32(*b)) for op in ("BroadcastArgs", "BroadcastGradientArgs"))
    yield Case("Select", sample(np.bool_, 6), sample(F32, 6, 2), sample(F32, 6, 2))
    yield Case("AddN", [sample(F32, 2), sample(F32, 1)])


def reductions():
    axes = [i32(), np.int32(0), i32(1), i32(-1), i32(0, 2), i32(2, 1, 0), i32(1, -2), i32(3)]
    for op, dtype in itertools.product(["Sum", "Prod", "Mean", "Max", "Min"], NUMBERS):
        rounds = {"match": "sums", "may_decline": dtype in (F16, BF16)} if op[:2] in "Su Pr Me" else {}
        yield Case(op, sample(dtype, 2, 3, 4), i32(0, 2), **rounds)
        yield Case(op, np.stack(pairs(ordinary_edges(dtype), ordinary_edges(dtype)), 1), 1, **rounds)
        yield Case(op, sample(dtype, 0, 2), 0)
        yield Case(op, edges(dtype)[:, None], 1)
    for op, axis, keep in itertools.product(("Sum", "Max"), axes, (False, True)):
        yield Case(op, sample(np.int32, 2, 3, 4), axis, keep_dims=keep)
    for op, shape in itertools.product(("All", "Any"), [(2, 9), (0, 2)]):
        yield Case(op, sample(np.bool_, *shape), 0)
    for op, dtype in itertools.product(("Sum", "Mean"), FLOATS):
        yield Case(op, np.ones((5000, 3), dtype), 0, match="sums", may_decline=dtype is F16)
    yield Case("Sum", np.array([1e8, 1, -1e8], F32), 0)
    yield Case("Sum", np.array([-0.0, -0.0], F32), 0)
    for dtype in NUMBERS:
        x = sample(dtype, 3, 7)
        for op, exclusive, reverse in itertools.product(("Cumsum", "Cumprod"), (False, True), (False, True)):
            yield Case(op, x, -1, exclusive=exclusive, reverse=reverse)
        yield from (Case(op, x, axis) for op in ("ArgMax", "ArgMin") for axis in (0, -1))
        yield Case("ArgMax", edges(dtype), 0, output_type=tf.int32, may_decline=dtype in FLOATS)
        yield from (Case("TopKV2", x, k) for k in (0, 1, 3, 7, 8))
        yield Case("UnsortedSegmentSum", x, i32(2, -1, 2), 4)
    yield Case("Cumsum", np.ones(3000, F16), 0)
    yield Case("ArgMax", sample(F32, 0, 2), 0)
    yield Case("UnsortedSegmentSum", sample(F32, 2), i32(0, 2), 2)


def matrices():
    flags = list(itertools.product((False, True), repeat=2))
    for dtype, (a, b) in itertools.product([*FLOATS, np.int32, np.int64], flags):
        x, y = sample(dtype, 9, 9), sample(dtype, 9, 9)
        yield Case("MatMul", x[:, :5], y[:5], transpose_a=a, transpose_b=b, match="sums")
        yield Case("BatchMatMul", x.reshape(9, 3, 3), y.reshape(9, 3, 3), adj_x=a, adj_y=b, match="sums")
    yield Case("MatMul", edges(np.int32)[:, None], edges(np.int32)[None])
    for a, b in [
        ((2, 1, 4, 5), (3, 5, 6)),
        ((4, 0), (0, 3)),
        ((0, 2, 3), (3, 1)),
        ((2, 2, 3), (3, 3, 1)),
        ((3,), (3, 1)),
    ]:
        x, y = sample(F32, *a), sample(F32, *b)
        yield from (Case(op, x, y, match="sums") for op in ("BatchMatMul", "BatchMatMulV2"))
        yield Case("BatchMatMulV3", x, y, Tout=tf.float32, match="sums")
    equations = """ab,bc->ac abc,cde->abde aecd,abcd->acbe ab,ab-> a,b->ba ab->ba aa->a aab->b abc-> ab,cd->d
        ...ab,...bc->...ac a...b,b->...a ...a,a...->...  ...a->a"""
    for equation in equations.split():
        sizes = {"a": [2], "b": [3], "c": [4], "d": [5], "e": [2], ".": [3, 1]}
        terms = equation.split("->")[0].replace("...", ".").split(",")
        operands = [sample(F32, *(size for label in term for size in sizes[label])) for term in terms]
        yield Case("Einsum", operands, equation=equation, match="sums")
    yield Case("Einsum", [sample(F32, 4, 1, 2), sample(F32, 3, 2)], equation="...a,...a->...", match="sums")
    yield Case("Einsum", [sample(F32, 2, 1), sample(F32, 3, 2)], equation="ab,bc->ac")
    for shape in [(2, 3, 4), (4, 2), (3,), (0, 2)]:
        x = sample(F32, *shape)
        yield from (Case(op, x) for op in ("MatrixDiag", "MatrixDiagPart"))
        yield from (Case("MatrixDiagV3", x, k, -1, -1, 7.0, may_decline=k != 0) for k in (0, 1))
        yield from (Case("MatrixBandPart", x, *band) for band in [(-1, 0), (0, -1), (1, 1), (9, 0)])


TOPICS = (unary, casts, binary, reductions, matrices)
