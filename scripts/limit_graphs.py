"""Writes text graphs of any size or depth for check_limits.py."""

from collections.abc import Sequence

FLOAT, INT = "type: DT_FLOAT", "type: DT_INT32"


def node(name: str, op: str, *inputs: str, **attrs: str) -> str:
    links = "".join(f' input: "{source}"' for source in inputs)
    settings = "".join(f' attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items())
    return f'node {{ name: "{name}" op: "{op}"{links}{settings} }}\n'


def dims(sizes: Sequence[int]) -> str:
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


def placeholder(name: str, *sizes: int) -> str:
    return node(name, "Placeholder", dtype=FLOAT, shape=f"shape {{ {dims(sizes)} }}")


def constant(name: str, dtype: str, sizes: Sequence[int], values: str) -> str:
    """If `values` are too few, the last fills the rest."""
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims(sizes)} }} {values} }}"
    return node(name, "Const", dtype=f"type: {dtype}", value=tensor)


def integers(name: str, *values: int) -> str:
    return constant(name, "DT_INT32", [len(values)], f"int_val: {list(values)}")


def integer(name: str, value: int) -> str:
    return constant(name, "DT_INT32", [], f"int_val: {value}")


def negation(*sizes: int) -> str:
    return placeholder("x", *sizes) + node("y", "Neg", "x", T=FLOAT)


def nested_blocks(depth: int) -> str:
    """A node whose attribute is a function with such an attribute, and so on."""
    blocks = ['node { name: "y" op: "NoOp" ']
    blocks += [['attr { key: "_f" ', "value { ", 'func { name: "f" '][level % 3] for level in range(depth - 1)]
    return "".join(blocks) + "}" * depth


def function(name: str, body: str, result: str) -> str:
    signature = f'signature {{ name: "{name}" input_arg {{ name: "x" {FLOAT} }} output_arg {{ name: "y" {FLOAT} }} }}'
    return f'function {{ {signature} {body.replace("node {", "node_def {")} ret {{ key: "y" value: "{result}" }} }}\n'


def call(name: str, callee: str, source: str) -> str:
    types = f"list {{ {FLOAT} }}"
    return node(name, "PartitionedCall", source, Tin=types, Tout=types, f=f'func {{ name: "{callee}" }}')


def calls(depth: int, twice: bool = False, recursive: bool = False) -> str:
    """`y` calls a function that calls the next, `depth` deep. The last doubles its argument, or calls the first."""
    functions = []
    for level in range(1, depth):
        body = call("a", f"f{level + 1}", "x") + (call("b", f"f{level + 1}", "a:output:0") if twice else "")
        functions.append(function(f"f{level}", body, "b:output:0" if twice else "a:output:0"))
    last = (call("a", "f1", "x"), "a:output:0") if recursive else (node("a", "AddV2", "x", "x", T=FLOAT), "a:z:0")
    functions.append(function(f"f{depth}", *last))
    return placeholder("x", 2) + call("y", "f1", "x") + f"library {{ {''.join(functions)} }}"


def loops(turns: int, depth: int = 1) -> str:
    """`y` counts to `turns` in the innermost of `depth` loops. Each of the others goes round once."""
    parts = [integer("zero", 0), integer("one0", 1), integer("end0", turns)]
    for level in range(1, depth + 1):
        at, frame = f"loop{level}/", f's: "loop{level}"'
        start = f"loop{level - 1}/body" if level > 1 else "zero"
        parts += [
            node(f"one{level}", "Enter", f"one{level - 1}", T=INT, frame_name=frame, is_constant="b: true"),
            node(f"end{level}", "Enter", f"end{level - 1}", T=INT, frame_name=frame, is_constant="b: true"),
            node(at + "enter", "Enter", start, T=INT, frame_name=frame),
            node(at + "merge", "Merge", at + "enter", at + "next", T=INT, N="i: 2"),
            node(at + "less", "Less", at + "merge", f"end{level}", T=INT),
            node(at + "cond", "LoopCond", at + "less"),
            node(at + "switch", "Switch", at + "merge", at + "cond", T=INT),
            node(at + "body", "Identity", at + "switch:1", T=INT),
            node(at + "next", "NextIteration", f"loop{level + 1}/exit" if level < depth else "add", T=INT),
            node(at + "exit", "Exit", at + "switch", T=INT),
        ]
    parts += [node("add", "AddV2", f"loop{depth}/body", f"one{depth}", T=INT)]
    return "".join(parts) + node("y", "Identity", "loop1/exit", T=INT)


