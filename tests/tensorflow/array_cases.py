"""Cases for the ops that move elements."""

import itertools

import numpy as np
import tensorflow as tf
from op_case import F32, F64, STORED, Case, i32, ordinary_edges, rng, sample


def shapes():
    for dtype in STORED:
        x = sample(dtype, 2, 1, 3)
        for op in [
            "Identity",
            "StopGradient",
            "PreventGradient",
            "Snapshot",
            "Shape",
            "Size",
            "Rank",
            "ZerosLike",
            "Squeeze",
        ]:
            yield Case(op, x)
        yield from (Case(op, [x, sample(dtype, 0)]) for op in ("IdentityN", "ShapeN"))
        yield from (Case("Fill", dims, sample(dtype)) for dims in (i32(), i32(2, 3), i32(0, 2), i32(-1)))
    x = sample(F32, 2, 1, 3)
    yield from (Case(op, x, out_type=tf.int64) for op in ("Shape", "Size"))
    yield from (Case("EnsureShape", x, shape=tf.TensorShape(s)) for s in (None, [2, None, 3], [2, 3], [2, 2, 3]))
    yield from (Case("Squeeze", x, squeeze_dims=axes) for axes in ([1], [-2, 1], [0], [3]))
    yield from (Case("ExpandDims", x, axis) for axis in [*range(-5, 5), i32(1)])
    targets = [(), (6,), (-1,), (3, -1), (4, -1), (-1, -1), (0, -1), (-1, 0, 3), (0, 7), (-2, 3)]
    for source, target in itertools.product([(2, 3), (1,), (0, 6), (0,)], targets):
        yield Case("Reshape", sample(F32, *source), i32(*target))
    bounds = [(0, 5, 1), (5, 0, -2), (3, 3, 1), (0, 5, -1), (0, 5, 0), (-7, 8, 4)]
    for dtype, values in itertools.product([np.int32, np.int64, F32, F64], bounds):
        yield Case("Range", *np.array(values, dtype))
    yield Case("Range", *i32(-(2**31), -(2**31) + 9, 2))
    for dtype in (F32, F64):
        yield Case("Range", *np.array([0.3, 100, 0.1], dtype), match="close")
        yield from (Case("LinSpace", *np.array([0.1, 7], dtype), count, match="close") for count in (0, 1, 2, 13))
    for axis in (0, 1, -1, 2):
        yield Case("ConcatOffset", axis, [i32(2, 3), i32(2, 5), i32(2, 1)])


def slices():
    for dtype in STORED:
        x = sample(dtype, 2, 3, 4)
        yield from (Case("Transpose", x, i32(*order)) for order in itertools.permutations(range(3)))
        yield from (Case("ReverseV2", x, i32(*axes)) for axes in [(), (0,), (-1, 1), (1, 1), (3,)])
        yield from (Case("Tile", x, i32(*times)) for times in [(1, 1, 1), (2, 1, 3), (1, 0, 2), (2,), (1, -1, 1)])
        yield Case("PadV2", x, i32([0, 1], [2, 0], [1, 1]), sample(dtype))
        for axis in (0, 1, -1, 3):
            yield Case("Pack", [x, x[::-1]], axis=axis)
            yield Case("Unpack", x, num=3, axis=axis)
            yield Case("ConcatV2", [x, x[:, :1], x[:, :0]], axis)
            yield Case("Concat", axis, [x, x])
            yield Case("Split", axis, x, num_split=2)
    x = sample(F32, 2, 3, 4)
    yield from (Case("Transpose", x, i32(*order)) for order in [(0, 0, 1), (0, 1), (0, 1, 3)])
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
    for widths in [([0, 0],) * 3, ([1, 0], [2, 1], [0, 3]), ([2, 2], [0, 0], [4, 0]), ([0, -1],) * 3, ([1, 1],)]:
        yield Case("Pad", x, i32(*widths))
        yield from (Case("MirrorPad", x, i32(*widths), mode=mode) for mode in ("REFLECT", "SYMMETRIC"))
    yield Case("Pad", sample(F32, 0, 2), i32([1, 1], [0, 1]))
    for _ in range(400):
        count = rng.integers(1, 5)
        begin, end = rng.choice([-(2**31), 2**31 - 1, *range(-5, 6), 0, 0, 1, -1], (2, count)).astype(np.int32)
        steps = rng.choice([1, 1, 1, 1, 2, -1, -2, 7], count).astype(np.int32)
        masks = {
            f"{name}_mask": int(rng.integers(16) & rng.integers(16))
            for name in ["begin", "end", "new_axis", "shrink_axis"]
        }
        masks["ellipsis_mask"] = int(rng.choice([0, 0, 0, 0, 1, 2, 4, 3]))
        yield Case("StridedSlice", x if rng.random() < 0.9 else x[:, :0], begin, end, steps, **masks)
    for dy in (sample(F32, 2, 2, 4), sample(F32, 3)):
        yield Case("StridedSliceGrad", i32(2, 3, 4), i32(0, 2), i32(2, -9), i32(1, -2), dy)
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
    for indices in [i32(1, 2, 3), i32([2, 0]), np.zeros((2, 0), np.int32), np.zeros((0, 2), np.int32), i32(0, 0, 0, 0)]:
        yield Case("GatherNd", x, indices)
    for indices in (i32([1], [0], [1]), i32([1], [2], [0])):
        yield Case("ScatterNd", indices, sample(F32, 3, 2), i32(2, 2))
        yield Case("TensorScatterAdd", sample(np.int32, 2, 2), indices, sample(np.int32, 3, 2))
    yield from (Case("OneHot", i32([0, 2], [1, 1]), 3, 1.0, 0.0, axis=axis) for axis in (-2, 0, 1, 2, 3))
    yield Case("DynamicStitch", [i32(2, 0)], [i32(5, 6)], may_decline=True)
    yield from (Case("InvertPermutation", p) for p in (i32(2, 0, 1), i32(), i32(0, 0), i32(1, 2)))
    for dtype in (np.int32, np.int64, object):
        yield Case("Unique", sample(dtype, 20))
        yield from (Case("ListDiff", sample(dtype, 20), sample(dtype, count)) for count in (0, 5))
    yield from (Case("Where", mask) for mask in (sample(np.bool_, 3, 4), np.True_, ordinary_edges(F32), i32(0, 0)))
    yield Case("ReverseSequence", x, i32(2, 1, 3, 0), seq_dim=1, batch_dim=2)
    yield Case("ReverseSequence", x, i32(5, 0), seq_dim=2)


TOPICS = (shapes, slices, indexing)
