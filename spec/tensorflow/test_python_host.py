"""The Python package of this checkout, on live TensorFlow objects."""

import contextlib
import io
import os
import runpy
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import tensorflow as tf
from checkout import BUILD, ROOT

os.environ["GRAFT_LIBRARY"] = str(BUILD / "libgraft.so")
sys.path.insert(0, str(ROOT / "src/hosts/python"))
import graft  # noqa: E402

Policy = tf.data.experimental.AutoShardPolicy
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

    def test_a_policy_and_a_sloppy_order_give_way_to_sharding(self):
        options = tf.data.Options()
        options.deterministic = False
        options.experimental_distribute.auto_shard_policy = Policy.DATA
        original = tf.data.Dataset.range(9).map(tf.negative, 2).skip(1).with_options(options)
        share = shares(original)[0]
        self.assertEqual(policy_of(share), Policy.OFF)
        self.assertTrue(share.options().deterministic)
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

    def test_state_that_can_change_is_copied_with_a_warning(self):
        offset = tf.Variable(10, dtype=tf.int64)
        table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 10)
        for function in (lambda i: i + offset, lambda key: key + table.lookup(key)):
            with self.assertWarnsRegex(graft.RewriteWarning, "later changes"):
                workers = shares(tf.data.Dataset.range(6).map(function))
            self.assertEqual(records(workers), list(range(10, 16)))

    def test_a_generator_is_sharded_with_a_warning(self):
        spec = tf.TensorSpec([], tf.int32)
        original = tf.data.Dataset.from_generator(lambda: iter(range(9)), output_signature=spec)
        with self.assertWarns(graft.RewriteWarning):
            workers = shares(original)
        del original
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
