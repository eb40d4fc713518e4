"""Inlined calls give the same values, and run their effects when and in the order that they did."""

import unittest

import numpy as np
from numeric import count_ops, evaluate, placeholder, session_for
from surgery import (
    CALL_OPS,
    SurgeryTest,
    call_in_python,
    old_control_flow,
    read_graph,
    spec,
    tf,
    v1,
)
from tensorflow.python.framework.function import Defun

X = np.float32([1, -2, 3])


def function(body):
    return tf.function(body, autograph=False)


class InlineTest(SurgeryTest):
    def inline(self, make, *steps, keep=("y",)):
        """Gives the graph that `make` builds, before and after."""
        with tf.Graph().as_default() as graph:
            tf.identity(make(), "y")
        source = self.write("in.pb", graph.as_graph_def())
        options = [f"--keep={name}" for name in keep]
        output = self.graft("inline_functions", *steps, source, *options, to="out.pb")
        return graph.as_graph_def(), read_graph(output)

    def assert_inlined(self, graph):
        self.assertEqual([op for op in CALL_OPS if count_ops(graph)[op]], [])

    def test_effects_keep_their_order(self):
        def make():
            n = v1.get_variable("n", initializer=1.0)

            @function
            def double_and_add(x):
                n.assign(n * 2)
                n.assign_add(x)

            read = function(lambda: n.read_value())

            @function
            def story(x):
                before = read()
                double_and_add(x)
                between = read()
                double_and_add(1.0)
                n.assign_add(100.0)  # No result depends on this one.
                return tf.stack([before, between, x])

            return story(placeholder(()))

        tidying = ["remove_control_dependencies", "remove_identity", "prune"]
        for steps in ([], tidying):
            _, graph = self.inline(make, *steps, keep=("y", "n/Assign", "n/Read/ReadVariableOp"))
            self.assert_inlined(graph)
            with session_for(graph) as session:
                for _ in range(30):
                    session.run("n/Assign")
                    self.assertEqual(list(session.run("y:0", {"x:0": 3})), [1, 5, 3])
                    self.assertEqual(session.run("n/Read/ReadVariableOp:0"), 111)

    def test_checks_before_and_within_a_call_still_run(self):
        def make():
            x = placeholder((3,))

            @function
            def checked(x):
                tf.debugging.Assert(x[0] > 0, ["within"])
                return tf.constant(7.0), x

            with tf.control_dependencies([tf.debugging.Assert(x[1] < 0, ["before"])]):
                return checked(x)[0]

        _, graph = self.inline(make, "remove_control_dependencies", "fold_constants", "prune")
        self.assert_inlined(graph)
        self.assertEqual(evaluate(graph, {"x": X}), [7])
        for x, place in (([-1, -1, 0], "within"), ([1, 1, 0], "before")):
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, place):
                evaluate(graph, {"x": x})

    def test_calls_in_old_branches_and_loops(self):
        split = function(lambda x: (tf.constant(2.0), x, tf.reverse(x, [0]) + 1))

        def mix(x):
            two, same, other = split(x)
            return two * other - same

        def make():
            def step(i, x):
                return i + 1, tf.cond(i > 0, lambda: mix(x), lambda: split(x)[1] * 3)

            return tf.while_loop(lambda i, _: i < 3, step, (0, placeholder((3,))))[1]

        with old_control_flow():
            before, after = self.inline(make)
        self.assert_inlined(after)
        np.testing.assert_array_equal(evaluate(after, {"x": X}), evaluate(before, {"x": X}))

    def test_a_function_that_is_called_by_its_name(self):
        twice = Defun(tf.float32, func_name="Twice")(lambda x: (x + x, -x))
        before, after = self.inline(lambda: tf.add(*twice(placeholder((3,)), name="call")))
        self.assertEqual(len(after.library.function), 0)
        self.assertIn("call/Neg", [node.name for node in after.node])
        np.testing.assert_array_equal(evaluate(after, {"x": X}), evaluate(before, {"x": X}))

    def test_a_saved_model_still_trains_and_saves(self):
        m = tf.Module()
        m.w = tf.Variable(X)
        inner = function(lambda x: (x * m.w, x + 1))
        model = self.save_function(m, lambda x: dict(zip("ab", inner(x))), spec(3))
        output = self.graft("inline_functions", model)
        self.assert_lacks(output, *CALL_OPS)
        self.assert_serves(output, {"x": X}, call_in_python(model, {"x": X}))
        loaded = tf.saved_model.load(str(output))
        with tf.GradientTape() as tape:
            y = loaded.serve(2 * X)["a"]
        np.testing.assert_array_equal(tape.gradient(y, loaded.w), 2 * X)
        tf.saved_model.save(loaded, str(self.folder / "again"), loaded.signatures)


if __name__ == "__main__":
    unittest.main()
