"""Saves models, runs graft on them, and loads what it writes in each way that users do."""

import contextlib
import tempfile
import unittest
from pathlib import Path

from checkout import graft, report
from numeric import assert_same, count_ops, session_for, tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

tf.get_logger().setLevel("ERROR")
v1 = tf.compat.v1
VARIABLE_OPS = ("VarHandleOp", "VariableV2", "ReadVariableOp", "ResourceGather", "RestoreV2")
CALL_OPS = ("PartitionedCall", "StatefulPartitionedCall")


def spec(*shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype)


@contextlib.contextmanager
def old_control_flow():
    v1.disable_control_flow_v2()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def meta_graphs(folder):
    return SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes()).meta_graphs


def read_graph(path):
    if Path(path).is_dir():
        return meta_graphs(path)[0].graph_def
    return v1.GraphDef.FromString(Path(path).read_bytes())


def call_in_python(folder, feeds, signature="serving_default"):
    model = tf.saved_model.load(str(folder), tags=["serve"])
    results = model.signatures[signature](**{key: tf.constant(x) for key, x in feeds.items()})
    return {key: result.numpy() for key, result in results.items()}


def call_in_session(folder, feeds, signature="serving_default"):
    """As TensorFlow Serving does it: through the main graph, without the object graph."""
    with v1.Session(graph=tf.Graph()) as session:
        ends = v1.saved_model.load(session, ["serve"], str(folder)).signature_def[signature]
        fetches = {key: info.name for key, info in ends.outputs.items()}
        return session.run(fetches, {ends.inputs[key].name: x for key, x in feeds.items()})


def served(folder, feeds, signature="serving_default"):
    """A signature's results by key, on which both loaders and `graft check` must agree."""
    in_python = call_in_python(folder, feeds, signature)
    in_session = call_in_session(folder, feeds, signature)
    assert sorted(in_python) == sorted(in_session), (list(in_python), list(in_session))
    for key, result in in_python.items():
        assert_same(in_session[key], result, 1e-5, f"{key} in the two loaders")
    findings = report("check", folder, status=None)["findings"]
    assert not [found for found in findings if found["kind"] == "entrances"], findings
    return in_python


def call_plain_graph(path, feeds, keys):
    graph = read_graph(path)
    with session_for(graph) as session:
        if any(node.name == "init_all_tables" for node in graph.node):
            session.run("init_all_tables")
        return session.run({key: f"{key}:0" for key in keys}, {f"{k}:0": feeds[k] for k in feeds})


class SurgeryTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def save(self, module, **signatures):
        tf.saved_model.save(module, str(self.folder / "model"), signatures)
        return self.folder / "model"

    def save_function(self, module, function, *specs):
        module.serve = tf.function(function, input_signature=specs, autograph=False)
        return self.save(module, serving_default=module.serve)

    def save_session(self, make):
        """`make` builds a TensorFlow 1 graph, and returns its inputs and outputs by key."""
        with tf.Graph().as_default(), v1.Session() as session:
            inputs, outputs = make()
            session.run(v1.global_variables_initializer())
            start = v1.tables_initializer()
            v1.saved_model.simple_save(session, str(self.folder / "model"), inputs, outputs, start)
        return self.folder / "model"

    def write(self, name, contents):
        path = self.folder / name
        path.write_bytes(
            contents.encode() if isinstance(contents, str) else contents.SerializeToString()
        )
        return path

    def graft(self, *words, to="out", status=0):
        """Gives the output's path, and leaves the diagnostics in self.said."""
        output = self.folder / to
        self.said = graft("run", *words, "-o", output, status=status).stderr
        return output

    def assert_refused(self, reason, *words, to="refused.pb"):
        self.assertFalse(self.graft(*words, to=to, status=1).exists())
        self.assertRegex(self.said, reason)

    def assert_lacks(self, path, *ops):
        self.assertEqual([op for op in ops if count_ops(read_graph(path))[op]], [])

    def assert_results(self, got, wanted, tolerance=1e-5):
        self.assertEqual(sorted(got), sorted(wanted))
        for key in wanted:
            assert_same(got[key], wanted[key], tolerance, key)

    def assert_serves(self, folder, feeds, wanted, signature="serving_default"):
        self.assert_results(served(folder, feeds, signature), wanted)
