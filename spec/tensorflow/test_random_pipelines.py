"""Under AUTO, the workers together get each record as often as the whole pipeline gives it.

Each worker builds its own pipeline, with its own seeds and often with its constants in its own
order, and one of them peeks. PIPELINE_SEEDS=FIRST:END in the environment picks other pipelines.
"""

import os
import tempfile
import unittest
from collections import Counter

from sharding import Declined, Files, build_apart, epochs_after_a_peek, records, shard_each

from random_pipelines import Generator  # isort: skip

SEEDS = range(*map(int, os.environ.get("PIPELINE_SEEDS", "0:24").split(":")))


class RandomPipelines(unittest.TestCase):
    def check(self, seed, files):
        """Returns what became of the pipeline."""
        num_workers = 2 + seed % 3

        def build(index):
            return Generator(seed, files, num_workers, index if seed % 2 else None).pipeline()

        whole = build(0)
        graphs, spec = build_apart(lambda index: build(index).dataset, num_workers)
        params = {"seed": 1} if whole.is_chancy or not whole.by_file else {}
        try:
            shards = shard_each(graphs, files.folder, **params)
        except Declined:
            if not params:
                raise
            return "declined"
        policy = shards[0].plan["policy"]
        if whole.by_file:
            self.assertEqual(policy, "FILE", whole.steps)
        for other in shards:
            self.assertEqual(other.plan["fingerprint"], shards[0].plan["fingerprint"], whole.steps)

        if whole.is_chancy:
            # The pinned order decides the records, so more workers must get the same ones.
            more = shard_each([*graphs, graphs[0]], files.folder, **params)
            if not shards[0].plan["pinned"] or shards[0].plan["pinned"] != more[0].plan["pinned"]:
                return "left to chance"
            wanted = epochs_after_a_peek(more, spec)[0]
        else:
            wanted = Counter(records(whole.dataset))
        for got in epochs_after_a_peek(shards, spec):
            self.assertEqual((wanted - got, got - wanted), ({}, {}), whole.steps)
        return policy

    def test_every_record_arrives_as_often_as_before(self):
        outcomes = Counter()
        with tempfile.TemporaryDirectory() as folder:
            files = Files(folder)
            for seed in SEEDS:
                with self.subTest(seed=seed):
                    outcomes[self.check(seed, files)] += 1
        print(f"outcomes: {dict(outcomes)}")
        self.assertLess(outcomes["declined"] + outcomes["left to chance"], len(SEEDS) / 2)


if __name__ == "__main__":
    unittest.main()
