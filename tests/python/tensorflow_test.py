"""The installed wheel inside TensorFlow. .ci/try_wheel runs this outside the checkout."""

import collections
import contextlib
import ctypes
import os
import pathlib
import sys
import tempfile
import unittest
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import function
from tensorflow.python.grappler import tf_optimizer

# The worst host: its own Protobuf and Abseil come first for every library that is loaded after this.
ctypes.CDLL(str(pathlib.Path(sys.base_prefix, "lib/libprotobuf.so")), ctypes.RTLD_GLOBAL)

import graft  # noqa: E402

v1 = tf.compat.v1
X = np.array([[1, -2, 3], [-4, 5, 6]], "float32")


def setUpModule() -> None:
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    assert graft.enable() and graft.enable()


def config(plugin: bool = True) -> Any:
    """Without the runtime's own folding and merging, which would hide a fault or a missed rewrite."""
    result = v1.ConfigProto(device_count={"CPU": 2})
    result.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    rewrites = result.graph_options.rewrite_options
    rewrites.min_graph_nodes, rewrites.fail_on_optimizer_errors = -1, True
    rewrites.disable_meta_optimizer = not plugin
    return result


@contextlib.contextmanager
def captured_log() -> Iterator[list[str]]:
    """Graft's lines on standard error, once the block has ended."""
    lines: list[str] = []
    with tempfile.TemporaryFile("w+") as file, open(os.dup(2)) as original:
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(original.fileno(), 2)
        file.seek(0)
        lines.extend(line for line in file if line.startswith("Graft"))


class PluginTest(unittest.TestCase):
    def setUp(self) -> None:
        self.addCleanup(lambda: self.assertEqual(self.log, []))
        self.log = self.enterContext(captured_log())


