"""Writes assets/tflite.txt from the FlatBuffer schema in the installed TensorFlow.

Usage: python scripts/make_tflite_table.py    (needs tensorflow)
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

TABLE = Path(__file__).resolve().parent.parent / "assets" / "tflite.txt"
UNIONS = ("BuiltinOptions", "BuiltinOptions2")

# The Python schema stores an enum as a bare integer, so which enum a field holds has to be told here.
ENUM_OF_FIELD = {
    "algorithm": "RngAlgorithm",
    "combiner": "CombinerType",
    "compare_type": "StablehloComparisonType",
    "comparison_direction": "StablehloComparisonDirection",
    "composite_attributes_format": "CustomOptionsFormat",
    "fused_activation_function": "ActivationFunctionType",
    "kernel_type": "LSTMKernelType",
    "mode": "MirrorPadMode",
    "padding": "Padding",
    "reduce_function": "ReduceWindowFunction",
    "type": "LSHProjectionType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
}


def members(enum: str) -> dict[int, str]:
    return {number: name for name, number in vars(getattr(schema, enum)).items() if isinstance(number, int)}


def snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def enum_of(field: str, kind: str) -> str:
    if kind == "int8" and field not in ENUM_OF_FIELD and field.endswith(("_type", "_dtype")):
        return "TensorType"
    return "" if kind.startswith("[") else ENUM_OF_FIELD.get(field, "")


def fields(table: str) -> Iterator[tuple[str, int, str, str, str]]:
    """Each field's name, slot, kind, default and enum, read off the accessors that flatc generated."""
    for name, accessor in vars(getattr(schema, table)).items():
        if not hasattr(schema, f"{table}Add{name}"):
            continue
        source = inspect.getsource(accessor)
        offset = int(re.findall(r"Offset\((\d+)\)", source)[0])
        scalars = re.findall(r"_tab\.Get\(flatbuffers\.number_types\.(\w+)Flags", source)
        kind = scalars[0].lower() if scalars else "string"
        default = re.findall(r"return (\S+)", source)[-1]
        if "_tab.Vector(" in source:
            kind, default = f"[{kind}]", ""
        default = {"False": "0", "True": "1", "None": ""}.get(default, default)
        yield snake_case(name), offset // 2 - 2, kind, default, enum_of(snake_case(name), kind)


def main() -> None:
    tables = {name: list(fields(name)) for union in UNIONS for number, name in members(union).items() if number}
    enums = {"BuiltinOperator", "TensorType", *UNIONS} | {field[4] for table in tables.values() for field in table}
    lines = [
        f"# From TensorFlow {tf.__version__}. Written by scripts/make_tflite_table.py.",
        "# enum NAME number=member ...",
        "# table NAME field:slot:kind:default:enum ...",
    ]
    for enum in sorted(enums - {""}):
        lines.append(" ".join(["enum", enum, *(f"{number}={name}" for number, name in members(enum).items())]))
    for name, table in sorted(tables.items()):
        if table:
            lines.append(" ".join(["table", name, *(":".join(map(str, field)) for field in table)]))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
