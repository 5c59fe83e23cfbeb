"""Cases for the layers of networks."""

import itertools

import numpy as np
import tensorflow as tf
from op_case import F16, F32, FLOATS, Case, edges, i32, pairs, sample


def layers():
    gradients = "Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Sigmoid Tanh Sqrt Rsqrt Reciprocal"
    for dtype in FLOATS:
        x, sums = (sample(dtype, 2, 3, 4, 5), {"match": "sums", "may_decline": dtype is F16})
        yield from (Case(f"{op}Grad", x, sample(dtype, *x.shape) * dtype(2), match="close") for op in gradients.split())
        yield from (Case(op, *pairs(edges(dtype), edges(dtype))) for op in ("ReluGrad", "Relu6Grad"))
        poles = pairs(edges(dtype), np.array([0.0, -0.0], dtype))
        yield from (Case(op, *poles, match="close") for op in ("SqrtGrad", "RsqrtGrad", "ReciprocalGrad"))
        yield from (Case(op, x, **sums) for op in ("Softmax", "LogSoftmax", "L2Loss"))
        yield Case("SoftmaxCrossEntropyWithLogits", x[0, 0], np.abs(x[1, 1]), **sums)
        yield from (Case("SparseSoftmaxCrossEntropyWithLogits", x[0, 0], i32(4, 0, last, 1), **sums) for last in (2, 5))
        yield Case("BiasAddV1", x, sample(dtype, 5))
        for layout in ("NHWC", "NCHW"):
            yield from (Case("BiasAdd", x, sample(dtype, count), data_format=layout) for count in (1, 3, 5))
            yield Case("BiasAddGrad", x, data_format=layout, match="sums")
    for row in ([1e4, -1e4, 0], [-np.inf, 0, 1], [np.inf, 0, 1], [np.nan, 0, 1], [-0.0, 0, 1], []):
        yield from (Case(op, np.array([row], F32), match="close") for op in ("Softmax", "LogSoftmax"))
    yield Case("ReluGrad", sample(F32, 2), sample(F32, 1))
    yield Case("LRN", sample(F32, 2, 2, 2, 7), depth_radius=2, alpha=0.3, beta=0.75, bias=2.0, match="sums")
    statistics = [sample(F32, 3), sample(F32, 3), sample(F32, 3), np.abs(sample(F32, 3))]
    for op, layout, (training, factor) in itertools.product(
        ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
        ("NHWC", "NCHW"),
        [(False, 1.0), (True, 1.0), (True, 0.1)],
    ):
        attrs = {"data_format": layout, "is_training": training, "exponential_avg_factor": factor, "epsilon": 0.01}
        yield Case(op, sample(F32, 2, 3, 4, 3), *statistics, match="sums", outputs=5 if training else 3, **attrs)
    yield Case("FusedBatchNormV3", sample(F16, 2, 3, 4, 3), *statistics, is_training=False, match="sums", outputs=3)
    yield Case("FusedBatchNormV3", sample(F32, 2, 3, 4, 2), *statistics, is_training=False)

    image, kernel = sample(F32, 2, 5, 6, 2), sample(F32, 3, 2, 2, 3)
    activations = [[], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"], ["Tanh"], ["Sigmoid"]]
    for (first, args), rest in itertools.product(
        [("BiasAdd", statistics[:1]), ("FusedBatchNorm", statistics)], activations
    ):
        fusion = {"fused_ops": [first, *rest], "leakyrelu_alpha": 0.3, "epsilon": 0.01, "match": "sums"}
        yield Case(
            "_FusedConv2D", image, kernel, args, [], num_args=len(args), strides=[1, 2, 1, 1], padding="SAME", **fusion
        )
        yield Case("_FusedMatMul", sample(F32, 5, 4), sample(F32, 3, 4), args, transpose_b=True, **fusion)


def images():
    paddings = [
        {"padding": "SAME"},
        {"padding": "VALID"},
        {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]},
    ]
    for padding, (sy, sx), rate in itertools.product(paddings, [(1, 1), (2, 2), (3, 1)], (1, 2)):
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
            yield Case("DepthwiseConv2dNative", x, kernel, may_decline=rate > 1, **attrs)
        shape = tf.raw_ops.Conv2D(
            input=x, filter=kernel, strides=window["strides"], dilations=attrs["dilations"], **padding
        ).shape
        dy = sample(F32, *shape)
        # TensorFlow's CPU gradients lack dilation, which is the same as a filter with zeros between its taps.
        spread = np.zeros((2 * rate + 1, rate + 1, 4, 2), F32)
        spread[::rate, ::rate] = kernel
        steps = {"out_backprop": dy, "strides": window["strides"], **padding}
        dx = tf.raw_ops.Conv2DBackpropInput(input_sizes=x.shape, filter=spread, **steps)
        dw = tf.raw_ops.Conv2DBackpropFilter(input=x, filter_sizes=spread.shape, **steps)[::rate, ::rate]
        yield Case("Conv2DBackpropInput", i32(*x.shape), kernel, dy, expected=dx, **attrs)
        yield Case("Conv2DBackpropFilter", x, i32(*kernel.shape), dy, expected=dw, **attrs)
        yield Case("MaxPool", x, ksize=[1, 3, rate + 1, 1], **window)
        if "explicit_paddings" not in padding:
            yield Case("AvgPool", x, ksize=[1, 3, rate + 1, 1], **window)
            yield Case("MaxPoolV2", x, i32(1, rate, 2, 1), i32(1, sy, sx, 1), **padding)
            volume, window["strides"] = sample(F32, 1, 4, 5, 6, 2), [1, sy, sx, rate, 1]
            yield Case("Conv3D", volume, sample(F32, 2, 3, 2, 2, 3), **window)
            yield from (Case(op, volume, ksize=[1, 2, 3, 2, 1], **window) for op in ("MaxPool3D", "AvgPool3D"))
    plain = {"strides": [1, 1, 1, 1], "padding": "VALID", "match": "sums"}
    for dtype in [*FLOATS, np.int32]:
        yield Case("Conv2D", sample(dtype, 1, 4, 4, 2), sample(dtype, 2, 2, 2, 3), **plain)
        yield Case("MaxPool", sample(dtype, 1, 4, 4, 2), ksize=[1, 2, 2, 1], **plain)
    for kernel in [(2, 2, 3, 1), (6, 2, 2, 1), (2, 2, 1, 3), (2, 2, 2)]:
        yield from (
            Case(op, sample(F32, 1, 4, 4, 2), sample(F32, *kernel), **plain)
            for op in ("Conv2D", "DepthwiseConv2dNative")
        )
    yield Case("MaxPool", edges(F32).reshape(1, 3, 11, 1), ksize=[1, 2, 2, 1], may_decline=True, **plain)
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
    """What TensorFlow runs only on a GPU, with oneDNN, or in old graphs."""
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
        ("MaxPool", [], {"ksize": [1, 1, 3, 2], "padding": "SAME"}, tf.nn.max_pool2d(x, [3, 2], 2, "SAME")),
        ("AvgPool", [], {"ksize": [1, 1, 3, 2], "padding": "SAME"}, tf.nn.avg_pool2d(x, [3, 2], 2, "SAME")),
    ]:
        yield Case(op, x.transpose(0, 3, 1, 2), *operands, expected=tf.transpose(y, [0, 3, 1, 2]), **first, **attrs)
    fusion = {"strides": [1, 2, 2, 1], "padding": "SAME", "fused_ops": ["BiasAdd", "Relu6"], "match": "sums"}
    yield Case("_FusedDepthwiseConv2dNative", x, kernel, [bias], expected=tf.nn.relu6(depthwise + bias), **fusion)
    for scaled in (False, True):
        mean, variance, scale = sample(F32, 4), np.abs(sample(F32, 4)), sample(F32, 4)
        y = tf.nn.batch_normalization(x, mean, variance, bias, scale if scaled else None, 0.1)
        attrs = {"variance_epsilon": 0.1, "scale_after_normalization": scaled, "match": "sums"}
        yield Case("BatchNormWithGlobalNormalization", x, mean, variance, bias, scale, expected=y, **attrs)
    a, b = sample(F32, 5, 3) / 4, sample(F32, 3, 4)
    for name, approximate in [("GeluExact", False), ("GeluApproximate", True)]:
        y = tf.nn.gelu(a @ b + bias, approximate)
        yield Case("_FusedMatMul", a, b, [bias], fused_ops=["BiasAdd", name], expected=y, match="sums")
    yield Case(
        "_FusedMatMul", a, b, [bias, a @ b], fused_ops=["BiasAdd", "Add"], expected=2 * a @ b + bias, match="sums"
    )


TOPICS = (layers, images, without_cpu_kernels)