class SessionTest(PluginTest):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(tf.Graph().as_default())
        self.x = v1.placeholder(tf.float32, [2, 3], "x")

    def check(self, *steps: tuple[Any, dict[Any, Any]]) -> list[Any]:
        """Runs the steps in one session with the plug-in, and in one with no optimizer. Returns the last graph."""
        results, metadata = [], v1.RunMetadata()
        for plugin in (False, True):
            with v1.Session(config=config(plugin)) as session:
                session.run(v1.global_variables_initializer())
                options = v1.RunOptions(output_partition_graphs=True)
                results.append([session.run(fetches, feeds, options, metadata) for fetches, feeds in steps])
        for expected, actual in zip(*map(tf.nest.flatten, results), strict=True):
            if expected is not None:
                np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)
        return [node for part in metadata.partition_graphs for node in part.node]

    def ops(self, *steps: tuple[Any, dict[Any, Any]]) -> collections.Counter[str]:
        return collections.Counter(node.op for node in self.check(*steps))

    def test_takes_effect(self) -> None:
        y = tf.exp(tf.transpose(tf.nn.relu(tf.transpose(self.x, [1, 0])), [1, 0])) * (tf.constant(2.0) + 3.0)
        ops = self.ops((y, {self.x: X}))
        self.assertEqual((ops["Transpose"], ops["AddV2"], ops["Relu"]), (0, 0, 1))

    def test_any_tensor_may_be_fed(self) -> None:
        c = tf.constant(2.0)
        twin, square = tf.constant(2.0), c * c
        left, right = tf.split(self.x * square, 2)
        unread = tf.identity(right)
        y = left * twin - right
        feeds = [{c: 5}, {twin: 7}, {square: 3}, {right: X[:1]}, {unread: X[:1]}, {}]
        self.check(*((fetches, {self.x: X, **feed}) for feed in feeds for fetches in (y, [y, c, square, right])))

    def test_a_default_holds_until_it_is_fed(self) -> None:
        training = v1.placeholder_with_default(False, [])
        y = tf.cond(training, lambda: tf.tanh(self.x), lambda: tf.nn.relu(self.x)) + 1
        self.assertEqual(self.ops((y, {self.x: X, training: True}))["Tanh"], 1)
        self.assertEqual(self.ops((y, {self.x: X}))["Tanh"], 0)

    def test_fuses_layers(self) -> None:
        ops = self.ops((tf.nn.relu(tf.nn.bias_add(self.x @ X.T, [1.0, -9.0])) + 1, {self.x: X}))
        self.assertEqual((sum("FusedMatMul" in op for op in ops), ops["BiasAdd"], ops["Relu"]), (1, 0, 0))

    def test_variables_keep_their_state_between_graphs(self) -> None:
        for use_resource in (False, True):
            v = v1.Variable(X, use_resource=use_resource)
            before = v * 1
            with tf.control_dependencies([before]):
                bump = v.assign_add(self.x)
            with tf.control_dependencies([bump]):
                after = v.read_value() * 1
            self.check(([before, after], {self.x: X}), (bump.op, {self.x: X}), (v, {}), (after, {self.x: X}))

    def test_another_graph_may_reshape_a_variable(self) -> None:
        v = v1.Variable(X, use_resource=False)
        reshape = v1.assign(v, [1.0], validate_shape=False)
        size = tf.raw_ops.Size(input=tf.exp(v)) + 1
        self.check((size, {}), (reshape, {}), (size, {}))

    def test_seeded_generators_stay_apart_and_go_on(self) -> None:
        a, b = (tf.random.uniform([3], seed=1) for _ in range(2))
        self.check((a, {}), (a - b, {}), ([a + 0, b * 1], {}))

    def test_loops_and_their_gradients(self) -> None:
        self.addCleanup(v1.enable_control_flow_v2)
        count = v1.placeholder(tf.int32, [])
        for choose in (v1.enable_control_flow_v2, v1.disable_control_flow_v2):
            choose()

            def body(i: Any, y: Any, rows: Any) -> Any:
                y = tf.cond(i < 1, lambda: tf.tanh(y) * 1, lambda: y * self.x + tf.stop_gradient(y))
                return i + 1, y, rows.write(i, y[0])

            start = 0, self.x, tf.TensorArray(tf.float32, count, element_shape=[3])
            _, y, rows = tf.while_loop(lambda i, *_: i < count, body, start)
            results = [y, rows.stack()]
            fetches = [results, tf.gradients(results, self.x)]
            self.check(*((fetches, {self.x: X, count: trips}) for trips in (1, 3)))

    def test_a_dead_tensor_stays_dead(self) -> None:
        untaken, taken = tf.raw_ops.Switch(data=tf.constant(1.0), pred=True)
        self.check((taken + 1, {}))
        with v1.Session(config=config()) as session, self.assertRaisesRegex(tf.errors.OpError, "does not have value"):
            session.run(untaken + 1)

    def test_errors_name_their_nodes(self) -> None:
        with tf.control_dependencies([tf.Assert(self.x[0, 0] < 0, ["not negative"])]):
            checked = tf.size(tf.identity(self.x)) * 0
        failures = {
            "not negative": checked,
            "(?s)lookup.*is not in": tf.gather([1.0, 2.0], tf.constant(1) + 4, name="lookup") + 1,
            "Integer division by zero": tf.constant(1) // (tf.constant(2) - 2) + 1,
            "feed a value for placeholder tensor 'p'": v1.placeholder(tf.float32, [], "p") * 1 + 1,
        }
        with v1.Session(config=config()) as session:
            for message, tensor in failures.items():
                with self.subTest(message), self.assertRaisesRegex(tf.errors.InvalidArgumentError, message):
                    session.run(tensor, {self.x: X})

    def test_nodes_stay_on_their_devices(self) -> None:
        with tf.device("/cpu:1"):
            there = tf.identity(tf.constant(2.0) * 3, "there")
            a = tf.tanh(self.x, "a")
        with v1.colocate_with(there):
            b = tf.add(a, there, "b")
        nodes = self.check((tf.tanh(self.x, "twin") * b, {self.x: X}))
        devices = {node.name: node.device[-5:] for node in nodes}
        self.assertEqual([devices[name] for name in ("a", "b", "twin")], ["CPU:1", "CPU:1", "CPU:0"])

    def test_a_function_is_differentiated_as_it_was_written(self) -> None:
        @function.Defun(tf.float32, noinline=True)
        def f(x: Any) -> Any:
            with tf.device("/cpu:0"):
                return tf.negative(tf.negative(x)) * x * tf.exp(x * -1)

        self.check((tf.gradients(f(self.x), self.x), {self.x: X}))

    def test_a_function_keeps_its_stopped_gradient(self) -> None:
        f = function.Defun(tf.float32, func_name="f")(lambda x: tf.stop_gradient(x) * x)
        self.check((tf.gradients(f(self.x), self.x), {self.x: X}))

    def test_calls_that_stay_keep_their_effects(self) -> None:
        v = v1.Variable(X, use_resource=True)

        def bump(x: Any) -> Any:
            with tf.control_dependencies([v.assign_add(x)]):
                return tf.identity(x)

        for f in (function.Defun(tf.float32, noinline=True)(bump), tf.function(bump, jit_compile=True)):
            with tf.control_dependencies([f(self.x), f(self.x)]):
                after = v.read_value() + 1
            self.check((after, {self.x: X}), (after, {self.x: X}))

    def test_an_unused_argument_needs_no_feed(self) -> None:
        y = tf.function(lambda x, other: (x + 1, other + 1))(self.x, v1.placeholder(tf.float32))[0] * 2
        with v1.Session(config=config()) as session:
            np.testing.assert_array_equal(session.run(y, {self.x: X}), (X + 1) * 2)

    def test_python_functions_run_as_often_as_before(self) -> None:
        calls = []
        results = [v1.py_func(lambda x: calls.append(x) or x, [self.x], tf.float32) for _ in range(2)]
        self.check((tf.size(results[0]) + tf.size(results[1]), {self.x: X}))
        self.assertEqual(len(calls), 4)


