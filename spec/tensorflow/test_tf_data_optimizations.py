"""Each tf.data optimization fires where it should, and keeps the elements.

PIPELINE_SEEDS=FIRST:END in the environment picks other random pipelines.
"""

import gc
import os
import tempfile
import unittest

from pipelines import (
    AUTOTUNE,
    Dataset,
    checked,
    draw,
    elements,
    graph_mode,
    rewrite,
    tf,
    with_one_variable,
)
from random_pipelines import Generator
from sharding import Files, restore, serialize

SEEDS = range(*map(int, os.environ.get("PIPELINE_SEEDS", "0:30").split(":")))


def numbers(count=24):
    return Dataset.range(count)


def spread(x):
    rows = tf.ragged.range([x % 3, 2])
    return {"rows": rows, "rest": (rows.to_sparse(), x)}


def table(size=500):
    """Too large to be copied into a function, so it is captured."""
    return tf.range(size, dtype=tf.int64) * size


class Case(unittest.TestCase):
    step = None

    def check(self, dataset, stages, graph=None):
        graph = graph or with_one_variable(dataset)
        result = rewrite(dataset, self.step, graph=graph)
        self.assertEqual(result.stages(), stages)
        found = result.elements()
        self.assertTrue(found)
        self.assertEqual(found, elements(restore(graph, dataset.element_spec)))
        return result


class NoopElimination(Case):
    step = "noop_elimination"

    def test_every_kind_goes(self):
        pairs = numbers().map(spread).take(-1).skip(0).repeat(1).prefetch(0).shard(1, 0).shuffle(1)
        same = Dataset.zip((pairs,)).filter(lambda _: True).map(lambda x: x)
        self.check(same, "Range Map Map")  # Python takes ragged and sparse parts apart in a map.
        self.check(numbers().map(tf.identity, AUTOTUNE).map(lambda x: x).take(3), "Range Take")

    def test_near_misses_stay(self):
        pairs = numbers().enumerate()
        self.check(pairs.map(lambda i, x: (x, i)).map(lambda i, _: i), "Range Zip Map Map")
        self.check(
            numbers().map(lambda x: checked(x, x > 2)).ignore_errors(), "Range Map IgnoreErrors"
        )
        self.check(numbers().skip(1).repeat(2).shard(2, 0).take(9), "Range Skip Repeat Shard Take")


