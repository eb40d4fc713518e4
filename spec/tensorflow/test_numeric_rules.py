"""Dropout, training nodes, lossy weights and the GELU example, in TensorFlow."""

import tempfile
import unittest
import zlib
from pathlib import Path

from checkout import ROOT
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
from surgery import read_graph, served

raw = tf.raw_ops
RANDOM_OPS = ["RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"]


def rewrite_model(export, steps, x):
    """What the SavedModel that `export` writes gives for x once it is rewritten, and its ops."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        export(str(source))
        run_graft(steps, source, target)
        y, loaded = served(target, {"x": x})["output_0"], tf.saved_model.load(str(target))
        assert_same(loaded.serve(x), y)
        return y, count_ops(read_graph(target))


def exporter(function, shape, owner=None):
    module = tf.Module()
    module.variables_used = [variable.value for variable in owner.variables] if owner else []
    module.serve = tf.function(function, input_signature=[tf.TensorSpec(shape)], autograph=False)
    return lambda path: tf.saved_model.save(module, path, module.serve)


def old_noise(x):
    """tf.random.uniform with its bounds spelled out, as TensorFlow 1 writes it."""
    low, high = tf.constant(0, x.dtype), tf.constant(1, x.dtype)
    return raw.Add(x=raw.RandomUniform(shape=tf.shape(x), dtype=x.dtype) * (high - low), y=low)


def floor_form(x, rate):
    keep = 1 - tf.convert_to_tensor(rate, x.dtype)
    return x / keep * tf.floor(keep + old_noise(x))


def cast_form(x, rate):
    rate = tf.convert_to_tensor(rate, x.dtype)
    return x * (1 / (1 - rate)) * tf.cast(old_noise(x) >= rate, x.dtype)


class Dropout(NumericTest):
    FORMS = [
        floor_form,
        cast_form,
        tf.nn.dropout,
        lambda x, rate: tf.nn.dropout(x, rate, noise_shape=[1, 3]),
        lambda x, rate: tf.compat.v1.nn.dropout(x, keep_prob=1 - rate),
        lambda x, rate: tf.nn.experimental.stateless_dropout(x, rate, [1, 2]),
    ]

    def test_each_form_rate_and_dtype(self):
        for dtype in [tf.float32, tf.float64, tf.float16, tf.bfloat16]:

            def make(dtype=dtype):
                x, fed = placeholder([None, 3], dtype), placeholder([], dtype, "rate")
                return tf.stack([f(x, rate) for f in self.FORMS for rate in [0.1, 0.5, 0.9, fed]])

            graph, x = build(make), self.normal(4, 3).astype(dtype.as_numpy_dtype)
            for steps in [
                [],
                ["fold_constants"],
                ["fold_constants", "simplify", "merge_duplicates"],
            ]:
                with self.subTest(dtype=dtype, steps=steps):
                    rewritten = rewrite(graph, [*steps, "remove_dropout"])
                    self.assertEqual([count_ops(rewritten)[op] for op in RANDOM_OPS], [0] * 3)
                    assert_same(evaluate(rewritten, {"x": x, "rate": 0.3})[0], np.stack([x] * 24))

    def test_other_random_masks_stay(self):
        def mask(x, rate, shape=None):
            return tf.random.uniform(shape or tf.shape(x)) >= rate

        lookalikes = [
            lambda x: x * tf.cast(mask(x, 0.3), x.dtype),
            lambda x: tf.where(mask(x, 0.3), x * 2, 0),
            lambda x: tf.where(mask(x, 0.5), x * 2, 1),
            lambda x: tf.where(mask(x, x[0, 0]), x / (1 - x[0, 1]), 0),
            lambda x: tf.where(mask(x, x[0, 0]), x * (1 - x[0, 0]), 0),
            lambda x: tf.where(mask(x, 0.5, [2, 4, 3]), x * 2, 0),
            lambda x: tf.where(tf.random.normal([4, 3]) >= 0.5, x * 2, 0),
            lambda x: tf.where(tf.random.uniform([4, 3], 0, 2) >= 0.5, x * 2, 0),
        ]
        for i, make in enumerate(lookalikes):
            graph = build(lambda make=make: make(placeholder([4, 3])))
            self.assertEqual(count_ops(rewrite(graph, ["remove_dropout"])), count_ops(graph), i)

    def test_a_gradient_keeps_its_mask(self):
        def make():
            x = placeholder([4, 3])
            y = tf.nn.dropout(x, 0.5)
            tf.identity(tf.gradients(y, x)[0], "gradient")
            return y

        x = self.normal(4, 3)
        rewritten = rewrite(build(make), ["remove_dropout"], keep=["y", "gradient"])
        y, gradient = evaluate(rewritten, {"x": x}, ["y", "gradient"])
        assert_same(y, x)
        self.assertEqual(set(gradient.flat), {0, 2})

    def test_in_a_branch(self):
        def make():
            x, rate = placeholder([4, 3]), placeholder([], name="rate")
            return tf.cond(rate > 0, lambda: floor_form(tf.nn.dropout(x, 0.2), rate), lambda: -x)

        x = self.normal(4, 3)
        for toggle in [tf.compat.v1.disable_control_flow_v2, tf.compat.v1.enable_control_flow_v2]:
            toggle()
            rewritten = rewrite(build(make), ["remove_dropout"])
            self.assertEqual(count_ops(rewritten)["RandomUniform"], 0)
            assert_same(evaluate(rewritten, {"x": x, "rate": 0.5})[0], x)
            assert_same(evaluate(rewritten, {"x": x, "rate": 0})[0], -x)

    def test_keras_layers_in_a_saved_model(self):
        layers = tf.keras.layers
        model = tf.keras.Sequential(
            [layers.Dropout(0.3), layers.SpatialDropout1D(0.2), layers.GRU(2, dropout=0.4)]
        )
        x = self.normal(2, 4, 3)
        wanted = model(x)
        export = exporter(lambda x: model(x, training=True), [None, 4, 3], model)
        y, ops = rewrite_model(export, ["remove_dropout"], x)
        self.assertEqual([ops[op] for op in RANDOM_OPS], [0] * 3)
        assert_same(y, wanted, 1e-6)


class TrainingNodes(NumericTest):
    STEP = ["remove_training_nodes"]
    GONE = dict.fromkeys(["CheckNumerics", "StopGradient", "PreventGradient", "IdentityN"], 0)

    @staticmethod
    def marked(x):
        @tf.custom_gradient
        def doubled(x):
            return x * 2, lambda gradient: gradient

        x = tf.debugging.check_numerics(tf.stop_gradient(doubled(x)), "x")
        with tf.control_dependencies([tf.debugging.check_numerics(-x, "-x")]):
            return raw.PreventGradient(input=x) + 1

    def test_a_graph(self):
        graph = build(lambda: self.marked(placeholder([2])))
        rewritten = self.check(graph, self.STEP, {"x": [1, 2]}, self.GONE)
        assert_same(evaluate(rewritten, {"x": [np.inf, 2]})[0], np.float32([np.inf, 5]))

    def test_a_saved_model(self):
        y, ops = rewrite_model(exporter(self.marked, [2]), self.STEP, np.float32([np.inf, 2]))
        self.assertEqual({op: ops[op] for op in self.GONE}, self.GONE)
        assert_same(y, np.float32([np.inf, 5]))

    def test_assertions_stay(self):
        def make():
            x = placeholder([2])
            with tf.control_dependencies([tf.Assert(x[0] > 0, [x])]):
                return tf.stop_gradient(tf.debugging.check_numerics(x, "x"))

        rewritten = self.check(build(make), self.STEP, {"x": [1, 2]}, self.GONE)
        with session_for(rewritten) as session, self.assertRaises(tf.errors.InvalidArgumentError):
            session.run("y:0", {"x:0": [-1, 2]})


class LossyWeights(NumericTest):
    def products(self, sources):
        """A graph whose result is the weights, when x is the identity matrix."""

        def make():
            x = placeholder([None, len(sources[0])])
            return tf.stack([x @ tf.constant(weights, tf.float32) for weights in sources])

        return build(make), {"x": np.eye(len(sources[0]))}

    def check_bounds(self, step, bound):
        """Returns the graph of some weights, before and after."""
        normal = self.normal(400, 50)
        sources = [
            normal,
            np.maximum(normal, 0),
            normal * 1e-20,
            normal * 1e30,
            normal + 50,
            -abs(normal) - 1,
        ]
        graph, feeds = self.products(sources)
        rewritten = rewrite(graph, [step])
        for got, weights in zip(evaluate(rewritten, feeds)[0], sources):
            self.assertTrue((np.abs(got - weights) <= bound(weights) * 1.01).all())
            self.assertFalse(got[weights == 0].any())
        return graph.SerializeToString(), rewritten.SerializeToString()

    def test_quantized_weights_take_a_quarter(self):
        before, after = self.check_bounds("quantize_weights", lambda w: abs(w).max(0) / 254)
        self.assertLess(len(after), len(before) * 0.26)

    def test_rounded_weights_compress(self):
        before, after = self.check_bounds("round_weights", lambda w: np.ptp(w) / 510)
        self.assertEqual(len(after), len(before))
        self.assertLess(len(zlib.compress(after)), len(after) * 0.4)

    def test_a_small_channel_keeps_its_precision(self):
        weights = self.normal(400, 4) * np.float32([1e-6, 1, 1e6, 0])
        graph, feeds = self.products([weights])
        got = evaluate(rewrite(graph, ["quantize_weights"]), feeds)[0][0]
        self.assertTrue((got != weights).any())
        self.assertTrue((abs(got - weights) <= abs(weights).max(0) / 250).all())

    def test_what_is_not_finite_stays(self):
        weights = self.normal(400, 5)
        graph, _ = self.products([np.where(weights > 2, v, weights) for v in [np.nan, np.inf]])
        for step in "quantize_weights", "round_weights":
            self.assertEqual(rewrite(graph, [step]), graph)

    def test_the_layers_of_a_keras_model(self):
        layers = tf.keras.layers
        tokens = tf.keras.Input([4], dtype="int32", name="x")
        h = layers.LSTM(16, return_sequences=True)(layers.Embedding(32, 16)(tokens))
        h = layers.MultiHeadAttention(2, 8)(h, h, use_causal_mask=True)
        model = tf.keras.Model(tokens, layers.SeparableConv1D(16, 3)(layers.Conv1D(16, 1)(h)))
        x = self.rng.integers(32, size=[2, 4], dtype=np.int32)
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "model"), Path(folder, "out.pb")
            model.export(source, verbose=False)
            run_graft(["inference", "quantize_weights"], source, target, "-Dminimum_size=200")
            graph = tf.compat.v1.GraphDef.FromString(target.read_bytes())
        self.assertEqual(count_ops(graph)["Dequantize"], 9)
        wanted = np.asarray(model(x))
        got = evaluate(graph, {"x": x}, ["output_0"])[0]
        self.assertLess(abs(got - wanted).max(), abs(wanted).max() * 0.05)

    def test_in_loops_and_functions(self):
        def make():
            def body(i, v):
                return i + 1, tf.tanh(v @ (self.normal(40, 40) / 10))

            return tf.while_loop(lambda i, _: i < 2, body, [0, placeholder([1, 40])])[1]

        for toggle in [tf.compat.v1.disable_control_flow_v2, tf.compat.v1.enable_control_flow_v2]:
            toggle()
            feeds = {"x": self.normal(1, 40)}
            self.check(build(make), ["quantize_weights"], feeds, {"Dequantize": 1}, tolerance=0.03)


class Gelu(NumericTest):
    STEP = [ROOT / "docs" / "examples" / "tanh_gelu.lua"]

    def test_a_keras_model(self):
        def network(activation):
            dense = tf.keras.layers.Dense
            return tf.keras.Sequential(
                [tf.keras.Input([8], name="x"), dense(16, activation), dense(4, activation)]
            )

        exact, approximate = network("gelu"), network(lambda x: tf.nn.gelu(x, approximate=True))
        approximate.set_weights(exact.get_weights())
        x = self.normal(50, 8) * 3
        y, ops = rewrite_model(lambda path: exact.export(path, verbose=False), self.STEP, x)
        self.assertEqual((ops["Erfc"], ops["Erf"]), (0, 0))
        assert_same(y, approximate(x), 2e-6)
        self.assertGreater(np.abs(y - exact(x)).max(), 1e-4)

    def test_both_forms_stay_within_the_stated_error(self):
        def older(x):
            return 0.5 * x * (1.0 + tf.math.erf(x / 1.4142135623730951))

        x = np.linspace(-10, 10, 4001, dtype=np.float32)
        for gelu in [tf.nn.gelu, older]:
            graph = build(lambda gelu=gelu: gelu(placeholder([None])))
            rewritten = rewrite(graph, self.STEP)
            self.assertEqual(count_ops(rewritten)["Tanh"], 1)
            error = evaluate(rewritten, {"x": x})[0] - evaluate(graph, {"x": x})[0]
            self.assertLess(np.abs(error).max(), 5e-4)


if __name__ == "__main__":
    unittest.main()
