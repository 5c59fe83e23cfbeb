"""Checks Graft's shapes against what TensorFlow's kernels give, also for operands that its own inference refuses.

Usage: python compare_shapes.py bazel-bin/tools/graph_inspect [OP...]

For each op that has a shape function and takes only plain tensors, this searches for operands and attributes that the
kernel accepts. Graft then infers the op from more or less knowledge of the operands. Fails if a claim is false.
$TRIES sets the length of the search for each op.
"""

import collections
import dataclasses
import json
import math
import multiprocessing
import os
import pathlib
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import op_def_library, op_def_registry

v1 = tf.compat.v1

TRIES = int(os.environ.get("TRIES", "400"))
MOST_KEPT = TRIES // 10
MOST_CRASHES = 2
# An eager call gives an empty tensor for a dead output, and for an op whose CPU kernel is a stand-in.
NO_TRUE_ANSWER = {"Switch", "_SwitchN", "_FusedBatchNormEx", "_FusedDepthwiseConv2dNative"}
PREFERRED = [tf.float32, tf.int32, tf.int64, tf.complex64, tf.quint8, tf.qint32, tf.string, tf.bool]


@dataclasses.dataclass
class Trial:
    op: str
    attrs: dict
    inputs: list
    shapes: list = None


def is_searchable(op_def):
    """Ops with state are left out, since they could touch files or wait for ever."""
    args = [*op_def.input_arg, *op_def.output_arg]
    plain = not any(arg.is_ref or arg.type in (tf.resource, tf.variant) or arg.type_list_attr for arg in args)
    simple = all(a.HasField("default_value") or a.type not in ("func", "shape", "tensor") for a in op_def.attr)
    has_effects = op_def.is_stateful or re.search("File|Xla|TPU|Collective|Debug|Nccl", op_def.name)
    return plain and simple and op_def.input_arg and not has_effects and op_def.name not in NO_TRUE_ANSWER


def random_attr(rng, op_def, attr):
    """None leaves the default."""
    allowed = attr.allowed_values.list
    if attr.type == "type":
        types = [t for t in PREFERRED if not allowed.type or t in map(tf.as_dtype, allowed.type)]
        return rng.choice(types[:1] * 3 + types[:2]) if types else tf.as_dtype(allowed.type[0])
    is_length = any(arg.number_attr == attr.name for arg in [*op_def.input_arg, *op_def.output_arg])
    if attr.HasField("default_value") and not is_length and rng.random() < 0.6:
        return None
    choices = {
        "bool": [False, True],
        "int": [attr.minimum + n for n in (0, 1, 1, 2)] + ([] if attr.has_minimum or is_length else [-1]),
        "float": [1.0],
        "string": list(allowed.s),
        "list(int)": [[1, 1, 1, 1], [1, 2, 2, 1], [1, 1, 1, 1, 1], [1, 2, 1, 2, 1], [1, 2], [0]],
    }
    return rng.choice(choices.get(attr.type) or [None])


def operand_types(op_def, attrs):
    for arg in op_def.input_arg:
        yield from [attrs[arg.type_attr] if arg.type_attr else tf.as_dtype(arg.type)] * attrs.get(arg.number_attr, 1)


def random_operand(rng, dtype, shape):
    choices = rng.choice([[0], [1], [1, 2], [0, 1], [-1, 0, 1, 2, 3]]) if dtype.is_integer else [1]
    values = np.array([rng.choice(choices) for _ in range(math.prod(shape))], np.int64).reshape(shape)
    return np.full(shape, b"1", object) if dtype == tf.string else values.astype(dtype.as_numpy_dtype)


def fresh_trial(rng, op_def):
    attrs = {attr.name: value for attr in op_def.attr if (value := random_attr(rng, op_def, attr)) is not None}
    size = rng.choice([1, 2, 2, 3, 4])
    rank = rng.choice([0, 1, 2, 3, 4, 4, 5])
    others = rng.choice([[rank], [0], [1], [0, 1], [rank, 0], [rank, 1], [rank, 0, 1, 2]])
    types = list(operand_types(op_def, attrs))
    ranks = [rng.choice(others) if i else rank for i in range(len(types))]
    return Trial(op_def.name, attrs, [random_operand(rng, t, [size] * r) for t, r in zip(types, ranks, strict=True)])


def mutated(rng, op_def, trial):
    """Changes an attribute, or the rank or a size of one operand or of all that are shaped like it."""
    attrs, inputs = dict(trial.attrs), list(trial.inputs)
    free = [a for a in op_def.attr if a.type != "type" and all(arg.number_attr != a.name for arg in op_def.input_arg)]
    if free and rng.random() < 0.2:
        attr = rng.choice(free)
        if (value := random_attr(rng, op_def, attr)) is not None:
            attrs[attr.name] = value
        return Trial(trial.op, attrs, inputs)
    chosen = rng.randrange(len(inputs))
    old = inputs[chosen].shape
    shape, at = list(old), rng.randint(0, len(old))
    shape[at : at + rng.randint(0, 1)] = rng.choice([[], [1], [1], [rng.randint(0, 5)]])
    together = rng.random() < 0.5
    for i, dtype in enumerate(operand_types(op_def, attrs)):
        if i == chosen or (together and inputs[i].shape == old):
            inputs[i] = random_operand(rng, dtype, shape[:6])
    return Trial(trial.op, attrs, inputs)


