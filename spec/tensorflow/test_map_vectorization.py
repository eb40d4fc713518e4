"""map_vectorization keeps the elements, the errors and the random draws."""

import unittest

import numpy as np
from pipelines import Dataset, checked, draw, rewrite, tf
from sharding import restore, serialize

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.normal(size=(7, 4, 2, 3)).astype("f4")
WEIGHTS = RANDOM.normal(size=(200, 3)).astype("f4")
WHOLE, SPLIT, UNCHANGED = (
    "TensorSlice Batch Map",
    "TensorSlice Map Batch Map",
    "TensorSlice Map Batch",
)


def rows():
    """A batch of 3 or 4 is as long as an axis, so that a wrong axis still runs."""
    return Dataset.from_tensor_slices((IMAGES, np.arange(7)))


def example(k):
    features = {
        "k": {"int64_list": {"value": [k]}},
        "raw": {"bytes_list": {"value": [bytes(range(k, k + 6))]}},
        "some": {"float_list": {"value": [0.5] * (k % 3)}},
    }
    return tf.train.Example(features={"feature": features}).SerializeToString()


def outcomes(dataset):
    """Each element, or the kind of the error that ends them."""
    found = []
    try:
        found.extend(tf.nest.flatten(element, expand_composites=True) for element in dataset)
    except tf.errors.OpError as error:
        found.append([tf.constant(type(error).__name__)])
    return found


