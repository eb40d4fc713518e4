"""Runs graphs through graft and compares what TensorFlow computes before and after."""

import os
import tempfile
import unittest
from collections import Counter
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from checkout import graft

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
OLD_PYTHON = Path(os.environ.get("TF_2_4_PYTHON", CACHE / "graft/tensorflow-2.4/bin/python"))


def build(make):
    """The GraphDef of what `make` builds. Its result, if it has one, is named y."""
    with tf.Graph().as_default() as graph:
        result = make()
        if result is not None:
            tf.raw_ops.Identity(input=result, name="y")
    return graph.as_graph_def()


def placeholder(shape, dtype=tf.float32, name="x"):
    return tf.compat.v1.placeholder(dtype, shape, name=name)


def run_graft(steps, source, target, *options):
    graft("run", *steps, source, "-o", target, *options)


def rewrite(graph, steps, *options, keep=("y",)):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.pb"), Path(folder, "out.pb")
        source.write_bytes(graph.SerializeToString())
        run_graft(steps, source, target, *options, *(f"--keep={name}" for name in keep))
        return tf.compat.v1.GraphDef.FromString(target.read_bytes())


def session_for(graph):
    """A session that runs the graph as it is written, without TensorFlow's own rewrites."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = -1
    with tf.Graph().as_default() as imported:
        tf.graph_util.import_graph_def(graph, name="")
    return tf.compat.v1.Session(graph=imported, config=config)


def evaluate(graph, feeds=None, fetches=("y",)):
    feeds = {f"{name}:0": value for name, value in (feeds or {}).items()}
    with session_for(graph) as session:
        return session.run([f"{name}:0" for name in fetches], feeds)


def count_ops(graph):
    bodies = [graph.node, *(function.node_def for function in graph.library.function)]
    return Counter(node.op for body in bodies for node in body)


def assert_same(got, wanted, tolerance=0.0, label=""):
    """Without a tolerance, even the signs of zeros must agree."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), f"{label}: {got!r}, {wanted!r}"
    if wanted.dtype.kind not in "fV":
        np.testing.assert_array_equal(got, wanted, err_msg=label)
        return
    with np.errstate(invalid="ignore"):
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, err_msg=label)
    if tolerance == 0:
        zeros = wanted == 0
        np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(wanted[zeros]), label)


class NumericTest(unittest.TestCase):
    def setUp(self):
        self.rng = np.random.default_rng(7)

    def normal(self, *shape):
        return self.rng.normal(0.2, 1, shape).astype(np.float32)

    def check(self, graph, steps, feeds, ops, *options, tolerance=0.0):
        """Rewrites the graph, which must then hold `ops`, by count, and compute the same y."""
        rewritten = rewrite(graph, steps, *options)
        counts = count_ops(rewritten)
        self.assertEqual({op: counts[op] for op in ops}, ops)
        assert_same(evaluate(rewritten, feeds)[0], evaluate(graph, feeds)[0], tolerance)
        return rewritten
