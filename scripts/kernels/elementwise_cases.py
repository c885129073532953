"""TensorFlow's element-wise maths, comparisons and casts."""

import itertools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from case import Case, sample
from graphs import COMPLEX, FLOATS, INTEGERS, graph, op

SMOOTH = "Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sin Cos Tanh"
REAL = "Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erf Erfc Lgamma Sigmoid Floor Ceil Rint IsNan IsInf IsFinite"
ACTIVATIONS = "Relu Relu6 Softplus Softsign Elu Selu LeakyRelu"
ARITHMETIC = "Add AddV2 Sub Mul SquaredDifference Maximum Minimum Less LessEqual Greater GreaterEqual Equal NotEqual"
DIVISIONS = "Div RealDiv TruncateDiv FloorDiv Mod TruncateMod FloorMod"
SHAPES = [([], []), ([3], []), ([], [2, 3]), ([2, 1, 3], [4, 1]), ([2, 3, 4], [4]), ([1, 3], [2, 1]), ([0, 3], [3])]
SHAPES += [([2, 3, 4], [2, 1, 4]), ([600], [1]), ([1, 1], [3])]
EDGES = np.array([0, 0.5, -0.5, 1.5, 2.5, 1, -1, 7, -20, np.nan], np.float32)


def unary() -> Iterator[Case]:
    for name in f"Neg Abs Sign Square Round {SMOOTH} {REAL}".split():
        for dtype in FLOATS[:3]:
            yield from op(name, x=sample([2, 5], dtype), may_fail=True)
        yield from op(name, x=EDGES[:-1] if name == "Sign" else EDGES)
    for name, dtype in itertools.product("Neg Abs Sign Square Invert".split(), INTEGERS):
        yield from op(name, x=sample([7], dtype, -100, 100), may_fail=True)
    for name, dtype in itertools.product(f"Neg Sign Square ComplexAbs {SMOOTH}".split(), COMPLEX[:1]):
        yield from op(name, x=sample([5], dtype))
    for name, dtype in itertools.product(ACTIVATIONS.split(), FLOATS):
        yield from op(name, features=sample([2, 5], dtype, -8, 8), may_fail=True)
    yield from op("Softplus", features=np.array([-200, -30, 30, 200], np.float32))
    yield from op("Relu", features=sample([6], "int32"))
    yield from op("LeakyRelu", features=sample([6]), alpha=1.5)
    yield from op("LogicalNot", x=sample([6], "bool"))
    for name in "Real Imag Angle Conj".split():
        yield from op(name, input=sample([4], "complex64"))
    yield from op("Complex", real=sample([2, 3]), imag=sample([3]))


def binary() -> Iterator[Case]:
    dtypes = [*FLOATS[:3], "int32", "int64", "uint8", "uint64", "complex64"]
    for name, dtype in itertools.product(ARITHMETIC.split(), dtypes):
        yield from op(name, x=sample([2, 3], dtype, -30, 30), y=sample([3], dtype, -30, 30), may_fail=True)
    for name, dtype in itertools.product(DIVISIONS.split(), dtypes):
        divisors = np.array([2, 3, 7] if dtype.startswith("u") else [2, -3, -7]).astype(dtype)
        yield from op(name, x=sample([4, 3], dtype, -30, 30), y=divisors, may_fail=True)
    for name, (left, right) in itertools.product(["Sub", "Mul", "Less"], SHAPES):
        yield from op(name, x=sample(left), y=sample(right))
    for name in "Maximum Minimum DivNoNan MulNoNan Xlogy Xlog1py Xdivy Pow RealDiv NotEqual".split():
        yield from op(name, x=EDGES[[0, 1, 2, 5, 9], None], y=EDGES[[0, 3, 6, 9]])
    yield from op("Atan2", y=sample([8]), x=sample([8]))
    yield from op("Pow", x=sample([8], "int32", -5, 5), y=sample([8], "int32", 0, 20))
    for name, dtype in itertools.product("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift".split(), INTEGERS):
        yield from op(name, x=sample([9], dtype, -100, 100), y=sample([9], dtype, -2, 70))
    for name in "LogicalAnd LogicalOr Equal".split():
        yield from op(name, x=sample([3, 4], "bool"), y=sample([4], "bool"))
    for name in "Equal NotEqual".split():
        yield from op(name, x=sample([3, 4], "string"), y=sample([4], "string"))
        yield from op(name, x=sample([3]), y=sample([4]), incompatible_shape_error=False)
    yield from graph("ApproximateEqual", lambda: tf.raw_ops.ApproximateEqual(x=EDGES, y=-EDGES, tolerance=2.0))


def others() -> Iterator[Case]:
    every = [*FLOATS, *INTEGERS, *COMPLEX, "bool"]
    for source, target in itertools.product(every, every):
        yield from op("Cast", x=sample([6], source, 0 if target.startswith("u") else -99, 99), DstT=target)
    yield from op("Cast", x=np.array([2**63 + 2**20, 300], np.uint64), DstT="float64")
    yield from op("Cast", x=np.arange(-600, 600, dtype=np.int64), DstT="int8")
    yield from op("AddN", inputs=[sample([2, 3]) for _ in range(3)])
    for layout, shape in itertools.product(["NHWC", "NCHW"], [[2, 3], [2, 3, 4, 3], [2, 3, 3]]):
        yield from op("BiasAdd", value=sample(shape), bias=sample([3]), data_format=layout)
    yield from op("ClipByValue", t=sample([9]), clip_value_min=-1.0, clip_value_max=2.0)
    for dtype, shape in itertools.product(["float32", "string", "int8"], [[], [3], [3, 2]]):
        yield from op("Select", condition=sample(shape, "bool"), x=sample([3, 2], dtype), y=sample([3, 2], dtype))
    for left, right in SHAPES:
        yield from op("SelectV2", condition=sample(left, "bool"), t=sample(right), e=sample([]))
        yield from op("SelectV2", condition=sample(right, "bool"), t=sample([]), e=sample(left))


def cases() -> Iterator[Case]:
    return itertools.chain(unary(), binary(), others())
