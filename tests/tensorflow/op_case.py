"""A case for one op, and the values that cases are made of."""

import numpy as np
import tensorflow as tf

F16, BF16, F32, F64 = FLOATS = [np.float16, tf.bfloat16.as_numpy_dtype, np.float32, np.float64]
INTS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
NUMBERS = FLOATS + INTS
# One type of each element size: ops that move elements do not look at them.
STORED = [np.bool_, F16, F32, np.int64, np.complex128, object]
LIMITS = {F16: (6e-8, 65504), BF16: (1e-39, 3.3e38), F32: (1e-40, 3.4e38), F64: (1e-310, 1.7e308)}

rng = np.random.default_rng(0)


class Case:
    """`match` is "bits", "close" (each element to a few last places) or "sums" (the same, of the largest element).

    Graft may refuse a case as unimplemented or platform-dependent only if it `may_decline`. Only the first `outputs`
    results are compared. Where TensorFlow has no CPU kernel of its own, `expected` is what its other ops compute.
    """

    def __init__(self, op, *inputs, match="bits", may_decline=False, outputs=None, expected=None, **attrs):
        self.op, self.ops, self.inputs, self.attrs = op, {op}, inputs, attrs
        self.match, self.may_decline, self.outputs, self.expected = (match, may_decline, outputs, expected)

    def __str__(self):
        def show(x):
            if isinstance(x, list):
                return "[" + ", ".join(map(show, x)) + "]"
            return f"{x.dtype}{x.tolist() if x.size < 7 else x.shape}" if hasattr(x, "dtype") else repr(x)

        return f"{self.op}({', '.join(map(show, self.inputs))}) {self.attrs or ''}"


def i32(*values):
    return np.array(values, np.int32)


def sample(dtype, *shape):
    """Ordinary values, none of them zero unless they are bools."""
    values = rng.uniform(0.25, 4, shape) * rng.choice([-1, 1], shape)
    if dtype is object:
        return np.array([b"s%d" % (9 * v) for v in np.ravel(values)], object).reshape(shape)
    if dtype is np.bool_:
        return np.asarray(values > 0)
    if dtype in INTS:
        values = np.ceil(np.abs(values)) * (np.sign(values) if np.iinfo(dtype).min else 1)
    return np.asarray(values).astype(dtype)


def edges(dtype):
    """The values at which implementations part ways."""
    if dtype in INTS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([0, 1, 2, 3, 7, 100, high - 1, high] + ([-1, -2, -7, low + 1, low] if low else []), dtype)
    denormal, largest = LIMITS[dtype]
    positive = [0.0, denormal, 1e-3, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 6, 7, 20, 100, largest, np.inf]
    return np.array([*positive, *np.negative(positive), np.nan]).astype(dtype)


def normal_edges(dtype):
    x = edges(dtype)
    return x[np.abs(x) != x[1]]


def ordinary_edges(dtype):
    """Without the values that tie with +0."""
    x = edges(dtype)
    wide = x.astype(F64)
    return x if dtype in INTS else x[~((np.abs(wide) < 1e-7) & ((wide != 0) | np.signbit(wide)))]


def pairs(x, y):
    return np.repeat(x, len(y)), np.tile(y, len(x))
