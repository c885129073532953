"""Writes assets/tflite_versions.txt: the versions of each built-in operator that the installed LiteRT has a kernel for.

LiteRT does not list them, so this asks it to load a model with each operator code at each version.

Usage: python scripts/make_tflite_versions.py    (needs ai-edge-litert)
"""

from importlib.metadata import version as installed
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

TABLE = Path(__file__).resolve().parent.parent / "assets" / "tflite_versions.txt"
VERSIONS = range(1, 40)


def loads(code: int, version: int) -> bool:
    """An operator's code is resolved even if no operator uses it."""
    operator = schema.OperatorCodeT()
    operator.builtinCode, operator.deprecatedBuiltinCode, operator.version = code, min(code, 127), version
    graph = schema.SubGraphT()
    graph.tensors, graph.inputs, graph.outputs, graph.operators = [], [], [], []
    model = schema.ModelT()
    model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [operator], [graph], [schema.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    try:
        Interpreter(model_content=bytes(builder.Output()))
    except ValueError:
        return False
    return True


def main() -> None:
    codes = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}
    lines = [
        f"# LiteRT {installed('ai-edge-litert')}",
        "# An operator's code and name, and the versions with a kernel. Written by scripts/make_tflite_versions.py.",
    ]
    for code, name in sorted(codes.items()):
        if code != schema.BuiltinOperator.CUSTOM:
            lines.append(" ".join([str(code), name, *(str(version) for version in VERSIONS if loads(code, version))]))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
