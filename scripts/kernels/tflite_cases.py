"""TFLite's operators, as the converter writes them for each kind of quantisation, on LiteRT's reference kernels."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from case import Case, case, sample

Function = Callable[..., Any]
IMAGE = [2, 6, 5, 4]
# Dynamic range leaves fewer weights than 1,024 as floats.
DEEP = [2, 4, 3, 40]
INT16 = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8


def run(
    name: str,
    model: bytes,
    slack: float = 0.0,
    feeds: list[Any] | None = None,
    kernels: Any = OpResolverType.BUILTIN_REF,
) -> Iterator[Case]:
    """`slack` is in steps of a quantised output."""
    try:
        runtime = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
        runtime.allocate_tensors()
        inputs = {}
        for index, tensor in enumerate(runtime.get_input_details()):
            dtype = np.dtype(tensor["dtype"])
            ends = (np.iinfo(dtype).min, np.iinfo(dtype).max) if tensor["quantization"][0] else (-3, 3)
            inputs[tensor["name"]] = feeds[index] if feeds else sample(tensor["shape"], dtype.name, *ends)
            runtime.set_tensor(tensor["index"], inputs[tensor["name"]])
        runtime.invoke()
    except (RuntimeError, ValueError) as error:
        print(f"LiteRT refuses {name}: {str(error)[:200]}", file=sys.stderr)
        return
    outputs = {tensor["name"]: runtime.get_tensor(tensor["index"]) for tensor in runtime.get_output_details()}
    is_quantised = any(tensor["quantization"][0] for tensor in runtime.get_output_details())
    yield case(name, "model.tflite", model, inputs, outputs, slack=slack if is_quantised else 0)


def convert(function: Function, shapes: list[Any], mode: str, owner: Any = None) -> bytes:
    specs = [shape if isinstance(shape, tf.TensorSpec) else tf.TensorSpec(shape) for shape in shapes]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], owner)
    if mode != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "int16"):
        converter.representative_dataset = lambda: ([sample(shape, low=-2) for shape in shapes] for _ in range(3))
        converter.target_spec.supported_ops = [INT16 if mode == "int16" else tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(mode)
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def each(name: str, function: Function, shapes: list[Any], modes: str = "float32", slack: float = 0) -> Iterator[Case]:
    for mode in modes.split():
        try:
            model = convert(function, shapes, mode)
        except Exception as error:
            print(f"The converter refuses {name} {mode}: {str(error)[:200]}", file=sys.stderr)
            continue
        yield from run(f"{name} {mode}", model, slack)


def layers() -> Iterator[Case]:
    modes, nn = "int8 float32 int16 dynamic", tf.nn
    wide, narrow, bias = sample([3, 3, 40, 3]), sample([3, 3, 40, 3]), sample([3])
    yield from each(
        "CONV_2D", lambda x: nn.relu6(nn.conv2d(x, wide / 20, 2, "SAME") + bias), [DEEP], modes + " float16"
    )
    yield from each("CONV_2D dilated", lambda x: nn.conv2d(x, wide[:, :, :4], 1, "SAME", dilations=2), [IMAGE], "int8")
    yield from each("CONV_2D grouped", lambda x: nn.conv2d(x, wide[:, :, :2, :2], 1, "VALID"), [IMAGE], "int8 float32")
    yield from each("DEPTHWISE_CONV_2D", lambda x: nn.depthwise_conv2d(x, narrow, [1, 2, 2, 1], "SAME"), [DEEP], modes)
    spread, shape = wide.transpose(0, 1, 3, 2), [2, 8, 6, 3]
    yield from each("TRANSPOSE_CONV", lambda x: nn.conv2d_transpose(x, spread, shape, 2, "SAME") + bias, [DEEP], modes)
    large = [1, 19, 17, 4]
    yield from each("CONV_2D tiled", lambda x: nn.conv2d(x, wide[:, :, :4], 1, "SAME"), [large], "int8")
    channels = sample([3, 3, 107, 1])
    yield from each(
        "DEPTHWISE_CONV_2D wide", lambda x: nn.depthwise_conv2d(x, channels, [1] * 4, "SAME"), [[1, 9, 9, 107]], "int8"
    )
    yield from each("ADD residual", lambda x: nn.relu6(x + nn.avg_pool2d(x, 2, 1, "SAME")), [large], "int8")
    cube, volume = sample([2, 2, 3, 2, 2]), [1, 3, 4, 4, 2]
    yield from each("CONV_3D", lambda x: nn.conv3d(x, cube, [1, 1, 2, 1, 1], "SAME"), [volume])
    yield from each("CONV_3D_TRANSPOSE", lambda x: nn.conv3d_transpose(x, cube, [1, 6, 8, 8, 2], 2), [volume])
    matrix, long = sample([400, 3]), np.abs(sample([1500, 3]))
    yield from each("FULLY_CONNECTED", lambda x: tf.matmul(x, matrix) + bias, [[40, 400]], modes)
    yield from each("FULLY_CONNECTED row", lambda x: tf.matmul(x, matrix) + bias, [[1, 400]], "int8")
    yield from each("FULLY_CONNECTED long", lambda x: tf.matmul(x, long), [[2, 1500]], "int8")
    yield from each("BATCH_MATMUL", lambda a, b: tf.matmul(a, b, adjoint_b=True), [IMAGE, [2, 6, 3, 4]], modes)
    # With more than one batch axis, the reference kernel for dynamic range mixes up the scales of the rows.
    stack = sample([4, 40, 8])
    yield from each("BATCH_MATMUL weights", lambda x: tf.matmul(x, stack), [DEEP[1:]], "dynamic int8")
    yield from each("MAX_POOL_2D", lambda x: nn.max_pool2d(x, 3, 2, "SAME"), [IMAGE], "int8 float32 int16")
    yield from each("AVERAGE_POOL_2D", lambda x: nn.avg_pool2d(x, 2, 2, "SAME"), [IMAGE], "int8 float32 int16")
    yield from each("L2_NORMALIZATION", lambda x: tf.math.l2_normalize(x, -1), [IMAGE], "float32 int8", 1)
    # The reference kernel leaves out the last neighbour, unlike TensorFlow and LiteRT's usual kernel.
    model = convert(lambda x: nn.lrn(x, 1, 2.0, 0.5, 0.75), [IMAGE], "float32")
    yield from run("LOCAL_RESPONSE_NORMALIZATION", model, kernels=OpResolverType.BUILTIN)


def maths() -> Iterator[Case]:
    modes, slopes = "int8 float32 int16", sample([4])
    exact: dict[str, Function] = {
        "ADD": lambda a, b: tf.nn.relu(a + b),
        "SUB": tf.subtract,
        "MUL": tf.multiply,
        "SQUARED_DIFFERENCE": tf.math.squared_difference,
        "MAXIMUM": tf.maximum,
        "CONCATENATION": lambda a, b: tf.concat([a[0, 0] * 3, b], 0),
    }
    for name, function in exact.items():
        yield from each(name, function, [IMAGE, [1, 4]], modes)
    of_one: dict[str, Function] = {
        "RELU": tf.nn.relu,
        "RELU6": lambda x: tf.nn.relu6(x),
        "LEAKY_RELU": tf.nn.leaky_relu,
        "PRELU": lambda x: tf.nn.relu(x) + -slopes * tf.nn.relu(-x),
        "MEAN": lambda x: tf.reduce_mean(x, [1, 2]),
        "SUM": lambda x: tf.reduce_sum(x, -1, keepdims=True),
        "PAD": lambda x: tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        "RESIZE_BILINEAR": lambda x: tf.image.resize(x, [11, 7]),
        "RESIZE_NEAREST_NEIGHBOR": lambda x: tf.image.resize(x, [11, 7], "nearest"),
    }
    for name, function in of_one.items():
        yield from each(name, function, [IMAGE], modes)
    through_reals: dict[str, Function] = {
        "LOGISTIC": tf.sigmoid,
        "TANH": tf.tanh,
        "SOFTMAX": tf.nn.softmax,
        "LOG_SOFTMAX": tf.nn.log_softmax,
        "HARD_SWISH": lambda x: x * tf.nn.relu6(x + 3) * (1 / 6),
        "GELU": tf.nn.gelu,
        "EXP": tf.exp,
        "ABS": tf.abs,
        "RSQRT": lambda x: tf.math.rsqrt(x * x + 1),
    }
    for name, function in through_reals.items():
        yield from each(name, function, [IMAGE], "int8 float32", 1)
        yield from each(name, function, [IMAGE], "int16", 1 if name in ("GELU", "EXP", "ABS") else 6)


def others() -> Iterator[Case]:
    ids, table = tf.constant([2, 0, 2, 1, 3]), sample([40, 32])
    groups: dict[str, Function] = {
        "unary": lambda x: [
            f(x) for f in (tf.negative, tf.sign, tf.square, tf.sin, tf.cos, tf.floor, tf.round, tf.nn.elu)
        ],
        "binary": lambda x: [x / x[0], x // x[0], x % x[0], tf.abs(x) ** x[0], tf.atan2(x, -x), x + x[0] + x[1]],
        "logic": lambda x: [tf.where((x < 1) & ~(x >= x[0]) | tf.equal(x, x[1]), x, 0.0), tf.where(x > 0)],
        "layout": lambda x: [tf.transpose(x), tf.tile(x, [2, 1]), tf.reverse(x, [1]), tf.stack(tf.unstack(x)[1:], 1)],
        "split": lambda x: [*tf.split(x, 2, 1), *tf.split(x, [1, -1]), tf.pad(x, [[1, 2], [2, 0]], "REFLECT")],
        "slice": lambda x: [x[::-2, None, 1], tf.slice(x, [1, 1], [2, -1]), tf.gather(x, ids, axis=1)],
        "index": lambda x: [tf.gather_nd(x, ids[:, None]), tf.scatter_nd(ids[:, None], x, [6, 4])],
        "reduce": lambda x: [f(x, 0) for f in (tf.reduce_prod, tf.reduce_max, tf.reduce_min, tf.argmax, tf.argmin)],
        "flags": lambda x: [tf.reduce_any(x > 2, 1), tf.reduce_all(x > -2, 1), tf.cumsum(x, 1, True, True)],
        "sort": lambda x: [*tf.math.top_k(x, 2), *tf.unique(tf.round(x[0])), tf.one_hot(tf.argmax(x, 1), 4)],
        "segments": lambda x: [tf.math.unsorted_segment_sum(x, ids, 4), tf.math.segment_sum(x, [0, 0, 1, 1, 2])],
        "make": lambda x: [tf.range(x[0, 0], 5.0), tf.fill([2], x[0, 0]), tf.linalg.diag(x), tf.cast(x, tf.int32)],
        "blocks": lambda x: [tf.nn.depth_to_space(x[None, None], 2), tf.space_to_batch(x[None], [2], [[1, 0]])],
        "RFFT2D": lambda x: tf.abs(tf.signal.rfft(x, [8])),
        "NON_MAX_SUPPRESSION_V5": lambda x: tf.image.non_max_suppression_with_scores(x, x[:, 0], 4, 0.1, -1.0, 0.5),
        "NON_MAX_SUPPRESSION_V4": lambda x: tf.image.non_max_suppression_padded(x, x[:, 0], 4, 0.1, -1.0, True),
        "FAKE_QUANT": lambda x: tf.quantization.fake_quant_with_min_max_args(x, -2, 2),
        "IF": lambda x: [tf.cond(x[0, 0] > limit, lambda: x * 2, lambda: tf.sin(x)) for limit in (-9, 9)],
        "WHILE": lambda x: tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.sin(y) + x), (0, x)),
    }
    for name, function in groups.items():
        yield from each(name, function, [[5, 4]])
    yield from each("GATHER", lambda at: tf.gather(table, at + 3), [tf.TensorSpec([4], tf.int32)], "dynamic")


def state() -> Iterator[Case]:
    owner = tf.Module()
    owner.total = tf.Variable([1.0, 2.0])

    def accumulate(x: Any) -> Any:
        before = owner.total * 2
        owner.total.assign_add(x)
        return before, owner.total * 3

    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [tf.function(tf.math.erf).get_concrete_function(tf.TensorSpec([5]))], owner
    )
    converter.target_spec.supported_ops = [tf.lite.OpsSet.SELECT_TF_OPS]
    values = sample([5])
    # LiteRT's package cannot run TensorFlow's ops, so TensorFlow answers.
    yield case("FlexErf", "model.tflite", converter.convert(), {"x": values}, {"Identity": tf.math.erf(values).numpy()})
    yield from run("ASSIGN_VARIABLE", convert(accumulate, [[2]], "float32", owner))


def cases() -> Iterator[Case]:
    for family in (layers, maths, others, state):
        yield from family()
