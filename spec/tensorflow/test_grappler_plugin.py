"""The Grappler plugin in real TensorFlow. A plugin cannot be unloaded, so the cases of
InsideTheHost run in a process of their own."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checkout import BUILD, ROOT

PLUGIN = str(BUILD / "libgraft_grappler.so")
PREAMBLE = "local graft = require 'graft' local op, rule = graft.op, graft.rule\n"
# These rules change the numbers on purpose, so that a result shows whether they ran.
SIN_TO_COS = "return rule 'r' { match = op.Sin { 'x' }, replace = op.Cos { 'x' } }"


def run_with_plugin(*arguments, **settings):
    settings = {**os.environ, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH": PLUGIN, **settings}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=600)


class Plugin(unittest.TestCase):
    def test_inside_the_host(self):
        done = run_with_plugin(__file__)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"graft: error: .*rules 1\.lua:2: .*broken on purpose")
        self.assertRegex(done.stderr, r"graft: error: .*absent\.lua")
        self.assertRegex(done.stderr, r"graft: error: .*the replacement gives other values")
        self.assertRegex(done.stderr, r"graft: warning: .*look here")

    def test_the_documented_example(self):
        examples = ROOT / "docs/examples"
        rules = str(examples / "softsign.lua")
        done = run_with_plugin(examples / "plugin_user.py", GRAFT_RULES=rules, GRAFT_VERBOSE="1")
        self.assertEqual(done.stdout, "[0.5  1.75]\n", done.stderr)
        self.assertIn("expand_softsign x1", done.stderr)


if __name__ == "__main__":
    import tensorflow as tf
    from tensorflow.python.framework import load_library

    def traced(function, x=0.0):
        return float(tf.function(lambda x: function(x))(tf.constant(x)))

    def sine_plus_two(x):
        return tf.sin(x) + 2.0

    class InsideTheHost(unittest.TestCase):
        def use(self, *sources, params="", verify="0"):
            folder = self.enterContext(tempfile.TemporaryDirectory())
            paths = [Path(folder, f"rules {i + 1}.lua") for i in range(len(sources))]
            for path, source in zip(paths, sources):
                path.write_text(PREAMBLE + source)
            os.environ.update(GRAFT_RULES=",".join(map(str, paths)), GRAFT_PARAMS=params)
            os.environ["GRAFT_VERIFY"] = verify

        def test_rules_run_only_when_named(self):
            self.use(SIN_TO_COS)
            self.assertEqual(traced(sine_plus_two), 3)
            self.use()
            self.assertEqual(traced(sine_plus_two), 2)

        def test_a_wrong_rule_is_refused_by_default(self):
            self.use(SIN_TO_COS, verify="")
            self.assertEqual(traced(sine_plus_two), 2)

        def test_steps_run_in_order_with_their_parameters_and_only_once(self):
            scale = """return rule 'scale' {
              params = { factor = { type = 'number' } }, match = op.Cos { 'x' }:as 'cos',
              insert_after = function(m, _, p) return op.Mul { m.cos, graft.scalar(p.factor) } end }
            """
            self.use(SIN_TO_COS, scale, params="factor=10")
            self.assertEqual(traced(sine_plus_two), 12)

            inner = tf.function(sine_plus_two, experimental_attributes={"_noinline": True})
            self.assertEqual(traced(lambda x: inner(x * 2.0) + x), 12)
            total = tf.Variable(0.0)

            @tf.function
            def returns_nothing(x):
                total.assign(sine_plus_two(x))

            returns_nothing(tf.constant(0.0))
            self.assertEqual(float(total), 12)

        def test_loop_bodies_and_unused_arguments(self):
            def loop(x):
                def body(i, total):
                    return i + 1, total + tf.sin(x * tf.cast(i, x.dtype))

                return tf.while_loop(lambda i, _: i < 3, body, (0, x))[1]

            self.use(SIN_TO_COS)
            self.assertEqual(traced(loop), 3)
            self.use("return rule 'r' { match = op.Atan2 { 'a', 'b' }, replace = op.Cos { 'b' } }")
            function = tf.function(lambda a, b: tf.atan2(a, b) + 2.0)
            self.assertEqual(float(function(tf.constant(5.0), tf.constant(0.0))), 3)

        def test_a_session_keeps_its_feeds_and_fetches(self):
            self.use(
                "return rule 'r' { match = op.Sin { op.Tan { 'x' } }, replace = op.Cos { 'x' } }"
            )
            with tf.Graph().as_default(), tf.compat.v1.Session() as session:
                x = tf.compat.v1.placeholder(tf.float32, [])
                inner = tf.tan(x * 2.0)
                y = tf.sin(inner)
                self.assertEqual(session.run(y, {x: 0}), 1)
                self.assertEqual(session.run(y, {x: 0, inner: 0}), 0)
                self.assertEqual(session.run([y, inner], {x: 0, inner: 0}), [0, 0])

        def test_the_original_graph_runs_after_any_failure(self):
            for source in (
                "return function() error 'broken on purpose' end",
                "return {{{",
                "return function(graph) for n in graph:nodes 'Sin' do n.op = 'AddV2' end end",
                "return function() graft.warn 'look here' end",
                "return function() graft.decline 'no' end",
            ):
                self.use(source)
                self.assertEqual(traced(sine_plus_two), 2)
            self.use(SIN_TO_COS, "return function() error 'late' end")
            self.assertEqual(traced(sine_plus_two), 2)
            os.environ["GRAFT_RULES"] = "absent.lua"
            self.assertEqual(traced(sine_plus_two), 2)

        def test_many_threads(self):
            self.use(SIN_TO_COS)
            with ThreadPoolExecutor(8) as pool:
                results = pool.map(lambda n: traced(lambda x: tf.sin(x) + n), range(2, 34))
            self.assertEqual(list(results), list(range(3, 35)))

        def test_loading_it_again_does_no_harm(self):
            with tempfile.TemporaryDirectory() as folder:
                link, copy = Path(folder, "liblink.so"), Path(folder, "libcopy.so")
                link.symlink_to(PLUGIN)
                shutil.copy(PLUGIN, copy)
                for path in (link, copy):
                    load_library.load_pluggable_device_library(str(path))
            self.use(SIN_TO_COS)
            self.assertEqual(traced(sine_plus_two), 3)

    unittest.main(defaultTest="InsideTheHost")
