"""An edited model means one thing to every loader, and its signatures say what that is."""

import unittest

import numpy as np
import tf_keras
from checkout import graft, report
from surgery import (
    SurgeryTest,
    call_in_python,
    call_in_session,
    call_plain_graph,
    meta_graphs,
    read_graph,
    served,
    spec,
    tf,
    v1,
)
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

X = np.float32([[1, -2, 3], [0.5, 4, -1]])
W = np.float32([[1, 0, 2], [-1, 1, 0], [0, 3, 1]])
SCALE = 'local x = g:node "serving_default_x"; g:insert_after(x, op.RealDiv { x, 255 })'
OUTPUT = "local y = g:signatures()[1].outputs[1].value; "


class SignatureTest(SurgeryTest):
    def rule(self, body, name="rule.lua"):
        text = f'local op = require("graft").op\nreturn function(g) {body} end'
        return self.write(name, text)

    def product(self):
        m = tf.Module()
        m.w = tf.Variable(W)
        return self.save_function(m, lambda x: {"y": x @ m.w}, spec(None, 3))

    def plain_graph(self):
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, (None, 3), "in/x")
            hidden = tf.matmul(x, W, name="hidden")
            tf.add(hidden, v1.placeholder(tf.float32, (), "lambda"), name="head/out")
        return self.write("graph.pb", graph.as_graph_def())


