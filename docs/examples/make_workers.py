"""Writes worker0.pb to worker2.pb. The last worker has its two reductions the wrong way round."""

from pathlib import Path

import tensorflow as tf

WORKERS = 3


def all_reduce(value: tf.Tensor, key: int, name: str) -> tf.Tensor:
    return tf.raw_ops.CollectiveReduceV2(
        input=value,
        group_size=WORKERS,
        group_key=1,
        instance_key=key,
        ordering_token=[],
        merge_op="Add",
        final_op="Div",
        name=name,
    )


def worker_graph(worker: int) -> tf.compat.v1.GraphDef:
    steps = [(tf.ones, [4], 1, "gradients"), (tf.zeros, [], 2, "loss")]
    with tf.Graph().as_default() as graph:
        done: list[tf.Tensor] = []
        for make, shape, key, name in reversed(steps) if worker == WORKERS - 1 else steps:
            with tf.control_dependencies(done):
                done.append(all_reduce(make(shape), key, name))
    return graph.as_graph_def()


if __name__ == "__main__":
    for index in range(WORKERS):
        Path(f"worker{index}.pb").write_bytes(worker_graph(index).SerializeToString())
