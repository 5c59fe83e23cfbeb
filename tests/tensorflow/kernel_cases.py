"""Single ops with their operands, for compare_kernels.py."""

import itertools

import numpy as np
import tensorflow as tf

F16, BF16, F32, F64 = FLOATS = [
    np.float16,
    tf.bfloat16.as_numpy_dtype,
    np.float32,
    np.float64,
]
INTS = [
    np.int8,
    np.int16,
    np.int32,
    np.int64,
    np.uint8,
    np.uint16,
    np.uint32,
    np.uint64,
]
NUMBERS = FLOATS + INTS
# One type of each element size: ops that move elements do not look at them.
STORED = [np.bool_, F16, F32, np.int64, np.complex128, object]
LIMITS = {
    F16: (6e-8, 65504),
    BF16: (1e-39, 3.3e38),
    F32: (1e-40, 3.4e38),
    F64: (1e-310, 1.7e308),
}

rng = np.random.default_rng(0)


class Case:
    """`match` is "bits", "close" (each element to a few last places) or "sums" (the same, of the largest element).

    Graft may refuse a case as unimplemented or platform-dependent only if it `may_decline`. Only the first `outputs`
    results are compared. Where TensorFlow has no CPU kernel of its own, `expected` is what its other ops compute.
    """

    def __init__(
        self,
        op,
        *inputs,
        match="bits",
        may_decline=False,
        outputs=None,
        expected=None,
        **attrs,
    ):
        self.op, self.ops, self.inputs, self.attrs = op, {op}, inputs, attrs
        self.match, self.may_decline, self.outputs, self.expected = (
            match,
            may_decline,
            outputs,
            expected,
        )

    def __str__(self):
        def show(x):
            if isinstance(x, list):
                return "[" + ", ".join(map(show, x)) + "]"
            return (
                f"{x.dtype}{x.tolist() if x.size < 7 else x.shape}"
                if hasattr(x, "dtype")
                else repr(x)
            )

        return f"{self.op}({', '.join(map(show, self.inputs))}) {self.attrs or ''}"


def i32(*values):
    return np.array(values, np.int32)


def sample(dtype, *shape):
    """Ordinary values, none of them zero unless they are bools."""
    values = rng.uniform(0.25, 4, shape) * rng.choice([-1, 1], shape)
    if dtype is object:
        return np.array([b"s%d" % (9 * v) for v in np.ravel(values)], object).reshape(
            shape
        )
    if dtype is np.bool_:
        return np.asarray(values > 0)
    if dtype in INTS:
        values = np.ceil(np.abs(values)) * (
            np.sign(values) if np.iinfo(dtype).min else 1
        )
    return np.asarray(values).astype(dtype)


def edges(dtype):
    """The values at which implementations part ways."""
    if dtype in INTS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array(
            [0, 1, 2, 3, 7, 100, high - 1, high]
            + ([-1, -2, -7, low + 1, low] if low else []),
            dtype,
        )
    denormal, largest = LIMITS[dtype]
    positive = [
        0.0,
        denormal,
        1e-3,
        0.1,
        0.5,
        1,
        1.5,
        2,
        2.5,
        3,
        6,
        7,
        20,
        100,
        largest,
        np.inf,
    ]
    return np.array([*positive, *np.negative(positive), np.nan]).astype(dtype)


def normal_edges(dtype):
    x = edges(dtype)
    return x[np.abs(x) != x[1]]


def ordinary_edges(dtype):
    """Without the values that tie with +0."""
    x = edges(dtype)
    wide = x.astype(F64)
    return (
        x
        if dtype in INTS
        else x[~((np.abs(wide) < 1e-7) & ((wide != 0) | np.signbit(wide)))]
    )


def pairs(x, y):
    return np.repeat(x, len(y)), np.tile(y, len(x))


