"""The recipes of docs/models.md run as they stand, and TensorFlow agrees with their results."""

import contextlib
import re
import shlex
import unittest

import numpy as np
from checkout import ROOT, graft
from surgery import SurgeryTest, call_plain_graph, served, spec, tf, v1

RNG = np.random.default_rng(5)
IMAGES, KERNEL, HEAD = (
    RNG.normal(size=shape).astype(np.float32) for shape in [(3, 2, 2, 3), (12, 3), (3, 2)]
)
HIDDEN = np.maximum(IMAGES.reshape(3, 12) @ KERNEL, 0)
Y = HIDDEN @ HEAD


def export(path, function, shape, *variables):
    module = tf.Module()
    module.weights = variables
    module.f = tf.function(lambda x: {"y": function(x)}, input_signature=[spec(*shape)])
    tf.saved_model.save(module, path, module.f)


def export_models():
    kernel, head = tf.Variable(KERNEL), tf.Variable(HEAD)

    def model(x):
        return tf.nn.relu(tf.reshape(x, [1, 12]) @ kernel, "dense/Relu") @ head

    export("model", model, (1, 2, 2, 3), kernel, head)
    export("before", lambda x: x / 255, (1, 2, 2, 3))
    export("after", tf.nn.softmax, (1, 2))


def train():
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, flag = (
            v1.placeholder(tf.float32, (None, 3), "x"),
            v1.placeholder(tf.bool, (), "is_training"),
        )
        mean = v1.Variable(tf.zeros(3), trainable=False)

        def learn():
            return x - mean.assign(tf.reduce_mean(x, 0))

        features = tf.abs(tf.cond(flag, learn, lambda: x - mean), "features")
        logits = tf.matmul(features, v1.Variable(HEAD), name="logits")
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(logits))
        tf.io.write_graph(graph, ".", "graph.pbtxt")
        session.run(v1.global_variables_initializer())
        session.run(mean.assign([1, 1, 1]))
        v1.train.Saver().save(session, "training/model", 7)


class RecipesTest(SurgeryTest):
    def follow(self, page):
        blocks = re.findall(r"(?:as `([\w.]+)`:\s+)?```(\w+)\n(.*?)```", page, re.DOTALL)
        for name, kind, text in blocks:
            if name:
                self.write(name, text)
            elif kind == "python":
                exec(text, {})
            else:
                commands = re.findall(r"^(?:\$ )?graft (.*)", text, re.MULTILINE)
                self.assertRegex(commands[-1], "^compare ")
                for command in commands:
                    said = graft(*shlex.split(command), cwd=self.folder).stdout
                self.assertRegex(said, "^same on ")

    def test_each_recipe(self):
        with contextlib.chdir(self.folder):
            export_models()
            train()
            self.follow((ROOT / "docs/models.md").read_text())
            x, y, logits = IMAGES[:1], Y[:1], abs(HIDDEN - 1) @ HEAD
            for name, feeds, wanted in [
                ("frozen", {"x": x}, {"y": y}),
                ("servable", {"pixels": HIDDEN}, {"scores": logits}),
                ("trainable", {"x": HIDDEN}, {"logits": logits}),
                ("renamed", {"pixels": x}, {"scores": y}),
                ("batched", {"x": IMAGES}, {"y": Y}),
                ("served", {"x": x * 255}, {"y": tf.nn.softmax(y).numpy()}),
                ("scaled", {"x": x * 255}, {"y": y}),
                ("wider", {"x": x}, {"y": y, "dense/Relu": HIDDEN[:1]}),
                ("older", {"x": x}, {"y": y}),
                ("inlined", {"x": x}, {"y": y}),
            ]:
                with self.subTest(name):
                    self.assert_results(served(name, feeds), wanted)
            self.assert_results(call_plain_graph("frozen.pb", {"x": x}, "y"), {"y": y})
            head = call_plain_graph("head.pb", {"features": HIDDEN}, ["logits"])
            self.assert_results(head, {"logits": Y})


if __name__ == "__main__":
    unittest.main()