class BothLoadersTest(SignatureTest):
    def test_an_edit_at_the_input_keeps_variables_objects_and_gradients(self):
        output = self.graft(self.rule(SCALE), self.product())
        self.assert_serves(output, {"x": X}, {"y": X / 255 @ W})
        loaded = tf.saved_model.load(str(output))
        signature = loaded.signatures["serving_default"]
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(signature(tf.constant(X))["y"])
        slope = tape.gradient(total, loaded.w)
        np.testing.assert_allclose(slope, (X / 255).T @ np.ones((2, 3)), rtol=1e-5)
        loaded.w.assign(2 * W)
        tf.saved_model.save(loaded, str(self.folder / "again"), loaded.signatures)
        self.assert_serves(self.folder / "again", {"x": X}, {"y": X / 255 @ (2 * W)})

    def test_edits_in_a_row_leave_no_old_functions(self):
        model, sizes = self.product(), set()
        for count in range(1, 4):
            steps = [self.rule(SCALE), *(["inference"] if count == 1 else [])]
            model = self.graft(*steps, model, to=f"out{count}")
            self.assert_serves(model, {"x": X * 255.0**count}, {"y": X @ W})
            sizes.add(len(read_graph(model).library.function))
        self.assertEqual(len(sizes), 1)

    def test_an_edit_at_the_output_changes_its_shape(self):
        rule = self.rule(OUTPUT + "g:insert_after(y, op.Sum { y, 1 })")
        output = self.graft(rule, self.product())
        self.assert_serves(output, {"x": X}, {"y": (X @ W).sum(1)})
        info = meta_graphs(output)[0].signature_def["serving_default"].outputs["y"]
        self.assertEqual([size.size for size in info.tensor_shape.dim], [-1])

    def test_edits_of_what_the_function_captures(self):
        m = tf.Module()
        m.a, m.b = tf.Variable(2.0), tf.Variable(3.0)
        model = self.save_function(m, lambda x: {"y": x * m.a + m.b}, spec(None, 3))
        swap = "local a, b = y.node:input(2), y.node:input(3); y.node:set_inputs { x, b, a }"
        rule = self.rule(OUTPUT + 'local x = g:node "serving_default_x"; ' + swap)
        self.assert_serves(self.graft(rule, model), {"x": X}, {"y": X * 3 + 2})

    def test_tables_assets_and_constants(self):
        m = tf.Module()
        words = str(self.write("words.txt", "red\ngreen\n"))
        start = tf.lookup.TextFileInitializer(words, tf.string, -2, tf.int64, -1)
        m.table, m.file = tf.lookup.StaticHashTable(start, -1), tf.saved_model.Asset(words)
        m.rows = tf.constant(np.arange(200, dtype=np.float32))

        def serve(x):
            return {"y": tf.gather(m.rows, m.table.lookup(x) + 1), "z": tf.io.read_file(m.file)}

        model = self.save_function(m, serve, spec(None, dtype=tf.string))
        loaded = tf.saved_model.load(str(model))
        tf.saved_model.save(loaded, str(self.folder / "again"), loaded.signatures)
        rule = self.rule(SCALE.replace("RealDiv { x, 255 }", "StringLower { x }"))
        wanted = call_in_python(model, {"x": ["green", "blue"]})
        for source in model, self.folder / "again":
            for steps in [rule], [rule, "inference"]:
                output = self.graft(*steps, source, to=f"{source.name}{len(steps)}")
                self.assertNotIn("warning", self.said)
                self.assert_serves(output, {"x": ["GREEN", "blue"]}, wanted)

    def test_sparse_and_ragged_outputs(self):
        def serve(x):
            return {"r": tf.RaggedTensor.from_tensor(x), "s": tf.sparse.from_dense(x), "t": x}

        output = self.graft(self.rule(SCALE), self.save_function(tf.Module(), serve, spec(2, 3)))
        got = tf.saved_model.load(str(output)).signatures["serving_default"](x=X * 255)
        for dense in got["r"].to_tensor(), tf.sparse.to_dense(got["s"]), got["t"]:
            np.testing.assert_allclose(dense, X, rtol=1e-6)

    def test_state_that_python_lacks_costs_the_objects(self):
        rule = self.rule(
            'local u = g:add(op.VarHandleOp { dtype = "float", shape = {}, shared_name = "u" })'
            '; g:set_signature("serving_default", { outputs = { y = g:signatures()[1].outputs[1]'
            ".value, ready = g:add(op.VarIsInitializedOp { u }) } })"
        )
        output = self.graft(rule, self.product())
        self.assertRegex(self.said, "warning.*not its other Python objects.*VarHandleOp")
        self.assert_serves(output, {"x": X}, {"y": X @ W, "ready": np.False_})

    def test_check_finds_entrances_that_disagree_and_set_signature_mends_them(self):
        model = self.product()
        self.assertEqual(report("check", model)["findings"], [])
        message = SavedModel.FromString((model / "saved_model.pb").read_bytes())
        nodes = message.meta_graphs[0].graph_def.node
        next(n for n in nodes if "serving_default_x" in n.input).input[0] = "negated"
        negated = nodes.add(name="negated", op="Neg", input=["serving_default_x"])
        negated.attr["T"].type = tf.float32.as_datatype_enum
        self.write("model/saved_model.pb", message)
        (finding,) = report("check", model, status=1)["findings"]
        self.assertEqual((finding["kind"], finding["node"]), ("entrances", "negated"))
        self.assert_serves(self.graft("set_signature", model), {"x": X}, {"y": -X @ W})


