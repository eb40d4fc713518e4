"""The Python package of this checkout, on live TensorFlow objects."""

import contextlib
import gc
import io
import runpy
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from checkout import ROOT, python_package

graft = python_package()
Dataset = tf.data.Dataset
Policy = tf.data.experimental.AutoShardPolicy
IGNORE = tf.data.experimental.ExternalStatePolicy.IGNORE
SQUARE = ROOT / "docs/examples/square.lua"


def shares(dataset, **params):
    return [
        graft.tf.apply(dataset, "auto_shard", num_workers=3, index=index, **params)
        for index in range(3)
    ]


def records(datasets):
    return sorted(int(record) for dataset in datasets for record in dataset)


def policy_of(dataset):
    return dataset.options().experimental_distribute.auto_shard_policy


class LiveObjects(unittest.TestCase):
    def test_a_graph_def_comes_back_as_one(self):
        function = tf.function(lambda x: x * x).get_concrete_function(tf.TensorSpec([]))
        before = function.graph.as_graph_def()
        after = graft.rewrite(before, SQUARE)
        ops = {node.name: node.op for node in after.node}
        self.assertEqual(ops, {"x": "Placeholder", "mul": "Square", "Identity": "Identity"})
        self.assertEqual(before.node[1].op, "Mul")

    def test_an_unseeded_shuffle_gives_each_record_once_while_the_original_lives(self):
        original = tf.data.Dataset.range(300).shuffle(300)
        list(original)
        workers = shares(original)
        for _epoch in range(3):
            self.assertEqual(records(workers), list(range(300)))
        self.assertNotEqual([int(x) for x in workers[0]], records(workers[:1]))
        self.assertEqual(records([original]), list(range(300)))

    def test_shuffled_files_are_each_read_by_one_worker(self):
        with tempfile.TemporaryDirectory() as folder:
            for file in range(6):
                lines = "".join(f"{10 * file + line}\n" for line in range(10))
                Path(folder, f"{file}.txt").write_text(lines)
            original = tf.data.Dataset.list_files(f"{folder}/*").interleave(tf.data.TextLineDataset)
            workers = shares(original.map(tf.strings.to_number))
            self.assertEqual(records(workers), list(range(60)))
            self.assertEqual([len({r // 10 for r in records([w])}) for w in workers], [2, 2, 2])

    def test_structure_and_options_stay(self):
        options = tf.data.Options()
        options.deterministic = True
        options.threading.private_threadpool_size = 3
        original = tf.data.Dataset.range(6).with_options(options)
        original = original.map(lambda i: {"n": i, "r": (tf.ragged.range([i]), tf.as_string(i))})
        share = shares(original)[1]
        self.assertEqual(share.element_spec, original.element_spec)
        self.assertEqual([e["r"][0].to_list() for e in share], [[[0]], [[0, 1, 2, 3]]])
        self.assertTrue(share.options().deterministic)
        self.assertEqual(share.options().threading.private_threadpool_size, 3)

    def test_tensorflow_shards_only_what_graft_has_not(self):
        original = tf.data.Dataset.range(6).map(lambda x: x * x)
        self.assertEqual(policy_of(shares(original)[0]), Policy.OFF)
        self.assertEqual(policy_of(shares(original, policy=Policy.OFF)[0]), Policy.AUTO)
        self.assertEqual(policy_of(graft.tf.apply(original, SQUARE)), Policy.AUTO)
        self.assertEqual(policy_of(original), Policy.AUTO)

    def test_a_policy_gives_way_to_sharding(self):
        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = Policy.DATA
        original = tf.data.Dataset.range(9).map(tf.negative, 2).skip(1).with_options(options)
        share = shares(original)[0]
        self.assertEqual(policy_of(share), Policy.OFF)
        self.assertEqual(policy_of(original), Policy.DATA)

    def test_a_share_works_as_any_dataset(self):
        share = shares(tf.data.Dataset.range(12))[0].batch(2)
        self.assertEqual(policy_of(share), Policy.OFF)
        distributed = tf.distribute.MirroredStrategy().experimental_distribute_dataset(share)
        self.assertEqual([batch.numpy().tolist() for batch in distributed], [[0, 3], [6, 9]])
        total = tf.function(lambda: share.unbatch().reduce(tf.constant(0, "int64"), tf.add))
        self.assertEqual(int(total()), 18)

    def test_a_constant_table_comes_along(self):
        pairs = tf.lookup.KeyValueTensorInitializer(*[tf.range(6, dtype=tf.int64)] * 2)
        original = tf.data.Dataset.range(6).map(tf.lookup.StaticHashTable(pairs, -1).lookup)
        with warnings.catch_warnings():
            warnings.simplefilter("error", graft.RewriteWarning)
            self.assertEqual(records(shares(original)), list(range(6)))

    def test_variables_and_tables_stay_live(self):
        offset = tf.Variable(10, dtype=tf.int64)
        table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
        dense = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, 0, -1, -2)

        def inner(i):
            return Dataset.from_tensors(i).map(lambda k: k + dense.lookup(k) + offset)

        original = Dataset.range(3).map(lambda i: i + table.lookup(i) + offset).flat_map(inner)
        once = graft.tf.apply(original, SQUARE)
        twice = graft.tf.apply(once.take(3), "tf_data")
        self.assertEqual(records([once, twice]), [20, 20, 21, 21, 22, 22])
        offset.assign(100)
        table.insert(np.int64([1]), np.int64([1000]))
        dense.insert(np.int64([102]), np.int64([5000]))
        self.assertEqual(records([original]), [200, 1201, 5202])
        self.assertEqual([records([once]), records([twice])], [[200, 1201, 5202]] * 2)

    def test_each_function_of_a_stage_gets_its_own_variable(self):
        parts, size, calls = (tf.Variable(n, dtype=tf.int64) for n in (2, 3, 0))
        original = Dataset.range(6).group_by_window(
            lambda i: i % parts,
            lambda _, window: window.batch(6).map(lambda rows: (rows, calls.assign_add(1))),
            window_size_func=lambda _: size + 0,
        )
        result = graft.tf.apply(original, SQUARE)
        parts.assign(3), size.assign(2)
        self.assertEqual([rows.numpy().tolist() for rows, _ in result], [[0, 3], [1, 4], [2, 5]])
        self.assertEqual(int(calls), 3)

    def test_a_variable_that_python_does_not_show_is_refused_unless_it_is_written(self):
        def hidden(function):
            dataset = Dataset.range(3).map(function)
            variant = tf.data.experimental.to_variant(dataset)
            return tf.data.experimental.from_variant(variant, dataset.element_spec), dataset

        count = tf.Variable(0, dtype=tf.int64)
        reader, writer = hidden(lambda i: i + count), hidden(lambda _: count.assign_add(1))
        with self.assertRaisesRegex(graft.DeclinedError, "MapDataset.*miss later changes"):
            graft.tf.apply(reader[0], SQUARE)
        self.assertEqual(records([graft.tf.apply(writer[0], SQUARE)]), [1, 2, 3])

    def test_large_arrays_arrive_whole(self):
        rng = np.random.default_rng(0)
        arrays = [rng.random((600, 1000)).astype(kind) for kind in ("f2", "f4", "c8")]
        arrays += [rng.random((600, 2000)) < 0.5, np.zeros((600, 1000))]
        result = graft.tf.apply(Dataset.from_tensor_slices(tuple(arrays)).batch(600), "tf_data")
        gc.collect()
        for got, wanted in zip(result.get_single_element(), arrays, strict=True):
            np.testing.assert_array_equal(got, wanted)

    def test_a_large_array_is_lent_and_the_graph_is_the_one_that_tensorflow_writes(self):
        rows = np.random.default_rng(0).random((300, 1000), np.float32)
        offset, options = tf.constant(2.0), tf.data.Options()
        options.deterministic = False
        source = Dataset.from_tensor_slices((rows, [str(k) for k in range(300)]), name="rows")
        dataset = (
            Dataset.zip(source.cache().skip(1), Dataset.range(400))
            .map(lambda pair, _: pair[0] + offset)
            .concatenate(Dataset.from_tensors(rows[0]))
            .filter(lambda row: row[0] > offset)
            .flat_map(Dataset.from_tensors)
            .shuffle(7, seed=3)
            .with_options(options)
            .map(tf.negative, 2, deterministic=False)
            .batch(2, drop_remainder=True)
            .batch(3, num_parallel_calls=2)
            .repeat(2)
            .take(5)
            .prefetch(tf.data.AUTOTUNE)
        )
        with mock.patch.object(graft._datasets, "_lend", wraps=graft._datasets._lend) as lend:
            changes = graft.diff(
                dataset._as_serialized_graph(external_state_policy=IGNORE).numpy(), dataset
            ).changes
        self.assertEqual(lend.call_count, 1)
        # TensorFlow numbers its stages, and the resources of a shuffle and a cache.
        other = [(c.op, d.name) for c in changes for d in c.differences if d.name != "metadata"]
        self.assertEqual(other, [("Const", "value")] * 2)
        self.assertEqual({change.change for change in changes}, {"changed"})

    def test_a_split_of_a_large_array_stays_apart(self):
        rows = np.arange(40).repeat(10000).reshape(40, -1)
        whole = Dataset.from_tensor_slices(rows).shuffle(40, reshuffle_each_iteration=False)
        whole = whole.map(lambda row: row[0])
        training = graft.tf.apply(whole.skip(10), SQUARE)
        self.assertEqual(records([training, whole.take(10)]), list(range(40)))

    def test_evaluate_and_compare_take_arrays(self):
        def both(x, words):
            return tf.cast(x * x, tf.bfloat16), tf.zeros([2, 2], tf.int8), words

        specs = tf.TensorSpec([None], name="x"), tf.TensorSpec([2], tf.string, "words")
        function = tf.function(both).get_concrete_function(*specs)
        inputs = {"x": np.arange(6, dtype=">f8")[::2], "words": [b"a\0", "é"]}
        squares, zeros, words = graft.evaluate(function, inputs).values()
        self.assertEqual((squares.tolist(), words.tolist()), ([0, 4, 16], [b"a\0", "é".encode()]))
        self.assertEqual((zeros.dtype, zeros.tolist()), (np.int8, [[0, 0], [0, 0]]))
        self.assertEqual(graft.evaluate(function, {"x": []}, fetch="mul")["mul"].shape, (0,))

        before = function.graph.as_graph_def()
        after = graft.rewrite(before, SQUARE)
        self.assertTrue(graft.compare(before, after, inputs))
        next(node for node in after.node if node.op == "Square").op = "Abs"
        self.assertEqual(graft.compare(before, after, inputs).first_difference.node, "mul")
        self.assertTrue(graft.compare(before, after, {"x": [0, 1]}))

    def test_a_function_is_evaluated_with_what_it_captures(self):
        weight, bias = tf.Variable(3.0), tf.constant([0.5] * 200)
        function = tf.function(lambda x: x * weight + bias).get_concrete_function(tf.TensorSpec([]))
        [result] = graft.evaluate(function, {"x": 2}).values()
        self.assertEqual(result.tolist(), [6.5] * 200)

    def test_class_names_stay_and_the_plan_is_there(self):
        original = Dataset.range(6)
        original.class_names = ["cat", "dog"]
        share = shares(original)[2]
        self.assertEqual((share.class_names, share.shard_plan["index"]), (["cat", "dog"], 2))
        self.assertIsNone(graft.tf.apply(original, SQUARE).shard_plan)

    def test_every_live_form_is_a_graph(self):
        count = tf.Variable(0.0)

        @tf.function
        def square(x):
            count.assign_add(1.0)
            _unused = tf.sin(x)
            return x * x

        function = square.get_concrete_function(tf.TensorSpec([2]))
        self.assertEqual(graft.info(function.graph).graphs[0].inputs[0].shape, [2])
        pruned = graft.rewrite(function, SQUARE, "prune")
        ops = {node.op for node in pruned.node}
        self.assertEqual(
            ops & {"Sin", "Square", "AssignAddVariableOp"}, {"Square", "AssignAddVariableOp"}
        )
        self.assertIsInstance(graft.rewrite(function.graph, SQUARE), tf.compat.v1.GraphDef)
        self.assertTrue(graft.check(function) and graft.diff(function, pruned))

        dataset = Dataset.range(3).map(lambda x: x * x)
        rewritten = graft.rewrite(dataset, SQUARE)
        self.assertEqual(records([rewritten]), [0, 1, 4])
        self.assertEqual([len(graft.match("Square", d)) for d in (dataset, rewritten)], [0, 1])
        with self.assertRaisesRegex(TypeError, "get_concrete_function"):
            graft.info(square)

    def test_a_generator_outlives_the_name_of_its_dataset(self):
        spec = tf.TensorSpec([], tf.int32)
        original = tf.data.Dataset.from_generator(lambda: iter(range(9)), output_signature=spec)
        workers = shares(original, policy="DATA")
        del original
        gc.collect()
        self.assertEqual(records(workers), list(range(9)))

    def test_misuse_is_refused(self):
        with self.assertRaises(TypeError):
            graft.tf.apply([1, 2], SQUARE)
        with tf.Graph().as_default(), self.assertRaises(graft.UsageError):
            graft.tf.apply(tf.data.Dataset.range(3), SQUARE)

    def test_the_documented_example(self):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(str(ROOT / "docs/examples/shard_dataset.py"))
        self.assertEqual(sorted(map(int, printed.getvalue().split())), list(range(12)))
