"""graft eval gives what TensorFlow gives, and graft compare tells models apart."""

import json
import unittest

import numpy as np
from checkout import graft, report
from numeric import tf
from surgery import SurgeryTest, call_in_session, old_control_flow, read_graph, spec, v1

X = np.float32([[1, -2, 3], [0.5, 0, -1]])


def loops(x):
    """Nested loops and branches over a tensor array, in either generation of control flow."""

    def step(i, rows):
        row = tf.cond(x[i, 0] > 0.7, lambda: x[i] * 2, lambda: tf.zeros([3]) - 1)
        row = tf.while_loop(lambda j, _: j <= i, lambda j, a: (j + 1, a + x[j]), (0, row))[1]
        return i + 1, rows.write(i, row)

    start = 0, tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    rows = tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, start)[1]
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x[0], [1, 2])
    scattered = tf.TensorArray(tf.float32, 3, element_shape=[3]).scatter([2, 0], x)
    return {
        "stacked": rows.stack(),
        "gathered": rows.gather([1, 1, 0]),
        "joined": pieces.concat(),
        "scattered": scattered.stack(),
        "chosen": tf.switch_case(rows.size(), [lambda: x, lambda: -x, lambda: x * x]),
        "never": tf.while_loop(lambda a: a[0, 0] > 9, lambda a: (a - 1,), (x,))[0],
    }


class EvalTest(SurgeryTest):
    def evaluate(self, model, *options, **feeds):
        for name, value in feeds.items():
            np.save(self.folder / f"{name}.npy", value)
            options += (f"--input={name}={self.folder / name}.npy",)
        outputs = report("eval", model, *options, "-o", self.folder / "results")["outputs"]
        return {output["name"]: np.load(output["file"]) for output in outputs}

    def test_control_flow(self):
        model = self.save_function(tf.Module(), loops, spec(None, 3))
        self.assert_results(self.evaluate(model, x=X), call_in_session(model, {"x": X}))

    def test_old_control_flow(self):
        def make():
            x = v1.placeholder(tf.float32, (None, 3))
            return {"x": x}, loops(x * v1.Variable(1.5, use_resource=False))

        with old_control_flow():
            model = self.save_session(make)
        self.assert_results(self.evaluate(model, x=X), call_in_session(model, {"x": X}))

    def test_variables(self):
        module = tf.Module()
        module.table, module.total = tf.Variable(X), tf.Variable(10.0)

        def serve(i):
            module.total.assign_add(tf.reduce_sum(tf.gather(module.table, i)))
            return {"y": module.total * 2}

        model, i = self.save_function(module, serve, spec(None, dtype=tf.int32)), np.int32([1, 1])
        self.assert_results(self.evaluate(model, i=i), call_in_session(model, {"i": i}))

    def test_files_as_numpy_writes_them(self):
        with tf.Graph().as_default() as graph:
            for dtype in "float32", "float16", "int64", "bool", "string":
                tf.identity(v1.placeholder(dtype, name=dtype), f"{dtype}_again")
        model, path = self.write("in.pb", graph.as_graph_def()), self.folder / "given.npy"
        cube = np.arange(24).reshape(2, 3, 4)
        for dtype, value, version in (
            ("float32", np.asfortranarray(cube, ">f4"), (1, 0)),
            ("float32", cube.astype("f8"), (2, 0)),
            ("float16", np.float16(1.5), (3, 0)),
            ("int64", np.zeros((0, 3), ">i2"), (1, 0)),
            ("bool", cube.T > 5, (1, 0)),
            ("string", np.array(["né", "", "猫"], ">U2"), (1, 0)),
        ):
            with path.open("wb") as file:
                np.lib.format.write_array(file, np.asanyarray(value), version)
            (got,) = self.evaluate(model, f"-i{dtype}={path}", f"--fetch={dtype}_again").values()
            wanted = np.char.encode(value) if dtype == "string" else value.astype(dtype)
            np.testing.assert_array_equal(got, wanted, strict=True)

    def test_compare_starts_after_a_decoder(self):
        def save(scale):
            def serve(jpeg):
                image = tf.image.resize(tf.io.decode_jpeg(jpeg, 3)[None], [4, 4])
                return {"y": tf.reduce_mean(image * scale, [1, 2])}

            self.setUp()
            return self.save_function(tf.Module(), serve, spec(dtype=tf.string))

        model, other = save(2.0), save(2.1)
        frozen = self.graft("inference", model, to="frozen.pb")
        self.assertIn("no kernel for DecodeJpeg", graft("compare", model, frozen).stderr)
        graft("compare", model, other, status=1)

    def test_compare_starts_after_a_decoder_in_a_loop(self):
        def save(before, after):
            def decode(jpeg):
                return tf.image.resize(tf.io.decode_jpeg(jpeg, 3), [2, 2])

            def serve(jpegs):
                images = tf.map_fn(decode, jpegs[::before], fn_output_signature=tf.float32)
                return {"y": images[::after]}

            self.setUp()
            return self.save_function(tf.Module(), serve, spec(None, dtype=tf.string))

        model = save(-1, 1)
        graft("compare", model, self.graft("inference", model, to="frozen.pb"))
        graft("compare", model, save(-1, -1), status=1)
        graft("compare", model, save(1, 1), status=2)

    def test_compare_starts_after_a_table_with_the_same_entries(self):
        def save(*words):
            module, entries = tf.Module(), tf.lookup.KeyValueTensorInitializer(words, [1, 2])
            module.table = tf.lookup.StaticHashTable(entries, 0)
            self.setUp()
            return self.save_function(
                module, lambda x: tf.gather(X[0], module.table.lookup(x)), spec(dtype=tf.string)
            )

        model = save("cat", "dog")
        graft("compare", model, self.graft("inference", model, to="frozen.pb"))
        graft("compare", model, save("cat", "cow"), status=2)

    def test_compare_covers_every_signature(self):
        def save(other):
            functions = [tf.function(f, input_signature=[spec(2)]) for f in (tf.sin, other)]
            self.setUp()
            return self.save(tf.Module(), serving_default=functions[0], other=functions[1])

        models = save(tf.cos), save(tf.tanh)
        outputs = report("compare", *models, status=1)["outputs"]
        verdicts = {output["name"]: output["same"] for output in outputs}
        self.assertEqual(verdicts, {"output_0": True, "other/output_0": False})
        graft("compare", *models, "--signature=serving_default")

    def test_compare_saves_the_input_that_shows_a_difference(self):
        module = tf.Module()
        module.table = tf.Variable(np.arange(60, dtype="f4").reshape(20, 3))
        model = self.save_function(
            module, lambda i: {"y": tf.gather(module.table, i)}, spec(None, dtype=tf.int32)
        )
        graph = read_graph(self.graft("inference", model, to="frozen.pb"))
        constants = [node.attr["value"].tensor for node in graph.node if node.op == "Const"]
        table = max(constants, key=lambda tensor: tensor.ByteSize())
        table.tensor_content = table.tensor_content[:-4] + bytes(4)
        words = "compare", model, self.write("other.pb", graph), "-o", self.folder / "inputs"
        found = json.loads(graft(*words, "--json", status=1).stdout)["first_difference"]
        self.assertIn(19, np.load(found["inputs"][0]["file"]))


if __name__ == "__main__":
    unittest.main()
