"""TFLite's operators that today's converter rarely writes: recurrent cells, tables, and uint8. The files are built
from LiteRT's schema.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from case import Case, sample
from tflite_cases import run

BATCH, STEPS, DEPTH, UNITS = 2, 3, 5, 4
TANH = schema.ActivationFunctionType.TANH


class File:
    """A model of one subgraph."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model = schema.ModelT(version=3, subgraphs=[self.graph], buffers=[schema.BufferT()], operatorCodes=[])

    def tensor(self, shape: Any, dtype: str = "float32", scale: float = 0, zero: int = 0, **fields: Any) -> int:
        index, kind = len(self.graph.tensors), getattr(schema.TensorType, dtype.upper())
        levels = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero]) if scale else None
        self.graph.tensors.append(
            schema.TensorT(shape=shape, type=kind, name=f"t{index}", quantization=levels, **fields)
        )
        return index

    def input(self, *settings: Any) -> int:
        self.graph.inputs.append(self.tensor(*settings))
        return self.graph.inputs[-1]

    def output(self, *settings: Any) -> int:
        self.graph.outputs.append(self.tensor(*settings))
        return self.graph.outputs[-1]

    def constant(self, shape: Any, dtype: str, data: bytes, scale: float = 0, zero: int = 0) -> int:
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return self.tensor(shape, dtype, scale, zero, buffer=len(self.model.buffers) - 1)

    def weights(self, shape: Any, dtype: str = "float32", scale: float = 1 / 128, zero: int = 0) -> int:
        if dtype == "float32":
            return self.constant(shape, dtype, sample(shape, dtype, -1, 1).tobytes())
        return self.constant(shape, dtype, sample(shape, dtype, -127, 128).tobytes(), scale, zero)

    def state(self, *settings: Any) -> int:
        return self.tensor(*settings, isVariable=True)

    def add(self, op: str, inputs: list[int], outputs: list[int], options: str = "", **settings: Any) -> Any:
        code = getattr(schema.BuiltinOperator, op)
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes) - 1, inputs=inputs, outputs=outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**settings)
        self.graph.operators.append(operator)
        return operator

    def packed(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def lstm_weights(file: File, dtype: str, features: str, bias: tuple[Any, ...] = ()) -> list[int]:
    width = 3 if "projection" in features else UNITS
    inputs = [file.weights([UNITS, size], dtype) for size in (DEPTH, width) for _ in range(4)]
    inputs += [file.weights([UNITS], dtype) if "peepholes" in features else -1 for _ in range(3)]
    inputs += [file.weights([UNITS], *bias) for _ in range(4)]
    inputs += [file.weights([width, UNITS], dtype), file.weights([width])] if "projection" in features else [-1, -1]
    return [-1 if "coupled" in features and at in (0, 4, 8, 11) else tensor for at, tensor in enumerate(inputs)]


def lstms() -> Iterator[Case]:
    kinds = ["", "coupled peepholes", "projection norm peepholes"]
    for features, (dtype, asymmetric) in itertools.product(kinds, [("float32", 0), ("int8", 0), ("int8", 1)]):
        width = 3 if "projection" in features else UNITS
        settings = {"fusedActivationFunction": TANH, "cellClip": 0.8, "asymmetricQuantizeInputs": asymmetric}
        for op, options, steps in [
            ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM", [STEPS]),
            ("LSTM", "LSTM", []),
        ]:
            file = File()
            inputs = [file.input([BATCH, *steps, DEPTH]), *lstm_weights(file, dtype, features)]
            inputs += [file.state([BATCH, width]), file.state([BATCH, UNITS])]
            inputs += [file.weights([UNITS]) if "norm" in features else -1 for _ in range(4)]
            file.add(op, inputs, [file.output([BATCH, *steps, width])], options, projClip=0.9, **settings)
            yield from run(f"{op} {features} {dtype} {asymmetric}", file.packed())
    for merges in (False, True):
        file = File()
        inputs = [
            file.input([STEPS, BATCH, DEPTH]),
            *lstm_weights(file, "float32", ""),
            *lstm_weights(file, "float32", ""),
        ]
        inputs += [file.state([BATCH, UNITS]) for _ in range(4)] + [-1] * 9
        outputs = [file.output([STEPS, BATCH, UNITS]) for _ in range(2 - merges)]
        settings = {"fusedActivationFunction": TANH, "mergeOutputs": merges}
        file.add("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, "BidirectionalSequenceLSTM", **settings)
        yield from run(f"BIDIRECTIONAL_SEQUENCE_LSTM {merges}", file.packed())
    for features in ("", "coupled"):
        file, hidden = File(), ("int8", 1 / 140, -4)
        inputs = [
            file.input([BATCH, 9, DEPTH], "int8", 0.02, 3),
            *lstm_weights(file, "int8", features, ("int32", 1e-4)),
        ]
        inputs += [file.state([BATCH, UNITS], *hidden), file.state([BATCH, UNITS], "int16", 2**-11), -1, -1, -1, -1]
        outputs, settings = [file.output([BATCH, 9, UNITS], *hidden)], {"fusedActivationFunction": TANH, "cellClip": 10}
        operator = file.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, "UnidirectionalSequenceLSTM", **settings)
        operator.intermediates = [file.tensor([0], *hidden) for _ in range(5)]
        yield from run(f"UNIDIRECTIONAL_SEQUENCE_LSTM/integer {features}", file.packed(), 1)


def simple_cells() -> Iterator[Case]:
    for dtype in ("float32", "int8"):
        for op, options, steps in [("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", [STEPS]), ("RNN", "RNN", [])]:
            file = File()
            inputs = [file.input([BATCH, *steps, DEPTH]), *(file.weights([UNITS, n], dtype) for n in (DEPTH, UNITS))]
            inputs += [file.weights([UNITS]), file.state([BATCH, UNITS])]
            file.add(op, inputs, [file.output([BATCH, *steps, UNITS])], options, fusedActivationFunction=TANH)
            yield from run(f"{op} {dtype}", file.packed())
        file = File()
        inputs = [
            file.input([BATCH, DEPTH]),
            file.weights([2 * UNITS, DEPTH], dtype),
            file.weights([2 * UNITS, 3], dtype),
        ]
        inputs += [file.weights([UNITS]), file.state([BATCH, 6 * UNITS])]
        # The second finds what the first left in their state.
        for _ in range(2):
            file.add("SVDF", inputs, [file.output([BATCH, UNITS])], "SVDF", rank=2, fusedActivationFunction=1)
        yield from run(f"SVDF {dtype}", file.packed())
    file = File()
    inputs = [file.input([BATCH, DEPTH], "int8", 0.02, 3), file.weights([2 * UNITS, DEPTH], "int8")]
    inputs += [file.weights([2 * UNITS, 3], "int16"), file.weights([UNITS], "int32", 0.001 / 128)]
    inputs += [file.state([BATCH, 6 * UNITS], "int16", 0.001)]
    file.add("SVDF", inputs, [file.output([BATCH, UNITS], "int8", 0.05, -9)], "SVDF", rank=2, fusedActivationFunction=1)
    yield from run("SVDF integer", file.packed())


def unsigned() -> Iterator[Case]:
    window = {"strideW": 2, "strideH": 1, "fusedActivationFunction": 3}
    layers: list[tuple[str, str, list[int], dict[str, Any]]] = [
        ("CONV_2D", "Conv2D", [4, 3, 3, 4], window),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", [1, 3, 3, 4], window | {"depthMultiplier": 1}),
        ("FULLY_CONNECTED", "FullyConnected", [4, 4], {}),
    ]
    for op, options, shape, settings in layers:
        file = File()
        inputs = [file.input([1, 6, 6, 4], "uint8", 0.02, 120), file.weights(shape, "uint8", 0.01, 60)]
        inputs.append(file.weights([4], "int32", 0.02 * 0.01))
        file.add(op, inputs, [file.output([1, 6, 3, 4], "uint8", 0.031, 30)], options, **settings)
        yield from run(f"{op} uint8", file.packed())


def tables() -> Iterator[Case]:
    file, kinds = File(), schema.TensorType
    table, keys = file.tensor([1], "resource"), file.constant([2], "string", strings(b"a", b"bc"))
    file.add("HASHTABLE", [], [table], "Hashtable", tableId=7, keyDtype=kinds.STRING, valueDtype=kinds.INT64)
    file.add("HASHTABLE_IMPORT", [table, keys, file.constant([2], "int64", np.array([4, 5]).tobytes())], [])
    wanted, default = file.constant([2], "string", strings(b"bc", b"z")), np.array([-1]).tobytes()
    file.add("HASHTABLE_FIND", [table, wanted, file.constant([1], "int64", default)], [file.output([2], "int64")])
    file.add("HASHTABLE_SIZE", [table], [file.output([1], "int64")])
    yield from run("HASHTABLE_FIND", file.packed())
    file = File()
    file.add("EMBEDDING_LOOKUP", [file.input([3], "int32"), file.weights([4, 2], "int8")], [file.output([3, 2])])
    yield from run("EMBEDDING_LOOKUP", file.packed(), feeds=[np.array([3, 0, 3], np.int32)])


def strings(*items: bytes) -> bytes:
    offsets = np.cumsum([4 * (len(items) + 2), *map(len, items)])
    return np.array([len(items), *offsets], np.int32).tobytes() + b"".join(items)


def cases() -> Iterator[Case]:
    for family in (lstms, simple_cells, unsigned, tables):
        yield from family()
