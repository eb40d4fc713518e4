"""Whole Keras models keep their numbers through `inference`."""

import unittest

import keras
import keras_models
import numpy as np
from checkout import graft
from numeric import count_ops
from surgery import (
    CALL_OPS,
    VARIABLE_OPS,
    SurgeryTest,
    call_plain_graph,
    read_graph,
)


class KerasTest(SurgeryTest):
    def check(self, model, *options, tolerance=1e-5):
        """Gives the frozen graph's op counts."""
        x = keras_models.sample(model)
        wanted = model(x).numpy()
        self.assertGreater(np.abs(wanted[0] - wanted[1]).max(), 20 * tolerance)
        plain = self.graft("inference", self.folder / "model", *options, to="out.pb")
        self.assert_lacks(plain, *VARIABLE_OPS, *CALL_OPS, "Rsqrt", "NoOp")
        got = call_plain_graph(plain, {model.input.name: x}, ["output_0"])
        self.assert_results(got, {"output_0": wanted}, tolerance)
        graph = read_graph(plain)
        self.assert_compare_sees_one_weight(plain, graph, {model.input.name: x})
        return count_ops(graph)

    def assert_compare_sees_one_weight(self, plain, graph, feeds):
        words = ["compare", self.folder / "model"]
        # Sampling would run each large model on dozens of images.
        for name in (name for name in feeds if feeds[name].ndim == 4):
            np.save(self.folder / "image.npy", feeds[name][:1])
            words.append(f"--input={name}={self.folder / 'image.npy'}")
        graft(*words, plain)
        constants = [node.attr["value"].tensor for node in graph.node if node.op == "Const"]
        tensor = max(constants, key=lambda tensor: len(tensor.tensor_content))
        weights = np.frombuffer(tensor.tensor_content, "f4").copy()
        weights[len(weights) // 2] += 1
        tensor.tensor_content = weights.tobytes()
        graft(*words, self.write("changed.pb", graph), status=1)

    def test_mobilenet_v2(self):
        ops = self.check(keras_models.export("mobilenet_v2", self.folder / "model"), tolerance=1e-3)
        self.assertEqual((ops["Conv2D"], ops["BiasAdd"], ops["Mul"]), (35, 53, 0))

    def test_resnet50(self):
        ops = self.check(keras_models.export("resnet50", self.folder / "model"), tolerance=1e-3)
        self.assertEqual((ops["Conv2D"], ops["BiasAdd"], ops["Mul"]), (53, 54, 0))

    def test_recurrent(self):
        ops = self.check(keras_models.export("recurrent", self.folder / "model"))
        self.assertEqual(ops["While"], 3)

    def test_a_recurrent_layer_with_dropout_advances_its_seed(self):
        x = keras.Input((5, 3), name="x")
        model = keras.Model(x, keras.layers.LSTM(4, dropout=0.5)(x))
        model.export(str(self.folder / "model"), verbose=False)
        self.check(model)
        self.check(model, "-D", "discard_writes=*seed_generator*")


if __name__ == "__main__":
    unittest.main()
