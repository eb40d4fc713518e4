"""fold_batch_norms and fuse_ops keep TensorFlow's numbers, and leave alone what they must."""

import itertools
import tempfile
import unittest
from pathlib import Path

from numeric import (
    NumericTest,
    assert_same,
    build,
    count_ops,
    evaluate,
    np,
    placeholder,
    rewrite,
    run_graft,
    session_for,
    tf,
)
from surgery import served

raw = tf.raw_ops
FOLD = ["fold_batch_norms"]
NORM_OPS = ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "Mul", "RealDiv", "Sub"]
FOLDED = dict.fromkeys([*NORM_OPS, "Add", "AddV2"], 0)
IMAGE = (2, 6, 6, 4)


class Layers(NumericTest):
    dtype = np.float32

    def weights(self, *shape):
        return tf.constant((self.normal(*shape) / 2).astype(self.dtype))

    def conv(self, x, weights=None, **options):
        weights = self.weights(3, 3, 4, 6) if weights is None else weights
        return tf.nn.conv2d(x, weights, 1, "SAME", **options)

    def statistics(self, channels=6):
        gamma, beta, mean, variance = self.normal(4, channels)
        return gamma, beta, mean, np.abs(variance) + np.float32(0.2)

    def fused(self, x, op=raw.FusedBatchNormV3, axis=-1, **options):
        names = ["scale", "offset", "mean", "variance"]
        inputs = dict(zip(names, self.statistics(x.shape[axis])))
        formats = {4: ["NHWC", "NCHW"], 5: ["NDHWC", "NCDHW"]}[x.shape.rank]
        options = {"is_training": False, "data_format": formats[axis == 1], **options}
        return op(x=x, epsilon=0.01, **inputs, **options)[0]

    def spread(self, x, axis, values):
        return tf.constant(values.reshape([-1] + [1] * (x.shape.rank - 2) * (axis == 1)), x.dtype)

    def unfused(self, x, axis=-1, has_gamma=True):
        gamma, beta, mean, variance = (
            self.spread(x, axis, v) for v in self.statistics(x.shape[axis])
        )
        return tf.nn.batch_normalization(
            x, mean, variance, beta, gamma if has_gamma else None, 0.01
        )

    def textbook(self, x, axis=-1):
        gamma, beta, mean, variance = (
            self.spread(x, axis, v) for v in self.statistics(x.shape[axis])
        )
        return beta + gamma * ((x - mean) / tf.sqrt(variance + 0.01))

    def compare(self, make, ops, steps=FOLD, shape=IMAGE, tolerance=1e-4):
        graph = build(lambda: make(placeholder([None, *shape[1:]], self.dtype)))
        feeds = {"x": self.normal(*shape).astype(self.dtype)}
        return self.check(graph, steps, feeds, ops, tolerance=tolerance)