def run(op_def, trial):
    """The shapes of the results, or None if TensorFlow refuses."""
    count = sum(trial.attrs.get(arg.number_attr, 1) for arg in op_def.output_arg)
    attrs = tuple(part for entry in trial.attrs.items() for part in entry)
    try:
        tensors = [tf.constant(x, t) for x, t in zip(trial.inputs, operand_types(op_def, trial.attrs), strict=True)]
        return [list(t.shape) for t in execute.execute(trial.op, count, tensors, attrs, context.context())]
    except (tf.errors.OpError, ValueError, TypeError):
        return None


def search(op_def, seed, pipe):
    """Runs in a process of its own, since some kernels abort on odd operands."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(20 + TRIES // 100)
    rng, found, seen = random.Random(f"{op_def.name}{seed}"), [], set()
    for _ in range(TRIES):
        reuse = found and found[-1].inputs and rng.random() < 0.7
        trial = mutated(rng, op_def, rng.choice(found)) if reuse else fresh_trial(rng, op_def)
        trial.shapes = run(op_def, trial)
        ranks = (*(x.ndim for x in trial.inputs), *map(len, trial.shapes or []))
        if trial.shapes and (ranks not in seen or len(found) < MOST_KEPT):
            seen.add(ranks)
            found.append(trial)
            pipe.send(trial)


def accepted_trials(op_def):
    for seed in range(MOST_CRASHES + 1):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.get_context("fork").Process(target=search, args=(op_def, seed, sender))
        process.start()
        sender.close()
        try:
            while True:
                yield receiver.recv()
        except EOFError:
            process.join()
        if process.exitcode == 0:
            return


def add_operand(graph, name, value, dtype, knowledge):
    node = graph.node.add(name=name, op="Const" if knowledge == "value" else "Placeholder")
    node.attr["dtype"].type = dtype.as_datatype_enum
    if knowledge == "value":
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, dtype, value.shape))
    else:
        shape = {"nothing": None, "rank": [None] * value.ndim, "shape": value.shape}[knowledge]
        node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())


def add_trial(graph, name, op_def, trial, knowledge):
    node = graph.node.add(name=name, op=trial.op)
    kinds = {attr.name: attr.type for attr in op_def.attr}
    for key, value in trial.attrs.items():
        node.attr[key].CopyFrom(op_def_library.value_to_attr_value(value, kinds[key], key))
    for i, dtype in enumerate(operand_types(op_def, trial.attrs)):
        node.input.append(f"{name}/{i}")
        add_operand(graph, node.input[-1], trial.inputs[i], dtype, knowledge[i])


def holds(claims, shapes):
    """Equal symbols promise equal sizes."""
    symbols = {}
    for claim, shape in zip(claims, shapes, strict=True):
        if claim is not None and (
            len(claim) != len(shape)
            or any(
                n != (symbols.setdefault(c, n) if isinstance(c, str) else c) for c, n in zip(claim, shape, strict=True)
            )
        ):
            return False
    return True


def false_claims(inspector, op_def, trials):
    rng, graph, questions = random.Random(0), v1.GraphDef(versions={"producer": 2000}), {}
    levels = ["nothing", "rank", "shape", "value"]
    for trial in trials:
        count = len(trial.inputs)
        for knowledge in [[level] * count for level in levels] + [rng.choices(levels, k=count) for _ in range(2)]:
            name = f"n{len(questions)}"
            questions[name] = trial, knowledge
            add_trial(graph, name, op_def, trial, knowledge)
    with tempfile.NamedTemporaryFile(suffix=".pb") as file:
        pathlib.Path(file.name).write_bytes(graph.SerializeToString())
        answer = subprocess.run([inspector, file.name, "--json"], capture_output=True, check=True)
    tensors = json.loads(answer.stdout)["tensors"]
    for name, (trial, knowledge) in questions.items():
        names = [f"{name}/{i}:0" for i in range(len(knowledge))] + [f"{name}:{i}" for i in range(len(trial.shapes))]
        claims = [tensors[tensor]["shape"] for tensor in names]
        if not holds(claims, [x.shape for x in trial.inputs] + trial.shapes):
            operands = [x.tolist() if x.dtype.kind == "i" and x.size < 7 else x.shape for x in trial.inputs]
            attrs = {key: value for key, value in trial.attrs.items() if not isinstance(value, tf.DType)}
            yield f"{operands} {attrs} knowing {knowledge}: {claims[len(knowledge) :]}, but it is {trial.shapes}"


def main(inspector, *only):
    page = (pathlib.Path(__file__).parents[2] / "docs/ops.md").read_text()
    counts = collections.Counter()
    for op in only or re.findall(r"^\| `(\w+)` \| yes \|", page, re.MULTILINE):
        op_def = op_def_registry.get(op)
        trials = list(accepted_trials(op_def)) if op_def and is_searchable(op_def) else []
        problems = list(false_claims(inspector, op_def, trials)) if trials else []
        for problem in problems[:2]:
            print(f"{op}: {problem}", flush=True)
        counts.update(ops=bool(trials), trials=len(trials), false=len(problems))
    print(f"{counts['ops']} ops, {counts['trials']} accepted operands, {counts['false']} false claims")
    return 1 if counts["false"] or not counts["trials"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
