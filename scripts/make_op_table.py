"""Writes assets/ops.pbtxt from the op registry of the installed TensorFlow.

Usage: python scripts/make_op_table.py    (needs tensorflow)
"""

from pathlib import Path

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session as c_api

TABLE = Path(__file__).resolve().parent.parent / "assets" / "ops.pbtxt"


def signature(op: op_def_pb2.OpDef) -> op_def_pb2.OpDef:
    """Keeps the facts that tftui uses (arguments, attributes, statefulness, removal) and none of the prose."""
    kept = op_def_pb2.OpDef(name=op.name, is_stateful=op.is_stateful)
    for source, target in ((op.input_arg, kept.input_arg), (op.output_arg, kept.output_arg)):
        for arg in source:
            target.add(
                name=arg.name,
                type=arg.type,
                type_attr=arg.type_attr,
                number_attr=arg.number_attr,
                type_list_attr=arg.type_list_attr,
                is_ref=arg.is_ref,
            )
    for attr in op.attr:
        default = attr.default_value if attr.HasField("default_value") else None
        kept.attr.add(
            name=attr.name,
            type=attr.type,
            default_value=default,
            has_minimum=attr.has_minimum,
            minimum=attr.minimum,
            allowed_values=attr.allowed_values if attr.HasField("allowed_values") else None,
        )
    if op.HasField("deprecation"):
        kept.deprecation.version = op.deprecation.version
    return kept


def main() -> None:
    registry = op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
    lines = [f"# One OpDef a line, from TensorFlow {tf.__version__}. Written by scripts/make_op_table.py."]
    for op in sorted(registry.op, key=lambda op: op.name):
        lines.append(text_format.MessageToString(signature(op), as_one_line=True, use_short_repeated_primitives=True))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
