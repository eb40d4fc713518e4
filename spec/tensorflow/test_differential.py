"""Seeded random graphs go through the standard rules, and TensorFlow computes the same values.

GRAFT_SEEDS=FIRST:END tries other seeds.
"""

import os
import tempfile
import unittest
from collections import Counter
from itertools import combinations

from numeric import assert_same, build, count_ops, evaluate, rewrite, run_graft, session_for, tf
from random_graphs import Algebra, Network, Trainable, Writes
from surgery import served

SEEDS = range(*map(int, os.environ.get("GRAFT_SEEDS", "0:60").split(":")))
EXACT_STEPS = ["simplify", "fold_constants", "merge_duplicates", "remove_training_nodes"]
EXACT_STEPS += ["remove_control_dependencies", "inline_functions", "fold_branches"]


def three_calls(graph, feeds, names):
    with session_for(graph) as session:
        session.run("start")
        fetches = [f"{name}:0" for name in names]
        return [session.run(fetches, {"x:0": feeds["x"].copy()}) for _ in range(3)]


def ancestors(graph, name):
    inputs = {node.name: [i.lstrip("^").split(":")[0] for i in node.input] for node in graph.node}
    found = [name]
    for reached in found:
        found += set(inputs[reached]) - set(found)
    return found


def values_and_gradients(folder):
    model, observed = tf.saved_model.load(folder), []
    for x in map(tf.constant, [0.6, -0.8, 0.6]):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model.f(x)
        gradients = tape.gradient(y, [x, model.weight], unconnected_gradients="zero")
        observed.append([y, *gradients, model.calls.numpy()])
    return observed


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

    def check_writes(self, generator):
        names = []
        graph = build(lambda: names.extend(value.op.name for value in generator.outputs()))
        wanted, removed = three_calls(graph, generator.feeds, names), Counter()
        for steps in list(generator.rng.permutation(EXACT_STEPS)), ["inference"]:
            rewritten = rewrite(graph, steps, keep=[*names, "start", "x"])
            assert_same(three_calls(rewritten, generator.feeds, names), wanted, label=str(steps))
            # One run need not lose a race, so the order itself is looked at too.
            left = {node.name for node in rewritten.node if node.op != "Identity"}
            for first, second in combinations([a for a in generator.accesses if a[1] in left], 2):
                if first[0] == second[0] and (first[2] or second[2]):
                    self.assertIn(first[1], ancestors(rewritten, second[1]))
            removed += count_ops(graph) - count_ops(rewritten)
        return removed

    def test_writes_keep_their_order_and_copies_their_buffers(self):
        removed = Counter()
        for seed in SEEDS[::2]:
            with self.subTest(seed=seed):
                removed += self.check_writes(Writes(seed))
        self.assertGreater(removed["NoOp"], 0)

    def test_a_model_with_variables_keeps_its_gradients(self):
        for seed in SEEDS[::15]:
            generator = Trainable(seed)
            order = [s for s in generator.rng.permutation(EXACT_STEPS) if "training" not in s]
            with self.subTest(seed=seed), tempfile.TemporaryDirectory() as folder:
                generator.save(f"{folder}/in")
                wanted = values_and_gradients(f"{folder}/in")
                for steps in [*order, "remove_identity"], ["inference"]:
                    run_graft(steps, f"{folder}/in", f"{folder}/{steps[0]}")
                    got = values_and_gradients(f"{folder}/{steps[0]}")
                    assert_same(got, wanted, 1e-5, " ".join(steps))
                    first = served(f"{folder}/{steps[0]}", {"x": 0.6})["output_0"]
                    assert_same(first, wanted[0][0], 1e-5, " ".join(steps))


if __name__ == "__main__":
    unittest.main()
