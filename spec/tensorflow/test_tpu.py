"""TPU graphs that TensorFlow wrote run on a CPU once graft has outlined them."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from checkout import graft
from numeric import OLD_PYTHON, evaluate, np, rewrite, session_for, tf

FETCHES = ("y0", "y1")
VECTORS = {"x0_0": [1.0, 2.0], "x0_1": [3.0, 4.0]}
RAGGED = {
    "x0_0": np.full([1, 3], 2.0),
    "x0_1": np.full([3, 3], 3.0),
    "x1_0": np.full([2, 2], 10.0),
    "x1_1": np.full([1, 4], 20.0),
}


def run_script(python, name, folder):
    command = [python, Path(__file__).with_name(name), folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def graphs_by(python):
    with tempfile.TemporaryDirectory() as folder:
        run_script(python, "tpu_graphs.py", folder)
        parse = tf.compat.v1.GraphDef.FromString
        return {path.stem: parse(path.read_bytes()) for path in Path(folder).iterdir()}


def outlined(graph, *before):
    return rewrite(graph, [*before, "tpu_outline", "tpu_dynamic_padding"], keep=FETCHES)


def dynamic_dimensions(graph):
    """Each XlaSetDynamicDimensionSize as its replicated input, dimension, size and cluster."""
    nodes, found = {node.name: node for node in graph.node}, []
    for node in graph.node:
        if node.op == "XlaSetDynamicDimensionSize":
            source = node
            while source.op == node.op:
                source = nodes[source.input[0]]
            dimension = nodes[node.input[1]].attr["value"].tensor
            cluster = node.attr["_tpu_replicate"].s
            found.append((source.name, int(tf.make_ndarray(dimension)), node.input[2], cluster))
    return sorted(found)


@unittest.skipUnless(OLD_PYTHON.exists(), "needs TensorFlow 2.4, in TF_2_4_PYTHON")
class Outlined(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.old, cls.new = graphs_by(OLD_PYTHON), graphs_by(sys.executable)

    def test_results(self):
        wanted = {
            "chained": [[4, 12], [24, 40]],
            "control_flow": [[-8, -16], [25, 33]],
            "old_control_flow": [[-8, -16], [25, 33]],
            "in_function": [[3, 6], [9, 12]],
        }
        for version, graphs in ("2.4", self.old), ("2.19", self.new):
            for name, results in wanted.items():
                with self.subTest(version=version, graph=name):
                    got = evaluate(outlined(graphs[name]), VECTORS, FETCHES)
                    np.testing.assert_equal(got, results)

    def test_mirrored_and_packed_variables(self):
        for graphs in self.old, self.new:
            with session_for(outlined(graphs["variables"])) as session:
                session.run("initialize")
                got = session.run(["y0:0", "y1:0"], {f"{k}:0": v for k, v in VECTORS.items()})
            np.testing.assert_equal(got, [[111, 203], [123, 205]])

    def test_padding_maps_land_on_the_arguments(self):
        graph = outlined(self.old["padded"])
        (function,) = graph.library.function
        names, found = [argument.name for argument in function.signature.input_arg], {}
        for position, attrs in function.arg_attr.items():
            lists = attrs.attr["_padding_map"].func.attr
            sizes = [names[i] for i in lists["padding_arg_indices"].list.i]
            found[names[position]] = list(zip(lists["shape_indices"].list.i, sizes))
        wanted = {
            "arg_input0": [(0, "arg_input2")],
            "arg_input1": [(0, "arg_input3"), (1, "arg_input4")],
        }
        self.assertEqual(found, wanted)
        # A CPU ignores the maps, so the means take in the padding.
        np.testing.assert_allclose(evaluate(graph, RAGGED, FETCHES), [4.5, 10.25])

    def test_upgrade_writes_what_tensorflow_writes(self):
        upgraded = rewrite(self.old["padded"], ["tpu_upgrade_padding"], keep=FETCHES)
        self.assertEqual(len(dynamic_dimensions(upgraded)), 3)
        self.assertEqual(dynamic_dimensions(upgraded), dynamic_dimensions(self.new["padded"]))

    def test_upgraded_padding_is_left_out_of_the_results(self):
        for graph in self.old["padded"], self.new["padded"]:
            got = evaluate(outlined(graph, "tpu_upgrade_padding"), RAGGED, FETCHES)
            np.testing.assert_allclose(got, [12, 23])


def paddings_by_graft(source):
    """As padding_oracle.py gives them."""
    target = source.with_name("out.pb")
    done = graft("run", "tpu_outline", "tpu_dynamic_padding", source, "-o", target, status=None)
    if done.returncode:
        assert done.returncode == 1 and "padding_map" in done.stderr, done.stderr
        return None
    graph = tf.compat.v1.GraphDef.FromString(target.read_bytes())
    call = next(node for node in graph.node if node.op == "StatefulPartitionedCall")
    indices, paddings = call.attr["_replicated_input_indices"].list.i, []
    for position, attrs in graph.library.function[0].arg_attr.items():
        lists = attrs.attr["_padding_map"].func.attr
        pairs = zip(lists["shape_indices"].list.i, lists["padding_arg_indices"].list.i, strict=True)
        paddings += [[indices[position], dimension, indices[size]] for dimension, size in pairs]
    return paddings


def by_input(paddings):
    """Keeps the order of one input's paddings."""
    return paddings and sorted(paddings, key=lambda padding: padding[0])


@unittest.skipUnless(OLD_PYTHON.exists(), "needs TensorFlow 2.4, in TF_2_4_PYTHON")
class AgainstTensorFlowsPass(unittest.TestCase):
    def test_random_padding_maps(self):
        with tempfile.TemporaryDirectory() as folder:
            run_script(OLD_PYTHON, "padding_oracle.py", folder)
            outcomes = json.loads(Path(folder, "outcomes.json").read_text())
            for name, wanted in outcomes.items():
                with self.subTest(name):
                    got = paddings_by_graft(Path(folder, name))
                    self.assertEqual(by_input(got), by_input(wanted))
        self.assertIn(None, outcomes.values())
        self.assertGreater(sum(map(bool, outcomes.values())), len(outcomes) // 3)
