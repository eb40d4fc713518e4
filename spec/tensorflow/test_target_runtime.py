"""Models of today's TensorFlow load in TensorFlow 2.4.3 after target_runtime, and not before."""

import subprocess
import unittest

import keras_models
import numpy as np
from numeric import OLD_PYTHON
from surgery import SurgeryTest, call_in_python, spec, tf

LIST_OPS = """
import sys
from tensorflow.python.client import pywrap_tf_session as c
open(sys.argv[1], "wb").write(c.TF_GetBuffer(c.TF_GetAllOpList()))
"""

# For each folder: loads the model in both ways, and calls it on the inputs beside it.
CALL_MODELS = """
import sys, numpy as np, tensorflow as tf
v1 = tf.compat.v1
for folder in sys.argv[1:]:
    feeds = dict(np.load(folder + ".inputs.npz"))
    model = tf.saved_model.load(folder)
    results = model.signatures["serving_default"](**{k: tf.constant(x) for k, x in feeds.items()})
    np.savez(folder + ".python.npz", **{key: y.numpy() for key, y in results.items()})
    with v1.Session(graph=tf.Graph()) as session:
        ends = v1.saved_model.load(session, ["serve"], folder).signature_def["serving_default"]
        results = session.run({key: y.name for key, y in ends.outputs.items()},
                              {ends.inputs[key].name: x for key, x in feeds.items()})
    np.savez(folder + ".session.npz", **results)
"""


def in_old_runtime(program, *arguments):
    command = [OLD_PYTHON, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)


@unittest.skipUnless(OLD_PYTHON.exists(), "TensorFlow 2.4.3 is not installed")
class TargetRuntimeTest(SurgeryTest):
    def mixed_model(self):
        m = tf.Module()
        m.w, m.calls = tf.Variable(np.float32(np.arange(12).reshape(1, 3, 4))), tf.Variable(0)
        words = self.write("words.txt", "red\ngreen\n")
        start = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
        m.table = tf.lookup.StaticHashTable(start, 2)

        def serve(x):
            m.calls.assign_add(1)
            y = tf.raw_ops.BatchMatMulV3(x=x, y=m.w, Tout=tf.float32)
            return {
                "top": tf.math.top_k(tf.cond(m.calls > 0, lambda: y, lambda: -y), 2).values,
                "noise": tf.random.stateless_uniform((3,), (1, 2)),
                "point": tf.gather_nd(y, [[0, 1, 2]]),
                "word": m.table.lookup(tf.constant("green")),
            }

        return self.save_function(m, serve, spec(None, 2, 3)), {"x": np.ones((2, 2, 3), np.float32)}

    def keras_model(self, name):
        model = keras_models.export(name, self.folder / name)
        return self.folder / name, {model.input.name: keras_models.sample(model)}

    def test_models_load_and_give_the_same_numbers(self):
        ops = self.folder / "ops.pb"
        self.assertEqual(in_old_runtime(LIST_OPS, ops).returncode, 0)
        wanted = {}
        for model, feeds in (self.mixed_model(), *map(self.keras_model, ("gelu", "recurrent"))):
            output = self.graft("target_runtime", model, "-D", f"ops={ops}", to=f"old_{model.name}")
            wanted[output] = call_in_python(model, feeds)
            for folder in (model, output):
                np.savez(f"{folder}.inputs.npz", **feeds)

        refusal = in_old_runtime(CALL_MODELS, self.folder / "model").stderr
        self.assertRegex(refusal[-3000:], "Op type not registered|mentions attr")
        done = in_old_runtime(CALL_MODELS, *wanted)
        self.assertEqual(done.returncode, 0, done.stderr[-3000:])
        for output, results in wanted.items():
            for way in ("python", "session"):
                self.assert_results(dict(np.load(f"{output}.{way}.npz")), results)


if __name__ == "__main__":
    unittest.main()
