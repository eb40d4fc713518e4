"""The tutorial's rule keeps the numbers, and the reports agree with what TensorFlow saved."""

import re
import tempfile
from pathlib import Path

import numpy as np
from checkout import ROOT, report
from numeric import NumericTest, tf


class Layer(tf.Module):
    def __init__(self):
        self.kernel = tf.Variable(np.ones((3, 5), np.float32))

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def __call__(self, x):
        return tf.tanh(x @ self.kernel)


class WorkbenchTest(NumericTest):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_the_tutorials_rule(self):
        page = (ROOT / "docs/tutorial.md").read_text()
        rule = self.folder / "leaky.lua"
        rule.write_text(re.findall(r"`leaky.lua`:\s+```lua\n(.*?)```", page, re.DOTALL)[-1])
        model = tf.compat.v1.GraphDef.FromString((ROOT / "docs/examples/mlp.pb").read_bytes())
        self.check(model, [rule], {"x": self.normal(5, 8)}, {"LeakyRelu": 3, "Maximum": 0})

    def test_a_saved_model_and_a_changed_weight(self):
        layer = Layer()
        tf.saved_model.save(layer, self.folder / "a")
        layer.kernel[1, 2].assign(7)
        tf.saved_model.save(layer, self.folder / "b")

        (graph,) = report("info", self.folder / "a")["graphs"]
        self.assertEqual(graph["weights"]["checkpoint"], {"count": 1, "elements": 15, "bytes": 60})
        self.assertEqual([output["shape"] for output in graph["outputs"]], [[-1, 5]])

        (panel,) = report("draw", self.folder / "a")["panels"]
        self.assertIn("Tanh", [box["op"] for box in panel["boxes"]])

        changes = report("diff", self.folder / "a", self.folder / "b", status=1)["changes"]
        details = [change["detail"] for change in changes if change["what"] == "variable"]
        self.assertEqual(details, ["1 of 15 elements differs; element 7: 1 -> 7"])
        # The second export numbers its functions anew.
        self.assertEqual({change["change"] for change in changes}, {"changed"})
