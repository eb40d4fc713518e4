"""Seeded random graphs go through the standard rules, and TensorFlow computes the same values.

GRAFT_SEEDS=FIRST:END tries other seeds.
"""

import os
import unittest
from collections import Counter

from numeric import assert_same, build, count_ops, evaluate, rewrite, tf
from random_graphs import Algebra, Network

SEEDS = range(*map(int, os.environ.get("GRAFT_SEEDS", "0:60").split(":")))
EXACT_STEPS = ["simplify", "fold_constants", "merge_duplicates", "remove_training_nodes"]


class Differential(unittest.TestCase):
    def tearDown(self):
        tf.compat.v1.enable_control_flow_v2()

    def compare(self, generator, plans, tolerance):
        """Returns how many nodes of each op every plan removed."""
        names = []

        def make():
            names.extend(value.op.name for value in generator.outputs())

        graph = build(make)
        wanted = evaluate(graph, generator.feeds, names)
        removed = Counter()
        for steps in plans:
            rewritten = rewrite(graph, steps, keep=[*names, *generator.feeds])
            got = evaluate(rewritten, generator.feeds, names)
            for name, left, right in zip(names, got, wanted):
                assert_same(left, right, tolerance, f"{name} after {' '.join(steps)}")
            removed += count_ops(graph) - count_ops(rewritten)
        return removed

    def test_exact_steps_keep_every_bit(self):
        removed = Counter()
        for seed in SEEDS:
            generator = Algebra(seed)
            if seed % 3 == 0:
                tf.compat.v1.disable_control_flow_v2()
            plans = [["simplify"], list(generator.rng.permutation(EXACT_STEPS)), ["inference"]]
            with self.subTest(seed=seed):
                removed += self.compare(generator, plans, tolerance=0)
            tf.compat.v1.enable_control_flow_v2()
        for op in ["Neg", "Mul", "Sub", "Cast", "Reshape", "Transpose", "LogicalNot", "Fill"]:
            self.assertGreater(removed[op], 0, op)

    def test_folding_and_fusing_change_only_the_rounding(self):
        removed = Counter()
        plans = [["fold_batch_norms"], ["fuse_ops"], ["inference", "fuse_ops"]]
        for seed in SEEDS:
            with self.subTest(seed=seed):
                removed += self.compare(Network(seed), plans, tolerance=1e-4)
        for op in ["FusedBatchNormV3", "Conv2D", "Mul", "AddV2", "BiasAdd"]:
            self.assertGreater(removed[op], 0, op)


if __name__ == "__main__":
    unittest.main()
