"""One worker of test_multi_worker.py. Usage: training_worker.py FOLDER INDEX

Both workers run these tests in step. They share the files in FOLDER, and no random state.
"""

import sys
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras
from checkout import python_package

STRATEGY = tf.distribute.MultiWorkerMirroredStrategy()
graft, Dataset = python_package(), tf.data.Dataset
FOLDER, RANK = Path(sys.argv[1]), int(sys.argv[2])
FILES = [str(FOLDER / f"{file}.txt") for file in range(3)]
CLUSTER = graft._cluster.Cluster(STRATEGY)
RNG = np.random.default_rng(RANK)
tf.random.set_seed(42 + RANK)


def shuffled(count):
    return Dataset.from_tensor_slices(RNG.permutation(count)).shuffle(count)


def training_split(seed):
    return Dataset.range(20).shuffle(20, seed, reshuffle_each_iteration=False).skip(7)


def lines():
    names = Dataset.from_tensor_slices(RNG.permutation(FILES)).shuffle(3)
    return names.interleave(tf.data.TextLineDataset, 2).map(
        lambda s: tf.strings.to_number(s, "int64")
    )


def global_batches(batches, pick=tf.identity):
    own = [pick(*STRATEGY.experimental_local_results(batch)).numpy().tolist() for batch in batches]
    return [first + second for first, second in zip(*CLUSTER.gather(own), strict=True)]