class Folding(Layers):
    def compare_all(self, layers, axis=-1):
        def add(x):
            return self.spread(x, axis, self.normal(x.shape[axis])) + x

        def bias_add(x):
            return tf.nn.bias_add(x, self.weights(x.shape[axis]), "NC..." if axis == 1 else "N...C")

        biases = {"none": lambda x: x, "BiasAdd": bias_add, "Add": add}
        norms = {
            "fused": lambda x: self.fused(x, axis=axis) if x.shape.rank > 3 else x * 2,
            "unfused": lambda x: self.unfused(x, axis),
            "no gamma": lambda x: self.unfused(x, axis, has_gamma=False),
            "textbook": lambda x: self.textbook(x, axis),
        }
        for name, layer in layers.items():

            def make(x, layer=layer):
                pairs = itertools.product(biases.values(), norms.values())
                return tf.stack([norm(bias(layer(x))) for bias, norm in pairs])

            with self.subTest(name):
                self.compare(make, FOLDED)

    def test_each_layer_with_each_bias_and_norm(self):
        w, ones = self.weights, [1, 1, 1, 1]
        self.compare_all(
            {
                "conv": self.conv,
                "grouped": lambda x: self.conv(x, w(3, 3, 2, 6)),
                "dilated": lambda x: tf.nn.atrous_conv2d(x, w(3, 3, 4, 5), 2, "SAME"),
                "conv1d": lambda x: tf.nn.conv1d(x[:, 0], w(3, 4, 5), 1, "SAME"),
                "conv3d": lambda x: tf.nn.conv3d(x[:, None], w(1, 3, 3, 4, 5), [1] * 5, "SAME"),
                "transposed 3d": lambda x: tf.nn.conv3d_transpose(
                    x[:, None], w(1, 3, 3, 5, 4), [2, 1, 6, 6, 5], 1
                ),
                "typed product": lambda x: raw.BatchMatMulV3(x=x, y=w(4, 5), Tout=tf.float32),
                "shape check": lambda x: tf.ensure_shape(self.conv(x), [None, 6, 6, 6]),
                "depthwise": lambda x: tf.nn.depthwise_conv2d(x, w(3, 3, 4, 1), ones, "SAME"),
                "multiplier": lambda x: tf.nn.depthwise_conv2d(x, w(3, 3, 4, 3), ones, "SAME"),
                "separable": lambda x: tf.nn.separable_conv2d(
                    x, w(3, 3, 4, 2), w(1, 1, 8, 3), ones, "SAME"
                ),
                "transposed": lambda x: tf.nn.conv2d_transpose(x, w(3, 3, 4, 4), [2, 12, 12, 4], 2),
                "matmul": lambda x: x[:, 0, 0] @ w(4, 4),
                "transpose_b": lambda x: tf.matmul(x[:, 0, 0], w(4, 4), transpose_b=True),
                "batched": lambda x: x @ w(4, 4),
                "adjoint": lambda x: tf.matmul(x, w(6, 4, 4), adjoint_b=True),
                "tensordot": lambda x: tf.tensordot(x, w(4, 5), 1),
            }
        )

    def test_channels_first(self):
        self.compare_all({"transposed": lambda x: tf.transpose(self.conv(x), [0, 3, 1, 2])}, 1)

    def test_channels_first_convolutions(self):
        # Not every CPU build runs these, so each is computed as its channels-last twin.
        def runnable(graph):
            twin = tf.compat.v1.GraphDef()
            twin.CopyFrom(graph)
            for node in [n for n in twin.node if "Conv2" in n.op]:
                inner = twin.node.add()
                inner.CopyFrom(node)
                inner.name, inner.input[0] = node.name + "/last", "last"
                inner.attr["data_format"].s = b"NHWC"
                node.op, node.input[:] = "Transpose", [inner.name, "to_first"]
                for name in set(node.attr) - {"T"}:
                    del node.attr[name]
            return twin

        def make():
            x = placeholder([2, 6, 6, 6])
            tf.transpose(x, [0, 2, 3, 1], name="last")
            tf.constant([0, 3, 1, 2], name="to_first")
            options = {"strides": [1] * 4, "padding": "SAME", "data_format": "NCHW"}
            results = []
            for op, last in [(raw.Conv2D, 6), (raw.DepthwiseConv2dNative, 2)]:
                for norm in [self.fused, self.unfused]:
                    y = op(input=x, filter=self.weights(3, 3, 6, last), **options)
                    biased = op(input=x, filter=self.weights(3, 3, 6, last), **options)
                    biased = tf.nn.bias_add(biased, self.weights(y.shape[1]), "NCHW")
                    results += [norm(y, axis=1), norm(biased, axis=1)]
            # As wide as it has channels, but along the wrong axis.
            results.append(
                raw.Conv2D(input=x, filter=self.weights(1, 1, 6, 6), **options) * self.weights(6)
            )
            return tf.concat(results, 1)

        graph, feeds = build(make), {"x": self.normal(2, 6, 6, 6)}
        folded = rewrite(graph, FOLD, keep=["y", "last", "to_first"])
        self.assertEqual({op: count_ops(folded)[op] for op in FOLDED}, {**FOLDED, "Mul": 1})
        assert_same(evaluate(runnable(folded), feeds), evaluate(runnable(graph), feeds), 1e-4)

    def test_each_version(self):
        for op in [raw.FusedBatchNorm, raw.FusedBatchNormV2]:
            self.compare(lambda x, op=op: self.fused(self.conv(x), op), FOLDED)

    def test_dtypes(self):
        for dtype, tolerance in [(tf.float64, 1e-12), (tf.float16, 2e-2), (tf.bfloat16, 2e-1)]:
            self.dtype = dtype.as_numpy_dtype
            norms = [self.unfused] if dtype == tf.float64 else [self.unfused, self.fused]
            for norm in norms:
                with self.subTest(dtype=dtype, norm=norm.__name__):
                    self.compare(
                        lambda x, norm=norm: norm(self.conv(x) + self.weights(6)),
                        FOLDED,
                        tolerance=tolerance,
                    )

    def test_norms_in_a_row(self):
        self.compare(
            lambda x: self.unfused(self.fused(self.fused(self.conv(x)))), {**FOLDED, "BiasAdd": 1}
        )

    def test_shared_weights_and_biases_are_copied(self):
        def make(x):
            weights, bias = tf.identity(self.weights(5, 5, 4, 64)), self.weights(64)
            a, b, c = (tf.nn.bias_add(self.conv(x, weights), bias) for _ in range(3))
            return tf.stack([self.fused(a), self.unfused(b), c])

        self.compare(make, FOLDED)

    def test_a_layer_that_others_use_stays(self):
        def make(x):
            conv = self.conv(x)
            biased = tf.nn.bias_add(self.conv(x), self.weights(6))
            return tf.stack(
                [
                    self.fused(tf.nn.bias_add(conv, self.weights(6))),
                    conv,
                    self.fused(biased),
                    biased,
                ]
            )

        self.compare(make, {"FusedBatchNormV3": 2})

    def test_kept_names_keep_their_values(self):
        def make():
            weights = tf.constant(self.normal(3, 3, 4, 6), name="w")
            conv = self.conv(placeholder(IMAGE), weights, name="conv")
            return tf.nn.relu(
                self.fused(tf.nn.bias_add(conv, self.weights(6), name="bias"), name="norm")
            )

        graph, feeds = build(make), {"x": self.normal(*IMAGE)}
        for name, norms in [("w", 0), ("conv", 1), ("bias", 1), ("norm", 0)]:
            folded = rewrite(graph, FOLD, keep=["y", name])
            self.assertEqual(count_ops(folded)["FusedBatchNormV3"], norms, name)
            for got, wanted in zip(*(evaluate(g, feeds, ["y", name]) for g in [folded, graph])):
                assert_same(got, wanted, 1e-4, name)

    def test_what_is_not_a_scale_for_each_channel_stays(self):
        def statistics_too(x):
            outputs = raw.FusedBatchNormV3(
                x=self.conv(x),
                is_training=False,
                **dict(zip(["scale", "offset", "mean", "variance"], self.statistics())),
            )
            return outputs[0] + outputs[1]

        self.compare(lambda x: self.fused(self.conv(x), is_training=True), {"FusedBatchNormV3": 1})
        self.compare(lambda x: self.fused(tf.nn.relu(self.conv(x))), {"FusedBatchNormV3": 1})
        self.compare(lambda x: self.fused(self.conv(x), axis=1), {"FusedBatchNormV3": 1})
        self.compare(statistics_too, {"FusedBatchNormV3": 1})
        for shape in [(6, 1), (6, 6), (1, 1, 1, 1, 6), (1, 1, 1, 1, 1)]:
            self.compare(lambda x, shape=shape: self.conv(x) * self.weights(*shape), {"Mul": 1})
        self.compare(lambda x: self.conv(x, self.weights(3, 3, 4, 1)) * self.weights(6), {"Mul": 1})
        self.compare(lambda x: self.weights(6) - self.conv(x), {"Sub": 1})
        self.compare(lambda x: (self.conv(x) + self.weights(6, 6, 6)) * self.weights(6), {"Mul": 1})
        self.compare(lambda x: tf.reshape(self.conv(x), [-1, 12]) * self.weights(12), {"Mul": 1})
        self.compare(lambda x: self.conv(x) / [1.0, 0, 1, 1, 1, 1], {"RealDiv": 1})

    def test_weights_that_would_overflow_stay(self):
        self.dtype = np.float16
        self.compare(
            lambda x: self.conv(x / 1000, self.weights(1, 1, 4, 6) * 100) * 5000,
            {"Mul": 1},
            tolerance=1e-2,
        )

    def test_assertions_still_run(self):
        def make(guarded):
            x = placeholder(IMAGE)
            check = tf.Assert(tf.reduce_max(x) < 50, [0])

            def guard(name, work):
                with tf.control_dependencies([check] if name == guarded else []):
                    return work()

            weights = guard("weights", lambda: self.weights(3, 3, 4, 6))
            conv = guard("conv", lambda: self.conv(x, weights, name="conv"))
            scale = guard("scale", lambda: self.weights(6))
            scaled = guard("mul", lambda: conv * scale)
            norm = guard("norm", lambda: self.fused(scaled))
            with tf.control_dependencies([conv, scaled, norm]):
                return norm + tf.reduce_sum(x)

        for guarded in ["weights", "conv", "scale", "mul", "norm"]:
            graph, feeds = build(lambda guarded=guarded: make(guarded)), {"x": self.normal(*IMAGE)}
            folded = self.check(
                graph, FOLD, feeds, {"Mul": 0, "FusedBatchNormV3": 0}, tolerance=1e-4
            )
            with session_for(folded) as session, self.assertRaises(tf.errors.InvalidArgumentError):
                session.run("y:0", {"x:0": np.full(IMAGE, 99)})

    def test_branches_and_loops(self):
        def make(x):
            def body(i, v):
                def layer():
                    return self.fused(self.conv(v, self.weights(1, 1, 4, 4)))

                return i + 1, tf.tanh(tf.cond(i > 0, layer, lambda: v))

            return tf.while_loop(lambda i, _: i < 3, body, [0, x])[1]

        for toggle in [tf.compat.v1.disable_control_flow_v2, tf.compat.v1.enable_control_flow_v2]:
            toggle()
            self.compare(make, {"FusedBatchNormV3": 0})

    def test_a_saved_model(self):
        model, x = tf.Module(), self.normal(*IMAGE)
        model.variable = tf.Variable(self.normal(1, 1, 6, 6))
        model.serve = tf.function(
            lambda x: self.fused(self.conv(self.fused(self.conv(x)), model.variable)),
            input_signature=[tf.TensorSpec(IMAGE)],
        )
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "in"), Path(folder, "out")
            tf.saved_model.save(model, str(source), model.serve)
            run_graft(FOLD, source, target)
            before, after = (served(path, {"x": x})["output_0"] for path in [source, target])
            assert_same(after, before, 1e-4)
            original, loaded = (tf.saved_model.load(str(path)) for path in [source, target])
        assert_same(loaded.serve(x), original.serve(x), 1e-4)
        # The second one follows a variable.
        graph = loaded.serve.concrete_functions[0].graph.as_graph_def()
        self.assertEqual(count_ops(graph)["FusedBatchNormV3"], 1)


