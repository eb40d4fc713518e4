"""Under AUTO, the workers together get each record as often as the whole pipeline gives it.

PIPELINE_SEEDS=FIRST:END in the environment picks other seeds.
"""

import os
import tempfile
import unittest
from collections import Counter

from sharding import Files, records, restore, serialize, shard_all, tf

from random_pipelines import Generator  # isort: skip

SEEDS = range(*map(int, os.environ.get("PIPELINE_SEEDS", "0:60").split(":")))


def with_one_shard(shard):
    """A worker's graph with its shards opened up: one run of the whole, with the pinned seeds."""
    graph = tf.compat.v1.GraphDef.FromString(shard.graph)
    nodes = {node.name: node for node in graph.node}
    for entry in shard.plan["shards"]:
        if entry["op"] != "ShardDataset":
            return None
        for name, value in zip(nodes[entry["node"]].input[1:], (1, 0)):
            nodes[name].attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, tf.int64))
    return graph.SerializeToString()


class RandomPipelines(unittest.TestCase):
    def check(self, pipeline, folder, num_workers):
        """Returns the policy, or None when the pipeline's right result cannot be told."""
        spec = pipeline.dataset.element_spec
        graph = serialize(pipeline.dataset)
        shards = shard_all(graph, folder, num_workers)
        policy = shards[0].plan["policy"]
        if pipeline.by_file:
            self.assertEqual(policy, "FILE", shards[0].plan)

        whole = with_one_shard(shards[0]) if pipeline.is_chancy else graph
        elements = list(restore(whole, spec)) if whole else []
        if len(elements) < num_workers:
            return None
        self.assertEqual(shards[0].warnings, [])
        parts = [records(restore(shard.graph, spec)) for shard in shards]
        got, wanted = (
            Counter(record for part in parts for record in part),
            Counter(records(elements)),
        )
        self.assertEqual((wanted - got, got - wanted), ({}, {}), "lost, and repeated")
        return policy

    def test_every_record_arrives_as_often_as_before(self):
        policies = Counter()
        with tempfile.TemporaryDirectory() as folder:
            files = Files(folder)
            for seed in SEEDS:
                num_workers = 2 + seed % 3
                pipeline = Generator(seed, files, num_workers).pipeline()
                with self.subTest(seed=seed, steps=pipeline.steps):
                    policies[self.check(pipeline, folder, num_workers)] += 1
        print(f"policies: {dict(policies)}")
        self.assertLess(policies[None], len(SEEDS) / 5)


if __name__ == "__main__":
    unittest.main()
