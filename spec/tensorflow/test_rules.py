"""Rules keep what a graph computes, inside branches, loops and functions and around state."""

import functools
import os
import random
import tempfile
import unittest

import numeric
import numpy as np
import tensorflow as tf
from checkout import ROOT

v1, raw = tf.compat.v1, tf.raw_ops
RULES = ROOT / "spec/fixtures/rules/every_kind.lua"
SEEDS = int(os.environ.get("GRAFT_SEEDS", "40"))


class RandomProgram:
    """Scalar arithmetic that the rules can rewrite, with a counter that shows what ran."""

    def __init__(self, seed, uses_references):
        self.random = random.Random(seed)
        self.increments = 0
        self.counter = v1.Variable(0.0, name="counter", use_resource=not uses_references)

    def step(self, values, depth, is_counted):
        a, b = self.random.choice(values), self.random.choice(values)
        bounded = tf.tanh(a)  # Its exponential cannot underflow to 0.

        def between(value):
            if self.random.random() < 0.3:
                values.append(value)
            return value

        choices = [
            lambda: raw.Neg(x=between(raw.Neg(x=a))),
            lambda: raw.Mul(x=tf.constant(1.0), y=a),
            lambda: tf.tanh(raw.Mul(x=a, y=a)),
            lambda: raw.Relu(features=a),
            lambda: raw.Sub(x=a, y=a),
            lambda: tf.sign(between(tf.exp(bounded))),
            lambda: raw.Sub(x=a, y=b),
            lambda: tf.identity(between(tf.identity(a))),
            lambda: tf.add_n(tf.identity_n([tf.abs(a), b])),
            lambda: between(raw.Rint(x=tf.floor(a))) + raw.Rint(x=tf.math.ceil(a)),
        ]
        if depth < 2:
            choices += [lambda: self.branch(a, b, depth + 1), lambda: self.loop(a, depth + 1)]
        awaited = self.random.choice([[], [], [], [b]])
        if is_counted:
            self.increments += 1
            awaited.append(v1.assign_add(self.counter, 1.0, use_locking=True))
        with tf.control_dependencies(awaited):
            return self.random.choice(choices)()

    def block(self, inputs, depth):
        values, awaited = list(inputs), []
        for _ in range(self.random.randint(1, 12 >> depth)):
            increments = self.increments
            values.append(self.step(values, depth, is_counted=self.random.random() < 0.15))
            if self.increments != increments:
                awaited.append(values[-1])
        # A rule that drops a value drops what only that value waited for, so these all stay in use.
        if depth and not awaited and self.random.random() < 0.7:
            return values[-1]
        return functools.reduce(tf.add, values)

    def branch(self, a, b, depth):
        return v1.cond(a > b, lambda: self.block([a], depth), lambda: self.block([b], depth))

    def loop(self, a, depth):
        def body(i, value):
            return i + 1, self.block([value, a], depth)

        return v1.while_loop(lambda i, _: i < 2, body, [0, a], parallel_iterations=1)[1]


def random_graph(seed, is_v1):
    def make():
        program = RandomProgram(seed, uses_references=is_v1)
        tf.identity(program.counter, name="count")
        return program.block([numeric.placeholder([]), numeric.placeholder([], name="z")], 0)

    (v1.disable_control_flow_v2 if is_v1 else v1.enable_control_flow_v2)()
    try:
        return numeric.build(make)
    finally:
        v1.enable_control_flow_v2()


def outcomes(graph):
    with numeric.session_for(graph) as session:
        session.run("counter/Assign")
        options = v1.RunOptions(timeout_in_ms=20000)
        for x, z in [(1.5, -0.25), (-2.5, 0.75)]:
            yield session.run("y:0", {"x:0": x, "z:0": z}, options=options)
            yield session.run("count:0")


class RulesTest(unittest.TestCase):
    def check_random_graphs(self, is_v1):
        changed = 0
        for seed in range(SEEDS):
            graph = random_graph(seed, is_v1)
            wanted = list(outcomes(graph))
            for steps in ([RULES], ["remove_identity"], ["remove_identity", RULES]):
                with self.subTest(seed=seed, steps=steps):
                    rewritten = numeric.rewrite(graph, steps, keep=["y", "count", "counter/Assign"])
                    changed += numeric.count_ops(rewritten) != numeric.count_ops(graph)
                    np.testing.assert_array_equal(list(outcomes(rewritten)), wanted)
        self.assertGreater(changed, 2 * SEEDS)

    def test_switches_frames_and_references(self):
        self.check_random_graphs(is_v1=True)

    def test_a_firing_in_an_old_loop_is_confirmed_by_running_the_loop(self):
        def loop_from(start):
            def make():
                def body(i, total):
                    return i + 1, tf.abs(total) * 2.0

                first = start(numeric.placeholder([]))
                return v1.while_loop(lambda i, _: i < 3, body, [0, first])[1]

            v1.disable_control_flow_v2()
            self.addCleanup(v1.enable_control_flow_v2)
            return numeric.build(make)

        with tempfile.NamedTemporaryFile("w", suffix=".lua") as rule:
            rule.write('local graft = require "graft"\n')
            rule.write('return graft.rule "r" { match = graft.op.Abs { "x" }, replace = "x" }')
            rule.flush()
            rewritten = numeric.rewrite(loop_from(tf.square), [rule.name], keep=["y"])
            self.assertNotIn("Abs", numeric.count_ops(rewritten))
            with self.assertRaisesRegex(AssertionError, "gives other values"):
                numeric.rewrite(loop_from(tf.sin), [rule.name], keep=["y"])

    def test_functions_and_resources(self):
        self.check_random_graphs(is_v1=False)


def in_old_loop_and_branch():
    def body(i, total):
        step = tf.cond(i > 1, lambda: raw.Neg(x=total, name="odd"), lambda: total + 10)
        return i + 1, raw.AddV2(x=step, y=tf.sin(total), name="sum")

    def make():
        x = numeric.placeholder([])
        tf.constant(3.0, name="outer")
        return tf.while_loop(lambda i, _: i < 4, body, [0, x], name="loop")[1]

    v1.disable_control_flow_v2()
    try:
        return numeric.build(make)
    finally:
        v1.enable_control_flow_v2()


class FramesTest(unittest.TestCase):
    def check(self, edit, wanted):
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as rule:
            rule.write(f"""local graft = require "graft"
                local op = graft.op
                return function(g)
                  local sum, odd = g:node "loop/sum", g:node "loop/cond/odd"
                  local three = g:add(graft.constant(3, "float"))
                  {edit}
                end""")
            rule.flush()
            rewritten = numeric.rewrite(in_old_loop_and_branch(), [rule.name])
        with numeric.session_for(rewritten) as session:
            got = session.run("y:0", {"x:0": 1}, options=v1.RunOptions(timeout_in_ms=20000))
        self.assertAlmostEqual(got, wanted, places=4, msg=edit)

    def test_any_value_can_be_an_input_in_a_loop(self):
        for value in "three", "g:add(op.Abs { three })", 'g:node "outer"':
            self.check(f"sum:set_input(2, {value})", 27)
        self.check("sum:set_inputs { three, three }", 6)

    def test_a_constant_stays_in_the_branch_of_what_it_replaces(self):
        last = 3 + np.sin(3 + np.sin(21 + np.sin(1) + np.sin(11 + np.sin(1))))
        self.check("g:replace_uses(odd, three)", last)
        self.check("g:replace_uses(odd, g:add(op.Abs { three }))", last)
        self.check("odd:set_input(1, g:add(graft.constant(-3, 'float')))", last)


if __name__ == "__main__":
    unittest.main()
