"""After make_deterministic, a parallel pipeline gives what its serial twin gives.

Each `make` takes num_parallel_calls, which is None for the twin.
"""

import unittest

from pipelines import Dataset, checked, draw, elements, graph_mode, rewrite, tf, with_one_variable
from sharding import restore, serialize


def numbers(count=60):
    return Dataset.range(count)


def slowly(x):
    """x, after a time that depends on it."""
    return x + tf.reduce_min(tf.range(x % 5 * 2000 + 1))


def noisy(x):
    return slowly(x) + draw()


def ops_run_by(result, op):
    graph = result.definition()
    name = next(node for node in graph.node if node.op == op).attr["f"].func.name
    function = next(body for body in graph.library.function if body.signature.name == name)
    return {node.op for node in function.node_def}


class Case(unittest.TestCase):
    def check(self, make, stages, export=lambda make: serialize(make())):
        dataset = make(3)
        result = rewrite(dataset, "make_deterministic", graph=export(lambda: make(3)))
        self.assertEqual(result.stages().removesuffix(" Options"), stages)
        self.assertEqual(result.said("warning"), "")
        expected = elements(restore(export(lambda: make(None)), dataset.element_spec))
        self.assertTrue(expected)
        for _ in range(3):
            self.assertEqual(result.elements(), expected)
        return result

    def check_split(self, function, source=numbers):
        result = self.check(lambda calls: source().map(function, calls), "Range Map ParallelMap")
        return ops_run_by(result, "ParallelMapDatasetV2")


class DefaultOptions(unittest.TestCase):
    def test_tensorflow_puts_no_thread_back(self):
        def note_thread(k):
            calls.append(k)
            return k

        asking = tf.data.Options()
        asking.experimental_optimization.inject_prefetch = True
        noted = numbers().map(lambda k: tf.numpy_function(note_thread, [k], tf.int64), 4)
        dataset, calls = noted.map(tf.negative).batch(4).with_options(asking), []
        result = rewrite(dataset, "make_deterministic")
        batches = iter(restore(result.graph, dataset.element_spec))
        for taken in range(1, 9):
            next(batches)
            self.assertEqual(calls, list(range(4 * taken)))


class Splitting(Case):
    def test_the_work_stays_parallel_and_the_note_names_the_op(self):
        result = self.check(lambda calls: numbers().map(noisy, calls), "Range Map ParallelMap")
        self.assertIn("Range", ops_run_by(result, "ParallelMapDatasetV2"))
        self.assertEqual(ops_run_by(result, "MapDataset"), {"Const", "RandomUniformInt"})
        self.assertIn("RandomUniformInt", result.said("note"))
        self.assertEqual(len(result.definition().library.function), 2)

    def test_captured_inputs_reach_both_halves(self):
        limit, offsets = tf.constant(1000, tf.int64), tf.range(500, dtype=tf.int64)
        self.check_split(
            lambda x: offsets[x] + tf.random.uniform([], 0, limit + offsets[x], tf.int64, 1)
        )

    def test_nested_sparse_and_ragged_elements(self):
        def spread(x):
            rows = tf.ragged.range([x % 3, 2])
            return {"rows": rows, "rest": (rows.to_sparse(), tf.as_string(x))}

        def shake(element):
            sparse, text = element["rest"]
            return element["rows"] + draw(), {"sparse": sparse * draw(2), "text": text}

        self.check(
            lambda calls: numbers(9).map(spread).map(shake, calls), "Range Map Map ParallelMap"
        )

    def test_a_draw_that_depends_on_the_element(self):
        self.check_split(lambda x: slowly(tf.random.shuffle(tf.range(x + 1), seed=3)[0]))

    def test_a_function_that_only_draws_or_ignores_its_draw(self):
        self.check_split(lambda _: draw())
        self.check_split(lambda x: checked(x, draw() >= 0))

    def test_draws_in_nested_calls_leave_the_rest_of_them_parallel(self):
        inner = tf.function(noisy)
        outer = tf.function(lambda x: inner(x) * 3 + inner(x + 1))
        self.assertLessEqual({"Range", "Mul"}, self.check_split(outer))

    def test_draws_in_a_cond_and_in_a_loop(self):
        def in_loop(x):
            def step(i, total):
                return (
                    i + 1,
                    total + tf.random.shuffle(tf.range(total % 9 + 1), 1)[0],
                )

            return slowly(tf.while_loop(lambda i, _: i < 3, step, (0, x))[1])

        self.assertIn(
            "Range", self.check_split(lambda x: slowly(tf.cond(x % 3 > 0, draw, lambda: x)))
        )
        self.assertIn("Range", self.check_split(in_loop))

    def test_an_assertion_still_drops_its_element(self):
        def make(calls):
            return (
                numbers()
                .map(lambda x: checked(x, x % 4 > 0), calls)
                .map(noisy, calls)
                .ignore_errors()
            )

        self.check(make, "Range ParallelMap Map ParallelMap IgnoreErrors")

    def test_map_and_batch(self):
        def make(calls):
            if calls is None:
                return numbers().map(noisy).batch(7, drop_remainder=True)
            return numbers().apply(tf.data.experimental.map_and_batch(noisy, 7, None, True, calls))

        self.check(make, "Range Map MapAndBatch")

    def test_a_map_inside_a_function(self):
        result = self.check(
            lambda calls: numbers(4).flat_map(lambda n: numbers(n * 9).map(noisy, calls)),
            "Range FlatMap",
        )
        self.assertIn("ParallelMapDatasetV2", result.ops_in_functions())

    def test_stages_that_share_a_function(self):
        def make(calls):
            once = numbers(20).map(noisy, calls)
            return once.concatenate(once).repeat(2)

        self.check(make, "Range Map ParallelMap Concatenate Repeat")


