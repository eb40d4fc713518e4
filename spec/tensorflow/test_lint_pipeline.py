"""lint_pipeline names each mistake, wherever its stages stand, and passes sound pipelines."""

import unittest

import keras
from pipelines import Dataset, rewrite, tf

ROWS = Dataset.from_tensor_slices(tf.range(240, dtype=tf.int64))
LINES = Dataset.from_tensor_slices(["a", "b"])
FLIP = keras.layers.RandomFlip()
GENERATOR = tf.random.Generator.from_seed(1)


def jitter(x):
    return x + tf.random.uniform([], 0, 9, tf.int64)


def seeded_jitter(x, seed=1):
    return x + tf.random.stateless_uniform([], [x, seed], 0, 9, tf.int64)


def between(dataset):
    return dataset.map(tf.negative, 2).prefetch(1).with_options(tf.data.Options())


def inside(make):
    """The pipeline, made in a function of a stage, with a call between."""
    return Dataset.range(1).flat_map(lambda _: tf.function(make, autograph=False)())


def fixed_shuffle(dataset):
    return dataset.shuffle(240, seed=1, reshuffle_each_iteration=False)


MISTAKES = {
    "cache_after_random": [
        lambda: between(ROWS.map(jitter)).batch(8).cache(),
        lambda: ROWS.map(
            lambda x: tf.cond(x > 3, lambda: tf.function(jitter)(x), lambda: x)
        ).cache(),
        lambda: ROWS.map(lambda x: FLIP(tf.fill([2, 2, 1], tf.cast(x, tf.float32)))).cache(),
        lambda: ROWS.map(lambda x: GENERATOR.normal([])).cache("file"),
        lambda: Dataset.zip(ROWS, Dataset.random()).map(seeded_jitter).cache(),
        lambda: inside(lambda: Dataset.range(240).map(jitter)).cache(),
        lambda: Dataset.zip(ROWS, Dataset.random().batch(2)).cache(),
        lambda: ROWS.map(jitter).snapshot("folder"),
    ],
    "cache_after_shuffle": [
        lambda: between(ROWS.shuffle(240)).cache().batch(8),
        lambda: ROWS.shuffle(240).batch(8).cache().shuffle(30),
        lambda: LINES.shuffle(2).interleave(tf.data.TextLineDataset).cache(),
    ],
    "cache_after_endless_repeat": [
        lambda: between(ROWS.repeat()).batch(8).cache(),
        lambda: inside(lambda: Dataset.range(240).repeat()).cache(),
        lambda: Dataset.zip(ROWS.repeat(), ROWS.repeat()).cache(),
        lambda: LINES.repeat().interleave(tf.data.TextLineDataset).cache(),
        lambda: Dataset.sample_from_datasets([ROWS.repeat(), ROWS.repeat()]).cache(),
    ],
    "shuffle_after_batch": [
        lambda: between(ROWS.padded_batch(8)).shuffle(30),
        lambda: LINES.flat_map(lambda name: tf.data.TextLineDataset(name).batch(8)).shuffle(30),
    ],
    "split_after_reshuffle": [
        lambda: between(ROWS.shuffle(240, seed=1)).skip(48),
        lambda: ROWS.shuffle(240).batch(8).take(6).repeat(),
        lambda: inside(lambda: tf.function(lambda d: d.take(48))(Dataset.range(240).shuffle(240))),
        lambda: (lambda d: Dataset.range(2).flat_map(lambda _: d.skip(48)))(ROWS.shuffle(240)),
    ],
    "shard_after_unseeded_shuffle": [
        lambda: between(ROWS.shuffle(240, reshuffle_each_iteration=False)).repeat().shard(3, 0),
        lambda: LINES.shuffle(2).interleave(tf.data.TextLineDataset).shard(3, 0),
    ],
    "zip_of_shuffles": [
        lambda: Dataset.zip(between(ROWS.shuffle(240)), ROWS.shuffle(240)),
        lambda: Dataset.zip(ROWS.shuffle(240, seed=1), ROWS.shuffle(240, seed=2)),
        lambda: Dataset.zip(ROWS, ROWS.shuffle(240)),
    ],
    "small_shuffle_buffer": [
        lambda: between(Dataset.range(10**6).skip(5).shard(2, 0)).cache().shuffle(100),
        lambda: Dataset.zip(ROWS, ROWS).concatenate(Dataset.zip(ROWS, ROWS)).shuffle(4),
    ],
}

SOUND = [
    lambda: ROWS.cache().shuffle(240).map(jitter).repeat().batch(8),
    lambda: ROWS.map(seeded_jitter).cache(),
    lambda: ROWS.repeat().take(500).cache(),
    lambda: Dataset.zip(ROWS, ROWS.repeat()).cache(),
    lambda: Dataset.sample_from_datasets([ROWS, ROWS], [0.3, 0.7]).cache(),
    lambda: fixed_shuffle(ROWS).skip(48).cache().shuffle(240).batch(8),
    lambda: LINES.shuffle(2).interleave(tf.data.TextLineDataset).cache().shuffle(1000).batch(8),
    lambda: LINES.shuffle(2).interleave(lambda name: tf.data.TextLineDataset(name).skip(1)),
    lambda: ROWS.shuffle(240).batch(8).shuffle(30),
    lambda: ROWS.batch(8).map(tf.negative).unbatch().shuffle(240),
    lambda: ROWS.batch(8).flat_map(Dataset.from_tensor_slices).shuffle(240),
    lambda: ROWS.batch(10).shuffle(24).batch(4),
    lambda: ROWS.window(5, 1).flat_map(lambda window: window.batch(5)).shuffle(240),
    lambda: ROWS.shuffle(240).repeat().batch(8).take(100),
    lambda: ROWS.shuffle(240).take(240),
    lambda: ROWS.shard(3, 0).shuffle(80),
    lambda: ROWS.shuffle(240, seed=1).shard(3, 0),
    lambda: ROWS.shuffle(240).enumerate(),
    lambda: Dataset.zip(ROWS.shuffle(240), Dataset.random()).map(seeded_jitter),
    lambda: Dataset.zip(fixed_shuffle(ROWS), fixed_shuffle(ROWS.map(tf.negative))),
    lambda: Dataset.zip(ROWS.shuffle(240), ROWS.take(100).shuffle(100)),
    lambda: Dataset.sample_from_datasets([ROWS.shuffle(240), ROWS.shuffle(240)]),
    lambda: Dataset.range(10**6).shuffle(10**6).map(tf.negative).shuffle(8),
    lambda: Dataset.range(10**6).take(500).shuffle(100),
    lambda: ROWS.repeat().shuffle(100),
]


def lints(dataset):
    return [
        item["text"].partition(":")[0] for item in rewrite(dataset, "lint_pipeline").diagnostics
    ]


class LintPipeline(unittest.TestCase):
    def test_names_each_mistake_and_no_other(self):
        for name, makers in MISTAKES.items():
            for index, make in enumerate(makers):
                with self.subTest(name, index=index):
                    self.assertEqual(lints(make()), [name])

    def test_passes_sound_pipelines(self):
        for index, make in enumerate(SOUND):
            with self.subTest(index=index):
                self.assertEqual(lints(make()), [])
