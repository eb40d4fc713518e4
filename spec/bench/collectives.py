"""Writes the graphs of a large distributed job, for timing `graft check --workers`."""

from collections.abc import Iterable
from pathlib import Path

import tensorflow as tf


def worker_graph(keys: Iterable[int], group_size: int) -> bytes:
    """A chain of all-reduces with these instance keys, and a Relu before each."""
    with tf.Graph().as_default() as graph:
        value = tf.compat.v1.placeholder(tf.float32, [128, 64])
        for key in keys:
            value = tf.raw_ops.CollectiveReduceV2(
                input=tf.nn.relu(value),
                group_size=group_size,
                group_key=1,
                instance_key=key,
                ordering_token=[],
                merge_op="Add",
                final_op="Div",
            )
    return bytes(graph.as_graph_def().SerializeToString())


def write_workers(
    folder: Path, workers: int = 256, collectives: int = 1000, *, deadlocked: bool = False
) -> list[Path]:
    """Writes one GraphDef for each worker, and returns their paths.

    `graft check --workers` passes them, unless they are `deadlocked`: the last worker then runs
    its first collective last.
    """
    keys = list(range(collectives))
    sound = worker_graph(keys, workers)
    paths = [folder / f"worker{index:03}.pb" for index in range(workers)]
    for path in paths:
        path.write_bytes(sound)
    if deadlocked:
        paths[-1].write_bytes(worker_graph([*keys[1:], keys[0]], workers))
    return paths
