"""auto_shard on the pipelines that the random ones leave out, run in TensorFlow."""

import tempfile
import unittest
from collections import Counter

import numpy as np
from sharding import (
    Declined,
    Files,
    build_apart,
    epochs_after_a_peek,
    number,
    records,
    restore,
    serialize,
    shard,
    shard_all,
    shard_each,
    tf,
)

Dataset = tf.data.Dataset
HINT = tf.data.experimental.SHARD_HINT


def ops_of(graph):
    return [node.op for node in tf.compat.v1.GraphDef.FromString(graph).node]


class ShardingCase(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.files = Files(self.folder)

    def lines(self, first=0, end=6):
        return tf.data.TextLineDataset(self.files.text[first:end]).map(number)

    def parts(self, dataset, policy, limit=-1, graph=None, **params):
        shards = shard_all(graph or serialize(dataset), self.folder, 3, **params)
        self.assertEqual(shards[0].plan["policy"], policy, shards[0].plan)
        self.assertEqual(shards[0].warnings, [])
        return [records(restore(part.graph, dataset.element_spec).take(limit)) for part in shards]

    def assert_exact(self, dataset, expected_policy, **params):
        shards = shard_all(serialize(dataset), self.folder, 3, **params)
        self.assertEqual(shards[0].plan["policy"], expected_policy, shards[0].plan)
        parts = [records(restore(part.graph, dataset.element_spec)) for part in shards]
        self.assertCountEqual([record for part in parts for record in part], records(dataset))
        self.assertTrue(all(parts))
        return shards[0]

    def assert_declines(self, dataset, op, **params):
        with self.assertRaisesRegex(Declined, op):
            shard(serialize(dataset), self.folder, 3, 0, **params)

    def assert_exact_apart(self, build, wanted, **params):
        """Each worker builds its own pipeline. Returns the first one's plan."""
        graphs, spec = build_apart(lambda _: build(), 3)
        shards = shard_each(graphs, self.folder, **params)
        self.assertEqual(epochs_after_a_peek(shards, spec), [Counter(wanted)] * 2)
        for part in shards:
            self.assertEqual(part.warnings, [])
            self.assertEqual(part.plan["fingerprint"], shards[0].plan["fingerprint"])
        return shards[0].plan


def permuted(count=60):
    return np.random.permutation(count) + 1


class WorkersApart(ShardingCase):
    def check(self, build, count=60, **params):
        return self.assert_exact_apart(build, range(1, count + 1), **params)

    def test_arrays_of_every_kind(self):
        def ragged():
            return tf.ragged.constant([[k] + [0] * (k % 3) for k in permuted()], tf.int64)

        self.check(lambda: Dataset.from_tensor_slices(ragged()))
        self.check(lambda: Dataset.from_tensor_slices(ragged().to_sparse()).map(tf.sparse.to_dense))
        self.check(
            lambda: Dataset.from_tensor_slices({"a": permuted().astype(str)}).map(
                lambda row: number(row["a"])
            )
        )
        self.check(lambda: tf.data.experimental.from_list(list(permuted(9))), 9)
        self.check(lambda: Dataset.from_tensors(permuted()).unbatch().batch(4))
        self.check(lambda: Dataset.from_tensor_slices(permuted()).shuffle(9).batch(6, True))

    def test_arrays_that_are_looked_up_by_number(self):
        def build(numbers, count):
            rows = tf.constant(permuted(count))
            return numbers.shuffle(9).batch(4).map(lambda at: tf.gather(rows, at))

        for count in 60, 200:  # A large array is captured, and a small one copied.
            self.check(lambda count=count: build(Dataset.range(count), count), count)
        self.check(lambda: build(Dataset.from_tensor_slices(np.arange(60)), 60))

    def test_windows_of_a_series(self):
        def build():
            windows = Dataset.range(1, 63).window(3, 1, drop_remainder=True)
            rows = windows.flat_map(lambda window: window.batch(3)).shuffle(9)
            return rows.map(lambda row: row[0]).batch(4).map(tf.abs)

        self.check(build)

    def test_keras_folders(self):
        import keras

        for k in range(1, 13):
            tf.io.write_file(f"{self.folder}/texts/{k % 2}/{k}.txt", str(k))

        def build():
            texts = keras.utils.text_dataset_from_directory(
                f"{self.folder}/texts", label_mode="categorical", batch_size=4, verbose=False
            )
            return texts.map(lambda text, _: number(text))

        self.assertEqual(self.check(build, 12)["policy"], "FILE")

    def test_few_files_with_bad_records(self):
        names = [f"{self.folder}/{name}.csv" for name in "ab"]
        tf.io.write_file(names[0], "1\nx\n2\n3\ny\nz\n4\n5\n")
        tf.io.write_file(names[1], "x\n6\n7\n8\n9\n")

        def build():
            rows = Dataset.list_files(names).interleave(
                lambda name: tf.data.experimental.CsvDataset(name, [tf.int64])
            )
            return rows.ignore_errors()

        self.check(build, 9)

    def test_csv_files(self):
        for first in range(1, 61, 15):
            rows = "".join(f"{k},x\n" for k in range(first, first + 15))
            tf.io.write_file(f"{self.folder}/{first}.csv", "id,name\n" + rows)

        def build():
            rows = tf.data.experimental.make_csv_dataset(f"{self.folder}/*.csv", 4, num_epochs=1)
            return rows.map(lambda row: row["id"])

        self.assertEqual(self.check(build)["policy"], "FILE")

    def test_parsing_and_ragged_batches_are_row_wise(self):
        def words():
            lines = tf.data.TextLineDataset(list(np.random.permutation(self.files.text)))
            return lines.batch(4).map(lambda batch: number(tf.strings.split(batch).to_tensor("0")))

        def ragged():
            rows = self.lines(0, 12).map(lambda x: tf.pad([x], [[0, x % 3]])).ragged_batch(4)
            return rows.map(lambda batch: (batch * 1).to_tensor())

        for build in words, ragged:
            plan = self.assert_exact_apart(build, records(self.lines(0, 12)))
            self.assertEqual(plan["policy"], "FILE")

    def test_image_functions_on_batches_are_row_wise(self):
        def build(function, drops):
            images = Dataset.from_tensor_slices(permuted()).map(lambda k: tf.fill([2, 2, 3], k))
            batches = images.shuffle(9).batch(4, drops)
            return batches.map(lambda x: tf.cast(function(tf.cast(x, "float32")) + 0.5, "int64"))

        def gray(x):
            return tf.image.rgb_to_grayscale(tf.image.resize_with_crop_or_pad(x, 1, 3))[:, 0, 1]

        def mixing(x):
            return tf.reshape(tf.reverse(tf.reshape(x, [-1, 3]), [0]), tf.shape(x))

        for drops in False, True:
            self.check(lambda drops=drops: build(gray, drops))
            for function in mixing, lambda x: tf.tensordot(x, x, [[1, 2, 3], [1, 2, 3]]):
                self.assert_declines(build(function, drops), "share a batch")

    def test_only_one_worker_drops_a_remainder(self):
        def lines():
            return tf.data.TextLineDataset(list(np.random.permutation(self.files.text))).map(number)

        def halves():
            first, second = (Dataset.from_tensor_slices(permuted(30) + k) for k in (0, 30))
            return first.concatenate(second)

        self.assert_exact_apart(lambda: lines().shuffle(9).batch(6, True), records(lines()))
        self.check(lambda: halves().shuffle(9).batch(6, True))
        self.assert_exact(Dataset.range(1, 15).repeat(2).batch(4, True), "DATA")
        for dataset in lines(), Dataset.range(1, 79):
            parts = self.parts(dataset.shuffle(9).batch(7, True), "DATA")
            kept = [record for part in parts for record in part]
            self.assertEqual((len(kept), len(set(kept))), (77, 77))

        listed = Dataset.list_files(self.files.text).flat_map(tf.data.TextLineDataset).map(number)
        self.assert_declines(listed.batch(6, True), "come last; keep the remainder")
        self.parts(listed.repeat().batch(6, True), "FILE", limit=1)

    def test_a_pinned_order_survives_a_peek(self):
        def build():
            return (
                Dataset.from_tensor_slices(permuted()).shuffle(60).enumerate().map(lambda _, k: k)
            )

        self.check(build, seed=3)

    def test_a_validation_split_needs_the_users_word(self):
        shuffled = Dataset.range(1, 31).shuffle(30, 5, reshuffle_each_iteration=False)
        self.assert_declines(shuffled.skip(10), "decides a split", seed=1)
        self.assert_exact(shuffled.skip(10), "DATA", same_order="true")
        unseeded = Dataset.range(30).shuffle(30, reshuffle_each_iteration=False)
        for params in {"same_order": "true"}, {"policy": "DATA", "seed": 1}:
            self.assert_declines(unseeded.skip(10), "decides a split", **params)

    def test_a_generator_needs_the_users_word(self):
        spec = tf.TensorSpec([], tf.int64)
        generated = Dataset.from_generator(lambda: range(1, 10), output_signature=spec)
        for dataset in generated.batch(2), generated.repeat():
            self.assert_declines(dataset, "GeneratorDataset.*policy=DATA")
        for dataset in generated, generated.shuffle(9):
            self.assert_exact(dataset, "DATA", policy="DATA")

    def test_filters_that_differ_change_the_fingerprint(self):
        graphs, _ = build_apart(lambda at: Dataset.range(31).filter(lambda x: x > 5 * at), 2)
        first, second = (part.plan["fingerprint"] for part in shard_each(graphs, self.folder))
        self.assertNotEqual(first["stages"], second["stages"])


class ByFile(ShardingCase):
    def test_a_worker_keeps_its_files_from_epoch_to_epoch(self):
        first, second = self.files.text[:4], self.files.text[4:9]
        for names in (
            Dataset.list_files(first).repeat(4),
            Dataset.list_files(first).concatenate(Dataset.list_files(second)).repeat(4),
            Dataset.list_files(second).filter(lambda name: name != second[0]),
        ):
            dataset = names.flat_map(tf.data.TextLineDataset).map(number).repeat(3)
            files = [{record // 1000 for record in part} for part in self.parts(dataset, "FILE")]
            self.assertEqual(sum(map(len, files)), len(set.union(*files)))

    def test_endless_sources_keep_their_weights(self):
        sources = [self.lines(0, 3).repeat(), self.lines(3, 6).repeat()]
        dataset = Dataset.sample_from_datasets(sources, [0.9, 0.1], 1, stop_on_empty_dataset=True)
        for part in self.parts(dataset, "FILE", limit=500):
            self.assertAlmostEqual(sum(record < 4000 for record in part), 450, delta=30)

    def test_an_endless_source_with_too_few_files_goes_by_data(self):
        sources = [self.lines(0, 1).repeat(), self.lines(3, 9).repeat()]
        for part in self.parts(Dataset.sample_from_datasets(sources), "DATA", limit=100):
            self.assertTrue(any(record < 2000 for record in part))

    def test_endless_files_go_by_data_unless_all_are_open_at_once(self):
        names = Dataset.from_tensor_slices(self.files.text[:6])
        for cycle_length, policy in (2, "DATA"), (6, "FILE"):
            lines = names.interleave(lambda f: tf.data.TextLineDataset(f).repeat(), cycle_length)
            parts = self.parts(lines.map(number), policy, limit=40)
            files = {record // 1000 for part in parts for record in part}
            self.assertEqual(len(files), cycle_length)

    def test_names_from_a_manifest(self):
        manifest = f"{self.folder}/manifest"
        tf.io.write_file(manifest, "\n".join(self.files.records))
        names = tf.data.TextLineDataset(manifest)
        self.assert_exact(tf.data.TFRecordDataset(names).map(number), "FILE")

    def test_names_that_are_found_at_run_time(self):
        with tf.Graph().as_default() as graph:
            names = tf.io.matching_files(f"{self.folder}/*.txt")
            handle = tf.raw_ops.TextLineDataset(
                filenames=names, compression_type="", buffer_size=64
            )
        definition = graph.as_graph_def()
        result = definition.node.add(name="dataset", op="_Retval", input=[handle.op.name])
        result.attr["T"].type, result.attr["index"].i = tf.variant.as_datatype_enum, 0
        lines = tf.data.TextLineDataset(self.files.text)
        parts = self.parts(lines, "FILE", graph=definition.SerializeToString())
        self.assertEqual(parts[1], records(tf.data.TextLineDataset(self.files.text[1::3])))

    def test_a_lookup_table_and_random_augmentation_are_no_obstacle(self):
        keys = tf.constant([1000], tf.int64)
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys), 0)
        kept = self.lines().filter(lambda x: table.lookup(x) == 0)
        dataset = kept.map(lambda x: x + tf.random.uniform([], 0, 1, tf.int64))
        self.assertEqual(self.assert_exact(dataset, "FILE").warnings, [])
        self.assertEqual(self.assert_exact(dataset.skip(1), "DATA").warnings, [])

    def test_a_filter_on_labels_is_no_random_filter(self):
        pairs = self.lines().map(lambda x: (x + tf.random.uniform([], 0, 1, tf.int64, seed=3), x))
        by_label = pairs.prefetch(1).filter(lambda _, label: label % 2 == 0)
        self.assertEqual(self.assert_exact(by_label, "FILE").warnings, [])
        self.assertEqual(self.assert_exact(by_label.skip(1), "DATA").warnings, [])
        self.assert_declines(pairs.filter(lambda image, _: image % 2 == 0).skip(1), "FilterDataset")

    def test_a_seeded_random_filter_keeps_its_sample(self):
        sample = self.lines().filter(lambda _: tf.random.uniform([], seed=2) < 0.5)
        self.assert_declines(sample, "policy=DATA")
        self.assert_exact(sample, "DATA", policy="DATA")

    def test_windows_that_are_given_back_whole(self):
        self.assert_exact(self.lines().group_by_window(lambda x: x % 2, lambda _, w: w, 3), "FILE")

    def test_a_map_that_drops_rows_of_a_batch(self):
        for drop in lambda b: tf.cast(b, tf.int32)[1:], lambda b: tf.unique(b // 2)[0]:
            self.assert_exact(self.lines().batch(4).map(drop), "DATA")

    def test_a_filled_cache_stays_with_the_original(self):
        dataset = self.lines().cache()
        records(dataset)
        self.assert_exact(dataset, "FILE")

    def test_forcing_goes_through_take_and_warns(self):
        part = shard(serialize(self.lines().take(5)), self.folder, 3, 0, policy="FILE")
        self.assertIn("TakeDataset", part.warnings[0]["node"])


class ByData(ShardingCase):
    def test_the_seed_picks_a_pinned_order(self):
        dataset = Dataset.range(1, 31).shuffle(30).enumerate()
        first, again, other = (self.parts(dataset, "DATA", seed=seed) for seed in (4, 4, 5))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_each_epoch_is_shuffled_anew(self):
        first = self.parts(Dataset.range(1, 61).shuffle(60).repeat(2), "DATA")[0]
        self.assertNotEqual(first[:20], first[20:])

    def test_a_worker_opens_only_the_files_whose_labels_it_gets(self):
        texts = Dataset.from_tensor_slices(self.files.text).map(tf.io.read_file)
        firsts = texts.map(lambda text: number(tf.strings.split(text)[0]))
        dataset = Dataset.zip(firsts, Dataset.range(1, 13)).cache().shuffle(12).batch(2)
        part = shard(serialize(dataset), self.folder, 3, 1)
        for name in self.files.text[0::3] + self.files.text[2::3]:
            tf.io.gfile.remove(name)
        pairs = restore(part.graph, dataset.element_spec).unbatch().as_numpy_iterator()
        self.assertCountEqual(pairs, [(1000 * label, label) for label in (2, 5, 8, 11)])

    def test_global_shuffle(self):
        from tensorflow.python.data.experimental.ops.global_shuffle_op import _global_shuffle

        self.assert_exact(_global_shuffle(Dataset.range(1, 31)), "DATA")

    def test_saved_datasets(self):
        self.lines().save(f"{self.folder}/saved")
        self.assert_exact(Dataset.load(f"{self.folder}/saved"), "DATA")

    def test_what_cannot_be_shown_is_named(self):
        def shuffled_names(_):
            return tf.data.TextLineDataset(tf.random.shuffle(self.files.text))

        numbers, counter = Dataset.range(30), tf.Variable(0, dtype=tf.int64)
        cases = {
            "RandomUniform": numbers.filter(lambda _: tf.random.uniform([]) < 0.5).take(9),
            "SnapshotDataset": self.lines().snapshot(f"{self.folder}/snapshot").take(9),
            "RandomShuffle": numbers.flat_map(shuffled_names).take(9),
            "state": numbers.map(lambda x: x + counter.assign_add(1)),
            "cycle_length": numbers.flat_map(
                lambda n: Dataset.range(n).interleave(Dataset.range)
            ).take(9),
            "policy=HINT": numbers.shard(HINT, HINT),
        }
        for cause, dataset in cases.items():
            with self.subTest(cause):
                self.assert_declines(dataset, cause)

    def test_each_worker_has_its_own_cache_and_snapshot(self):
        self.assert_exact(self.lines().cache(f"{self.folder}/cache"), "FILE")
        self.assert_exact(self.lines().snapshot(f"{self.folder}/snapshot"), "FILE")

    def test_a_peek_does_not_cut_a_cache_short(self):
        step = 20_000

        def slow(_=None):
            """The peek ends while the cache waits for this prefetch."""
            return Dataset.range(1, 60 * step).shard(step, 0).prefetch(1)

        def check(build):
            wanted = range(1, 60 * step, step)
            self.assert_exact_apart(lambda: build().cache().batch(5).prefetch(1), wanted)

        check(slow)
        check(lambda: Dataset.range(1).flat_map(slow).take(100))

    def test_a_rebatch_gives_each_worker_as_many_steps(self):
        dataset = Dataset.range(1, 14).batch(6).rebatch([2, 2, 2]).prefetch(1)
        self.assert_exact(dataset, "DATA", num_replicas=3, policy="DATA")
        shards = shard_all(serialize(dataset), self.folder, 3, num_replicas=3, policy="DATA")
        spec = tf.TensorSpec([None], tf.int64)
        self.assertEqual([len(list(restore(part.graph, spec))) for part in shards], [3, 3, 3])

    def test_a_users_own_rebatch_stays(self):
        for drops in False, True:
            dataset = Dataset.range(1, 30).batch(3).rebatch(4, drop_remainder=drops)
            self.assertIn("RebatchDatasetV2", ops_of(self.assert_exact(dataset, "DATA").graph))

    def test_fewer_batches_than_workers(self):
        self.assert_exact(Dataset.range(1, 9).batch(8), "DATA")

    def test_hints(self):
        dataset = Dataset.range(1, 31).shuffle(30).shard(HINT, HINT).batch(4)
        shards = shard_all(serialize(dataset), self.folder, 3, policy="HINT", seed=1)
        got = Counter(
            x for part in shards for x in records(restore(part.graph, dataset.element_spec))
        )
        self.assertEqual(got, Counter(range(1, 31)))


if __name__ == "__main__":
    unittest.main()