def slow_loop() -> str:
    """Each of its million turns reads 16 MiB."""
    work = [
        integers("sizes", 4 << 20),
        node("inner_sizes", "Enter", "sizes", T=INT, frame_name='s: "loop1"', is_constant="b: true"),
        node("fill", "Fill", "inner_sizes", "loop1/body", T=INT),
        node("axis", "Sub", "one1", "one1", T=INT),
        node("largest", "Max", "fill", "axis", T=INT),
    ]
    return loops(1_000_000).replace('"AddV2" input: "loop1/body"', '"AddV2" input: "largest"') + "".join(work)


def shifting_loop(count: int) -> str:
    """Each of `count` variables takes the next one's value, so a longer vector takes as many rounds to reach `y`."""
    names, frame = ["y", *(f"merge{index}" for index in range(1, count)), "longer"], 's: "loop"'
    parts = [placeholder("start", 2), placeholder("other", 3)]
    parts += [node("longer", "Enter", "other", T=FLOAT, frame_name=frame, is_constant="b: true")]
    for index in range(count):
        parts += [
            node(f"enter{index}", "Enter", "start", T=FLOAT, frame_name=frame),
            node(names[index], "Merge", f"enter{index}", f"next{index}", T=FLOAT, N="i: 2"),
            node(f"next{index}", "NextIteration", names[index + 1], T=FLOAT),
        ]
    return "".join(parts)


def chain(nodes: int) -> str:
    """From `x` to `y`, with `nodes` nodes in all."""
    names = ["x", *(f"n{index}" for index in range(nodes - 2)), "y"]
    links = zip(names[1:], names, strict=False)
    return placeholder("x", 3, 5) + "".join(node(name, "Neg", source, T=FLOAT) for name, source in links)


def largest_of_fill(*sizes: int) -> str:
    """`y` is 7, and takes a tensor of these sizes to compute. It depends on `x`, so that nothing can fold it."""
    parts = [placeholder("x"), constant("seven", "DT_FLOAT", [], "float_val: 7"), integers("sizes", *sizes)]
    parts += [node("value", "Maximum", "x", "seven", T=FLOAT), node("fill", "Fill", "sizes", "value", T=FLOAT)]
    return "".join(parts) + integers("axes", *range(len(sizes))) + node("y", "Max", "fill", "axes", T=FLOAT)


def guarded_check(count: int) -> str:
    """A CheckNumerics with `count` control inputs and as many consumers, which `y` adds up."""
    guards, users = ([f"{kind}{index}" for index in range(count)] for kind in ("guard", "user"))
    parts = [placeholder("x", 2), *(node(name, "Neg", "x", T=FLOAT) for name in guards)]
    parts += [node("check", "CheckNumerics", "x", *(f"^{name}" for name in guards), T=FLOAT, message='s: ""')]
    parts += [node(name, "Abs", "check", T=FLOAT) for name in users]
    return "".join(parts) + node("y", "AddN", *users, T=FLOAT, N=f"i: {count}")


def product(rows: int, values: str) -> str:
    """`y` is `x` times the weights `w`, of which 256 rows take a mebibyte."""
    weights = constant("w", "DT_FLOAT", [rows, 1024], values)
    return placeholder("x", 1, rows) + weights + node("y", "MatMul", "x", "w", T=FLOAT)


def tables(depth: int) -> str:
    """`y` looks up a table whose values are looked up in another, `depth` tables in all. Each maps 1 to 1."""
    parts, values = [integers("keys", 1)], "keys"
    for level in range(depth):
        table, found = f"table{level}", "y" if level == depth - 1 else f"found{level}"
        parts += [
            node(table, "HashTableV2", key_dtype=INT, value_dtype=INT, shared_name=f's: "{table}"'),
            node(f"fill{level}", "LookupTableImportV2", table, "keys", values, Tin=INT, Tout=INT),
            node(found, "LookupTableFindV2", table, "keys", "default", Tin=INT, Tout=INT),
        ]
        values = found
    return integer("default", 0) + "".join(parts)


def conflict_behind_a_call(nodes: int) -> str:
    """`sum` adds a vector of 3 to the 2 that a call gives. The main graph has `nodes` nodes."""
    padding = "".join(node(f"n{index}", "NoOp") for index in range(nodes - 4))
    return padding + placeholder("other", 3) + node("sum", "AddV2", "y", "other", T=FLOAT) + calls(1)


def scaled_images(count: int) -> str:
    """`y` adds up `count` images, whose pixels it first divides by 255."""
    parts = [constant("most", "DT_FLOAT", [], "float_val: 255")]
    for index in range(count):
        parts += [placeholder(f"x{index:03}", 1, 32, 32, 3)]
        parts += [node(f"scaled{index}", "RealDiv", f"x{index:03}", "most", T=FLOAT)]
    return "".join(parts) + node("y", "AddN", *(f"scaled{index}" for index in range(count)), T=FLOAT, N=f"i: {count}")
