"""Pruned and edited SavedModels load both in Python and as a server loads them."""

import unittest

import numpy as np
from numeric import count_ops
from surgery import (
    SurgeryTest,
    call_in_python,
    call_in_session,
    call_plain_graph,
    meta_graphs,
    read_graph,
    spec,
    tf,
    v1,
)

X = np.float32([[1, -2, 3], [0.5, 4, -1]])
W = np.float32([[1, 0, 2], [-1, 1, 0], [0, 3, 1]])


class EditingTest(SurgeryTest):
    def two_signatures(self, batch=None):
        m = tf.Module()
        m.w = tf.Variable(W)
        m.hidden = tf.function(
            lambda x: tf.nn.relu(tf.matmul(x, m.w, name="product"), "hidden") + 1,
            input_signature=[spec(batch, 3)],
        )

        def serve(x):
            y = tf.cond(x[0, 0] > 0, lambda: tf.sin(x, "in_branch"), lambda: x) + m.hidden(x)
            y = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y @ m.w), (0, y))[1]
            return {"b": y, "m": tf.argmax(y, 1), "z": tf.reduce_sum(y)}

        m.serve = tf.function(serve, input_signature=[spec(batch, 3)])
        other = tf.function(lambda u: {"v": tf.exp(m.hidden(u))}, input_signature=[spec(batch, 3)])
        return self.save(m, serving_default=m.serve, other=other)

    def old_model(self):
        def make():
            x, w = v1.placeholder(tf.float32, (None, 3), "x"), v1.get_variable("w", initializer=W)
            hidden = tf.nn.relu(tf.matmul(x, w, name="product"), "hidden")
            y = tf.add(hidden, w[0], "y")
            v1.train.AdamOptimizer().minimize(tf.reduce_sum(y))
            return {"x": x}, {"y": y}

        return self.save_session(make)


class PruneTest(EditingTest):
    def test_to_one_signature(self):
        model = self.two_signatures()
        output = self.graft("prune", model, "-D", "signature=serving_default")
        self.assert_lacks(output, "Exp")
        self.assert_serves(output, {"x": X}, call_in_python(model, {"x": X}))
        loaded = tf.saved_model.load(str(output))
        self.assertEqual(list(loaded.signatures), ["serving_default"])
        np.testing.assert_array_equal(loaded.hidden(X), np.maximum(X @ W, 0) + 1)

    def test_training_goes(self):
        model = self.old_model()
        output = self.graft("prune", model, "-D", "signature=serving_default")
        self.assert_lacks(output, "ResourceApplyAdam", "ReluGrad")
        self.assert_serves(output, {"x": X}, call_in_session(model, {"x": X}))

    def test_new_ends(self):
        model = self.old_model()
        output = self.graft("prune", model, "-D", "outputs=hidden")
        self.assert_serves(output, {"x": X}, {"hidden": np.maximum(X @ W, 0)})
        output = self.graft("prune", model, "-D", "inputs=product")
        self.assert_lacks(output, "MatMul")
        self.assert_serves(output, {"product": X}, {"y": np.maximum(X, 0) + W[0]})
        ends = ["-D", "inputs=product", "-D", "outputs=hidden"]
        plain = self.graft("prune", model, *ends, to="out.pb")
        self.assertEqual(count_ops(read_graph(plain)), {"Placeholder": 1, "Relu": 1})

    def test_new_ends_of_a_new_model(self):
        model = self.two_signatures()
        first = "StatefulPartitionedCall:0"
        output = self.graft("prune", model, "-D", f"outputs={first}", "-D", "signature=other")
        self.assert_serves(
            output, {"u": X}, {first: call_in_python(model, {"u": X}, "other")["v"]}, "other"
        )
        steps = ["freeze_variables", "inline_functions", "prune"]
        value = "StatefulPartitionedCall/" * 3 + "hidden"
        output = self.graft(*steps, model, "-D", f"outputs={value}", to="out.pb")
        got = call_plain_graph(output, {"other_u": X}, [value])
        self.assert_results(got, {value: np.maximum(X @ W, 0)})


