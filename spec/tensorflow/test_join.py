"""`graft join` gives what its models give one after the other, to every loader."""

import shutil
import unittest

import numpy as np
from checkout import graft
from surgery import (
    SurgeryTest,
    call_in_session,
    call_plain_graph,
    meta_graphs,
    old_control_flow,
    spec,
    tf,
    v1,
)

X = np.float32([[1, -2, 3], [0.5, 4, -1]])
W = np.float32([[1, 0, 2], [-1, 1, 0], [0, 3, 1]])
WORDS = np.array([b"b", b"c", b"z"], object)


class JoinTest(SurgeryTest):
    def export(self, name, function, *specs, **state):
        module = tf.Module()
        for key, value in state.items():
            setattr(module, key, value)
        serve = tf.function(function, input_signature=specs, autograph=False)
        tf.saved_model.save(module, str(self.folder / name), serve)
        return self.folder / name

    def product(self, name, weights):
        w = tf.Variable(weights)
        return self.export(name, lambda x: {"y": x @ w}, spec(None, 3), w=w)

    def lookup(self, name, words):
        """Each such model calls its file vocabulary.txt, and its table by one name."""
        (self.folder / f"{name}_files").mkdir()
        path = self.write(f"{name}_files/vocabulary.txt", "\n".join(words))
        lines = tf.lookup.TextFileIndex
        table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(
                str(path), tf.string, lines.WHOLE_LINE, tf.int64, lines.LINE_NUMBER
            ),
            -1,
        )
        model = self.export(
            name,
            lambda x: {"y": tf.strings.as_string(table.lookup(x))},
            spec(None, dtype=tf.string),
            table=table,
        )
        shutil.rmtree(path.parent)
        return model

    def plain(self, name, make):
        with tf.Graph().as_default() as graph:
            tf.identity(make(v1.placeholder(tf.float32, (None, 3), "x")), "y")
        return self.write(name, v1.graph_util.extract_sub_graph(graph.as_graph_def(), ["y"]))

    def join(self, *words, to="out", status=0):
        self.said = graft("join", *words, "-o", self.folder / to, status=status).stderr
        return self.folder / to

    def test_variables_with_one_name_stay_apart_and_train(self):
        a, b = self.product("a", W), self.product("b", W.T)
        joined = self.join(a, b, a)
        self.assertEqual(self.said, "")
        self.assert_serves(joined, {"x": X}, {"y": X @ W @ W.T @ W})
        # This loader cannot differentiate a call in the main graph.
        loaded = tf.saved_model.load(str(self.graft("inline_functions", joined, to="inlined")))
        signature = loaded.signatures["serving_default"]
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(signature(x=tf.constant(X))["y"])
        slopes = tape.gradient(total, signature.trainable_variables)
        self.assertEqual(len(slopes), 3)
        last = (X @ W @ W.T).T @ np.ones((2, 3))
        self.assertTrue(any(np.allclose(slope, last) for slope in slopes), slopes)
        loaded = tf.saved_model.load(str(joined))
        tf.saved_model.save(loaded, str(self.folder / "again"), loaded.signatures)
        self.assert_serves(self.folder / "again", {"x": X}, {"y": X @ W @ W.T @ W})

    def test_a_joined_model_is_joined_again_and_frozen(self):
        once = self.join(self.product("a", W), self.product("b", W.T))
        wanted = {"y": X @ W @ W.T @ W @ W.T}
        twice = self.join(once, once, to="twice")
        self.assert_serves(twice, {"x": X}, wanted)
        for frozen in (
            self.join(once, once, to="direct.pb"),
            self.graft("inference", twice, to="frozen.pb"),
        ):
            self.assert_results(call_plain_graph(frozen, {"x": X}, "y"), wanted)

    def test_tables_and_assets_with_one_name_stay_apart(self):
        a, b = self.lookup("a", "abc"), self.lookup("b", ["2", "-1", "1"])
        wanted = {"y": np.array([b"2", b"0", b"1"], object)}
        joined, plain = self.join(a, b), self.join(a, b, to="out.pb")
        shutil.rmtree(a)
        shutil.rmtree(b)
        self.assert_serves(joined, {"x": WORDS}, wanted)
        self.assert_results(call_plain_graph(plain, {"x": WORDS}, "y"), wanted)
        again = self.join(plain, joined, to="again")
        self.assert_serves(again, {"x": WORDS}, {"y": np.array([b"1"] * 3, object)})

    def test_a_mutable_table_is_restored_and_saved(self):
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.0)
        table.insert(["b", "c"], [2.0, 5.0])
        first = self.export(
            "a", lambda x: table.lookup(x)[None], spec(3, dtype=tf.string), table=table
        )
        joined = self.join(first, self.product("b", W))
        wanted = np.float32([[2, 5, 0]]) @ W
        self.assert_serves(joined, {"x": WORDS}, {"y": wanted})
        with v1.Session(graph=tf.Graph()) as session:
            saver = v1.saved_model.load(session, ["serve"], str(joined)).saver_def
            prefix = str(self.folder / "checkpoint")
            session.run(saver.save_tensor_name, {saver.filename_tensor_name: prefix})
        with v1.Session(graph=tf.Graph()) as session:
            v1.train.import_meta_graph(meta_graphs(joined)[0]).restore(session, prefix)
            np.testing.assert_allclose(session.run("y:0", {"x:0": WORDS}), wanted)

    def test_plain_graphs_and_old_models_mix_with_new_ones(self):
        def doubled_thrice(x):
            return v1.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, 2 * y), (0, x))[1]

        def old_model():
            x = v1.placeholder(tf.float32, (None, 3))
            w = v1.get_variable("Variable", initializer=W, use_resource=False)
            y = x @ w
            v1.train.AdamOptimizer().minimize(tf.reduce_sum(y))
            return {"features": x}, {"scores": y}

        with old_control_flow():
            loop = self.plain("loop.pb", doubled_thrice)
        joined = self.join(loop, self.save_session(old_model), loop, self.product("b", W.T))
        self.assert_serves(joined, {"x": X}, {"y": 64 * X @ W @ W.T})
        stored = tf.train.list_variables(str(joined / "variables/variables"))
        self.assertEqual([shape for _, shape in stored], [[3, 3], [3, 3]])
        plain = self.join(loop, loop, to="loops.pb")
        self.assert_results(call_plain_graph(plain, {"x": X}, "y"), {"y": 64 * X})

    def test_functions_with_one_name_stay_apart(self):
        def renamed(name, function):
            path = self.plain(name, tf.function(function, autograph=False))
            graph = v1.GraphDef.FromString(path.read_bytes())
            (called,) = graph.library.function
            called.signature.name = "f"
            for node in graph.node:
                if "f" in node.attr:
                    node.attr["f"].func.name = "f"
            return self.write(name, graph)

        joined = self.join(renamed("a.pb", lambda x: x + 1), renamed("b.pb", lambda x: x * 3))
        self.assert_serves(joined, {"x": X}, {"y": (X + 1) * 3})

    def test_sparse_and_ragged_tensors_pass_from_model_to_model(self):
        first = self.export(
            "a",
            lambda x: {"s": tf.sparse.from_dense(x), "r": tf.RaggedTensor.from_tensor(x)},
            spec(None, 3),
        )

        def second():
            s = v1.sparse_placeholder(tf.float32)
            return {"s": s}, {"y": tf.sparse.reduce_sum(s)}

        joined = self.join(first, self.save_session(second))
        outputs = tf.saved_model.load(str(joined)).signatures["serving_default"](x=tf.constant(X))
        np.testing.assert_allclose(outputs["y"], X.sum())
        self.assertEqual(outputs["r"].to_list(), X.tolist())

    def test_a_shape_that_is_not_known_to_fit_is_checked_when_it_runs(self):
        pairs = self.export("b", lambda x: {"y": tf.reduce_mean(x)}, spec(2, 3))
        for shape, misfit in ((None, 3), X[:1]), ((None, None), X.T):
            joined = self.join(self.export("a", lambda x: -x, spec(*shape)), pairs, "--force")
            self.assert_serves(joined, {"x": X}, {"y": -X.mean()})
            with self.assertRaises(tf.errors.InvalidArgumentError):
                call_in_session(joined, {"x": misfit})

    def test_the_signature_keeps_a_shape_that_graft_cannot_infer(self):
        def pad(x):
            return tf.strings.to_number(tf.strings.split(x).to_tensor("0", shape=(None, 3)))

        negated = self.export("b", lambda x: {"y": -x}, spec(None, 3))
        joined = self.join(self.export("a", pad, spec(None, dtype=tf.string)), negated)
        self.assert_serves(
            joined, {"x": np.array([b"1 2"], object)}, {"y": -np.float32([[1, 2, 0]])}
        )
        info = meta_graphs(joined)[0].signature_def["serving_default"].outputs["y"]
        self.assertEqual([size.size for size in info.tensor_shape.dim], [-1, 3])

    def test_tflite_converts_a_joined_model(self):
        bias = tf.Variable([1.0, 2.0, 3.0])
        before = self.export("before", lambda x: x / 255, spec(None, 3))
        after = self.export("after", lambda x: {"y": tf.nn.softmax(x + bias)}, spec(2, 3), b=bias)
        joined = self.join(before, self.product("model", W), after)
        converted = tf.lite.TFLiteConverter.from_saved_model(str(joined)).convert()
        run = tf.lite.Interpreter(model_content=converted).get_signature_runner()
        self.assert_results(run(x=X), {"y": tf.nn.softmax(X / 255 @ W + bias).numpy()})


if __name__ == "__main__":
    unittest.main()