def unary():
    exact = "Abs Neg Square Floor Ceil Round Rint IsNan IsInf IsFinite LeakyRelu OnesLike ZerosLike"
    close = """Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh
        Atanh Erf Erfc Sigmoid Softplus Softsign"""
    for dtype in FLOATS:
        x = np.concatenate([edges(dtype), sample(dtype, 31)])
        yield from (Case(op, x) for op in exact.split())
        yield from (Case(op, x, match="close") for op in close.split())
        yield from (
            Case(op, x[np.abs(x.astype(F64)) < 8], match="sums")
            for op in ("Elu", "Selu")
        )
        yield Case("Sign", x, match="close")
        yield Case("Log", normal_edges(dtype), match="close")
        yield Case("Log", x, match="close", may_decline=True)
        yield Case("Sign", np.array([-0.0], dtype))
        yield Case("LeakyRelu", x, alpha=1.7)
        yield from (
            Case("CheckNumerics", y, message="m") for y in (x, sample(dtype, 3))
        )
    for dtype, op in itertools.product(
        INTS, "Abs Neg Sign Square Round Invert".split()
    ):
        if op == "Invert" or dtype in INTS[:4]:
            yield Case(op, edges(dtype), may_decline=op == "Round")
    for dtype, op in itertools.product(NUMBERS, ("Relu", "Relu6")):
        yield Case(op, ordinary_edges(dtype))
        yield Case(op, edges(dtype), may_decline=True)
    yield Case("LogicalNot", sample(np.bool_, 5))
    yield Case("Exp", sample(F32, 2, 0))
    yield Case(
        "_UnaryOpsComposition",
        sample(F32, 9),
        op_names=["Abs", "Sqrt", "Neg", "Elu", "Tanh"],
        match="close",
    )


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
    yield Case(
        "Cast", sample(F32, 3), DstT=tf.bfloat16, Truncate=True, may_decline=True
    )
    for source, target, shape in [
        (F32, tf.int32, [3]),
        (F32, tf.uint8, [2]),
        (np.int8, tf.int32, [2, 4]),
    ]:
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
        yield Case(
            "ClipByValue", sample(dtype, 9), np.array(1, dtype), np.array(3, dtype)
        )
        yield Case("ClipByValue", *(sample(dtype, 9) for _ in range(3)))
        yield Case(
            "ClipByValue", x, np.array(1, dtype), np.array(3, dtype), may_decline=True
        )
    for dtype in FLOATS:
        x, y = pairs(edges(dtype), edges(dtype))
        yield from (
            Case(op, x, y)
            for op in f"{dividing} RealDiv DivNoNan MulNoNan Xdivy".split()
        )
        for op in "Pow Atan2 Xlogy Xlog1py".split():
            yield Case(
                op, *pairs(normal_edges(dtype), normal_edges(dtype)), match="close"
            )
            yield Case(op, x, y, match="close", may_decline=True)
    for dtype in INTS:
        x = edges(dtype)
        for op in dividing.split():
            yield Case(op, *pairs(x, x[(x != 0) & (x + 1 != 0)]))
            yield Case(op, x[:-1], x[np.argmax(x + 1 == 0)])
            yield Case(op, x, x)
        yield from (
            Case(op, *pairs(x, x))
            for op in "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift".split()
        )
        yield from (Case("Pow", *pairs(x, y)) for y in (x[x >= 0], x))
    for op in "LogicalAnd LogicalOr Equal NotEqual".split():
        yield Case(op, *pairs(np.array([False, True]), np.array([False, True])))
    yield from (
        Case(op, sample(object, 9, 1), sample(object, 8))
        for op in ("Add", "Equal", "NotEqual")
    )
    yield from (
        Case(op, i32(1, 2), i32(1, 2, 3), incompatible_shape_error=False)
        for op in ("Equal", "NotEqual")
    )
    shapes = [
        (),
        (1,),
        (3,),
        (2, 1),
        (2, 3),
        (4, 1, 3),
        (1, 2, 1),
        (0,),
        (2, 0, 1),
        (300,),
        (2, 300),
    ]
    for a, b in itertools.product(shapes, repeat=2):
        yield Case("Sub", sample(F32, *a), sample(F32, *b))
        yield Case("Less", sample(np.int32, *a), sample(np.int32, *b))
        yield Case("SelectV2", sample(np.bool_, *a), sample(F32, *b), sample(F32))
        yield Case(
            "Select", sample(np.bool_, *a), sample(object, *b), sample(object, *b)
        )
        yield Case("BroadcastTo", sample(F32, *a), i32(*b))
        yield from (
            Case(op, i32(*a), i32(*b))
            for op in ("BroadcastArgs", "BroadcastGradientArgs")
        )
    yield Case("Select", sample(np.bool_, 6), sample(F32, 6, 2), sample(F32, 6, 2))
    yield Case("AddN", [sample(F32, 2), sample(F32, 1)])