class Fusing(Layers):
    STEP = ["fuse_ops"]

    def test_each_activation(self):
        activations = [
            tf.identity,
            tf.nn.relu,
            tf.nn.relu6,
            tf.nn.elu,
            lambda x: tf.nn.leaky_relu(x, 0.3),
        ]
        padding = [[0, 0], [2, 0], [1, 3], [0, 0]]
        layers = [
            ("_FusedConv2D", self.conv),
            ("_FusedConv2D", lambda x: tf.nn.conv2d(x, self.weights(1, 1, 4, 6), 2, "VALID")),
            ("_FusedConv2D", lambda x: tf.nn.conv2d(x, self.weights(2, 3, 4, 6), [2, 1], padding)),
            ("_FusedConv2D", lambda x: self.conv(x, dilations=2)),
            ("_FusedMatMul", lambda x: x[:, 0, 0] @ self.weights(4, 6)),
            ("_FusedMatMul", lambda x: tf.matmul(x[:, 0, 0], self.weights(6, 4), transpose_b=True)),
        ]
        for op, layer in layers:

            def make(x, layer=layer):
                return tf.stack([f(tf.nn.bias_add(layer(x), self.weights(6))) for f in activations])

            gone = dict.fromkeys(["BiasAdd", "Relu", "Relu6", "Elu", "LeakyRelu"], 0)
            self.compare(make, {op: len(activations), **gone}, self.STEP)

    def test_after_folding(self):
        ops = {"_FusedConv2D": 1, "Relu": 0, **FOLDED}
        self.compare(lambda x: tf.nn.relu(self.fused(self.conv(x))), ops, FOLD + self.STEP)

    def test_an_activation_stays_when_its_input_is_needed(self):
        def make(x):
            biased = tf.nn.bias_add(self.conv(x), self.weights(6))
            return tf.nn.relu(biased) * biased

        self.compare(make, {"_FusedConv2D": 1, "Relu": 1}, self.STEP)

    def test_what_the_kernels_cannot_do_stays(self):
        def biased(layer):
            return lambda x: tf.nn.relu(tf.nn.bias_add(layer(x), self.weights(6)))

        self.compare(
            biased(lambda x: self.conv(x, self.weights(3, 3, 2, 6))), {"Conv2D": 1}, self.STEP
        )
        self.compare(
            biased(lambda x: tf.matmul(x[0, 0], self.weights(6, 6), True)), {"MatMul": 1}, self.STEP
        )
        self.compare(
            biased(lambda x: x[:, 0, 0, :0] @ self.weights(0, 6)), {"MatMul": 1}, self.STEP
        )
        self.compare(
            lambda x: tf.nn.bias_add(self.conv(x), self.weights(6), "NCHW"),
            {"Conv2D": 1},
            self.STEP,
        )
        self.dtype = np.float64
        self.compare(biased(lambda x: x[:, 0, 0] @ self.weights(4, 6)), {"MatMul": 1}, self.STEP)


if __name__ == "__main__":
    unittest.main()