class FunctionTest(PluginTest):
    def check(self, make: Callable[[], Callable[..., Any]], *arguments: Any) -> None:
        """Two calls of a new function agree with eager execution."""
        eager, traced = make(), tf.function(make())
        for _ in range(2):
            for actual, expected in zip(*(tf.nest.flatten(f(*arguments)) for f in (traced, eager)), strict=True):
                np.testing.assert_allclose(actual, expected, rtol=1e-5)

    def test_arguments_and_results_keep_their_places(self) -> None:
        self.check(
            lambda: lambda a, unused, b: (b, a * 1, b, tf.constant(1) + 2, tf.negative(-a)), *map(tf.constant, X.T)
        )

    def test_one_trace_takes_several_shapes(self) -> None:
        f = tf.function(lambda x: tf.shape(tf.exp(x)) + 0, input_signature=[tf.TensorSpec([None, 3])])
        self.assertEqual([f(x).numpy().tolist() for x in (X, X[:1], X[:0])], [[2, 3], [1, 3], [0, 3]])

    def test_effects_run_in_order_without_a_user(self) -> None:
        def make() -> Callable[..., Any]:
            v, count = tf.Variable(X), tf.Variable(0)

            def f(x: Any) -> Any:
                seen = [v * 1, count + 0]
                for i in tf.range(3):
                    if i > 0:
                        v.assign_add(x)
                seen.append(v * 1)
                if tf.constant(True):
                    count.assign_add(1)
                return seen

            return f

        self.check(make, tf.constant(X))

    def test_trains_with_custom_gradients(self) -> None:
        @tf.custom_gradient
        def doubled_gradient(x: Any) -> Any:
            return tf.identity(x), lambda dy: 2 * dy

        def make() -> Callable[..., Any]:
            w = tf.Variable(X.T / 9)

            def step(x: Any) -> Any:
                with tf.GradientTape() as tape:
                    y = tf.map_fn(tf.tanh, doubled_gradient(x @ w))
                    loss = tf.reduce_sum(y * tf.stop_gradient(y))
                return loss, w.assign_sub(tape.gradient(loss, w))

            return step

        self.check(make, tf.constant(X))

    def test_a_function_is_differentiated_after_it_has_run(self) -> None:
        f, x = tf.function(lambda x: tf.stop_gradient(x) * x * 1 + 0), tf.constant(X)
        f(x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        np.testing.assert_array_equal(tape.gradient(y, x), X)

    def test_functions_that_are_not_inlined(self) -> None:
        def make() -> Callable[..., Any]:
            compiled = tf.function(lambda x, unused: tf.nn.relu(x @ tf.transpose(x) + 1), jit_compile=True)
            squares = tf.data.Dataset.range(4).map(tf.square)
            return lambda x: (compiled(x * 1, x), squares.reduce(np.int64(0), lambda a, b: a + b))

        self.check(make, tf.constant(X))


class StandingAsideTest(unittest.TestCase):
    def optimize(self, edit: Callable[[Any], None]) -> tuple[list[str], list[str]]:
        """The ops that are left of a graph after `edit` has changed its Neg, and the log."""
        with tf.Graph().as_default() as graph, tf.device("/device:CPU:0"):
            v1.add_to_collection("train_op", tf.tanh(-v1.placeholder(tf.float32)) + (tf.constant(1.0) + 2.0))
            meta = v1.train.export_meta_graph(graph=graph)
        edit(next(node for node in meta.graph_def.node if node.op == "Neg"))
        with captured_log() as log:
            return [node.op for node in tf_optimizer.OptimizeGraph(config(), meta).node], log

    def test_for_another_device(self) -> None:
        ops, log = self.optimize(lambda node: setattr(node, "device", "/device:GPU:0"))
        self.assertEqual((ops.count("AddV2"), len(log)), (2, 1))
        self.assertIn("node 'Neg' is on /device:GPU:0", log[0])

    def test_only_from_the_node_that_it_does_not_know(self) -> None:
        ops, log = self.optimize(lambda node: setattr(node.attr["_kernel"], "s", b"mine"))
        self.assertEqual((ops.count("AddV2"), ops.count("Neg"), log), (1, 1, []))

    def test_enable_declines_beside_a_gpu(self) -> None:
        devices = [tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")]
        with mock.patch.object(tf.config, "get_visible_devices", return_value=devices):
            with self.assertWarnsRegex(UserWarning, "GPU:0"):
                self.assertFalse(graft.enable())


class OptimizeTest(unittest.TestCase):
    def test_a_saved_model(self) -> None:
        folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        module = tf.Module()
        module.w = tf.Variable(X.T)
        serve = tf.function(lambda x: {"y": x @ module.w}).get_concrete_function(tf.TensorSpec([None, 3]))
        tf.saved_model.save(module, str(folder / "original"), serve)
        result = graft.optimize(folder / "original", output=f"{folder}/served/")
        self.assertNotIn("ReadVariableOp", result.report["after"]["ops"])
        served = tf.saved_model.load(str(folder / "served"))
        np.testing.assert_array_equal(served.signatures["serving_default"](x=tf.constant(X))["y"], X @ X.T)

    def test_a_graph_def_with_numpys_and_tensorflows_values(self) -> None:
        with tf.Graph().as_default() as graph:
            tf.negative(v1.placeholder(tf.float32, [None, 3], "x"), "y")
        options = {"input_shape": {"x": tf.TensorShape([2, 3])}, "constant": {"x": X}}
        (folded,) = v1.GraphDef.FromString(graft.optimize(graph.as_graph_def(), fetch=["y"], **options).graph).node
        np.testing.assert_array_equal(tf.make_ndarray(folded.attr["value"].tensor), -X)

    def test_a_dataset(self) -> None:
        dataset = graft.optimize_dataset(tf.data.Dataset.range(4).map(lambda x: x + 1).map(tf.square).batch(2))
        self.assertEqual([batch.tolist() for batch in dataset.as_numpy_iterator()], [[1, 4], [9, 16]])
        ops = [node.op for node in v1.GraphDef.FromString(dataset._as_serialized_graph().numpy()).node]
        self.assertIn("MapAndBatchDataset", ops)


if __name__ == "__main__":
    unittest.main()