def shapes():
    for dtype in STORED:
        x = sample(dtype, 2, 1, 3)
        for op in "Identity StopGradient PreventGradient Snapshot Shape Size Rank ZerosLike Squeeze".split():
            yield Case(op, x)
        yield from (Case(op, [x, sample(dtype, 0)]) for op in ("IdentityN", "ShapeN"))
        yield from (
            Case("Fill", dims, sample(dtype))
            for dims in (i32(), i32(2, 3), i32(0, 2), i32(-1))
        )
    x = sample(F32, 2, 1, 3)
    yield from (Case(op, x, out_type=tf.int64) for op in ("Shape", "Size"))
    yield from (
        Case("EnsureShape", x, shape=tf.TensorShape(s))
        for s in (None, [2, None, 3], [2, 3], [2, 2, 3])
    )
    yield from (
        Case("Squeeze", x, squeeze_dims=axes) for axes in ([1], [-2, 1], [0], [3])
    )
    yield from (Case("ExpandDims", x, axis) for axis in [*range(-5, 5), i32(1)])
    targets = [
        (),
        (6,),
        (-1,),
        (3, -1),
        (4, -1),
        (-1, -1),
        (0, -1),
        (-1, 0, 3),
        (0, 7),
        (-2, 3),
    ]
    for source, target in itertools.product([(2, 3), (1,), (0, 6), (0,)], targets):
        yield Case("Reshape", sample(F32, *source), i32(*target))
    bounds = [(0, 5, 1), (5, 0, -2), (3, 3, 1), (0, 5, -1), (0, 5, 0), (-7, 8, 4)]
    for dtype, values in itertools.product([np.int32, np.int64, F32, F64], bounds):
        yield Case("Range", *np.array(values, dtype))
    yield Case("Range", *i32(-(2**31), -(2**31) + 9, 2))
    for dtype in (F32, F64):
        yield Case("Range", *np.array([0.3, 100, 0.1], dtype), match="close")
        yield from (
            Case("LinSpace", *np.array([0.1, 7], dtype), count, match="close")
            for count in (0, 1, 2, 13)
        )
    for axis in (0, 1, -1, 2):
        yield Case("ConcatOffset", axis, [i32(2, 3), i32(2, 5), i32(2, 1)])