class PythonFunctionsTest(SignatureTest):
    def test_the_function_behind_a_signature_gets_each_edit(self):
        m = tf.Module()
        m.w = tf.Variable(W)
        model = self.save_function(m, lambda x, b: (x @ m.w, x - b), spec(None, 3), spec())
        for count, end in (1, "g:insert_after(y, op.Sum { y, 1 })"), (2, ""):
            model = self.graft(self.rule(f"{SCALE}; {OUTPUT} {end}"), model, to=f"out{count}")
            loaded = tf.saved_model.load(str(model))
            with tf.GradientTape() as tape:
                total, difference = loaded.serve(X * 255**count, 1.0)
            np.testing.assert_allclose(total, (X @ W).sum(1), rtol=1e-5)
            np.testing.assert_allclose(difference, X - 1, atol=1e-5)
            np.testing.assert_allclose(tape.gradient(total, loaded.w), X.T @ np.ones((2, 3)), 1e-5)

    def test_an_edit_in_the_function_of_a_signature(self):
        rule = self.rule(
            'for _, f in ipairs(g:functions()) do if f.name:find "signature_wrapper" then '
            "local x = f:arguments()[1]; f:insert_after(x, op.Neg { x }) end end"
        )
        loaded = tf.saved_model.load(str(self.graft(rule, self.product())))
        np.testing.assert_allclose(loaded.serve(X)["y"], -X @ W)

    def test_a_function_with_several_traces_keeps_that_of_the_signature(self):
        m = tf.Module()
        m.w = tf.Variable(2.0)
        m.f = tf.function(lambda x: tf.cast(x, tf.float32) * m.w, autograph=False)
        m.f(tf.constant([1]))
        model = self.save(m, serving_default=m.f.get_concrete_function(spec(None)))
        loaded = tf.saved_model.load(str(self.graft(self.rule(SCALE), model)))
        self.assertIn("only what their signatures take: 'f'", self.said)
        np.testing.assert_allclose(loaded.f(tf.constant([255.0])), [2])
        with self.assertRaises(ValueError):
            loaded.f(tf.constant([255]))

    def test_a_standard_step_on_chosen_nodes(self):
        inlined = self.graft("inference", self.product(), to="inlined")
        edit = ["-Dname=transpose_b", "-Dvalue=true", "-Dnodes=Stateful*", "-Dop=MatMul"]
        output = self.graft("set_attribute", inlined, *edit)
        self.assert_serves(output, {"x": X}, {"y": X @ W.T})
        self.assertFalse(hasattr(tf.saved_model.load(str(output)), "serve"))

    def test_other_ways_to_run_the_model_go(self):
        m = tf.Module()
        m.w, m.other, m.layer = tf.Variable(W), tf.Variable(2.0), tf.Module()
        m.layer.b = tf.Variable(1.0)

        def function(body, *specs):
            return tf.function(body, input_signature=specs, autograph=False)

        m.layer.shift = function(lambda x: x + m.layer.b, spec(None, 3))
        m.__call__ = function(lambda x: m.layer.shift(x @ m.w) - 1, spec(None, 3))
        m.reset = function(lambda: m.w.assign(W))
        m.double = function(lambda x: x * m.other, spec())
        model = self.save_function(m, lambda x: {"y": m.layer.shift(x @ m.w)}, spec(None, 3))
        output = self.graft(self.rule(SCALE), "inference", model)
        self.assertRegex(self.said, "left out.*without the edit: '__call__'\n")
        loaded = tf.saved_model.load(str(output))
        self.assertFalse(callable(loaded))
        loaded.reset()
        np.testing.assert_allclose(loaded.serve(X * 255)["y"], X @ W + 1, rtol=1e-5)
        self.assertEqual((loaded.double(1.0), loaded.layer.shift(X)[0, 0]), (2, 2))
        harmless = self.rule(
            'g:rename_keys("serving_default", { y = "z" });'
            'g:node "serving_default_x".device = "/cpu:0"'
        )
        loaded = tf.saved_model.load(str(self.graft(harmless, "inference", model, to="same")))
        np.testing.assert_allclose(loaded(X), X @ W)


