"""The ten models of docs/performance.md, built with TensorFlow.

Weights are seeded and random. Batch-norm statistics are calibrated on a random
batch, so activations stay of order one and a wrong fold changes the output.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

v1 = tf.compat.v1
Built = tuple[v1.GraphDef, list[dict], list[str]]  # graph, feeds, fetches


def as_if_trained(model: keras.Model) -> keras.Model:
    """Replaces the neutral initial values of scales and biases, which an optimizer could simply drop."""
    rng = np.random.default_rng(1)
    ranges = {"gamma": (0.5, 1.0), "beta": (0.0, 0.6), "bias": (-0.1, 0.1)}
    for weight in model.weights:
        if weight.name in ranges:
            weight.assign(rng.uniform(*ranges[weight.name], weight.shape))
    return model


def image_model(name: str, size: int, **options) -> keras.Model:
    keras.utils.set_random_seed(1)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(size, size, 3), classes=100, classifier_activation=None, **options
    )
    for layer in as_if_trained(model).layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(np.random.default_rng(1).uniform(-1, 1, (8, size, size, 3)).astype("float32"), training=True)
    return model


def transformer_model(layers: int, width: int = 128, heads: int = 4) -> keras.Model:
    keras.utils.set_random_seed(2)
    tokens = keras.Input((None,), dtype="int32")
    x = keras.layers.Embedding(1000, width)(tokens)
    for _ in range(layers):
        attended = keras.layers.MultiHeadAttention(heads, width // heads, dropout=0.1)(x, x)
        x = keras.layers.LayerNormalization()(x + attended)
        hidden = keras.layers.Dense(4 * width, activation="gelu")(x)
        x = keras.layers.LayerNormalization()(x + keras.layers.Dense(width)(hidden))
    return as_if_trained(keras.Model(tokens, keras.layers.Dense(10)(x)))


def recurrent_model() -> keras.Model:
    keras.utils.set_random_seed(3)
    steps = keras.Input((None, 16))
    x = keras.layers.Bidirectional(keras.layers.LSTM(32, return_sequences=True))(steps)
    return as_if_trained(keras.Model(steps, keras.layers.Dense(4)(keras.layers.GRU(32)(x))))


def frozen(model: keras.Model, shape: list[int], lower_control_flow: bool = False) -> Built:
    dtype = model.inputs[0].dtype
    traced = tf.function(lambda x: model(x, training=False)).get_concrete_function(
        tf.TensorSpec(model.input_shape, dtype)
    )
    function = convert_variables_to_constants_v2(traced, lower_control_flow=lower_control_flow)
    feed = {"name": function.inputs[0].name, "dtype": dtype, "shape": shape}
    if dtype == "int32":
        feed |= {"low": 0, "high": 1000}
    return function.graph.as_graph_def(), [feed], [t.name for t in function.outputs]


def frozen_image(name: str, size: int, **options) -> Built:
    return frozen(image_model(name, size, **options), [1, size, size, 3])


def _weights(seed: int) -> Callable[..., tf.Tensor]:
    rng = np.random.default_rng(seed)
    return lambda *shape: tf.constant(rng.normal(0, np.prod(shape[:-1]) ** -0.5 / 2, shape).astype("float32"))


def _normalized(*operands, **options):
    return v1.nn.fused_batch_norm(*operands, **options)[0]


def slim_resnet(blocks: int = 16) -> Built:
    """A first-generation export: NCHW wrappers, explicit padding, FusedBatchNorm, constant training switches."""
    weight = _weights(4)
    with tf.Graph().as_default() as graph:
        v1.disable_control_flow_v2()
        training = tf.constant(False)
        x = v1.placeholder(tf.float32, [None, 32, 28, 28], name="x")
        for _ in range(blocks):
            y = tf.pad(tf.transpose(x, [0, 2, 3, 1]), [[0, 0], [1, 1], [1, 1], [0, 0]])
            y = tf.nn.bias_add(tf.nn.conv2d(y, tf.identity(weight(3, 3, 32, 32)), 1, "VALID"), weight(32))
            scale, offset, mean, variance = weight(32), weight(32), weight(32), tf.abs(weight(32)) + 1
            y = v1.cond(
                training,
                functools.partial(_normalized, y, scale, offset),
                functools.partial(_normalized, y, scale, offset, mean, variance, is_training=False),
            )
            x = tf.nn.relu(x + tf.transpose(y, [0, 3, 1, 2]))
        tf.reduce_mean(x, [2, 3], name="y")
        v1.enable_control_flow_v2()
    return graph.as_graph_def(), [{"name": "x:0", "dtype": "float32", "shape": [2, 32, 28, 28]}], ["y:0"]


def unrolled_gradients(steps: int) -> Built:
    """An unrolled LSTM and its gradients: many small nodes, much shape arithmetic, high fan-out."""
    weight = _weights(5)
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, steps, 8], name="x")
        kernel, bias = v1.placeholder(tf.float32, [24, 64], name="kernel"), weight(64)
        h = c = tf.zeros([tf.shape(x)[0], 16])
        for step in tf.unstack(x, axis=1):
            i, j, f, o = tf.split(tf.nn.bias_add(tf.concat([step, h], 1) @ kernel, bias), 4, axis=1)
            c = c * tf.sigmoid(f - 1.0) + tf.sigmoid(i) * tf.tanh(j)
            h = tf.tanh(c) * tf.sigmoid(o)
        loss = tf.reduce_mean(tf.square(h), name="loss")
        tf.identity(tf.gradients(loss, kernel)[0], name="gradient")
    feeds = [
        {"name": "x:0", "dtype": "float32", "shape": [4, steps, 8]},
        {"name": "kernel:0", "dtype": "float32", "shape": [24, 64], "low": -0.2, "high": 0.2},
    ]
    return graph.as_graph_def(), feeds, ["loss:0", "gradient:0"]


def nested_functions(calls: int = 200) -> Built:
    """tf.function calls three deep, each distinct, with a functional If."""
    weight = _weights(6)

    def block(index: int) -> Callable:
        @tf.function
        def dense(x):
            return tf.nn.bias_add(x @ (weight(16, 16) * 0.5), weight(16))

        @tf.function
        def gated(x):
            y = tf.reshape(dense(x), tf.shape(x))
            return x + tf.cond(tf.constant(index) % 2 > 0, lambda: tf.tanh(y), lambda: tf.sigmoid(y) - 0.5)

        return gated

    blocks = [block(index) for index in range(calls)]

    @tf.function
    def model(x):
        for step in blocks:
            x = step(x)
        return x

    with tf.Graph().as_default() as graph:
        tf.identity(model(v1.placeholder(tf.float32, [None, 16], name="x")), name="y")
    return graph.as_graph_def(), [{"name": "x:0", "dtype": "float32", "shape": [3, 16]}], ["y:0"]


MODELS: dict[str, Callable[[], Built]] = {
    "mobilenet_v2": lambda: frozen_image("MobileNetV2", 128),
    "resnet50": lambda: frozen_image("ResNet50", 128),
    "efficientnet_b0": lambda: frozen_image("EfficientNetB0", 128),
    "inception_v3": lambda: frozen_image("InceptionV3", 139),
    "transformer_12": lambda: frozen(transformer_model(12), [2, 24]),
    "recurrent": lambda: frozen(recurrent_model(), [2, 20, 16]),
    "recurrent_v1_loops": lambda: frozen(recurrent_model(), [2, 20, 16], lower_control_flow=True),
    "slim_resnet": slim_resnet,
    "nested_functions": nested_functions,
    "unrolled_gradients": lambda: unrolled_gradients(200),
}
