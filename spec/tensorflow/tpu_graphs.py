"""Writes TPU graphs into a folder. TensorFlow 2.4 runs it for padding maps, and 2.19 for ops."""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf
from tensorflow.python.tpu import tpu
from tensorflow.python.tpu.ops import tpu_ops


def inputs(*shapes):
    return [
        [tf.placeholder(tf.float32, shape, f"x{i}_{replica}") for i, shape in enumerate(shapes)]
        for replica in range(2)
    ]


def padded():
    maximum_shapes = [tf.TensorShape([4, 3]), tf.TensorShape([2, 5])]
    return tpu.replicate(
        lambda a, b: [tf.reduce_mean(a) + tf.reduce_mean(b)],
        inputs([None, 3], [None, None]),
        maximum_shapes=maximum_shapes,
    )


def chained():
    first = tpu.replicate(lambda a: [a * 2, a + 1], inputs([2]))
    return tpu.replicate(lambda a, b: [a * b], first)


def control_flow():
    def compute(a):
        a = tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * 2), (0, a))[1]
        return [tf.cond(a[0] > 10, lambda: a + 1, lambda: -a)]

    return tpu.replicate(compute, inputs([2]))


def variables():
    mirrors = [tf.Variable([10.0 * i, 1.0], use_resource=True) for i in (1, 2)]
    shared = tf.Variable([100.0, 200.0], use_resource=True)
    tf.variables_initializer([*mirrors, shared], name="initialize")
    mirrored = tpu_ops.tpu_replicated_input([v.handle for v in mirrors], is_mirrored_variable=True)
    packed = tpu_ops.tpu_replicated_input([shared.handle], is_packed=True)

    def compute(a):
        step = a + tf.raw_ops.ReadVariableOp(resource=packed, dtype=tf.float32)
        return tf.raw_ops.AssignAddVariableOp(resource=mirrored, value=step)

    with tf.control_dependencies(tf.nest.flatten(tpu.replicate(compute, inputs([2])))):
        return [[tf.raw_ops.ReadVariableOp(resource=v.handle, dtype=tf.float32)] for v in mirrors]


def in_function():
    @tf.function
    def triple(values):
        return tpu.replicate(lambda a: [a * 3], values)

    return triple(inputs([2]))


def old_control_flow():
    tf.disable_control_flow_v2()
    return control_flow()


if __name__ == "__main__":
    for make in padded, chained, control_flow, variables, in_function, old_control_flow:
        with tf.Graph().as_default() as graph:
            for replica, results in enumerate(make()):
                tf.identity(results[0], name=f"y{replica}")
        Path(sys.argv[1], f"{make.__name__}.pb").write_bytes(
            graph.as_graph_def().SerializeToString()
        )