class TruthTest(SignatureTest):
    def test_a_key_follows_its_replaced_input(self):
        model = self.product()
        rule = self.rule(
            'local text = g:add(op.Placeholder { dtype = "string", shape = { -1, 3 } });'
            'g:replace(g:node "serving_default_x", g:add(op.StringToNumber { text }))'
        )
        text = {"x": X.astype(str)}
        self.assert_serves(self.graft(rule, model), text, {"y": X @ W})
        self.assertRegex(self.said, "left out.*without the edit: 'serve'")
        plain = self.graft(rule, "inference", model, to="out.pb")
        self.assert_results(call_plain_graph(plain, text, "y"), {"y": X @ W})

    def test_a_signature_that_cannot_run_fails_the_step(self):
        model = self.product()
        more = 'local more = g:add(op.Placeholder { dtype = "float" }:named "more"); '
        rule = self.rule(more + OUTPUT + "g:insert_after(y, op.AddV2 { y, more })")
        self.assert_refused("'more'.*does not feed it", rule, model, to="no")
        output = self.graft(rule, "set_signature", model)
        self.assert_serves(output, {"x": X, "more": 1.0}, {"y": X @ W + 1})
        rule = self.rule('g:signatures()[1].inputs[1].key = "image"')
        self.assert_refused("rename_keys", rule, model, to="no")

    def test_keras_rebuilds_the_layers_only_while_they_are_true(self):
        ones = tf_keras.initializers.Constant(5.0)
        dense = tf_keras.layers.Dense(1, "relu", kernel_initializer=ones, name="y")
        tf_keras.Sequential([tf_keras.Input((3,), name="x"), dense]).save(self.folder / "model")
        renamed = self.graft("rename_keys", self.folder / "model", "-Dfrom=y", "-Dto=z", to="z")
        self.assert_serves(renamed, {"x": X}, {"z": tf_keras.models.load_model(renamed)(X).numpy()})
        output = self.graft("rename_op", self.folder / "model", "-Dfrom=Relu", "-Dto=Relu6")
        self.assertIn("keras_metadata.pb is left out", self.said)
        self.assert_serves(output, {"x": X}, {"y": np.float32([[6], [6]])})
        with self.assertRaises(ValueError):
            tf_keras.models.load_model(output)

    def test_warm_up_requests_go_when_they_would_fail(self):
        model, requests = self.product(), "assets.extra/tf_serving_warmup_requests"
        (model / "assets.extra").mkdir()
        self.write(f"model/{requests}", "for x")
        self.assertTrue((self.graft(self.rule(SCALE), model) / requests).exists())
        output = self.graft("rename_keys", model, "-D", "from=x", "-D", "to=u", to="renamed")
        self.assertIn(f"{requests} is left out", self.said)
        self.assert_serves(output, {"u": X}, {"y": X @ W})


class ConverterTest(SignatureTest):
    def run_in_tflite(self, folder, x):
        """Gives the results, and the ops of the converted model."""
        converted = tf.lite.TFLiteConverter.from_saved_model(str(folder)).convert()
        interpreter = tf.lite.Interpreter(model_content=converted)
        ops = [details["op_name"] for details in interpreter._get_ops_details()]
        return interpreter.get_signature_runner()(x=x), ops

    def test_a_wrapped_model(self):
        rule = self.rule(f"{SCALE}; {OUTPUT} g:insert_after(y, op.Softmax {{ y }})")
        model, wanted = self.product(), {"y": tf.nn.softmax(X @ W).numpy()}
        for steps in [rule], [rule, "freeze_variables"]:
            output = self.graft(*steps, model, to=f"out{len(steps)}")
            self.assert_serves(output, {"x": X * 255}, wanted)
            self.assert_results(self.run_in_tflite(output, X * 255)[0], wanted)

    def test_a_frozen_lstm_keeps_its_gpu_version_and_fuses(self):
        x = tf_keras.Input((2, 3), batch_size=1)
        lstm, m = tf_keras.Model(x, tf_keras.layers.LSTM(2)(x)), tf.Module()
        m.weights = lstm.weights
        model = self.save_function(m, lambda x: {"y": lstm(x)}, spec(1, 2, 3))
        output = self.graft("freeze_variables", "inference", model)
        versions = {
            f.attr["api_preferred_device"].s: [argument.type for argument in f.signature.input_arg]
            for f in read_graph(output).library.function
            if "api_implements" in f.attr
        }
        self.assertEqual(versions[b"GPU"], versions[b"CPU"])
        wanted = {"y": lstm(X[None]).numpy()}
        self.assert_serves(output, {"x": X[None]}, wanted)
        results, ops = self.run_in_tflite(output, X[None])
        self.assert_results(results, wanted)
        self.assertIn("UNIDIRECTIONAL_SEQUENCE_LSTM", ops)