class MapVectorization(unittest.TestCase):
    def check(self, dataset, stages):
        result = rewrite(dataset, "map_vectorization")
        self.assertEqual(result.stages(), stages)
        got, wanted = (
            restore(graph, dataset.element_spec) for graph in (result.graph, serialize(dataset))
        )
        self.assertEqual(got.cardinality(), wanted.cardinality())
        for ours, theirs in zip(outcomes(got), outcomes(wanted), strict=True):
            for at, (first, second) in enumerate(zip(ours, theirs, strict=True)):
                self.assertEqual((first.shape, first.dtype), (second.shape, second.dtype), at)
                if first.dtype.is_floating:
                    np.testing.assert_allclose(first, second, 1e-5, 1e-6, err_msg=at)
                else:
                    np.testing.assert_array_equal(first, second, err_msg=at)

    def check_whole(self, function):
        for size in 3, 4:
            self.check(rows().map(function).batch(size), WHOLE)

    def test_broadcasting_and_constants(self):
        def mix(x, k):
            scale = tf.cast(k, tf.float32)
            return (
                (x * scale + WEIGHTS[0], scale * WEIGHTS, x[:, 0, 0] * x[0, 0, :, None]),
                (tf.where(k > 2, x, 0.0), tf.add_n([x[0, 0], WEIGHTS[1]]), tf.zeros_like(x)),
                (tf.raw_ops.Select(condition=k > 2, x=x, y=-x), tf.fill([3], k), 7, WEIGHTS),
                (tf.strings.join([tf.as_string(k), "!"]), tf.broadcast_to(x[0, 0], [4, 3])),
            )

        self.check_whole(mix)

    def test_axes(self):
        def along(x, k):
            return (
                (tf.reduce_sum(x), tf.reduce_max(x, 0), tf.reduce_mean(x, [-1, 0], keepdims=True)),
                (tf.argmax(x), tf.cumsum(x), tf.reverse(x, [0]), tf.nn.softmax(x, 0)),
                (tf.stack([x[0, 0], WEIGHTS[0]]), tf.concat([x, IMAGES[0]], 0), tf.stack([k, k])),
                (*tf.unstack(x), *tf.split(x, 2), *tf.split(x, [1, 2], -1), *tf.math.top_k(x, 2)),
                (tf.one_hot(k, 4), tf.one_hot([k, 1], 3, axis=0), tf.gather(x, [1, 0], axis=1)),
                (tf.gather(WEIGHTS, k), tf.gather(x, 3), tf.image.per_image_standardization(x)),
            )

        self.check_whole(along)

    def test_layouts(self):
        def arrange(x, _):
            return (
                (tf.reshape(x, [-1]), tf.reshape(x, [tf.shape(x)[1], -1]), tf.squeeze(x[:1])),
                (x[::-1], x[..., 1], x[None, 1:3, -1], x[2:2], tf.slice(x, [1, 0, 1], [2, -1, 1])),
                (x[0] @ WEIGHTS[:3], tf.image.rgb_to_grayscale(x)),
                (tf.transpose(x), tf.tile(x, [2, 1, 1]), tf.ensure_shape(x, [4, None, 3])),
                (tf.pad(x, [[1, 0], [0, 2], [0, 0]], constant_values=2), tf.size(x)),
                (tf.pad(x, [[1, 2], [0, 0], [0, 1]], "REFLECT"), tf.image.resize(x, [3, 3])),
            )

        self.check_whole(arrange)

    def test_calls_tables_and_several_maps(self):
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["1"], [5]), -1)
        inner = tf.function(lambda x: tf.tanh(x) / 2)
        dataset = rows().map(lambda x, k: (inner(x), tf.as_string(k)), 16)
        dataset = dataset.map(lambda x, name: (x, table.lookup(name))).map(lambda x, k: (k, x))
        self.check(dataset.batch(3), "TensorSlice Batch ParallelMap Map Map")

    def test_parsing(self):
        fixed = {
            "k": tf.io.FixedLenFeature([], tf.int64),
            "raw": tf.io.FixedLenFeature([], tf.string),
            "absent": tf.io.FixedLenFeature([2], tf.float32, [1, 2]),
        }

        def parse(record, layout):
            parts = tf.io.parse_single_example(record, layout)
            return {**parts, "raw": tf.reshape(tf.io.decode_raw(parts["raw"], tf.uint8), [2, 3])}

        records = Dataset.from_tensor_slices([example(k) for k in range(7)])
        self.check(records.map(lambda record: parse(record, fixed)).batch(3), WHOLE)
        sparse = {**fixed, "some": tf.io.VarLenFeature(tf.float32)}
        self.check(records.map(lambda record: parse(record, sparse)).batch(3), SPLIT)
        lines = Dataset.from_tensor_slices(["1,a", "2,", ",c", "4,d"])
        self.check(lines.map(lambda line: tf.io.decode_csv(line, [0, "z"])).batch(3), WHOLE)

    def test_only_the_end_moves(self):
        for function in (
            lambda x, k: x * tf.cast(draw() % 9, tf.float32) + tf.cast(draw(2) % 9, tf.float32),
            lambda x, k: (tf.reduce_sum(tf.range(k)) * 2, tf.ragged.range(k)),
            lambda x, k: tf.cond(k > 2, lambda: x, lambda: -x) + 1,
            lambda x, k: checked(x, k < 4) + 1,
        ):
            self.check(rows().map(function).batch(3), SPLIT)

    def test_elements_of_unknown_shape_are_not_batched_early(self):
        dataset = rows().map(lambda _, k: tf.range(k)).map(lambda row: tf.reduce_sum(row * 2))
        self.check(dataset.batch(3), "TensorSlice Map Map Batch")
        self.check(rows().map(lambda x, _: x + 1).padded_batch(3), "TensorSlice Map PaddedBatch")

    def test_a_map_moves_below_a_shuffle_if_nothing_can_tell(self):
        def build(function):
            shuffled = rows().map(function).shuffle(5, 1, reshuffle_each_iteration=False)
            return shuffled.repeat(2).batch(3, drop_remainder=True)

        self.check(build(lambda x, k: (k, x / 2, -x)), "TensorSlice Shuffle Repeat Batch Map")
        self.check(build(lambda x, k: x[k % 4] * 2), "TensorSlice Map Shuffle Repeat Batch Map")
        for function in lambda x, k: (x, 12 // (k - 5)), lambda x, _: tf.reduce_sum(x):
            self.check(build(function), "TensorSlice Map Shuffle Repeat Batch")

    def test_errors_stay(self):
        def numbers(text):
            return Dataset.from_tensor_slices(list(text)).map(tf.strings.to_number)

        self.check(numbers("1234x67").batch(3), WHOLE)
        self.check(numbers("1234x67").batch(3).ignore_errors(), UNCHANGED + " IgnoreErrors")
        for text in "1234567", "123456x":
            self.check(numbers(text).batch(3, True), WHOLE + " Rebatch AssertCardinality")
        self.check(numbers("123456").batch(3, True), WHOLE)
        self.check(rows().map(lambda x, _: x / 2).batch(3, True), WHOLE)


if __name__ == "__main__":
    unittest.main()