def slices():
    for dtype in STORED:
        x = sample(dtype, 2, 3, 4)
        yield from (
            Case("Transpose", x, i32(*order))
            for order in itertools.permutations(range(3))
        )
        yield from (
            Case("ReverseV2", x, i32(*axes))
            for axes in [(), (0,), (-1, 1), (1, 1), (3,)]
        )
        yield from (
            Case("Tile", x, i32(*times))
            for times in [(1, 1, 1), (2, 1, 3), (1, 0, 2), (2,), (1, -1, 1)]
        )
        yield Case("PadV2", x, i32([0, 1], [2, 0], [1, 1]), sample(dtype))
        for axis in (0, 1, -1, 3):
            yield Case("Pack", [x, x[::-1]], axis=axis)
            yield Case("Unpack", x, num=3, axis=axis)
            yield Case("ConcatV2", [x, x[:, :1], x[:, :0]], axis)
            yield Case("Concat", axis, [x, x])
            yield Case("Split", axis, x, num_split=2)
    x = sample(F32, 2, 3, 4)
    yield from (
        Case("Transpose", x, i32(*order)) for order in [(0, 0, 1), (0, 1), (0, 1, 3)]
    )
    yield Case("Transpose", sample(F32, 37, 1, 50, 3), i32(2, 3, 1, 0))
    yield Case("Transpose", sample(F32, 2, 0, 3), i32(2, 0, 1))
    yield Case("Pack", [x, x[:1]])
    yield Case("ConcatV2", [sample(F32), sample(F32)], 0)
    for sizes in [(1, 3), (-1, 1), (0, 4), (2, 1), (-1, -1), (5, -1)]:
        yield Case("SplitV", x, i32(*sizes), 2, num_split=2)
    for begin, size in itertools.product(
        [(0, 0, 0), (1, 1, 2), (2, 0, 0), (-1, 0, 0)], [(-1,) * 3, (1, 2, 2), (0, 3, 1)]
    ):
        yield Case("Slice", x, i32(*begin), i32(*size))
    for widths in [
        ([0, 0],) * 3,
        ([1, 0], [2, 1], [0, 3]),
        ([2, 2], [0, 0], [4, 0]),
        ([0, -1],) * 3,
        ([1, 1],),
    ]:
        yield Case("Pad", x, i32(*widths))
        yield from (
            Case("MirrorPad", x, i32(*widths), mode=mode)
            for mode in ("REFLECT", "SYMMETRIC")
        )
    yield Case("Pad", sample(F32, 0, 2), i32([1, 1], [0, 1]))
    for _ in range(400):
        count = rng.integers(1, 5)
        begin, end = rng.choice(
            [-(2**31), 2**31 - 1, *range(-5, 6), 0, 0, 1, -1], (2, count)
        ).astype(np.int32)
        steps = rng.choice([1, 1, 1, 1, 2, -1, -2, 7], count).astype(np.int32)
        masks = {
            f"{name}_mask": int(rng.integers(16) & rng.integers(16))
            for name in "begin end new_axis shrink_axis".split()
        }
        masks["ellipsis_mask"] = int(rng.choice([0, 0, 0, 0, 1, 2, 4, 3]))
        yield Case(
            "StridedSlice",
            x if rng.random() < 0.9 else x[:, :0],
            begin,
            end,
            steps,
            **masks,
        )
    for dy in (sample(F32, 2, 2, 4), sample(F32, 3)):
        yield Case(
            "StridedSliceGrad", i32(2, 3, 4), i32(0, 2), i32(2, -9), i32(1, -2), dy
        )
    for blocks, widths in [
        ((2, 2), ([0, 0], [1, 1])),
        ((3,), ([2, 0],)),
        ((1, 2), ([1, 0], [0, 0])),
        ((5,), ([0, 0],)),
    ]:
        yield from (
            Case(op, sample(F32, 12, 4, 6, 2), i32(*blocks), i32(*widths))
            for op in ("SpaceToBatchND", "BatchToSpaceND")
        )
    for op, size in itertools.product(("SpaceToDepth", "DepthToSpace"), (2, 3)):
        yield Case(op, sample(F32, 2, 4, 6, 8), block_size=size)


def indexing():
    for dtype in STORED:
        x = sample(dtype, 2, 3, 4)
        yield Case("Gather", x, i32([1, 0], [0, 0]))
        yield Case("GatherNd", x, i32([1, 2], [0, 0]))
        yield Case("OneHot", i32([0, 2], [-1, 7]), 3, sample(dtype), sample(dtype))
        yield Case("DynamicStitch", [i32(2, 0), np.int32(1), i32(0)], [x, x[1], x[:1]])
        yield Case("DynamicPartition", x, i32([0, 2, 0], [2, 2, 0]), num_partitions=3)
        yield Case("Roll", x, i32(1, -7, 2), i32(1, 2, -2))
        yield Case("ReverseSequence", x, i32(3, 0), seq_dim=2)
        yield Case("TensorScatterUpdate", x, i32([1, 2], [0, 0]), sample(dtype, 2, 4))
    x = sample(F32, 2, 3, 4)
    lists = [np.int32(1), i32(), i32(2, 0), i32(-1), i32([0, 1], [1, 1])]
    for indices, axis, batch in itertools.product(lists, (0, 1, -1, 3), (0, 1, -1)):
        yield Case("GatherV2", x, indices, axis, batch_dims=batch)
    for indices in [
        i32(1, 2, 3),
        i32([2, 0]),
        np.zeros((2, 0), np.int32),
        np.zeros((0, 2), np.int32),
        i32(0, 0, 0, 0),
    ]:
        yield Case("GatherNd", x, indices)
    for indices in (i32([1], [0], [1]), i32([1], [2], [0])):
        yield Case("ScatterNd", indices, sample(F32, 3, 2), i32(2, 2))
        yield Case(
            "TensorScatterAdd", sample(np.int32, 2, 2), indices, sample(np.int32, 3, 2)
        )
    yield from (
        Case("OneHot", i32([0, 2], [1, 1]), 3, 1.0, 0.0, axis=axis)
        for axis in (-2, 0, 1, 2, 3)
    )
    yield Case("DynamicStitch", [i32(2, 0)], [i32(5, 6)], may_decline=True)
    yield from (
        Case("InvertPermutation", p)
        for p in (i32(2, 0, 1), i32(), i32(0, 0), i32(1, 2))
    )
    for dtype in (np.int32, np.int64, object):
        yield Case("Unique", sample(dtype, 20))
        yield from (
            Case("ListDiff", sample(dtype, 20), sample(dtype, count))
            for count in (0, 5)
        )
    yield from (
        Case("Where", mask)
        for mask in (sample(np.bool_, 3, 4), np.True_, ordinary_edges(F32), i32(0, 0))
    )
    yield Case("ReverseSequence", x, i32(2, 1, 3, 0), seq_dim=1, batch_dim=2)
    yield Case("ReverseSequence", x, i32(5, 0), seq_dim=2)