class InterfaceTest(SignatureTest):
    def test_keys_are_renamed_and_swapped(self):
        m = tf.Module()
        m.w = tf.Variable(2.0)
        model = self.save_function(m, lambda a, b: {"p": a * m.w - b, "q": b}, spec(), spec())
        output = self.graft("rename_keys", model, "-D", "from=a,b,p", "-D", "to=z-1,a,z")
        self.assert_serves(output, {"z-1": 5.0, "a": 1.0}, {"z": np.float32(9), "q": np.float32(1)})
        rule = self.rule('g:rename_keys("serving_default", { a = "b", b = "a" })')
        self.assertEqual(served(self.graft(rule, model, to="lua"), {"b": 5.0, "a": 1.0})["p"], 9)
        for keys, reason in ("a b", "two inputs 'b'"), ("c d", "no key 'c'"), ("a in", "Python"):
            old, new = keys.split()
            self.assert_refused(
                reason, "rename_keys", model, f"-Dfrom={old}", f"-Dto={new}", to="n"
            )

    def test_a_signature_is_added_to_a_model_with_objects(self):
        ends = ["-D", "inputs=pixels=x", "-D", "outputs=scores=y,echo=serving_default_x"]
        output = self.graft("set_signature", self.product(), "-D", "signature=other", *ends)
        self.assert_serves(output, {"pixels": X}, {"scores": X @ W, "echo": X}, "other")
        self.assert_serves(output, {"x": X}, {"y": X @ W})

    def test_a_plain_graph_becomes_servable(self):
        graph = self.plain_graph()
        output = self.graft("set_signature", graph, "-D", "outputs=features=hidden")
        self.assert_serves(output, {"in/x": X}, {"features": X @ W})
        ends = ["-D", "inputs=h=hidden,shift=lambda", "-D", "outputs=head/out:0"]
        output = self.graft("set_signature", graph, *ends, to="inner")
        self.assert_serves(output, {"h": X, "shift": 1.0}, {"head/out": X + 1})
        ends = ["-D", "inputs=in/x", "-D", "outputs=head/out"]
        self.assert_refused("'lambda'.*does not feed it", "set_signature", graph, *ends, to="no")

    def test_the_default_signature(self):
        said = graft("convert", self.plain_graph(), "-o", self.folder / "out").stderr
        self.assertIn("takes 'in/x', 'lambda_1' and gives 'head/out'", said)
        feeds = {"in/x": X, "lambda_1": 1.0}
        self.assert_serves(self.folder / "out", feeds, {"head/out": X @ W + 1})
        output = self.graft("prune", self.folder / "graph.pb", "--keep", "hidden", to="kept")
        self.assert_results(call_in_session(output, {"in/x": X}), {"hidden": X @ W})

    def test_expose_takes_wildcards(self):
        def serve(x):
            first = tf.nn.relu(x, "one/Relu")
            branch = tf.cond(x[0, 0] > 0, lambda: tf.nn.relu(x), lambda: x)
            return {"y": tf.nn.relu(first - 1, "two/Relu") + branch}

        model = self.save_function(tf.Module(), serve, spec(None, 3))
        got = served(self.graft("expose", model, "-D", "value=*/Relu"), {"x": X})
        self.assertRegex(self.said, "note.*cannot expose.*cond/Relu")
        wanted = {"one/Relu": np.maximum(X, 0), "two/Relu": np.maximum(X - 1, 0)}
        self.assert_results(got, {**call_in_python(model, {"x": X}), **wanted})
        self.assert_refused("no value like", "expose", model, "-D", "value=*/Tanh", to="no")


if __name__ == "__main__":
    unittest.main()
