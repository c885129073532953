#!/usr/bin/env python3
"""Checks that NumPy loads the .npy file of every dtype with the values that were stored. Needs numpy and ml_dtypes.

    scripts/check_npy.py target/release/tftui

Each tensor is random bytes, so subnormals, infinities and NaNs are all among its values.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

SHAPE = (4, 8, 16)
SLICES = {"...": np.s_[...], "1,::-3,2:9": np.s_[1, ::-3, 2:9], "-1,0,0": np.s_[-1, 0, 0], "0:0": np.s_[0:0]}

SAME_NAME = [
    *["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"],
    *["complex64", "complex128"],
]
NARROW = [
    *["bfloat16", "float8_e5m2", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e4m3b11fnuz", "float8_e5m2fnuz"],
    *["float4_e2m1fn", "int4", "uint4", "int2", "uint2"],
]
# TensorFlow's name for a dtype, and the type that reads its bytes.
DTYPES: dict[str, Any] = {
    "half": np.float16,
    "float": np.float32,
    "double": np.float64,
    **{name: np.dtype(name) for name in SAME_NAME},
    **{f"q{name}": np.dtype(name) for name in ["int8", "uint8", "int16", "uint16", "int32"]},
    **{name: getattr(ml_dtypes, name) for name in NARROW},
}
USED_BITS = {"bool": 1, "float4_e2m1fn": 4, "int4": 4, "uint4": 4, "int2": 2, "uint2": 2}


def quoted(content: bytes) -> str:
    return '"' + "".join(f"\\x{byte:02x}" for byte in content) + '"'


def constant(name: str, values: str) -> str:
    shape = " ".join(f"dim {{ size: {size} }}" for size in SHAPE)
    tensor = f"tensor {{ dtype: DT_{name.upper()} tensor_shape {{ {shape} }} {values} }}"
    return f'node {{ name: "{name}" op: "Const" attr {{ key: "value" value {{ {tensor} }} }} }}\n'


def samples() -> dict[str, tuple[Any, str]]:
    """For each dtype, an array and the same values in a TensorProto's text."""
    random, count, found = np.random.default_rng(0), int(np.prod(SHAPE)), {}
    for name, dtype in DTYPES.items():
        stored = random.integers(0, 1 << USED_BITS.get(name, 8), count * np.dtype(dtype).itemsize, np.uint8)
        found[name] = stored.view(dtype).reshape(SHAPE), f"tensor_content: {quoted(stored.tobytes())}"
    strings = [random.bytes(index % 7).rstrip(b"\0") for index in range(count)]
    found["string"] = np.array(strings).reshape(SHAPE), " ".join(f"string_val: {quoted(text)}" for text in strings)
    return found


def main() -> None:
    arrays = samples()
    with tempfile.TemporaryDirectory() as folder:
        model, saved = Path(folder, "model.pbtxt"), Path(folder, "saved.npy")
        model.write_text("".join(constant(name, text) for name, (_, text) in arrays.items()))
        for name, (array, _) in arrays.items():
            for text, part in SLICES.items():
                command = [sys.argv[1], "tensor", str(model), name, "--slice", text, "-o", str(saved), "--force"]
                subprocess.run(command, check=True, capture_output=True)
                loaded, expected = np.load(saved), np.asarray(array[part])
                if name in NARROW:
                    with np.errstate(invalid="ignore"):
                        loaded, expected = loaded.astype(np.float64), expected.astype(np.float64)
                np.testing.assert_array_equal(loaded, expected, f"{name}[{text}]", strict=name != "string")
            print(f"{name:20} loads as {np.load(saved).dtype}")


if __name__ == "__main__":
    main()
