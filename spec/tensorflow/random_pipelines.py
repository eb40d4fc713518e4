"""A seeded generator of tf.data pipelines whose records are int64 numbers."""

import random
from dataclasses import dataclass, replace

import tensorflow as tf
from sharding import number

Dataset = tf.data.Dataset
AUTOTUNE = tf.data.AUTOTUNE


@dataclass(frozen=True)
class Pipeline:
    dataset: Dataset
    steps: tuple = ()
    by_file: bool = False  # Sharding by file is safe, and graft is expected to see that.
    is_shuffled: bool = False  # Its order differs from run to run.
    is_chancy: bool = False  # So do its records.

    def then(self, dataset, shuffles=False):
        return replace(self, dataset=dataset, is_shuffled=self.is_shuffled or shuffles)

    def by_position(self, dataset):
        chancy = self.is_chancy or self.is_shuffled
        return replace(self, dataset=dataset, by_file=False, is_chancy=chancy)

    def joined(self, other):
        return Pipeline(
            self.dataset,
            (*self.steps, other.steps),
            self.by_file and other.by_file,
            self.is_shuffled or other.is_shuffled,
            self.is_chancy or other.is_chancy,
        )


def pair(first, second):
    """One record that shows which two parts came together."""
    return (first * 100_003 + second) % 1_000_000_007 + 1