class ExposeTest(EditingTest):
    def test_through_calls_at_any_place_among_the_keys(self):
        model = self.two_signatures()
        rule = """return function(graph)
          for relu in graph:nodes "Relu" do
            graph:expose(relu, "serving_default", "a")
            graph:expose(relu:input(1), "serving_default", "n")
            graph:expose(relu, "other", "w")
          end
        end"""
        output = self.graft(self.write("expose.lua", rule), model)
        hidden, before = np.maximum(X @ W, 0), call_in_python(model, {"x": X})
        self.assert_serves(output, {"x": X}, {**before, "a": hidden, "n": X @ W})
        self.assert_serves(output, {"u": X}, {"v": np.exp(hidden + 1), "w": hidden}, "other")
        loaded = tf.saved_model.load(str(output))
        self.assert_results(loaded.serve(X), before)
        np.testing.assert_array_equal(loaded.hidden(X), hidden + 1)

    def test_by_name_and_then_frozen(self):
        model = self.two_signatures()
        plain = self.graft("expose", "inference", model, "-D", "value=product", to="out.pb")
        wanted = {**call_in_python(model, {"x": X}), "product": X @ W}
        self.assert_results(call_plain_graph(plain, {"x": X}, wanted), wanted)
        self.assert_refused("leave function", "expose", model, "-D", "value=cond/in_branch")
        self.assert_refused("already", "expose", model, "-D", "value=product", "-D", "key=b")

    def test_in_an_old_model(self):
        model = self.old_model()
        output = self.graft("expose", model, "-D", "value=product")
        self.assert_serves(output, {"x": X}, {**call_in_session(model, {"x": X}), "product": X @ W})


class ShapeTest(EditingTest):
    def test_a_fixed_batch_opens(self):
        model = self.two_signatures(batch=1)
        rows = [call_in_python(model, {"x": row[None]})["b"] for row in X]
        for shape, batch in (("2,3", 2), ("?,3", None)):
            words = "set_input_shape", model, "-Dinput=x", f"-Dshape={shape}"
            self.assert_refused("output 'z' has no part", *words, to="refused")
            output = self.graft(*words, "-Dcheck=false")
            for call in (call_in_python, call_in_session):
                np.testing.assert_allclose(call(output, {"x": X})["b"], np.vstack(rows), rtol=1e-5)
            signature = tf.saved_model.load(str(output)).signatures["serving_default"]
            self.assertEqual(signature.structured_input_signature[1]["x"].shape, (batch, 3))
            self.assertEqual(signature.inputs[0].shape.as_list(), [batch, 3])

    def test_an_open_batch_is_fixed(self):
        model = self.two_signatures()
        output = self.graft("set_input_shape", model, "-D", "input=x", "-D", "shape=2,3")
        self.assert_serves(output, {"x": X}, call_in_python(model, {"x": X}))
        result = meta_graphs(output)[0].signature_def["serving_default"].outputs["m"]
        self.assertEqual([size.size for size in result.tensor_shape.dim], [2])
        self.assert_refused("MatMul", "set_input_shape", model, "-D", "input=x", "-D", "shape=2,4")


class AttributeTest(EditingTest):
    def test_edits_that_keep_the_numbers(self):
        edits = (
            ["rename", "-D", "from=*", "-D", "to=scope/*"],
            ["rename_op", "-D", "from=AddV2", "-D", "to=Add"],
            ["set_device", "-D", "device=/device:CPU:0"],
            ["set_attribute", "-D", "name=_note", "-D", "value=x"],
            ["remove_attribute", "-D", "name=_output_shapes"],
            ["add_default_attributes", "sort_nodes"],
            ["add_default_attributes", "strip_default_attributes"],
            ["insert_logging", "-D", "first_n=0"],
        )
        for make in (self.old_model, self.two_signatures):
            self.setUp()
            model = make()
            wanted = call_in_session(model, {"x": X})
            for edit in edits:
                with self.subTest(edit=edit, model=make.__name__):
                    output = self.graft(*edit, model, "--force")
                    self.assert_serves(output, {"x": X}, wanted)


if __name__ == "__main__":
    unittest.main()
