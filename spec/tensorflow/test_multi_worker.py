"""Two TensorFlow processes on loopback train on shards, under MultiWorkerMirroredStrategy."""

import json
import tempfile
import unittest
from pathlib import Path

import workers
from sharding import Files, number, records, serialize, shard_all, tf


class MultiWorker(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.files = Files(self.folder)

    def check_training(self, dataset, policy):
        shards = shard_all(serialize(dataset), self.folder, 2)
        self.assertEqual(shards[0].plan["policy"], policy)
        for index, shard in enumerate(shards):
            (self.folder / f"{index}.pb").write_bytes(shard.graph)
        workers.run_pair("training_worker.py", self.folder)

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