def reductions():
    axes = [
        i32(),
        np.int32(0),
        i32(1),
        i32(-1),
        i32(0, 2),
        i32(2, 1, 0),
        i32(1, -2),
        i32(3),
    ]
    for op, dtype in itertools.product("Sum Prod Mean Max Min".split(), NUMBERS):
        rounds = (
            {"match": "sums", "may_decline": dtype in (F16, BF16)}
            if op[:2] in "Su Pr Me"
            else {}
        )
        yield Case(op, sample(dtype, 2, 3, 4), i32(0, 2), **rounds)
        yield Case(
            op,
            np.stack(pairs(ordinary_edges(dtype), ordinary_edges(dtype)), 1),
            1,
            **rounds,
        )
        yield Case(op, sample(dtype, 0, 2), 0)
        yield Case(op, edges(dtype)[:, None], 1)
    for op, axis, keep in itertools.product(("Sum", "Max"), axes, (False, True)):
        yield Case(op, sample(np.int32, 2, 3, 4), axis, keep_dims=keep)
    for op, shape in itertools.product(("All", "Any"), [(2, 9), (0, 2)]):
        yield Case(op, sample(np.bool_, *shape), 0)
    for op, dtype in itertools.product(("Sum", "Mean"), FLOATS):
        yield Case(
            op, np.ones((5000, 3), dtype), 0, match="sums", may_decline=dtype is F16
        )
    yield Case("Sum", np.array([1e8, 1, -1e8], F32), 0)
    yield Case("Sum", np.array([-0.0, -0.0], F32), 0)
    for dtype in NUMBERS:
        x = sample(dtype, 3, 7)
        for op, exclusive, reverse in itertools.product(
            ("Cumsum", "Cumprod"), (False, True), (False, True)
        ):
            yield Case(op, x, -1, exclusive=exclusive, reverse=reverse)
        yield from (
            Case(op, x, axis) for op in ("ArgMax", "ArgMin") for axis in (0, -1)
        )
        yield Case(
            "ArgMax", edges(dtype), 0, output_type=tf.int32, may_decline=dtype in FLOATS
        )
        yield from (Case("TopKV2", x, k) for k in (0, 1, 3, 7, 8))
        yield Case("UnsortedSegmentSum", x, i32(2, -1, 2), 4)
    yield Case("Cumsum", np.ones(3000, F16), 0)
    yield Case("ArgMax", sample(F32, 0, 2), 0)
    yield Case("UnsortedSegmentSum", sample(F32, 2), i32(0, 2), 2)


