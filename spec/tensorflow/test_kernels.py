"""Each kernel, folded and run, gives TensorFlow's results for random shapes and attributes.

GRAFT_SEEDS=FIRST:END tries other seeds, and GRAFT_OPS=PATTERN only some ops.
"""

import os
import re
import tempfile
import unittest
import zlib
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

# Some processors get oneDNN's kernels in place of TensorFlow's own, and those abort on some cases.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

from checkout import ROOT, graft, report
from kernel_cases import CASES, FAULTY, Draw, Reference, apply, inputs
from numeric import np, rewrite, tf
from tensorflow.python.framework import kernels, op_def_registry

SEEDS = range(*map(int, os.environ.get("GRAFT_SEEDS", "0:1").split(":")))
OPS = os.environ.get("GRAFT_OPS", ".*")
LEAST_USES = 8
DTYPES = [tf.float32, tf.float64, tf.float16, tf.bfloat16, tf.bool]
DTYPES += [tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
# Of an output's largest value. TensorFlow adds narrow floats up in their own precision.
TOLERANCES = {tf.float64: 1e-12, tf.float32: 1e-5, tf.float16: 1e-2, tf.bfloat16: 6e-2}
# TensorFlow registers these, but raises an error for them or, for Round, gives zeros.
BROKEN_DTYPES = {
    "Range": {tf.float16, tf.bfloat16},
    "Round": {tf.int32, tf.int64},
    "Tile": {tf.uint16},
    "Where": {tf.float16},
    "_FusedConv2D": {tf.int8},
}


Row = namedtuple("Row", "traits kernel")
ROW = re.compile(r"^FACT\((\w+),(.*),\s*(\w+)\)$", re.MULTILINE)
ROWS = {op: Row(*row) for op, *row in ROW.findall((ROOT / "src/ops/facts.inc").read_text())}


@contextmanager
def saved(graph):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.pb")
        source.write_bytes(graph.SerializeToString())
        yield source


def may_fold(op):
    return "QUANTIZATION" not in ROWS[op].traits and not op_def_registry.get(op).is_stateful


def dtypes_of(op):
    """Those that the op's definition allows, and that TensorFlow has a CPU kernel for."""
    definition = op_def_registry.get(op)
    typed = [arg.type_attr for arg in [*definition.input_arg, *definition.output_arg]]
    name = next((name for name in ["T", "Treal"] if name in typed), typed[0])
    if not name:
        return [tf.as_dtype(definition.input_arg[0].type)]

    def listed(entries):
        lists = [entry.allowed_values.list.type for entry in entries if entry.name == name]
        return {
            t for t in DTYPES if all(not types or t.as_datatype_enum in types for types in lists)
        }

    registered = kernels.get_registered_kernels_for_op(op).kernel
    on_cpu = [listed(k.constraint) for k in registered if k.device_type == "CPU"]
    usable = listed(definition.attr) & (set().union(*on_cpu) if on_cpu else set(DTYPES[:2]))
    usable -= BROKEN_DTYPES.get(op, set())
    return [dtype for dtype in DTYPES if dtype in usable] or [tf.float32]


def exactly_stored(tensor):
    """As real numbers that NumPy's files can hold."""
    if tensor.dtype.is_complex:
        return tf.stack([tf.math.real(tensor), tf.math.imag(tensor)])
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor


def plain_config():
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = -1
    config.graph_options.place_pruned_graph = True
    return config


class Uses:
    """One graph with many uses of each op, and what TensorFlow makes of them."""

    def __init__(self, seed):
        self.labels, self.tolerances, references = {}, {}, {}
        with tf.Graph().as_default() as graph:
            # Only a graph this old may hold the ops that TensorFlow has since removed.
            tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 6}))
            for op, case in CASES.items():
                if not re.fullmatch(OPS, op):
                    continue
                rng = np.random.default_rng([seed, zlib.crc32(op.encode())])
                dtypes = dtypes_of(op)
                for dtype in dtypes + dtypes[:1] * max(LEAST_USES - len(dtypes), 3):
                    references.update(self.add(Draw(rng, op, dtype), case))
        self.graph = tf.compat.v1.graph_util.extract_sub_graph(graph.as_graph_def(), [*references])
        with tf.compat.v1.Session(graph=graph, config=plain_config()) as session:
            self.wanted = session.run(references)

    def add(self, draw, case):
        given = case(draw)
        outputs = apply(draw.op, given.arguments if isinstance(given, Reference) else given)
        references = tf.nest.flatten(given.compute()) if isinstance(given, Reference) else outputs
        for output, reference in zip(outputs, references):
            name = f"out{len(self.labels)}"
            tf.raw_ops.Identity(input=exactly_stored(output), name=name)
            self.labels[name] = output.op
            self.tolerances[name] = max(TOLERANCES.get(t, 0) for t in [output.dtype, draw.dtype])
            yield name, exactly_stored(reference)


