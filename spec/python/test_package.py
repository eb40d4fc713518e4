"""The installed Python package, without TensorFlow. spec/packaging/run runs this."""

import contextlib
import faulthandler
import io
import signal
import subprocess
import sys
import tempfile
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graft

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"
PIPELINE = (EXAMPLES / "pipeline.pb").read_bytes()
MLP = EXAMPLES / "mlp.pb"
TEXT = b"node { name: 'a' op: 'NoOp' }"


def step(body):
    return graft.Lua(f"local graft = require 'graft'\nreturn function(graph) {body} end", "my.lua")


class Rewriting(unittest.TestCase):
    def test_gives_back_the_form_it_was_given(self):
        sharded = graft.rewrite(PIPELINE, "auto_shard", num_workers=4, index=1)
        self.assertIn(b"graft:shard", sharded)
        self.assertEqual(graft.rewrite(memoryview(PIPELINE), step("")), PIPELINE)
        self.assertEqual(graft.rewrite(b"", step("")), b"")
        self.assertIn(b'name: "b"', graft.rewrite(TEXT, step("graph:node('a').name = 'b'")))

    def test_spells_parameters_of_every_type(self):
        check = graft.Lua("""return require("graft").pass "check" {
          params = { on = { type = "boolean" }, names = { type = "list" }, x = { type = "number" },
                     n = { type = "integer", default = 3 }, keep = { type = "string" } },
          run = function(_, p)
            assert(p.on == false and p.names[2] == "7" and p.x == 0.25 and p.n == 3)
            assert(p.keep == "é=1")
          end }""")
        params = {"check.keep": "é=1"}
        graft.rewrite(TEXT, check, on=False, names=["a", 7], x=0.25, n=None, params=params)
        with self.assertRaisesRegex(graft.UsageError, "commas"):
            graft.rewrite(TEXT, check, names=["a,b"])

    def test_rewrites_files(self):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "out.pbtxt")
            summary = graft.rewrite_file(EXAMPLES / "pipeline.pb", output, EXAMPLES / "square.lua")
            self.assertIn('"Square"', output.read_text())
        self.assertEqual([rule["fired"] for rule in summary["steps"][0]["rules"]], [1, 1])

    def test_errors_are_exceptions(self):
        spin = step("while true do end")
        for kind, part, call in [
            (graft.Error, "my.lua:2", lambda: graft.rewrite(TEXT, step("error 'no'"))),
            (graft.DeclinedError, "why", lambda: graft.rewrite(TEXT, step("graft.decline 'why'"))),
            (graft.UsageError, "auto_shard", lambda: graft.rewrite(TEXT, "auto_shrad")),
            (graft.UsageError, "'abc'", lambda: graft.rewrite(TEXT, step(""), keep="abc")),
            (graft.UsageError, "NUL", lambda: graft.rewrite(TEXT, "auto_shard\0")),
            (graft.UsageError, "step", lambda: graft.rewrite(TEXT)),
            (graft.InputError, "the graph", lambda: graft.rewrite(PIPELINE[:100], step(""))),
            (graft.FileError, "absent", lambda: graft.rewrite_file("absent", "o.pb", step(""))),
            (TypeError, "rewrite_file", lambda: graft.rewrite("model.pb", step(""))),
            (TypeError, "a step is", lambda: graft.rewrite(TEXT, ["auto_shard"])),
            (
                graft.FileError,
                "absent.pbtxt",
                lambda: graft.rewrite(TEXT, step(""), options=graft.Options(ops="absent.pbtxt")),
            ),
            (
                graft.LimitError,
                "time limit",
                lambda: graft.rewrite(TEXT, spin, options=graft.Options(time_limit=0.05)),
            ),
        ]:
            with self.subTest(part), self.assertRaisesRegex(kind, part):
                call()

    def test_warnings_point_at_the_caller_and_notes_are_logged(self):
        noisy = step("graft.warn(graph:node 'a', 'careful') graft.note 'by the way'")
        with warnings.catch_warnings(record=True) as heard, self.assertLogs("graft") as logs:
            warnings.simplefilter("always")
            graft.rewrite(TEXT, noisy)
        [warning] = heard
        self.assertEqual((warning.category, warning.filename), (graft.RewriteWarning, __file__))
        self.assertRegex(str(warning.message), "node 'a'.*careful")
        self.assertIn("by the way", logs.output[0])

    def test_a_warning_can_be_an_error_and_a_run_explained(self):
        strict = graft.Options(fail_on_warning=True)
        with self.assertRaisesRegex(graft.Error, "warning"), self.assertWarns(graft.RewriteWarning):
            graft.rewrite(TEXT, step("graft.warn 'careful'"), options=strict)
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            graft.rewrite(PIPELINE, EXAMPLES / "square.lua", options=graft.Options(explain=True))
        self.assertRegex(printed.getvalue(), r"rule use_square: fired 1 time.*\s+fired at 'mul_1'")

    def test_a_save_that_loses_something_must_be_forced(self):
        with tempfile.TemporaryDirectory() as folder:
            model, text = Path(folder, "model"), Path(folder, "other.pbtxt")
            model.mkdir()
            (model / "saved_model.pbtxt").write_text(
                "meta_graphs { graph_def {} signature_def { key: 'serving_default' value {} } }"
            )
            text.write_bytes(TEXT)
            with self.assertRaisesRegex(graft.UsageError, "would lose"):
                graft.rewrite_file(text, model, step(""))
            graft.rewrite_file(text, model, step(""), options=graft.Options(force=True))
            self.assertEqual(graft.info(model).graphs[0].nodes, 1)

    def test_models_are_joined(self):
        negation = b"""
            node { name: 'p' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
            node { name: 'n' op: 'Neg' input: 'p' attr { key: 'T' value { type: DT_FLOAT } } }"""
        with tempfile.TemporaryDirectory() as folder:
            joined = Path(folder, "joined.pb")
            graft.join(MLP, negation, destination=joined, connect={"p": "y"})
            [graph] = graft.info(joined).graphs
            ends = [(value.name, value.shape) for value in graph.inputs + graph.outputs]
            self.assertEqual(
                ends, [("x", [-1, 8]), ("n", graft.info(MLP).graphs[0].outputs[0].shape)]
            )

    def test_python_runs_during_a_rewrite(self):
        options = graft.Options(trust=True, time_limit=20)
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
            started, seen = Path(folder, "started"), Path(folder, "seen")
            wait = step(f"io.open('{started}', 'w'):close() repeat until io.open('{seen}')")
            rewriting = pool.submit(graft.rewrite, TEXT, wait, options=options)
            while not started.exists() and not rewriting.done():
                pass
            seen.touch()
            self.assertEqual(rewriting.result(), graft.rewrite(TEXT, step("")))

    def test_ctrl_c_stops_a_rewrite(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin = step("io.popen('kill -INT $PPID'):close() while true do end")
        faulthandler.dump_traceback_later(60, exit=True)
        self.addCleanup(faulthandler.cancel_dump_traceback_later)
        for _ in range(20):
            with self.assertRaises(KeyboardInterrupt):
                graft.rewrite(TEXT, spin, options=graft.Options(trust=True, time_limit=0))

    def test_is_whole_and_needs_no_tensorflow(self):
        code = "import graft.tf, sys; sys.exit('tensorflow' in sys.modules)"
        subprocess.run([sys.executable, "-c", code], check=True)
        self.assertTrue(Path(graft.grappler_plugin()).is_file())
        self.assertTrue(Path(graft.__file__).with_name("py.typed").is_file())


class Reports(unittest.TestCase):
    def test_info(self):
        report = graft.info(MLP)
        [graph] = report.graphs
        self.assertEqual(
            graph.inputs, [graft.results.Value("x", "Placeholder", 0, "float", [-1, 8])]
        )
        self.assertEqual((graph.ops["MatMul"], graph.weights.constants.bytes), (4, 2828))
        self.assertIn("19 nodes", str(report))
        [graph] = graft.info(PIPELINE).graphs
        self.assertEqual(graph.stages[3].settings["batch_size"], "32")
        self.assertEqual(graph.functions[0].callers[0].op, "InterleaveDataset")

    def test_check(self):
        self.assertTrue(graft.check(MLP))
        report = graft.check(b"node { name: 'y' op: 'NoOp' input: '^absent' }")
        [finding] = report.findings
        self.assertEqual((bool(report), finding.kind, finding.node), (False, "missing_input", "y"))
        custom = b"node { name: 'y' op: 'Custom' }"
        self.assertTrue(graft.check(custom).ok)
        self.assertFalse(graft.check(custom, options=graft.Options(fail_on_warning=True)).ok)
        self.assertEqual(graft.check_workers(TEXT, TEXT).findings[0].kind, "nothing_matched")

    def test_diff(self):
        self.assertFalse(graft.diff(MLP, MLP.read_bytes()))
        report = graft.diff(TEXT, graft.rewrite(TEXT, step("graph:node('a').device = '/cpu:0'")))
        self.assertEqual((bool(report), report.nodes.changed), (True, 1))
        self.assertEqual(report.changes[0].differences[0].what, "device")

    def test_match_and_census(self):
        found = graft.match('MatMul { "x", "w" }', MLP)
        self.assertEqual([m.captures["w"] for m in found][:2], ["dense1/kernel", "dense2/kernel"])
        self.assertFalse(graft.match("Conv2D", MLP))
        [commonest] = graft.census(MLP, 2, top=1).shapes
        self.assertEqual((commonest.count, commonest.shape), (4, "MatMul(_, Const)"))
        self.assertEqual(len(graft.match(commonest.pattern, MLP)), 4)
        with self.assertRaisesRegex(graft.UsageError, "size"):
            graft.census(MLP, 0)

    def test_a_wrong_rule_is_refuted(self):
        wrong = graft.Lua(
            'local graft = require "graft"; local op = graft.op; '
            'return graft.rule "wrong" { match = op.Softmax { "x" }, replace = op.Abs { "x" } }'
        )
        with tempfile.TemporaryDirectory() as folder:
            report = graft.verify(EXAMPLES / "square.lua", wrong, folder=folder)
            self.assertEqual([rule.verdict for rule in report.rules], ["holds", "holds", "fails"])
            self.assertFalse(report.ok)
            self.assertTrue(graft.match("Softmax", report.rules[2].counterexample.graph))
        with self.assertRaisesRegex(graft.Error, "wrong"):
            graft.rewrite(MLP.read_bytes(), wrong)
        changed = graft.rewrite(MLP.read_bytes(), wrong, options=graft.Options(verify=False))
        self.assertEqual(graft.compare(MLP, changed).first_difference.op, "Abs")

    def test_a_picture_displays_and_is_saved(self):
        picture = graft.draw(MLP, node="y", radius=1)
        self.assertRegex(picture._repr_svg_(), r"(?s)<svg.*Softmax")
        self.assertNotIn("dense1", picture.dot)
        with tempfile.TemporaryDirectory() as folder:
            picture.save(Path(folder, "near.png"))
            self.assertEqual(Path(folder, "near.png").read_bytes()[1:4], b"PNG")
            with self.assertRaisesRegex(graft.UsageError, "jpg"):
                picture.save(Path(folder, "near.jpg"))