def matrices():
    flags = list(itertools.product((False, True), repeat=2))
    for dtype, (a, b) in itertools.product([*FLOATS, np.int32, np.int64], flags):
        x, y = sample(dtype, 9, 9), sample(dtype, 9, 9)
        yield Case(
            "MatMul", x[:, :5], y[:5], transpose_a=a, transpose_b=b, match="sums"
        )
        yield Case(
            "BatchMatMul",
            x.reshape(9, 3, 3),
            y.reshape(9, 3, 3),
            adj_x=a,
            adj_y=b,
            match="sums",
        )
    yield Case("MatMul", edges(np.int32)[:, None], edges(np.int32)[None])
    for a, b in [
        ((2, 1, 4, 5), (3, 5, 6)),
        ((4, 0), (0, 3)),
        ((0, 2, 3), (3, 1)),
        ((2, 2, 3), (3, 3, 1)),
        ((3,), (3, 1)),
    ]:
        x, y = sample(F32, *a), sample(F32, *b)
        yield from (
            Case(op, x, y, match="sums") for op in ("BatchMatMul", "BatchMatMulV2")
        )
        yield Case("BatchMatMulV3", x, y, Tout=tf.float32, match="sums")
    equations = """ab,bc->ac abc,cde->abde aecd,abcd->acbe ab,ab-> a,b->ba ab->ba aa->a aab->b abc-> ab,cd->d
        ...ab,...bc->...ac a...b,b->...a ...a,a...->...  ...a->a"""
    for equation in equations.split():
        sizes = {"a": [2], "b": [3], "c": [4], "d": [5], "e": [2], ".": [3, 1]}
        terms = equation.split("->")[0].replace("...", ".").split(",")
        operands = [
            sample(F32, *(size for label in term for size in sizes[label]))
            for term in terms
        ]
        yield Case("Einsum", operands, equation=equation, match="sums")
    yield Case(
        "Einsum",
        [sample(F32, 4, 1, 2), sample(F32, 3, 2)],
        equation="...a,...a->...",
        match="sums",
    )
    yield Case("Einsum", [sample(F32, 2, 1), sample(F32, 3, 2)], equation="ab,bc->ac")
    for shape in [(2, 3, 4), (4, 2), (3,), (0, 2)]:
        x = sample(F32, *shape)
        yield from (Case(op, x) for op in ("MatrixDiag", "MatrixDiagPart"))
        yield from (
            Case("MatrixBandPart", x, *band)
            for band in [(-1, 0), (0, -1), (1, 1), (9, 0)]
        )


def layers():
    gradients = "Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sigmoid Tanh Sqrt Rsqrt Reciprocal"
    for dtype in FLOATS:
        x, sums = (
            sample(dtype, 2, 3, 4, 5),
            {"match": "sums", "may_decline": dtype is F16},
        )
        yield from (
            Case(f"{op}Grad", x, sample(dtype, *x.shape) * dtype(2), match="close")
            for op in gradients.split()
        )
        yield from (
            Case(op, *pairs(edges(dtype), edges(dtype)))
            for op in ("ReluGrad", "Relu6Grad")
        )
        yield from (Case(op, x, **sums) for op in ("Softmax", "LogSoftmax", "L2Loss"))
        yield Case("SoftmaxCrossEntropyWithLogits", x[0, 0], np.abs(x[1, 1]), **sums)
        yield Case("BiasAddV1", x, sample(dtype, 5))
        for layout in ("NHWC", "NCHW"):
            yield from (
                Case("BiasAdd", x, sample(dtype, count), data_format=layout)
                for count in (1, 3, 5)
            )
            yield Case("BiasAddGrad", x, data_format=layout, match="sums")
    for row in (
        [1e4, -1e4, 0],
        [-np.inf, 0, 1],
        [np.inf, 0, 1],
        [np.nan, 0, 1],
        [-0.0, 0, 1],
        [],
    ):
        yield from (
            Case(op, np.array([row], F32), match="close")
            for op in ("Softmax", "LogSoftmax")
        )
    yield Case("ReluGrad", sample(F32, 2), sample(F32, 1))
    yield Case(
        "LRN",
        sample(F32, 2, 2, 2, 7),
        depth_radius=2,
        alpha=0.3,
        beta=0.75,
        bias=2.0,
        match="sums",
    )
    statistics = [
        sample(F32, 3),
        sample(F32, 3),
        sample(F32, 3),
        np.abs(sample(F32, 3)),
    ]
    for op, layout, (training, factor) in itertools.product(
        ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
        ("NHWC", "NCHW"),
        [(False, 1.0), (True, 1.0), (True, 0.1)],
    ):
        attrs = {
            "data_format": layout,
            "is_training": training,
            "exponential_avg_factor": factor,
            "epsilon": 0.01,
        }
        yield Case(
            op,
            sample(F32, 2, 3, 4, 3),
            *statistics,
            match="sums",
            outputs=5 if training else 3,
            **attrs,
        )
    yield Case(
        "FusedBatchNormV3",
        sample(F16, 2, 3, 4, 3),
        *statistics,
        is_training=False,
        match="sums",
        outputs=3,
    )
    yield Case(
        "FusedBatchNormV3", sample(F32, 2, 3, 4, 2), *statistics, is_training=False
    )

    image, kernel = sample(F32, 2, 5, 6, 2), sample(F32, 3, 2, 2, 3)
    activations = [
        [],
        ["Relu"],
        ["Relu6"],
        ["Elu"],
        ["LeakyRelu"],
        ["Tanh"],
        ["Sigmoid"],
    ]
    for (first, args), rest in itertools.product(
        [("BiasAdd", statistics[:1]), ("FusedBatchNorm", statistics)], activations
    ):
        fusion = {
            "fused_ops": [first, *rest],
            "leakyrelu_alpha": 0.3,
            "epsilon": 0.01,
            "match": "sums",
        }
        yield Case(
            "_FusedConv2D",
            image,
            kernel,
            args,
            [],
            num_args=len(args),
            strides=[1, 2, 1, 1],
            padding="SAME",
            **fusion,
        )
        yield Case(
            "_FusedMatMul",
            sample(F32, 5, 4),
            sample(F32, 3, 4),
            args,
            transpose_b=True,
            **fusion,
        )