class Serial(Case):
    def test_an_interleave_of_random_datasets(self):
        def make(calls):
            return numbers(9).interleave(lambda _: numbers(5).map(noisy), 3, 2, calls).prefetch(2)

        self.check(make, "Range Interleave Prefetch")

    def test_sources_and_seeded_shuffles_are_no_state(self):
        def make(calls):
            def part(n):
                return Dataset.from_tensor_slices(tf.range(n + 3)).shuffle(4, seed=5)

            return numbers(9).interleave(part, 3, 1, calls, deterministic=calls and False)

        self.check(make, "Range ParallelInterleave")

    def test_threads_that_would_race_for_a_random_op_go(self):
        def zipped(calls):
            once = numbers().map(noisy, calls).prefetch(calls or 0)
            return Dataset.zip(once, once)

        def cut_short(calls):
            return numbers().map(noisy, calls).take(5).repeat(4)

        def interleaved(calls):
            return numbers(6).interleave(lambda _: numbers(9).map(noisy, calls), 3)

        self.check(zipped, "Range Map Zip", export=graph_mode)
        self.check(zipped, "Range Map ParallelMap Prefetch Zip")  # Each branch is a copy.
        self.check(cut_short, "Range Map Take Repeat")
        self.assertNotIn(
            "ParallelMapDatasetV2", self.check(interleaved, "Range Interleave").ops_in_functions()
        )

    def test_a_variable_takes_all_asynchrony_away(self):
        def make(calls):
            counter = tf.Variable(0, dtype=tf.int64)
            count = tf.function(lambda x: x + counter.assign_add(1))
            parts = numbers(6).interleave(
                lambda n: numbers(n).map(slowly, calls).prefetch(1), 3, 1, calls
            )
            pairs = parts.map(count, calls).batch(2, num_parallel_calls=calls)
            return (pairs.prefetch(2) if calls else pairs).map(lambda x: x * counter)

        stages = "Range Interleave Map Batch Map"
        result = self.check(make, stages, export=lambda make: with_one_variable(make()))
        self.assertFalse(
            {"ParallelMapDatasetV2", "PrefetchDataset"} & set(result.ops_in_functions())
        )
        self.assertIn("AssignAddVariableOp", result.said("note"))

    def test_python_code_parts_a_map_from_its_batch(self):
        def double(x):
            return tf.ensure_shape(
                tf.numpy_function(lambda x: [x, 2 * x], [x], [tf.int64] * 2)[1], []
            )

        fused = numbers(9).apply(tf.data.experimental.map_and_batch(double, 4))
        result = rewrite(fused, "make_deterministic")
        self.assertEqual(result.stages(), "Range Map Batch Options")
        self.assertEqual(result.elements(), elements(fused))

    def test_sloppy_stages_and_options_keep_order(self):
        def make(calls):
            options = tf.data.Options()
            options.deterministic = calls is None
            return (
                numbers()
                .map(slowly, calls, calls and False)
                .map(slowly, calls)
                .with_options(options)
            )

        self.check(make, "Range ParallelMap ParallelMap")

    def test_the_legacy_parallel_interleave(self):
        def make(calls):
            def part(n):
                return numbers(n + 2).map(noisy)

            if calls is None:
                return numbers(7).interleave(part, 3, 2)
            return numbers(7).apply(
                tf.data.experimental.parallel_interleave(part, 3, 2, sloppy=True)
            )

        self.check(make, "Range Interleave")

    def test_what_has_no_seed_is_named(self):
        for dataset in numbers().shuffle(9), numbers().map(lambda _: tf.random.normal([])):
            self.assertIn("no seed", rewrite(dataset, "make_deterministic").said("warning"))


if __name__ == "__main__":
    unittest.main()
