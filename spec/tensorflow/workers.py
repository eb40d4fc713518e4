"""Real TensorFlow workers for the tests of collectives.

TensorFlow's servers listen on every interface, whatever address they are given. So this file runs
as a program in a network namespace of its own, which has only a loopback interface.
"""

import itertools
import json
import os
import pickle
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]
PORTS = itertools.count(20000)


def start(*arguments):
    if subprocess.run([*ISOLATED, "true"], capture_output=True, check=False).returncode:
        raise unittest.SkipTest("needs `unshare --net` and `ip`")
    command = [*ISOLATED, sys.executable, __file__, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


class Cluster:
    """Runs one graph on each of as many new servers."""

    def __init__(self):
        self.process = start("serve")

    def run(self, graphs, fetches, seconds=60):
        """Each worker's values, or its error's text, or None if it hangs."""
        job = [graph.SerializeToString() for graph in graphs], fetches, seconds
        pickle.dump(job, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def close(self):
        self.process.communicate()


def run_job(graphs, fetches, seconds):
    import tensorflow.compat.v1 as tf

    config = tf.ConfigProto()
    config.experimental.collective_group_leader = "/job:worker/replica:0/task:0"
    addresses = {"worker": [f"127.0.0.1:{next(PORTS)}" for _ in graphs]}
    servers = [tf.train.Server(addresses, "worker", i, config=config) for i in range(len(graphs))]
    options = tf.RunOptions()
    options.experimental.collective_graph_key = 1
    results = [None] * len(graphs)

    def work(index):
        with tf.Graph().as_default(), tf.device(f"/job:worker/task:{index}"):
            tf.import_graph_def(tf.GraphDef.FromString(graphs[index]), name="")
            session = tf.Session(servers[index].target, config=config)
            try:
                results[index] = session.run([f"{name}:0" for name in fetches], options=options)
            except tf.errors.OpError as error:
                results[index] = error.message

    threads = [threading.Thread(target=work, args=(i,), daemon=True) for i in range(len(graphs))]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return results


def serve():
    while sys.stdin.buffer.peek():
        pickle.dump(run_job(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.flush()


def trace_mirrored(folder, index):
    """Trains as one of two workers of a MultiWorkerMirroredStrategy, and saves its graph."""
    cluster = {"worker": ["127.0.0.1:20000", "127.0.0.1:20001"]}
    task = {"type": "worker", "index": index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": task})
    import tensorflow as tf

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
    if sys.argv[1] == "serve":
        serve()
        os._exit(0)  # A hung collective would keep the process alive.
    elif sys.argv[1] == "mirrored":
        peers = [subprocess.Popen([sys.executable, __file__, i, sys.argv[2]]) for i in "01"]
        sys.exit(any([peer.wait() for peer in peers]))
    else:
        trace_mirrored(sys.argv[2], int(sys.argv[1]))
