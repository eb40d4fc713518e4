"""Real TensorFlow workers for the tests of collectives and of training on shards.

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


def isolated(*arguments):
    """The command that runs this file in a new namespace."""
    if subprocess.run([*ISOLATED, "true"], capture_output=True, check=False).returncode:
        raise unittest.SkipTest("needs `unshare --net` and `ip`")
    return [*ISOLATED, sys.executable, __file__, *map(str, arguments)]


def run_pair(program, folder):
    """Runs `program FOLDER INDEX` as both workers of a MultiWorkerMirroredStrategy."""
    command = isolated("pair", Path(__file__).with_name(program), folder)
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise AssertionError(f"{program} failed:\n{result.stderr}")


class Cluster:
    """Runs one graph on each of as many new servers."""

    def __init__(self):
        self.process = subprocess.Popen(
            isolated("serve"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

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


def launch_pair(program, folder):
    cluster = {"worker": [f"127.0.0.1:{next(PORTS)}" for _ in range(2)]}

    def launch(index):
        config = {"cluster": cluster, "task": {"type": "worker", "index": index}}
        # A worker whose peer has failed waits for it without end.
        command = ["timeout", "--verbose", "300", sys.executable, program, folder, str(index)]
        return subprocess.Popen(command, env={**os.environ, "TF_CONFIG": json.dumps(config)})

    peers = [launch(0), launch(1)]
    return any([peer.wait() for peer in peers])


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve()
        os._exit(0)  # A hung collective would keep the process alive.
    else:
        sys.exit(launch_pair(*sys.argv[2:]))
