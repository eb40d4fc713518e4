"""One worker of test_collectives.py: trains under a strategy, and saves its graph.

Usage: mirrored_worker.py FOLDER INDEX
"""

import sys
from pathlib import Path

import tensorflow as tf


def main(folder, index):
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    with strategy.scope():
        weights, table = tf.Variable(tf.ones([3, 2])), tf.Variable(tf.ones([5, 3]))

    def replica_step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.matmul(x + tf.gather(table, [1]), weights))
        context = tf.distribute.get_replica_context()
        dense, sparse = context.all_reduce("SUM", tape.gradient(loss, [weights, table]))
        return sum(map(tf.reduce_sum, [dense, sparse.values, context.all_gather(x * 2, 0)]))

    def step(x):
        return strategy.reduce("MEAN", strategy.run(replica_step, (x,)), None)

    nested_step = tf.function(step)

    @tf.function
    def train(x):
        total = nested_step(x) + nested_step(x)
        for _ in tf.range(3):
            total += nested_step(x)
        return total + step(x) if total > 0 else total

    function = train.get_concrete_function(tf.TensorSpec([None, 3]))
    function(tf.ones([2, 3]))
    Path(folder, f"{index}.pb").write_bytes(function.graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main(*sys.argv[1:])
