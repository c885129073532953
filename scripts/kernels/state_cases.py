"""TensorFlow's control flow, lists, variables, tables and fused recurrent ops."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from case import Case, sample
from graphs import graph, op, v1
from tensorflow.python.ops import list_ops


def branch(flag: bool) -> Any:
    x = tf.constant([1.0, 2.0])
    return tf.cond(
        tf.constant(flag), lambda: (x * 2, tf.constant(1)), lambda: (tf.cond(x[0] > 0, lambda: -x, lambda: x), 5)
    )


def switch(index: int) -> Any:
    x = tf.constant(3.0)
    return tf.switch_case(tf.constant(index), [lambda: x + 1, lambda: x * x, lambda: tf.constant(7.0)])


def nested_loops(count: int) -> Any:
    step = tf.constant(0.5)

    def outer(i: Any, total: Any, last: Any) -> Any:
        def inner(j: Any, value: Any) -> Any:
            return j + 1, tf.cond(j % 2 > 0, lambda: value * 1.5, lambda: value + step)

        return i + 1, tf.while_loop(lambda j, _: j < i, inner, [0, total])[1] + last, step * 3

    first = tf.while_loop(lambda i, *_: i < count, outer, [0, 1.0, 0.0])
    return first, tf.while_loop(lambda value: value < 100, lambda value: [value * 2], [first[1]])


def loop_in_branch(flag: bool) -> Any:
    return tf.cond(tf.constant(flag), lambda: nested_loops(3)[0][1], lambda: tf.constant(-1.0))


def call_in_branch(flag: bool) -> Any:
    constant = tf.function(lambda x: (tf.constant(4.0), x))
    return tf.cond(tf.constant(flag), lambda: constant(tf.constant(1.0))[0], lambda: constant(tf.constant(2.0))[1])


def scanned(count: int) -> Any:
    x = tf.constant(np.arange(count * 2, dtype=np.float32).reshape(count, 2))
    return tf.scan(lambda total, row: total * 0.5 + row, x, tf.zeros([2])), tf.map_fn(tf.reduce_sum, x)


def tensor_array() -> Any:
    array = tf.TensorArray(tf.float32, 1, dynamic_size=True, element_shape=[2], clear_after_read=False)
    array = array.write(2, [1.0, 2.0]).scatter([3, 0], [[3.0, 4.0], [5.0, 6.0]])
    uneven = tf.TensorArray(tf.int32, 2, infer_shape=False, clear_after_read=False).split([[1], [2], [3]], [1, 2])
    return array.stack(), array.size(), array.gather([3, 2]), array.read(1), uneven.concat(), uneven.read(1)


def variables() -> Any:
    table = v1.Variable(np.arange(8, dtype=np.float32).reshape(4, 2))
    steps: list[Callable[[], Any]] = [
        lambda: table.assign_add(tf.ones([4, 2])),
        lambda: table.assign_sub(tf.ones([4, 2]) * 3),
        lambda: v1.scatter_update(table, [1], [[9.0, 9.0]]),
        lambda: v1.scatter_add(table, [0, 0], [[1.0, 2.0], [3.0, 4.0]]),
        lambda: v1.scatter_nd_update(table, [[3, 1]], [-5.0]),
        lambda: table[2, :].assign([7.0, 8.0]),
    ]
    last = tf.no_op()
    for step in steps:
        with tf.control_dependencies([last]):
            last = tf.group(step())
    with tf.control_dependencies([last]):
        return (
            table.read_value(),
            tf.gather(table, [3, 0]),
            tf.gather_nd(table, [[1, 1]]),
            v1.is_variable_initialized(table),
        )


def counted_in_function() -> Any:
    counter = tf.Variable(2)

    @tf.function
    def count() -> Any:
        tf.while_loop(lambda i: i < 3, lambda i: [i + counter.assign_add(1) * 0 + 1], [0])
        return counter.assign(counter * 10)

    return count()


def generated() -> Any:
    generator = tf.random.Generator(state=tf.Variable(np.array([3, 0, 5])), alg="philox")
    with tf.control_dependencies([generator.normal([5])]):
        return generator.uniform([3])


def printed() -> Any:
    with tf.control_dependencies([tf.print("x is", tf.constant([1, 2]))]):
        return tf.constant(1.0) + 2


def flow() -> Iterator[Case]:
    builds: list[tuple[Callable[..., Any], list[Any]]] = [
        (branch, [True, False]),
        (switch, [1, 0, 9]),
        (nested_loops, [4, 0]),
        (loop_in_branch, [True, False]),
        (call_in_branch, [True, False]),
        (scanned, [3, 0]),
    ]
    for version, (toggle_flow, toggle_variables) in [
        (1, (v1.disable_control_flow_v2, v1.disable_resource_variables)),
        (2, (v1.enable_control_flow_v2, v1.enable_resource_variables)),
    ]:
        toggle_flow()
        toggle_variables()
        for build, arguments in builds:
            for argument in arguments:
                yield from graph(f"{build.__name__}_v{version} {argument}", partial(build, argument))
        yield from graph(f"tensor_array_v{version}", tensor_array)
        yield from graph(f"variables_v{version}", variables)
    yield from graph("counted_in_function", counted_in_function)
    yield from graph("generator", generated)
    yield from graph("PrintV2", printed)
    yield from op("EnsureShape", input=sample([2, 3]), shape=[None, 3])
    yield from op("CheckNumerics", tensor=sample([2]), message="m")
    yield from op("IdentityN", input=[sample([2]), sample([1], "string")])
    yield from op("PlaceholderWithDefault", input=sample([2]), shape=[None])


def tensor_list() -> Any:
    start = list_ops.tensor_list_push_back(list_ops.empty_tensor_list([2], tf.float32), [1.0, 2.0])
    longer = list_ops.tensor_list_set_item(tf.raw_ops.TensorListResize(input_handle=start, size=3), 2, [3.0, 4.0])
    shorter, last = list_ops.tensor_list_pop_back(longer, tf.float32)
    scattered = list_ops.tensor_list_scatter([[1.0], [2.0]], [2, 0], [1])
    stacks = [list_ops.tensor_list_stack(items, tf.float32) for items in (start, longer, shorter, scattered)]
    return stacks, last, list_ops.tensor_list_element_shape(start, tf.int32)


def fixed_table(keys: Any, values: Any, default: Any) -> Any:
    table = v1.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys[:3], values), default)
    return table.lookup(tf.constant(keys[::-1].reshape(2, 2))), table.size()


def table_made_in_function() -> Any:
    handle = tf.function(lambda: tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32, shared_name="t"))()
    fill = tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=["a", "b"], values=[1, 2])
    v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
    return tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=["b", "c"], default_value=-1)


def mutable_table(make: Callable[[], Any]) -> Any:
    table = make()
    with tf.control_dependencies(
        [table.insert(tf.constant([3, 4, 5], tf.int64), [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])]
    ):
        removed = table.remove(tf.constant([4], tf.int64))
    with tf.control_dependencies([removed]):
        return table.lookup(tf.constant([5, 4, 3], tf.int64)), table.size()


def tables() -> Iterator[Case]:
    words, numbers = np.array([b"a", b"", b"bc", b"d"], object), np.array([5, -1, 2**40, 7])
    yield from graph("HashTable words", partial(fixed_table, words, numbers[:3], -1))
    yield from graph("HashTable numbers", partial(fixed_table, numbers, words[:3], "?"))
    yield from graph("table_made_in_function", table_made_in_function)
    kinds = tf.lookup.experimental
    yield from graph(
        "MutableHashTable", partial(mutable_table, partial(kinds.MutableHashTable, tf.int64, tf.float32, [9.0, 8.0]))
    )
    yield from graph(
        "DenseHashTable",
        partial(mutable_table, partial(kinds.DenseHashTable, tf.int64, tf.float32, [9.0, 8.0], -1, -2)),
    )


def sequences() -> Iterator[Case]:
    for peephole, clip in itertools.product([False, True], [-1.0, 0.5]):
        cell: dict[str, Any] = {
            "w": sample([7, 16], "float32", -1, 1),
            "b": sample([16]),
            "use_peephole": peephole,
            "cell_clip": clip,
        }
        cell |= {name: sample([4]) for name in ["wci", "wcf", "wco"]} | {
            "cs_prev": sample([2, 4]),
            "h_prev": sample([2, 4]),
        }
        yield from op("LSTMBlockCell", x=sample([2, 3]), forget_bias=0.7, **cell)
        for name in ["BlockLSTM", "BlockLSTMV2"]:
            yield from op(name, seq_len_max=3, x=sample([3, 2, 3]), **cell)
    weights: dict[str, Any] = {"w_ru": sample([7, 8]), "w_c": sample([7, 4]), "b_ru": sample([8]), "b_c": sample([4])}
    yield from op("GRUBlockCell", x=sample([2, 3]), h_prev=sample([2, 4]), **weights)
    for merges, blank in itertools.product([True, False], [-1, 0]):
        yield from op(
            "CTCGreedyDecoder",
            inputs=sample([9, 3, 3]),
            sequence_length=[9, 4, 0],
            merge_repeated=merges,
            blank_index=blank,
        )
    for merges, width, _ in itertools.product([True, False], [2, 5, 100], range(4)):
        settings: dict[str, Any] = {"beam_width": width, "top_paths": 2, "merge_repeated": merges}
        yield from op("CTCBeamSearchDecoder", inputs=sample([12, 2, 4]), sequence_length=[12, 5], **settings)


def cases() -> Iterator[Case]:
    return itertools.chain(flow(), graph("tensor_list", tensor_list), tables(), sequences())