class Kernels(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.uses = [Uses(seed) for seed in SEEDS]

    def assert_results(self, uses, results):
        for name, got in results.items():
            op, wanted = uses.labels[name], np.asarray(uses.wanted[name])
            with self.subTest(op.name):
                self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
                if wanted.dtype.kind != "f":
                    self.assertTrue(np.array_equal(got, wanted), f"{op.name}: {got}, {wanted}")
                    continue
                tolerance, wanted = uses.tolerances[name], wanted.astype(np.float64)
                scale = np.abs(wanted[np.abs(wanted) < 1e4]).max(initial=1)
                if not np.allclose(got, wanted, tolerance, tolerance * scale, equal_nan=True):
                    self.fail(f"{describe(op)} gives {got}, not {wanted}")

    def test_every_kernel_has_a_case(self):
        sources = "".join(path.read_text() for path in (ROOT / "src/eval/kernels").glob("*.c"))
        defined = set(re.findall(r"const Kernel kernel_(\w+)", sources))
        self.assertEqual({op for op, row in ROWS.items() if row.kernel in defined}, set(CASES))

    def test_shape_inference_accepts_them(self):
        for uses in self.uses:
            with saved(uses.graph) as source:
                findings = graft("check", source, status=None).stdout
            self.assertNotIn("input shape", findings)

    def test_folding(self):
        for uses in self.uses:
            folded = rewrite(
                uses.graph, ["fold_constants"], "-Dmax_growth=99999999", keep=uses.labels
            )
            values = {
                node.name: node.attr["value"].tensor for node in folded.node if node.op == "Const"
            }
            results = {
                name: tf.make_ndarray(values[name]) for name in uses.labels if name in values
            }
            self.assert_results(uses, results)
            staying = {op.type for name, op in uses.labels.items() if name not in values}
            self.assertEqual(
                staying, {op.type for op in uses.labels.values() if not may_fold(op.type)}
            )

    def test_running(self):
        for uses in self.uses:
            with saved(uses.graph) as source:
                fetches = [f"--fetch={name}" for name in uses.labels]
                outputs = report("eval", source, *fetches, "-o", source.with_name("out"))["outputs"]
                results = {output["name"]: np.load(output["file"]) for output in outputs}
            self.assertEqual(results.keys(), uses.labels.keys())
            self.assert_results(uses, results)


class Errors(unittest.TestCase):
    def test_graft_raises_where_tensorflow_does(self):
        for op, values, attrs in FAULTY:
            with self.subTest(op), tf.Graph().as_default() as graph:
                # These hide the shapes and values, so that the fault is the kernel's to find.
                hidden = [tf.compat.v1.placeholder_with_default(value, None) for value in values]
                output = apply(op, inputs(op, *hidden, **attrs))[0]
                with tf.compat.v1.Session(config=plain_config()) as session:
                    self.assertRaises(tf.errors.OpError, session.run, output)
                with saved(graph.as_graph_def()) as source:
                    error = graft("eval", source, "--fetch", output.name, status=1).stderr
                self.assertIn(f"({op}): TensorFlow would raise", error)


def describe(op):
    attrs = {name: op.get_attr(name) for name in op.node_def.attr}
    return f"{op.type} of {[tensor.shape for tensor in op.inputs]} with {attrs}"


if __name__ == "__main__":
    unittest.main()