def images():
    paddings = [
        {"padding": "SAME"},
        {"padding": "VALID"},
        {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]},
    ]
    for padding, (sy, sx), rate in itertools.product(
        paddings, [(1, 1), (2, 2), (3, 1)], (1, 2)
    ):
        window = {"strides": [1, sy, sx, 1], "match": "sums", **padding}
        attrs = {"dilations": [1, rate, rate, 1], **window}
        x = sample(F32, 2, 7, 8, 4)
        for kernel in (
            sample(F32, 3, 2, 4, 5),
            sample(F32, 1, 1, 4, 4),
            sample(F32, 2, 3, 2, 6),
            sample(F32, 2, 2, 1, 8),
        ):
            yield Case("Conv2D", x, kernel, **attrs)
        kernel = sample(F32, 3, 2, 4, 2)
        if sy == sx:
            yield Case(
                "DepthwiseConv2dNative", x, kernel, may_decline=rate > 1, **attrs
            )
        shape = tf.raw_ops.Conv2D(
            input=x,
            filter=kernel,
            strides=window["strides"],
            dilations=attrs["dilations"],
            **padding,
        ).shape
        dy = sample(F32, *shape)
        # TensorFlow's CPU gradients lack dilation, which is the same as a filter with zeros between its taps.
        spread = np.zeros((2 * rate + 1, rate + 1, 4, 2), F32)
        spread[::rate, ::rate] = kernel
        steps = {"out_backprop": dy, "strides": window["strides"], **padding}
        dx = tf.raw_ops.Conv2DBackpropInput(input_sizes=x.shape, filter=spread, **steps)
        dw = tf.raw_ops.Conv2DBackpropFilter(
            input=x, filter_sizes=spread.shape, **steps
        )[::rate, ::rate]
        yield Case(
            "Conv2DBackpropInput", i32(*x.shape), kernel, dy, expected=dx, **attrs
        )
        yield Case(
            "Conv2DBackpropFilter", x, i32(*kernel.shape), dy, expected=dw, **attrs
        )
        yield Case("MaxPool", x, ksize=[1, 3, rate + 1, 1], **window)
        if "explicit_paddings" not in padding:
            yield Case("AvgPool", x, ksize=[1, 3, rate + 1, 1], **window)
            yield Case("MaxPoolV2", x, i32(1, rate, 2, 1), i32(1, sy, sx, 1), **padding)
            volume, window["strides"] = sample(F32, 1, 4, 5, 6, 2), [1, sy, sx, rate, 1]
            yield Case("Conv3D", volume, sample(F32, 2, 3, 2, 2, 3), **window)
            yield from (
                Case(op, volume, ksize=[1, 2, 3, 2, 1], **window)
                for op in ("MaxPool3D", "AvgPool3D")
            )
    plain = {"strides": [1, 1, 1, 1], "padding": "VALID", "match": "sums"}
    for dtype in [*FLOATS, np.int32]:
        yield Case(
            "Conv2D", sample(dtype, 1, 4, 4, 2), sample(dtype, 2, 2, 2, 3), **plain
        )
        yield Case("MaxPool", sample(dtype, 1, 4, 4, 2), ksize=[1, 2, 2, 1], **plain)
    for kernel in [(2, 2, 3, 1), (6, 2, 2, 1), (2, 2, 1, 3), (2, 2, 2)]:
        yield from (
            Case(op, sample(F32, 1, 4, 4, 2), sample(F32, *kernel), **plain)
            for op in ("Conv2D", "DepthwiseConv2dNative")
        )
    yield Case(
        "MaxPool",
        edges(F32).reshape(1, 3, 11, 1),
        ksize=[1, 2, 2, 1],
        may_decline=True,
        **plain,
    )
    for op, size, (corners, centres) in itertools.product(
        ("ResizeBilinear", "ResizeNearestNeighbor"),
        [(9, 4), (1, 13), (0, 2)],
        itertools.product((False, True), repeat=2),
    ):
        for dtype in (F32, np.uint8):
            yield Case(
                op,
                sample(dtype, 2, 4, 6, 3),
                i32(*size),
                align_corners=corners,
                half_pixel_centers=centres,
                match="sums",
            )


