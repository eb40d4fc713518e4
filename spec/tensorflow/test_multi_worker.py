"""Two TensorFlow processes on loopback train on shards, under MultiWorkerMirroredStrategy."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

from sharding import Files, number, records, serialize, shard_all, tf

WORKER = Path(__file__).with_name("training_worker.py")


def free_addresses(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


class MultiWorker(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.files = Files(self.folder)

    def start(self, index, addresses, graph):
        (self.folder / f"{index}.pb").write_bytes(graph)
        config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
        command = [
            sys.executable,
            WORKER,
            self.folder / f"{index}.pb",
            self.folder / f"{index}.json",
        ]
        environment = {**os.environ, "TF_CONFIG": json.dumps(config)}
        log = self.enterContext((self.folder / f"{index}.log").open("w"))
        process = self.enterContext(subprocess.Popen(command, env=environment, stderr=log))
        self.addCleanup(process.kill)
        return process

    def check_training(self, dataset, policy):
        shards = shard_all(serialize(dataset), self.folder, 2)
        self.assertEqual(shards[0].plan["policy"], policy)
        addresses = free_addresses(2)
        workers = [self.start(i, addresses, shard.graph) for i, shard in enumerate(shards)]
        for index, worker in enumerate(workers):
            self.assertEqual(worker.wait(300), 0, (self.folder / f"{index}.log").read_text())

        results = [json.loads((self.folder / f"{index}.json").read_text()) for index in range(2)]
        wanted = records(dataset)
        self.assertCountEqual(results[0]["records"] + results[1]["records"], wanted)
        for result in results:
            self.assertTrue(result["records"])
            self.assertEqual(result["weight"], sum(record**2 for record in wanted))

    def test_trains_on_shards_by_file(self):
        names = tf.data.Dataset.list_files(self.files.records[:7])
        lines = names.interleave(tf.data.TFRecordDataset, 2).map(number)
        self.check_training(lines.shuffle(20).batch(4).prefetch(1), "FILE")

    def test_trains_on_shards_by_data(self):
        lines = tf.data.TextLineDataset(self.files.text).skip(3).shuffle(50)
        self.check_training(lines.map(number).batch(4).prefetch(1), "DATA")


if __name__ == "__main__":
    unittest.main()
