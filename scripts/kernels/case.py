"""A case is a small model, its inputs, and the outputs that its own runtime gave. A module named FAMILY_cases.py
yields them from `cases()`.
"""

import base64
import math
from typing import Any

import numpy as np

Case = dict[str, Any]
# As a share of a tensor's largest value.
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "complex64": 2e-5}
RANDOM = np.random.default_rng(0)


def case(
    name: str,
    file: str,
    model: bytes,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    tolerance: float = 0.0,
    slack: float = 0.0,
) -> Case:
    """The first word of `name` is the op, of which `--record` keeps a few cases. `file` is a name such as
    model.tflite. `slack` is an absolute difference that is allowed too, as for quantised integers.
    """
    expected = {key: recorded(value) for key, value in outputs.items()}
    usual = max(TOLERANCES.get(tensor["dtype"], 1e-9) for tensor in expected.values())
    return {
        "name": name,
        "file": file,
        "model": base64.b64encode(model).decode(),
        "inputs": {key: recorded(value) for key, value in inputs.items()},
        "outputs": expected,
        "tolerance": max(tolerance, usual),
        "slack": slack,
    }


def recorded(value: Any) -> dict[str, Any]:
    """As `tftui run --json` prints a tensor."""
    array = np.asarray(value, dtype=object if isinstance(value, bytes) else None)
    dtype = "string" if array.dtype.kind in "OSU" else array.dtype.name
    if array.dtype.names:
        dtype, array = array.dtype.names[0], array[array.dtype.names[0]]
    flat = array.astype(np.float32) if dtype == "bfloat16" else array
    return {"dtype": dtype, "shape": list(array.shape), "values": [spelled(item) for item in flat.ravel().tolist()]}


def spelled(item: Any) -> Any:
    if isinstance(item, complex):
        return [spelled(item.real), spelled(item.imag)]
    if isinstance(item, float) and not math.isfinite(item):
        return str(item)
    if isinstance(item, bytes):
        try:
            return item.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(item).decode()}
    return item


def sample(shape: Any, dtype: str = "float32", low: float = -3, high: float = 3) -> Any:
    """Random values. Integers stop short of `high`."""
    if dtype == "string":
        words = [b"", b"a", b"bc", "\u00e9t\u00e9".encode(), b"a b"]
        return np.array(words, dtype=object)[RANDOM.integers(0, len(words), shape)]
    if dtype == "bool":
        return np.asarray(RANDOM.random(shape) < 0.5)
    if "int" in dtype:
        start = max(int(low), 0) if dtype.startswith("u") else int(low)
        return np.asarray(RANDOM.integers(start, int(high), shape)).astype(dtype)
    values = np.asarray(RANDOM.uniform(low, high, shape))
    if "complex" in dtype:
        values = np.asarray(values + 1j * RANDOM.uniform(low, high, shape))
    return values.astype(dtype)