class Generator:
    """Each method named source_*, list_*, read_*, step_* or end_* is one thing to choose from."""

    def __init__(self, seed, files, num_workers, order=None):
        """`order` seeds the order of the constants, which are sorted without it."""
        self.order = order
        self.random = random.Random(seed)
        self.files = files
        self.num_workers = num_workers
        self.branches_left = 2

    def apply(self, prefix, pipeline, *arguments):
        name = self.random.choice([name for name in dir(self) if name.startswith(prefix)])
        result = getattr(self, name)(pipeline, *arguments)
        return replace(result, steps=(*result.steps, name))

    def branch(self, most_steps):
        pipeline = self.apply("source_", None) if self.chance(0.3) else self.files_read()
        pipeline = pipeline.then(pipeline.dataset, shuffles=self.order is not None)
        for _ in range(self.random.randint(0, most_steps)):
            pipeline = self.apply("step_", pipeline)
        return pipeline

    def other(self):
        self.branches_left -= 1
        return self.branch(2 if self.branches_left > 0 else 0)

    def pipeline(self):
        return self.apply("end_", self.branch(4))

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def size(self):
        return self.random.randint(2, 5)

    def some_files(self, paths):
        return self.arrange(self.random.sample(paths, self.random.randint(self.num_workers + 2, 9)))

    def arrange(self, rows):
        rows = sorted(rows)
        return rows if self.order is None else random.Random(self.order).sample(rows, len(rows))

    def numbers(self, first, end):
        return tf.constant(self.arrange(range(first, end)), tf.int64)

    # Lists of files

    def files_read(self):
        paths = self.some_files(self.files.text)
        shuffles = self.chance(0.4)
        names = Dataset.list_files(paths) if shuffles else Dataset.from_tensor_slices(paths)
        pipeline = Pipeline(names, by_file=True, is_shuffled=shuffles or self.order is not None)
        for _ in range(self.random.randint(0, 2)):
            pipeline = self.apply("list_", pipeline, paths)
        return self.apply("read_", pipeline)

    def list_shuffle(self, p, _paths):
        return self.step_shuffle(p)

    def list_repeat(self, p, _paths):
        return p.then(p.dataset.repeat(2))

    def list_map(self, p, _paths):
        return p.then(p.dataset.map(lambda name: tf.strings.strip(name + " ")))

    def list_filter(self, p, paths):
        return p.then(p.dataset.filter(lambda name: name != sorted(paths)[1]))

    def list_take(self, p, paths):
        return replace(p.by_position(p.dataset.take(len(paths) - 1)), by_file=True)

    def list_skip(self, p, _paths):
        return replace(p.by_position(p.dataset.skip(1)), by_file=True)

    def list_concatenate(self, p, _paths):
        more = Dataset.list_files(self.some_files(self.files.text))
        return p.then(p.dataset.concatenate(more), shuffles=True)

    def list_cache(self, p, _paths):
        return p.then(p.dataset.cache())

    def list_glob(self, p, _paths):
        return p.then(p.dataset.flat_map(Dataset.list_files))

    # Readers

    def read_flat_map(self, p):
        return p.then(p.dataset.flat_map(tf.data.TextLineDataset).map(number))

    def read_interleave(self, p):
        sloppy = self.chance()
        lines = p.dataset.interleave(
            tf.data.TextLineDataset, 3, self.size(), AUTOTUNE, deterministic=not sloppy
        )
        return p.then(lines.map(number), sloppy)

    def read_with_header(self, p):
        return p.then(p.dataset.flat_map(lambda f: tf.data.TextLineDataset(f).skip(1).map(number)))

    def read_shuffled(self, p):
        lines = p.dataset.interleave(lambda f: tf.data.TextLineDataset(f).shuffle(9), 2)
        return p.then(lines.map(number), shuffles=True)

    def read_two_kinds(self, p):
        def both(name):
            other = tf.strings.regex_replace(name, "txt$", "tfrecord")
            return Dataset.zip(tf.data.TextLineDataset(name), tf.data.TFRecordDataset(other))

        return p.then(p.dataset.flat_map(both).map(lambda a, b: pair(number(a), number(b))))

    def read_whole_files(self, p):
        contents = p.dataset.map(lambda name: number(tf.strings.split(tf.io.read_file(name))))
        return p.then(contents.unbatch())

    def read_in_a_cond(self, p):
        @tf.function
        def read(name):
            return tf.cond(name != "", lambda: tf.io.read_file(name), lambda: name)

        return p.then(p.dataset.map(lambda name: number(tf.strings.split(read(name)))).unbatch())

    def read_batches_of_names(self, p):
        return p.then(p.dataset.batch(2).flat_map(tf.data.TextLineDataset).map(number))

    def read_datasets_as_elements(self, p):
        return p.then(p.dataset.map(tf.data.TextLineDataset).interleave(lambda d: d, 2).map(number))

    # Other sources

    def source_range(self, _):
        return Pipeline(Dataset.range(500, 500 + self.random.randint(20, 50)))

    def source_slices(self, _):
        return Pipeline(Dataset.from_tensor_slices(self.numbers(100, 140)))

    def source_zipped_slices(self, _):
        rows = self.numbers(200, 231)
        labels = Dataset.from_tensor_slices(rows % 3).map(lambda label: label + 1)
        return Pipeline(Dataset.zip(Dataset.from_tensor_slices(rows), labels).map(pair))

    def source_looked_up(self, _):
        rows = self.numbers(300, 329)
        return Pipeline(Dataset.range(29).map(lambda i: rows[i]))

    def source_random(self, _):
        numbers = Dataset.random(rerandomize_each_iteration=self.chance()).take(30)
        return Pipeline(numbers.map(lambda x: x % 100_000 + 1), is_shuffled=True, is_chancy=True)

    def source_csv(self, _):
        rows = tf.data.experimental.CsvDataset(self.some_files(self.files.text), [tf.int64])
        return Pipeline(rows.map(lambda value: value), by_file=True)

    def source_parallel_reads(self, _):
        lines = tf.data.TFRecordDataset(self.some_files(self.files.records), num_parallel_reads=2)
        return Pipeline(lines.map(number), by_file=True)

    def source_few_files(self, _):
        return Pipeline(tf.data.TextLineDataset(self.arrange(self.files.text[1:3])).map(number))

    def source_same_file(self, _):
        lines = Dataset.range(5).flat_map(lambda _: tf.data.TextLineDataset(self.files.text[0]))
        return Pipeline(lines.map(number))

    def source_numbered_files(self, _):
        def read(index):
            name = f"{self.files.folder}/" + tf.as_string(index, width=2, fill="0") + ".txt"
            return tf.data.TextLineDataset(name)

        return Pipeline(Dataset.range(1, 8).flat_map(read).map(number), by_file=True)

    def source_dataset_for_each_file(self, _):
        parts = [tf.data.TextLineDataset(path) for path in self.some_files(self.files.text)]
        if self.chance():
            lines = Dataset.from_tensor_slices(parts).interleave(lambda part: part, 2)
            return Pipeline(lines.map(number), by_file=True)
        return Pipeline(Dataset.sample_from_datasets(parts).map(number), (), True, True)

    # Steps that leave sharding by file safe

    def step_map(self, p):
        return p.then(p.dataset.map(lambda x: x + 7, self.random.choice([None, 2, AUTOTUNE])))

    def step_sloppy_map(self, p):
        def uneven_work(x):
            return x + tf.reduce_min(tf.range(x % 7 * 3000 + 1))

        return p.then(p.dataset.map(uneven_work, 4, deterministic=False), shuffles=True)

    def step_filter(self, p):
        return p.then(p.dataset.filter(lambda x: x % 5 != 0))

    def step_shuffle(self, p):
        seed = self.random.choice([None, 11])
        shuffled = p.dataset.shuffle(16, seed, reshuffle_each_iteration=self.chance(0.7))
        return p.then(shuffled, shuffles=True)

    def step_repeat(self, p):
        return p.then(p.dataset.repeat(2))

    def step_cache(self, p):
        return p.then(p.dataset.cache())

    def step_prefetch(self, p):
        return p.then(p.dataset.prefetch(2))

    def step_batch_and_unbatch(self, p):
        return p.then(p.dataset.batch(self.size()).map(lambda x: x + 1).unbatch())

    def step_batch_and_slice(self, p):
        return p.then(p.dataset.batch(self.size()).flat_map(Dataset.from_tensor_slices))

    def step_expand(self, p):
        return p.then(p.dataset.flat_map(lambda x: Dataset.range(x, x + 1 + x % 2)))

    def step_ignore_errors(self, p):
        def check(x):
            with tf.control_dependencies([tf.debugging.Assert(x % 6 != 1, [x])]):
                return tf.identity(x)

        return p.then(p.dataset.map(check).ignore_errors())

    def step_tiling_windows(self, p):
        size = self.size()
        return p.then(p.dataset.window(size).flat_map(lambda w: w.batch(size)).unbatch())

    def step_flattened_windows(self, p):
        return p.then(p.dataset.window(self.size()).flat_map(lambda w: w))

    def step_group_by_window(self, p):
        groups = p.dataset.group_by_window(lambda x: x % 3, lambda _, w: w.batch(4), 4)
        return p.then(groups.unbatch())

    def step_bucket(self, p):
        rows = p.dataset.map(lambda x: tf.fill([x % 3 + 1], x))
        buckets = rows.bucket_by_sequence_length(lambda row: tf.shape(row)[0], [3], [2, 3])
        return p.then(buckets.unbatch().map(lambda row: row[0]))

    def step_concatenate(self, p):
        other = self.other()
        return p.joined(other).then(p.dataset.concatenate(other.dataset))

    def step_concatenate_with_itself(self, p):
        return p.then(p.dataset.concatenate(p.dataset), shuffles=True)

    def step_sample(self, p):
        other, seed = self.other(), self.random.choice([None, 5])
        weights = self.random.choice([None, [0.3, 0.7]])
        mixed = Dataset.sample_from_datasets([p.dataset, other.dataset], weights, seed)
        return p.joined(other).then(mixed, shuffles=True)

    def step_choose(self, p):
        other, choices = self.other(), Dataset.range(2).repeat()
        mixed = Dataset.choose_from_datasets([p.dataset, other.dataset], choices, False)
        return p.joined(other).then(mixed)

    def step_sloppy_options(self, p):
        options = tf.data.Options()
        options.deterministic = False
        return p.then(p.dataset.with_options(options), shuffles=True)

    # Steps that depend on position

    def step_take(self, p):
        return p.by_position(p.dataset.take(self.random.randint(15, 40)))

    def step_skip(self, p):
        return p.by_position(p.dataset.skip(self.size()))

    def step_shard(self, p):
        return p.by_position(p.dataset.shard(2, 1))

    def step_epochs(self, p):
        return p.by_position(p.dataset.repeat().take(70))

    def step_enumerate(self, p):
        return p.by_position(p.dataset.enumerate().map(pair))

    def step_zip(self, p):
        other = self.other()
        return p.joined(other).by_position(Dataset.zip(p.dataset, other.dataset).map(pair))

    def step_scan(self, p):
        zero = tf.constant(0, tf.int64)
        return p.by_position(p.dataset.scan(zero, lambda last, x: (x, pair(last, x))))

    def step_unique(self, p):
        return replace(p, dataset=p.dataset.map(lambda x: x % 41 + 1).unique(), by_file=False)

    def step_take_while(self, p):
        return p.by_position(p.dataset.take_while(lambda x: x % 53 != 52))

    def step_sliding_windows(self, p):
        shift, stride = self.random.choice([(1, 1), (4, 1), (3, 2)])
        return p.by_position(p.dataset.window(3, shift, stride).flat_map(lambda w: w))

    def step_part_of_each_window(self, p):
        part = self.random.choice(
            [lambda w: w.take(2), lambda w: w.batch(2, drop_remainder=True).unbatch()]
        )
        return p.by_position(p.dataset.window(3).flat_map(part))

    def step_part_of_each_batch(self, p):
        return p.by_position(p.dataset.batch(3).map(lambda x: x[:2]).unbatch())

    def step_sum_of_each_batch(self, p):
        return p.by_position(p.dataset.batch(2).map(tf.reduce_sum))

    def step_filter_batches(self, p):
        return p.by_position(p.dataset.batch(2).filter(lambda x: x[0] % 3 != 0).unbatch())

    def step_take_whole_batches(self, p):
        return p.by_position(p.dataset.batch(3, drop_remainder=True).take(9).unbatch())

    def step_first_of_each_group(self, p):
        return p.by_position(p.dataset.group_by_window(lambda x: x % 2, lambda _, w: w.take(1), 2))

    def step_group_by_reducer(self, p):
        total = tf.data.experimental.Reducer(
            lambda _: tf.constant(0, tf.int64), lambda so_far, x: so_far + x, lambda x: x
        )
        sums = p.dataset.apply(tf.data.experimental.group_by_reducer(lambda x: x % 13, total))
        return p.by_position(sums)

    def step_sample_until_empty(self, p):
        other = self.other()
        mixed = Dataset.sample_from_datasets([p.dataset, other.dataset], None, None, True)
        return replace(p.joined(other), is_shuffled=True).by_position(mixed)

    def step_choose_some(self, p):
        other = self.other()
        choices = self.random.choice([Dataset.range(2).repeat(9), Dataset.range(2).repeat()])
        mixed = Dataset.choose_from_datasets([p.dataset, other.dataset], choices)
        return p.joined(other).by_position(mixed)

    def step_captured(self, p):
        return replace(p, dataset=Dataset.range(2).flat_map(lambda _: p.dataset), by_file=False)

    # Endings

    def end_plainly(self, p):
        return p

    def end_with_batches(self, p):
        return p.then(p.dataset.batch(2).prefetch(AUTOTUNE))

    def end_with_mapped_batches(self, p):
        return p.then(p.dataset.map(lambda x: x + 1).batch(3, num_parallel_calls=2).map(tf.abs))

    def end_with_padding(self, p):
        return p.then(p.dataset.map(lambda x: tf.fill([x % 2 + 1], x)).padded_batch(2))
