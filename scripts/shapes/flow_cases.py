"""Loops, branches, calls, variables and input pipelines. Each is built with TF1 and with TF2 control flow."""

from functools import partial
from typing import Any

import tensorflow as tf
from inputs import Case, f, fed, i, w, with_gradients

v1 = tf.compat.v1


def loop(body: Any, *state: Any, invariant: Any = None) -> Any:
    """Three iterations, in which the state may take any shape unless `invariant` says otherwise."""
    shapes = [tf.TensorShape([])] + [tf.TensorShape(invariant)] * len(state)
    return tf.while_loop(lambda n, *_: n < 3, lambda n, *rest: [n + 1, *body(n, *rest)], [0, *state], shapes)[1:]


def recurrent() -> Any:
    steps = tf.transpose(f(2, 5, 3, keep=1), [1, 0, 2])
    count = tf.shape(steps)[0]
    inputs = tf.TensorArray(tf.float32, count).unstack(steps)

    def step(n: Any, state: Any, outputs: Any) -> Any:
        state = tf.tanh(tf.concat([inputs.read(n), state], 1) @ w(7, 4))
        return n + 1, state, outputs.write(n, state)

    start = [0, tf.zeros([tf.shape(steps)[1], 4]), tf.TensorArray(tf.float32, count)]
    shapes = [tf.TensorShape([]), tf.TensorShape([None, 4]), tf.TensorShape(None)]
    return tf.while_loop(lambda n, *_: n < count, step, start, shapes)[2].stack()


def uneven_array() -> Any:
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, clear_after_read=False)
    array = array.write(0, f(2, 3)).write(1, f(4, 3))
    return array.read(0), array.read(1), array.concat(), tf.zeros([array.size()])


def variables(is_resource: bool, optimizer: Any) -> Any:
    table, kernel = (v1.Variable(w(*sizes), use_resource=is_resource) for sizes in ((6, 4), (4, 2)))
    return optimizer(0.1).minimize(tf.reduce_sum(tf.gather(table, i(3)) @ kernel), var_list=[table, kernel])


def captured() -> Any:
    kernel = v1.Variable(w(3, 4), use_resource=True)
    inner = tf.function(lambda x: x @ kernel, input_signature=[tf.TensorSpec(None)])
    return tf.function(lambda x, y: (inner(x), inner(y)))(f(2, 3), f(5, 3))


def queue() -> Any:
    pending = tf.queue.PaddingFIFOQueue(9, [tf.float32, tf.int32], [[None, 3], []])
    with tf.control_dependencies([pending.enqueue_many([f(6, 2, 3), i(6)])]):
        return pending.dequeue(), pending.dequeue_many(2), pending.dequeue_up_to(2)


def dataset() -> Any:
    batches = tf.data.Dataset.range(9).map(lambda n: tf.fill([2], n)).batch(4)
    return v1.data.make_one_shot_iterator(batches).get_next()


def partitioned() -> Any:
    name = v1.get_default_graph().unique_name("parts").replace("/", "_")
    return v1.train.Saver([v1.get_variable(name, [7, 3], partitioner=v1.fixed_size_partitioner(2))])


OPTIMIZERS = (v1.train.AdamOptimizer, v1.train.RMSPropOptimizer, v1.train.FtrlOptimizer, v1.train.AdagradOptimizer)

CASES: list[Case] = [
    lambda: loop(lambda n, x: [x * 2], f(2, 3)),
    lambda: loop(lambda n, x: [tf.concat([x, x], 1)], f(2, 3)),
    lambda: loop(lambda n, x: [x[None]], f(2, 3)),
    lambda: loop(lambda n, x: [tf.zeros([n, 3])], f(0, 3)),
    lambda: loop(lambda n, a, b, c: [b, c, tf.concat([c, c], 0)], f(2, 3), f(2, 3), f(2, 3)),
    lambda: loop(lambda n, x: loop(lambda m, y: [tf.pad(y, [[0, 0], [0, 1]])], x), f(2, 3)),
    lambda: tf.zeros(loop(lambda n, size: [size + [0, 1]], tf.constant([2, 3]))[0]),
    lambda: loop(lambda n, x: [tf.cond(n > 0, lambda: x[1:], lambda: x)], f(5, 3)),
    with_gradients(recurrent),
    with_gradients(lambda: tf.map_fn(lambda row: row[:2] * 2, f(4, 3, keep=1))),
    lambda: tf.scan(lambda total, row: total + row, f(4, 3, keep=2)),
    uneven_array,
    with_gradients(lambda: tf.cond(fed(True), partial(tf.tile, x := f(2, 3), [1, 2]), partial(tf.square, x))),
    lambda: tf.cond(tf.rank(x := f(2, 3)) > 2, lambda: x[0], lambda: x[None]),
    lambda: tf.cond(v1.placeholder_with_default(False, []), partial(tf.identity, f(2)), partial(tf.identity, f(3))),
    lambda: tf.zeros(v1.placeholder_with_default([2, 3], [2])),
    lambda: tf.switch_case(fed(1), [partial(tf.tile, f(2, 3), [1, times]) for times in (1, 2, 3)]),
    lambda: tf.switch_case(tf.rank(f(2, 3)) + 5, [partial(tf.zeros, [size]) for size in (1, 2, 3)]),
    with_gradients(captured),
    *(partial(variables, is_resource, optimizer) for is_resource in (False, True) for optimizer in OPTIMIZERS),
    lambda: v1.losses.mean_squared_error(f(4, 1), f(4, 1), f(4, 1)),
    lambda: v1.metrics.accuracy(i(4), i(4)),
    queue,
    dataset,
    partitioned,
]