class MapFusion(Case):
    step = "map_fusion"

    def test_captured_inputs_and_structures(self):
        first, second = table(), table(400)
        dataset = numbers().map(lambda x: (x, first[x])).map(lambda x, y: spread(second[x] + y))
        dataset = dataset.map(lambda e: (e["rows"] + first[3], e["rest"][0]))
        result = self.check(dataset, "Range Map")
        names = [body.signature.name for body in result.definition().library.function]
        self.assertEqual(sum("Dataset_map" in name for name in names), 1)

    def test_calls_conds_loops_and_random_ops(self):
        double = tf.function(lambda x: 2 * x + draw(2))

        def loop(x):
            return tf.while_loop(lambda n: n > 100, lambda n: (n // 3,), (x,))[0]

        dataset = numbers().map(double).map(lambda x: tf.cond(x % 2 > 0, draw, lambda: x))
        self.check(dataset.map(loop).map(double).repeat(2), "Range Map Repeat")

    def test_an_error_in_an_unused_part_still_counts(self):
        parsed = numbers().map(lambda x: (x, 6 // (x % 3))).map(lambda x, _: x)
        self.check(parsed.ignore_errors(), "Range Map IgnoreErrors")

    def test_nothing_is_drawn_for_an_element_that_failed(self):
        dataset = numbers().map(lambda x: checked(x, x % 3 > 0)).map(lambda _: draw())
        self.check(dataset.ignore_errors(), "Range Map IgnoreErrors")

    def test_state_is_read_after_it_is_written(self):
        counter = tf.Variable(0, dtype=tf.int64)

        def count(x):
            counter.assign_add(tf.reduce_max(tf.range(x * 9000 + 2)))
            return x

        self.check(numbers().map(count).map(lambda _: counter.read_value()), "Range Map")

    def test_only_like_maps_fuse(self):
        def add(x):
            return x + 1

        dataset = numbers().map(add, AUTOTUNE).map(add, AUTOTUNE).map(add, 2).map(add).map(add)
        self.check(dataset, "Range ParallelMap ParallelMap Map")

    def test_inside_functions(self):
        def part(n):
            return numbers(n).map(lambda x: x + n).map(lambda x: x * n)

        result = self.check(numbers(5).map(part).map(lambda d: d.take(3)), "Range Map")
        self.assertEqual(result.ops_in_functions().count("MapDataset"), 1)

    def test_a_stage_with_two_consumers_stays(self):
        def make():
            shared = numbers().map(lambda x: x + 1).map(lambda x: x * 3)
            return Dataset.zip(shared.map(lambda x: -x), shared)

        self.check(make(), "Range Map Map Zip", graph=graph_mode(make))

    def test_shared_functions(self):
        twice = numbers().map(lambda x: x + draw()).map(lambda x: x * 3)
        self.check(Dataset.zip(twice.map(tf.negative), twice, twice), "Range Map Zip")


class FilterFusion(Case):
    step = "filter_fusion"

    def test_a_predicate_runs_only_when_those_before_it_hold(self):
        dataset = numbers().filter(lambda x: x % 3 > 0).filter(lambda x: 6 // (x % 3) > 3)
        self.check(dataset.filter(lambda x: checked(x, x % 3 == 1) > 5), "Range Filter")
        self.check(
            numbers(99).filter(lambda x: x % 2 > 0).filter(lambda _: draw() % 2 > 0), "Range Filter"
        )

    def test_captured_inputs_and_structures(self):
        first, second = table(), table(400)
        dataset = numbers().map(spread).filter(lambda e: first[e["rest"][1]] > 1000)
        dataset = dataset.filter(lambda e: tf.size(e["rows"]) > 2)
        self.check(dataset.filter(lambda e: second[e["rest"][1]] < first[15]), "Range Map Filter")

    def test_side_effects_keep_their_order(self):
        total = tf.Variable(0, dtype=tf.int64)

        def add(x):
            total.assign_add(tf.reduce_max(tf.range(x * 9000 + 2)))
            return x % 5 > 0

        self.check(
            numbers().filter(add).filter(add).filter(lambda _: total % 3 > 0), "Range Filter"
        )


class MapAndFilterFusion(Case):
    step = "map_and_filter_fusion"

    def test_captured_inputs_and_structures(self):
        first, second = table(), table(400)
        dataset = numbers().map(lambda x: spread(first[x] + x), 3)
        dataset = dataset.filter(lambda e: e["rest"][1] > second[9]).filter(lambda _: True)
        result = self.check(dataset, "Range ParallelMap Filter Map Filter")
        again = rewrite(dataset, self.step, graph=result.graph)
        self.assertEqual(again.graph, result.graph)

    def test_a_random_predicate_joins_only_a_serial_map(self):
        for calls, stages in (None, "Range Map Filter Map"), (4, "Range ParallelMap Filter"):
            self.check(
                numbers().map(lambda x: x + 1, calls).filter(lambda _: draw() % 2 > 0), stages
            )


class MapAndBatchFusion(Case):
    step = "map_and_batch_fusion"

    def test_serial_and_parallel_maps(self):
        offsets = table()
        self.check(numbers().map(lambda x: offsets[x] + draw()).batch(5), "Range MapAndBatch")
        self.check(
            numbers().map(spread, AUTOTUNE).batch(5, drop_remainder=True), "Range MapAndBatch"
        )

    def test_inside_a_function(self):
        dataset = numbers(4).flat_map(lambda n: numbers(9).map(lambda x: x * n, n + 1).batch(n + 1))
        self.assertIn("MapAndBatchDataset", self.check(dataset, "Range FlatMap").ops_in_functions())

    def test_an_ignored_error_does_not_cost_a_whole_batch(self):
        dataset = numbers().map(lambda x: checked(x, x != 4)).batch(3).ignore_errors()
        self.check(dataset, "Range Map Batch IgnoreErrors")


class ShuffleAndRepeatFusion(Case):
    step = "shuffle_and_repeat_fusion"

    def test_each_epoch_keeps_its_order(self):
        for reshuffles in True, False:
            graph = serialize(numbers().shuffle(9, 1, reshuffles).repeat(3))
            self.check(numbers(), "Range ShuffleAndRepeat", graph)

    def test_the_first_version(self):
        for reshuffles in True, False:
            source = numbers()
            handle = tf.raw_ops.ShuffleDataset(
                input_dataset=source._variant_tensor,
                buffer_size=9,
                seed=1,
                seed2=2,
                reshuffle_each_iteration=reshuffles,
                **source._flat_structure,
            )
            dataset = tf.data.experimental.from_variant(handle, source.element_spec).repeat(3)
            self.check(dataset, "Range ShuffleAndRepeat")

    def test_no_repeats_are_not_fused(self):
        nothing = numbers().shuffle(9, 1).repeat(0)
        self.check(nothing.concatenate(numbers()), "Range Shuffle Repeat Concatenate")


class Threads(Case):
    def test_maps_without_effects_become_parallel(self):
        self.step = "map_parallelization"
        offsets = table()
        dataset = numbers().map(lambda x: x + draw() % 9).map(lambda x: checked(offsets[x], x >= 0))
        self.check(
            dataset.map(spread).map(lambda e: e, synchronous=True),
            "Range Map ParallelMap ParallelMap Map",
        )

    def test_batches_become_parallel(self):
        self.step = "batch_parallelization"
        self.check(
            numbers().map(spread).batch(5).batch(2, drop_remainder=True),
            "Range Map ParallelBatch ParallelBatch",
        )

    def test_a_prefetch_is_added_once(self):
        self.step = "inject_prefetch"
        self.check(numbers().padded_batch(5), "Range PaddedBatch Prefetch")
        self.check(numbers().prefetch(1).with_options(tf.data.Options()), "Range Prefetch Options")

    def test_no_thread_runs_ahead_of_state_or_races_for_a_draw(self):
        self.step = "tf_data"
        counter = tf.Variable(0, dtype=tf.int64)
        counted = numbers().map(lambda _: counter.assign_add(1)).batch(2).map(tf.negative)
        self.check(counted.take(9).map(lambda x: x * counter), "Range Map Batch Map Take Map")
        random = numbers().map(lambda _: draw()).batch(2).map(tf.negative)
        self.check(random.take(3).repeat(3), "Range Map Batch Map Take Repeat Prefetch")

    def test_a_function_without_its_body_counts_by_its_signature(self):
        dataset = numbers().map(tf.negative).map(lambda x: x + draw())
        graph = tf.compat.v1.GraphDef.FromString(serialize(dataset))
        for function in graph.library.function:
            function.ClearField("node_def")
            function.ClearField("ret")
        result = rewrite(dataset, "map_parallelization", graph=graph.SerializeToString())
        self.assertEqual(result.stages(), "Range ParallelMap Map")

    def test_a_copy_of_a_variable_that_is_only_read_is_no_obstacle(self):
        self.step = "tf_data"
        scale = tf.Variable(3, dtype=tf.int64)
        scaled = numbers().map(lambda x: x * scale).batch(2)
        self.check(scaled, "Range MapAndBatch", graph=serialize(scaled))
        self.check(scaled, "Range Map Batch")

    def test_a_global_shuffle_keeps_its_random_access(self):
        from tensorflow.python.data.experimental.ops.global_shuffle_op import _global_shuffle

        batches = numbers().map(tf.negative).repeat(2).batch(2, drop_remainder=True)
        dataset = _global_shuffle(batches, seed=1, reshuffle_each_iteration=False)
        for step in "tf_data", "batch_parallelization":
            self.assertEqual(rewrite(dataset, step).elements(), elements(dataset))

    def test_make_sloppy_spares_what_asks_for_order(self):
        dataset = numbers().map(tf.negative, 4).map(tf.negative, 4, deterministic=True)
        result = rewrite(dataset, "make_sloppy")
        maps = [node for node in result.definition().node if "Map" in node.op]
        self.assertCountEqual([node.attr["deterministic"].s for node in maps], [b"false", b"true"])
        self.assertCountEqual(result.elements(), elements(dataset))

    def test_slack_reaches_the_last_prefetch_of_each_branch(self):
        branch = numbers().prefetch(1).batch(2).prefetch(1)
        dataset = Dataset.zip(branch, branch.map(tf.negative)).take(9)
        result = rewrite(dataset, "slack", "-Dslack_period=4")
        periods = [n.attr["slack_period"].i for n in result.definition().node if "Prefetch" in n.op]
        self.assertCountEqual(periods, [0, 0, 4, 4])
        self.assertEqual(result.elements(), elements(dataset))


def shuffled():
    return numbers(8).shuffle(8, seed=3)


def slowly(x):
    """Gives a background thread the time to get ahead."""
    return x + tf.reduce_min(tf.range(tf.reduce_max(x) % 2 + 300_000))


def shared_by_two(source):
    return Dataset.zip(source.repeat(20).map(tf.negative), source.repeat(20))


class SeededOrder(unittest.TestCase):
    """Each start of a seeded shuffle takes the next seed, so none may be added or come early."""

    def check(self, make, serialized=lambda make: serialize(make())):
        # The dataset itself must be gone, or both sides would draw from its seed generator.
        graph, spec = serialized(make), make().element_spec
        gc.collect()
        result = rewrite(numbers(), "tf_data", graph=graph)
        self.assertEqual(elements(restore(result.graph, spec)), elements(restore(graph, spec)))

    def test_repeats_that_end_and_start_again(self):
        self.check(lambda: shuffled().repeat(2).repeat(3))

    def test_reading_ahead_into_an_epoch_that_is_not_used(self):
        self.check(lambda: shuffled().shuffle(8, 1, False).repeat().take(7).repeat(3))
        self.check(
            lambda: numbers(8).map(lambda _: draw()).shuffle(8, 1, False).repeat().take(7).repeat(3)
        )

    def test_a_thread_that_would_start_an_epoch_that_is_not_used(self):
        self.check(lambda: shuffled().repeat().map(tf.negative).take(8).map(slowly).repeat(9))
        self.check(lambda: shuffled().repeat().batch(8).take(1).map(slowly).repeat(9))

    def test_a_thread_that_would_start_a_later_part(self):
        def make():
            both = numbers(2).concatenate(shuffled()).map(tf.negative)
            return both.take_while(lambda x: slowly(x + draw()) % 3 > 0).repeat(40)

        self.check(make)

    def test_make_deterministic_removes_such_a_thread(self):
        def make(ahead):
            return ahead(shuffled().repeat()).take(8).map(slowly).repeat(9)

        serial, racing = (serialize(make(f)) for f in (lambda d: d, lambda d: d.prefetch(9)))
        gc.collect()
        result = rewrite(numbers(), "make_deterministic", graph=racing)
        self.assertEqual(result.elements(), elements(restore(serial, result.element_spec)))

    def test_a_thread_beside_another_consumer(self):
        self.check(lambda: shared_by_two(shuffled()), graph_mode)
        self.check(lambda: shared_by_two(numbers(8).map(lambda _: draw())), graph_mode)


def in_order(rewritten):
    """The pipeline with every stage told to keep its order, without the pass under test."""
    graph = rewritten.definition()
    for nodes in [graph.node, *(body.node_def for body in graph.library.function)]:
        for node in nodes:
            if "deterministic" in node.attr:
                node.attr["deterministic"].s = b"true"
    return restore(graph.SerializeToString(), rewritten.element_spec)


class RandomPipelines(unittest.TestCase):
    def test_tf_data_and_make_deterministic_keep_the_elements(self):
        with tempfile.TemporaryDirectory() as folder:
            files = Files(folder)
            self.addCleanup(tf.random.set_seed, None)
            for seed in SEEDS:
                tf.random.set_seed(1)
                pipeline = Generator(seed, files, 2).pipeline()
                with self.subTest(seed=seed, steps=pipeline.steps):
                    # A share has seed generators of its own, so each copy of it starts afresh.
                    pinned = rewrite(
                        pipeline.dataset, "shard_by_data", "-Dnum_workers=3", "-Dindex=0"
                    )
                    result = rewrite(
                        pipeline.dataset, "tf_data", "make_deterministic", graph=pinned.graph
                    )
                    self.assertEqual(result.elements(), elements(in_order(pinned)))


if __name__ == "__main__":
    unittest.main()