class Distribute(unittest.TestCase):
    def assert_epochs(self, shares, count, sizes):
        if RANK == 0:
            next(iter(shares.dataset))
        endless = iter(shares.dataset)
        steps = range(shares.steps_per_epoch)
        for epoch in [shares, *([next(endless) for _ in steps] for _ in range(2))]:
            batches = global_batches(epoch)
            self.assertEqual(list(map(len, batches)), sizes)
            seen = Counter(sum(batches, []))
            self.assertEqual((set(seen.values()), set(seen) - set(range(count))), ({1}, set()))

    def test_arrays_in_another_order_on_each_worker(self):
        for count, size, sizes in (25, 8, [8, 8, 8, 1]), (16, 5, [5, 5, 5, 1]), (1, 4, [1]):
            shares = graft.tf.distribute(shuffled(count).batch(size), STRATEGY, "tf_data")
            self.assert_epochs(shares, count, sizes)

    def test_a_custom_loop_with_an_uneven_last_batch(self):
        shares = graft.tf.distribute(shuffled(17).batch(8), STRATEGY)

        @tf.function
        def step(batches):
            seen = STRATEGY.run(lambda x: tf.reduce_sum(tf.one_hot(x, 17), 0), (next(batches),))
            return STRATEGY.reduce("SUM", seen, None)

        batches = iter(shares.dataset)
        for _epoch in range(2):
            seen = sum(step(batches) for _ in range(shares.steps_per_epoch))
            self.assertEqual(seen.numpy().tolist(), [1] * 17)

    def test_a_remainder_is_dropped_once_for_all_the_workers(self):
        for size in 8, 7:
            shares = graft.tf.distribute(shuffled(31).batch(size, drop_remainder=True), STRATEGY)
            self.assert_epochs(shares, 31, [size] * (31 // size))
        shares = graft.tf.distribute(lines().batch(10, True), STRATEGY, steps_per_epoch=3)
        self.assert_epochs(shares, 30, [10] * 3)

    def test_uneven_files_need_the_steps(self):
        with self.assertRaisesRegex(graft.UsageError, "not known, so pass steps_per_epoch"):
            graft.tf.distribute(lines().batch(8), STRATEGY)
        with self.assertWarnsRegex(graft.RewriteWarning, "is 3, but a pass .* takes 4"):
            graft.tf.distribute(lines().batch(8), STRATEGY, steps_per_epoch=3)
        with self.assertWarnsRegex(graft.RewriteWarning, "takes more"):
            short = graft.tf.distribute(lines().batch(8), STRATEGY, steps_per_epoch=1)
        self.assertEqual(list(map(len, global_batches(short))), [8])
        shares = graft.tf.distribute(lines().batch(8), STRATEGY, steps_per_epoch=4)
        self.assert_epochs(shares, 30, [8, 8, 8, 6])

    def test_an_endless_pipeline(self):
        shares = graft.tf.distribute(shuffled(21).batch(8).repeat(), STRATEGY)
        self.assert_epochs(shares, 21, [8, 8, 5])
        files = lines().batch(8).repeat().prefetch(1)
        self.assert_epochs(
            graft.tf.distribute(files, STRATEGY, steps_per_epoch=4), 30, [8, 8, 8, 6]
        )
        shares = graft.tf.distribute(shuffled(30).repeat().batch(5), STRATEGY, steps_per_epoch=9)
        self.assertEqual(list(map(len, global_batches(shares))), [5] * 9)

    def test_padded_batches_are_never_joined(self):
        for size in 4, 5:
            padded = shuffled(21).map(lambda k: tf.fill([k + 1], k)).padded_batch(size).shuffle(9)
            shares = graft.tf.distribute(padded, STRATEGY)
            endless = iter(shares.dataset)
            for _epoch in range(2):
                batches = [next(endless) for _ in range(len(shares))]
                firsts = global_batches(batches, lambda batch: tf.reshape(batch[:, :1], [-1]))
                self.assertCountEqual(sum(firsts, []), range(21))

    def test_a_seeded_split(self):
        tf.random.set_seed(None)
        self.addCleanup(tf.random.set_seed, 42 + RANK)
        shares = graft.tf.distribute(training_split(1).batch(4), STRATEGY)
        wanted = training_split(1).as_numpy_iterator()
        self.assertCountEqual(sum(global_batches(shares), []), wanted)

    def test_zipped_batches(self):
        halves = Dataset.range(10).batch(4), Dataset.range(10, 20).batch(4)
        shares = graft.tf.distribute(Dataset.zip(*halves), STRATEGY)
        batches = global_batches(shares, lambda pair: pair[1] - 2 * pair[0])
        self.assertEqual(
            [sorted(batch) for batch in batches], [[5, 6, 9, 10], [3, 4, 7, 8], [1, 2]]
        )

    def test_a_large_array_in_the_scope_of_the_strategy(self):
        rows = RNG.permutation(np.arange(10).repeat(40000).reshape(10, -1))
        with STRATEGY.scope():
            dataset = Dataset.from_tensor_slices(rows).map(lambda row: row[0]).batch(4)
            self.assert_epochs(graft.tf.distribute(dataset, STRATEGY), 10, [4, 4, 2])

    def test_every_worker_hears_how_the_pipelines_differ(self):
        readers = Dataset.from_tensor_slices(FILES).interleave(tf.data.TextLineDataset, 2 + RANK)
        for part, dataset in {
            "records": Dataset.from_tensor_slices(np.arange(8) + RANK).batch(4),
            "file names": tf.data.TextLineDataset(FILES[RANK:][:2]).batch(4),
            "cycle_length": readers.take(8).batch(4),
            "order": Dataset.from_tensor_slices(RNG.permutation(20)).take(8).batch(4),
            "seeds": training_split(1 + RANK).batch(4),
            "stages": Dataset.range(31).filter(lambda k: k > 5 * RANK).take(9).batch(4),
            "batch size": Dataset.range(8).batch(4 + 2 * RANK),
        }.items():
            with self.assertRaisesRegex(graft.Error, f"workers 0 and 1 differ in .*{part}"):
                graft.tf.distribute(dataset, STRATEGY, steps_per_epoch=2)

    def test_a_failure_on_one_worker_is_raised_on_both(self):
        with self.assertRaisesRegex(graft.Error, "must end in batches"):
            graft.tf.distribute(Dataset.range(8).batch(4) if RANK else Dataset.range(8), STRATEGY)


class Counting(tf_keras.Model):
    """Its state says how often the workers have trained on each record."""

    def __init__(self):
        super().__init__()
        self.seen = tf.Variable(
            tf.zeros(40),
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.SUM,
        )

    def train_step(self, records):
        self.seen.assign_add(tf.reduce_sum(tf.one_hot(records, 40), 0))
        return {}


class Keras(unittest.TestCase):
    def fit(self, count, dataset, **settings):
        with STRATEGY.scope():
            model = Counting()
            model.compile("sgd")
        model.fit(dataset, epochs=3, verbose=0, **settings)
        self.assertEqual(model.seen.numpy().tolist(), [3] * count + [0] * (40 - count))

    def test_fit_sees_each_record_once_an_epoch(self):
        shares = graft.tf.distribute(shuffled(25).batch(8), STRATEGY)
        if RANK == 1:
            next(iter(shares.dataset))
        self.fit(25, shares.dataset, steps_per_epoch=shares.steps_per_epoch)

    def test_fit_reads_all_of_a_share_that_apply_gave(self):
        for count, size in (25, 4), (33, 8), (1, 2):
            whole = shuffled(count).batch(size)
            share = graft.tf.apply(whole, "auto_shard", num_workers=2, index=RANK)
            self.fit(count, graft.tf.apply(share.prefetch(1), "tf_data"))

    def test_a_layer_that_one_worker_has_frozen_is_found_before_the_first_step(self):
        def check(frozen_layer):
            with STRATEGY.scope():
                layers = [tf_keras.layers.Dense(2), tf_keras.layers.Dense(1)]
                model = tf_keras.Sequential([tf_keras.Input([3]), *layers])
                if RANK == 1 and frozen_layer is not None:
                    layers[frozen_layer].trainable = False
                model.compile("adam", "mse")
            pairs = Dataset.from_tensor_slices((tf.ones([8, 3]), tf.ones(8))).batch(4)
            batches = iter(graft.tf.distribute(pairs, STRATEGY).dataset)
            return graft.tf.check_step(model.make_train_function(), STRATEGY, batches)

        self.assertEqual(check(None).findings, [])
        with self.assertRaisesRegex(graft.Error, r"shape \(3, 2\).*worker 1 .*shape \(2, 1\)"):
            check(0)
        with self.assertRaisesRegex(graft.Error, "kernel.*worker 1 has traced its step"):
            check(1)


class CheckStep(unittest.TestCase):
    def check(self, replica_step):
        step = tf.function(lambda x: STRATEGY.run(lambda: replica_step(tf.abs(x))))
        return step, graft.tf.check_step(step, STRATEGY, tf.ones([2, 3]))

    def test_a_sound_step_passes_and_then_runs(self):
        step, report = self.check(lambda x: all_reduce(all_reduce(x)))
        self.assertEqual((report.instances, report.findings), (2, []))
        self.assertEqual(step(tf.ones([2, 3])).numpy()[0, 0], 4)

    def test_a_mismatch_raises_on_every_worker(self):
        with STRATEGY.scope():
            layers = [tf.Variable(tf.ones([3, 3])) for _ in range(2)]

        def train_some_layers(x):
            with tf.GradientTape() as tape:
                loss = x @ layers[0] @ layers[1]
            return all_reduce(tape.gradient(loss, layers[RANK:]))

        for finding, replica_step in [
            ("disagree on the shape", lambda x: all_reduce(x[RANK:])),
            (
                "disagree on the type",
                lambda x: all_reduce(tf.cast(x, ["float32", "float64"][RANK])),
            ),
            ("turn 2.*missing from worker 1", lambda x: all_reduce(x if RANK else all_reduce(x))),
            ("disagree on the shape", train_some_layers),
        ]:
            with self.assertRaisesRegex(graft.Error, finding):
                self.check(replica_step)


def all_reduce(value):
    return tf.distribute.get_replica_context().all_reduce("SUM", value)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
