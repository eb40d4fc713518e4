"""Inferred shapes agree with TensorFlow's inference, and with the values that it computes.

Each case builds ops on inputs of random sizes, of which some are hidden from inference.
"""

import random
import tempfile
import unittest
from pathlib import Path

from checkout import report
from compare_shapes import Comparison, graft_shapes
from numeric import np, session_for, tf

ops = tf.raw_ops
ROUNDS = 12


class Inputs:
    """Makes placeholders, and keeps a value for each."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.int = self.random.choice, self.random.randint
        self.feeds = {}

    def sizes(self, least=1, most=4):
        return [self.int(1, 5) for _ in range(self.int(least, most))]

    def axis(self, sizes):
        return self.int(-len(sizes), len(sizes) - 1)

    def hidden(self, value):
        shown = [None if self.int(0, 4) == 0 else size for size in value.shape]
        tensor = tf.compat.v1.placeholder(value.dtype, None if self.int(0, 14) == 0 else shown)
        self.feeds[tensor.name] = value
        return tensor

    def __call__(self, *sizes, dtype=np.float32):
        return self.hidden(np.zeros(sizes, dtype))

    def ints(self, value):
        """Mostly a constant, but sometimes fed in whole or in part."""
        value, how = np.array(value, np.int32), self.int(0, 7)
        if how == 0 and value.ndim == 1 and len(value):
            return tf.stack([self.ints(element) for element in value])
        return self.hidden(value) if how == 1 else tf.constant(value)


def broadcasting(x):
    sizes = x.sizes(0)
    a, b = (x(*[x.pick([s, 1]) for s in sizes[x.int(0, len(sizes)) :]]) for _ in "ab")
    same = x(*sizes)
    return [
        tf.where(tf.equal(a, b), a * b, same),
        ops.Select(condition=x(*sizes[:1], dtype=bool), x=same, y=x(*sizes)),
        tf.add_n([same, x(*sizes)]),
        tf.broadcast_to(a, x.ints(sizes)),
        tf.bitcast(tf.bitcast(same, tf.uint8), tf.int32),
        ops.Equal(x=a, y=b, incompatible_shape_error=False),
        ops.NotEqual(x=x(2, 3), y=x(4), incompatible_shape_error=False),
    ]


def products(x):
    n, k, m, batch, flip = (
        x.int(1, 4),
        x.int(1, 4),
        x.int(1, 4),
        x.sizes(0, 2),
        x.pick([True, False]),
    )
    return [
        ops.MatMul(a=x(k, n) if flip else x(n, k), b=x(m, k), transpose_a=flip, transpose_b=True),
        ops.BatchMatMul(x=x(*batch, n, k), y=x(*batch, k, m)),
        ops.BatchMatMulV2(x=x(*batch, k, n), y=x(1, k, m), adj_x=True),
        ops.Einsum(inputs=[x(*batch, n, k), x(k, m, 2)], equation="...ij,jkl->l...ik"),
    ]


def windows(x):
    size, window, step, padding = x.int(7, 12), x.int(1, 3), x.int(1, 3), x.pick(["SAME", "VALID"])
    image, scale = x(2, size, size + 1, 4), x(4)
    return [
        tf.nn.conv2d(image, x(window, 2, 4, 3), step, padding),
        tf.nn.conv2d(image, x(window, 2, 4, 3), step, [[0, 0], [1, 2], [0, 3], [0, 0]]),
        ops.Conv2D(
            input=image,
            filter=x(window, 2, 4, 3),
            strides=[1] * 4,
            padding=padding,
            dilations=[1, 2, 3, 1],
        ),
        ops.DepthwiseConv2dNative(
            input=image, filter=x(window, 2, 4, 3), strides=[1, step, step, 1], padding=padding
        ),
        ops.Conv3D(
            input=x(1, size, 5, 6, 2),
            filter=x(window, 2, 3, 2, 3),
            strides=[1, step, 1, 2, 1],
            padding=padding,
        ),
        ops.MaxPool(input=image, ksize=[1, window, 2, 1], strides=[1, step, 1, 1], padding=padding),
        ops.MaxPoolV2(
            input=image,
            ksize=tf.constant([1, window, 2, 1]),
            strides=tf.constant([1, step, 1, 1]),
            padding=padding,
        ),
        ops.AvgPool(value=image, ksize=[1, 2, window, 1], strides=[1, 2, step, 1], padding=padding),
        ops.BiasAdd(value=x(2, 4, 3, 5), bias=scale, data_format="NCHW"),
        *ops.FusedBatchNormV3(x=image, scale=scale, offset=scale, mean=scale, variance=scale)[:3],
        ops.ResizeBilinear(images=image, size=x.ints([3, size])),
        tf.nn.space_to_depth(tf.nn.depth_to_space(image, 2), 2),
        ops.BatchToSpaceND(
            input=ops.SpaceToBatchND(input=x(1, 5, 3), block_shape=[2], paddings=x.ints([[1, 2]])),
            block_shape=[2],
            crops=x.ints([[0, 1]]),
        ),
    ]


def reductions(x):
    sizes = x.sizes()
    axes = x.random.sample(range(len(sizes)), x.int(0, len(sizes)))
    return [
        ops.Sum(input=x(*sizes), axis=x.ints(axes), keep_dims=x.pick([True, False])),
        ops.Max(input=x(*sizes), axis=x.ints(x.axis(sizes))),
        tf.reduce_mean(x(*sizes)),
        ops.ArgMax(input=x(*sizes), dimension=x.ints(x.axis(sizes))),
        *ops.TopKV2(input=x(*sizes), k=x.ints(1)),
        *ops.SoftmaxCrossEntropyWithLogits(features=x(3, 4), labels=x(3, 4)),
        ops.UnsortedSegmentSum(
            data=x(*sizes), segment_ids=x.ints([0] * sizes[0]), num_segments=x.ints(3)
        ),
    ]


def layouts(x):
    sizes = x.sizes()
    value, order = x(*sizes), x.random.sample(range(len(sizes)), len(sizes))
    return [
        ops.Reshape(tensor=value, shape=x.ints([-1, sizes[-1]])),
        ops.Reshape(tensor=value, shape=x.ints(sizes[::-1])),
        tf.reshape(value, [tf.shape(value)[0], -1]),
        tf.reshape(
            value, tf.concat([[tf.reduce_prod(tf.shape(value)[:-1])], tf.shape(value)[-1:]], 0)
        ),
        tf.zeros([(tf.size(value) - 7) // 2 % 5, tf.rank(value) + 1]),
        ops.Transpose(x=value, perm=x.ints(order)),
        ops.ExpandDims(input=value, axis=x.ints(x.axis([*sizes, 1]))),
        ops.Squeeze(input=value),
        ops.Squeeze(input=x(*sizes, 1), axis=[-1]),
        ops.Tile(input=value, multiples=x.ints(order)),
        ops.Pad(input=value, paddings=x.ints([[axis, 1] for axis in order])),
        ops.Range(start=x.ints(9), limit=x.ints(x.int(0, 9)), delta=x.ints(-x.int(1, 4))),
    ]


def joins(x):
    sizes = x.sizes()
    axis = x.axis(sizes)
    longer = list(sizes)
    longer[axis] *= 3
    return [
        ops.ConcatV2(values=[x(*sizes), x(*longer)], axis=x.ints(axis)),
        ops.Pack(values=[x(*sizes), x(*sizes)], axis=x.axis([*sizes, 1])),
        *ops.Unpack(value=x(*sizes), num=sizes[axis], axis=axis),
        *ops.Split(axis=x.ints(axis), value=x(*longer), num_split=3),
        *ops.SplitV(
            value=x(*longer), size_splits=x.ints([1, -1, 0]), axis=x.ints(axis), num_split=3
        ),
        tf.dynamic_stitch([x.ints([0, 2]), x.ints(1)], [x(2, *sizes), x(*sizes)]),
    ]


def slices(x):
    sizes = x.sizes()

    def bound():
        return x.pick([None, x.ints(x.int(-6, 6))])

    def subscripts(count):
        parts = [
            x.pick([0, -1]) if x.int(0, 3) == 0 else slice(bound(), bound(), x.pick([1, 2, -1, -3]))
            for _ in range(count)
        ]
        for extra in x.random.sample([..., None, None], x.int(0, 3)):
            parts.insert(x.int(0, len(parts)), extra)
        return tuple(parts)

    return [
        *(x(*sizes)[subscripts(x.int(1, len(sizes)))] for _ in range(6)),
        tf.ones(tf.shape(x(*sizes))[x.int(0, len(sizes) - 1) :: x.pick([1, 2])]),
        ops.Slice(
            input=x(*sizes),
            begin=x.ints([s // 2 for s in sizes]),
            size=x.ints([x.pick([-1, 1]) for _ in sizes]),
        ),
    ]


def gathers(x):
    sizes, picks = x.sizes(2), x.sizes(0, 2)
    indices = x(*picks, dtype=np.int32)
    return [
        ops.GatherV2(params=x(*sizes), indices=indices, axis=x.ints(x.axis(sizes))),
        ops.GatherV2(
            params=x(*sizes), indices=x(sizes[0], *picks, dtype=np.int32), axis=-1, batch_dims=1
        ),
        ops.GatherNd(params=x(*sizes), indices=x(*picks, 2, dtype=np.int32)),
        tf.ones(tf.gather(tf.shape(x(*sizes)), [1, 0])),
        tf.one_hot(indices, x.ints(3), axis=x.int(-1, len(picks))),
        tf.where(x(*sizes)),
    ]


def control_flow(x):
    value, choice = x(2, 3), x(dtype=np.int32)
    double = tf.function(lambda v: tf.concat([v, v], 0), input_signature=[tf.TensorSpec(None)])
    anything = [tf.TensorShape(None)] * 3
    array = tf.TensorArray(tf.float32, 2, element_shape=[2, 3], clear_after_read=False)
    array = array.write(0, value).write(1, value)
    return [
        double(double(value)),
        tf.cond(choice > 0, lambda: value, lambda: double(value)),
        tf.switch_case(choice, [lambda: -value, lambda: x(2, 3)]),
        *tf.while_loop(
            lambda i, a, b: i < 2,
            lambda i, a, b: (i + 1, double(a), -b),
            [choice, value, value],
            anything,
        ),
        array.stack(),
        array.read(0),
    ]


def old_control_flow(x):
    tf.compat.v1.disable_control_flow_v2()
    try:
        return control_flow(x)
    finally:
        tf.compat.v1.enable_control_flow_v2()


CASES = [broadcasting, products, windows, reductions, layouts, joins, slices, gathers]


def build(case):
    inputs = Inputs(case.__name__)
    with tf.Graph().as_default() as graph:
        names = [tensor.name for _ in range(ROUNDS) for tensor in case(inputs)]
    return graph.as_graph_def(), names, inputs.feeds


def check(graph):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.pb").write_bytes(graph.SerializeToString())
        return report("check", Path(folder, "in.pb"), status=None)["findings"]


class ShapesTest(unittest.TestCase):
    def assert_true_shapes(self, case):
        graph, names, feeds = build(case)
        with session_for(graph) as session:
            values = session.run(names, feeds)
        shapes = graft_shapes(graph, [("", name) for name in names])
        for name, value in zip(names, values, strict=True):
            shape = shapes["", name]
            self.assertTrue(
                shape.is_compatible_with(np.shape(value)), f"{name}: {shape}, {np.shape(value)}"
            )
        self.assertEqual(check(graph), [])
        comparison = Comparison()
        comparison.add(case.__name__, graph)
        self.assertEqual(comparison.contradictions, [])
        counts = comparison.counts
        self.assertGreater(counts["sizes_found"], 0.97 * counts["sizes"], +comparison.missed)

    def test_random_cases(self):
        for case in [*CASES, control_flow, old_control_flow]:
            with self.subTest(case.__name__):
                self.assert_true_shapes(case)

    def test_a_model_and_its_gradients(self):
        @tf.function(input_signature=[tf.TensorSpec([None, 8, 8, 1])])
        def predict(images):
            kernel, weights = tf.ones([3, 3, 1, 4]), tf.ones([36, 10])
            pooled = tf.nn.max_pool(
                tf.nn.relu(tf.nn.conv2d(images, kernel, 1, "VALID")), 2, 2, "SAME"
            )
            return tf.nn.softmax(tf.reshape(pooled, [-1, 36]) @ weights)

        with tf.Graph().as_default() as graph:
            images = tf.compat.v1.placeholder(tf.float32, [5, 8, 8, 1])
            scores = predict(images)
            tf.gradients(scores, images)
        graph = graph.as_graph_def(add_shapes=True)
        comparison = Comparison()
        comparison.add("model", graph)
        self.assertEqual(comparison.contradictions, [])
        self.assertEqual(check(graph), [])
        self.assertEqual(graft_shapes(graph, [("", scores.name)])["", scores.name], [5, 10])

    def test_conflicts_are_those_that_tensorflow_refuses(self):
        """Changes one size of one input, and compares the verdicts."""
        refused = 0
        for case in CASES:
            graph, chance = build(case)[0], random.Random(1)
            sizes = [
                d for n in graph.node if n.op == "Placeholder" for d in n.attr["shape"].shape.dim
            ]
            for size in chance.sample([size for size in sizes if size.size > 0], 6):
                size.size += 1
                findings = check(graph)
                try:
                    with tf.Graph().as_default():
                        tf.graph_util.import_graph_def(graph)
                except ValueError as error:
                    refused += 1
                    self.assertEqual({finding["kind"] for finding in findings}, {"shape"}, error)
                size.size -= 1
        self.assertGreater(refused, 10)


if __name__ == "__main__":
    unittest.main()