def without_cpu_kernels():
    """What TensorFlow runs only on a GPU or with oneDNN."""
    x, kernel, bias = sample(F32, 2, 7, 8, 4), sample(F32, 3, 2, 4, 1), sample(F32, 4)
    first = {"data_format": "NCHW", "strides": [1, 1, 2, 2], "match": "sums"}
    widths = [[0, 0], [1, 0], [2, 1], [0, 0]]
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 1, 0, 2, 1]}
    depthwise = tf.nn.depthwise_conv2d(x, kernel, [1, 2, 2, 1], "SAME")
    for op, operands, attrs, y in [
        (
            "Conv2D",
            [kernel],
            {"dilations": [1, 1, 2, 1], **explicit},
            tf.nn.conv2d(x, kernel, 2, widths, dilations=[2, 1]),
        ),
        ("DepthwiseConv2dNative", [kernel], {"padding": "SAME"}, depthwise),
        (
            "MaxPool",
            [],
            {"ksize": [1, 1, 3, 2], "padding": "SAME"},
            tf.nn.max_pool2d(x, [3, 2], 2, "SAME"),
        ),
        (
            "AvgPool",
            [],
            {"ksize": [1, 1, 3, 2], "padding": "SAME"},
            tf.nn.avg_pool2d(x, [3, 2], 2, "SAME"),
        ),
    ]:
        yield Case(
            op,
            x.transpose(0, 3, 1, 2),
            *operands,
            expected=tf.transpose(y, [0, 3, 1, 2]),
            **first,
            **attrs,
        )
    fusion = {
        "strides": [1, 2, 2, 1],
        "padding": "SAME",
        "fused_ops": ["BiasAdd", "Relu6"],
        "match": "sums",
    }
    yield Case(
        "_FusedDepthwiseConv2dNative",
        x,
        kernel,
        [bias],
        expected=tf.nn.relu6(depthwise + bias),
        **fusion,
    )
    a, b = sample(F32, 5, 3) / 4, sample(F32, 3, 4)
    for name, approximate in [("GeluExact", False), ("GeluApproximate", True)]:
        y = tf.nn.gelu(a @ b + bias, approximate)
        yield Case(
            "_FusedMatMul",
            a,
            b,
            [bias],
            fused_ops=["BiasAdd", name],
            expected=y,
            match="sums",
        )
    yield Case(
        "_FusedMatMul",
        a,
        b,
        [bias, a @ b],
        fused_ops=["BiasAdd", "Add"],
        expected=2 * a @ b + bias,
        match="sums",
    )


def cases():
    for topic in (
        unary,
        casts,
        binary,
        shapes,
        slices,
        indexing,
        reductions,
        matrices,
        layers,
        images,
    ):
        yield from topic()
    yield from without_cpu_kernels()
