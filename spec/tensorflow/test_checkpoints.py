"""Checkpoints that graft is told to read, and those that it writes."""

import unittest

import keras
import numpy as np
import tf_keras
from checkout import graft
from surgery import SurgeryTest, call_plain_graph, served, spec, tf, v1

X = np.float32([[1, -2, 3, 0], [0.5, 4, -1, 2]])
W = np.arange(8, dtype="f4").reshape(4, 2) - 3
TRIPLE = "for _, v in ipairs(g:variables()) do v.value = v.value * 3 end"


def stored(prefix):
    reader = tf.train.load_checkpoint(str(prefix))
    return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}


class CheckpointTest(SurgeryTest):
    def rule(self, body):
        return self.write("rule.lua", f"return function(g) {body} end")

    def train(self, *, graph_has_saver=False, **options):
        """Writes graph.pbtxt and run/model-7, where w is W and its moving average W / 2."""
        with tf.Graph().as_default() as graph, v1.Session() as session:
            w = v1.get_variable("dense/w", (4, 2), initializer=v1.zeros_initializer(), **options)
            y = tf.matmul(v1.placeholder(tf.float32, (None, 4), "x"), w, name="y")
            v1.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(y), name="train")
            parts = v1.trainable_variables()
            average = v1.train.ExponentialMovingAverage(0.5).apply(parts)
            bare = graph.as_graph_def()
            saver = v1.train.Saver()
            self.write("graph.pbtxt", str(graph.as_graph_def() if graph_has_saver else bare))
            for variable in v1.global_variables():  # In order, as one may read another.
                session.run(variable.initializer)
            for part, value in zip(parts, np.array_split(W, len(parts))):
                session.run(part.assign(value))
            session.run(average)
            saver.save(session, str(self.folder / "run/model"), global_step=7)
        return self.folder / "graph.pbtxt"

    def assert_gives(self, path, wanted):
        self.assert_results(call_plain_graph(path, {"x": X}, ["y"]), {"y": wanted})


class NamedCheckpointTest(CheckpointTest):
    def freeze(self, graph, *words, checkpoint="run", **options):
        words = [*words, "--keep", "y", "-D", f"checkpoint={self.folder / checkpoint}"]
        return self.graft("inference", graph, *words, **{"to": "out.pb", **options})

    def test_a_bare_graph_freezes_by_name(self):
        for use_resource in False, True:
            graph = self.train(use_resource=use_resource)
            for name in "", "/checkpoint", "/model-7", "/model-7.index", "/model-7.meta":
                self.assert_gives(self.freeze(graph, checkpoint=f"run{name}"), X @ W)
            self.assertIn("-D moving_averages=true", self.said)
            self.assert_gives(self.freeze(graph, "-D", "moving_averages=yes"), X @ W / 2)

    def test_the_parts_of_a_variable_find_their_slices(self):
        for has_saver in False, True:
            graph = self.train(graph_has_saver=has_saver, partitioner=v1.fixed_size_partitioner(3))
            self.assert_gives(self.freeze(graph), X @ W)
            self.assert_gives(self.freeze(graph, "-D", "moving_averages=yes"), X @ W / 2)

    def test_a_meta_graph_takes_its_own_moving_averages(self):
        self.train()
        words = self.folder / "run/model-7.meta", "--keep", "y", "-D", "moving_averages=true"
        self.assert_gives(self.graft("freeze_variables", *words, to="out.pb"), X @ W / 2)

    def test_a_bare_graph_becomes_a_model_with_variables(self):
        graph = self.train(graph_has_saver=True)
        output = self.freeze(graph, to="out")
        self.assert_serves(output, {"x": X}, {"y": X @ W})
        self.assertEqual(list(stored(output / "variables/variables")), ["dense/w"])
        np.testing.assert_equal(tf.saved_model.load(str(output)).variables[0].numpy(), W)

    def test_another_models_checkpoint_is_refused(self):
        graph = self.train()
        for name, value, reason in ("v", W, "has no value for it"), ("dense/w", W.T, "shape"):
            tf.raw_ops.SaveV2(
                prefix=str(self.folder / "other"),
                tensor_names=[name],
                shape_and_slices=[""],
                tensors=[value],
            )
            self.assertFalse(self.freeze(graph, checkpoint="other", status=1).exists())
            self.assertRegex(self.said, f"dense/w.*{reason}")

    def test_a_table_that_the_saver_fills_is_not_left_empty(self):
        with tf.Graph().as_default() as graph, v1.Session() as session:
            table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
            found = table.lookup(v1.placeholder(tf.int64, (), "x"))
            tf.multiply(found, v1.Variable(2.0), name="y")
            session.run(v1.global_variables_initializer())
            v1.train.Saver().save(session, str(self.folder / "run/model"))
        self.freeze(self.write("graph.pb", graph.as_graph_def()), status=1)
        self.assertIn(".meta file as the input", self.said)

    def test_a_table_comes_from_the_checkpoint_too(self):
        m = tf.Module()
        m.w, m.table = (
            tf.Variable(1.0),
            tf.lookup.experimental.MutableHashTable("int64", "float32", 0),
        )
        model = self.save_function(
            m, lambda x: {"y": m.table.lookup(x) * m.w}, spec(dtype=tf.int64)
        )
        m.table.insert([1], [5.0])
        m.w.assign(2)
        whole = tf.train.Checkpoint(net=m).write(self.folder / "whole")
        output = self.graft("use_checkpoint", model, "-D", f"checkpoint={whole}")
        self.assert_serves(output, {"x": np.int64(1)}, {"y": np.float32(10)})
        part = tf.train.Checkpoint(w=m.w).write(self.folder / "part")
        self.assert_refused(
            "table-keys", "use_checkpoint", model, "-D", f"checkpoint={part}", to="no"
        )

    def test_a_saved_model_takes_a_later_checkpoint_of_its_training(self):
        model = tf_keras.Sequential([tf_keras.Input((4,), name="x"), tf_keras.layers.Dense(2)])
        model.save(self.folder / "model")
        model.compile(tf_keras.optimizers.SGD(0.1, use_ema=True, ema_momentum=0.5), "mse")
        for _ in range(2):
            model.train_on_batch(X, X @ W)
        prefix = tf.train.Checkpoint(model=model).save(self.folder / "run/step")
        words = "use_checkpoint", self.folder / "model", "-D", f"checkpoint={prefix}"
        for averages in "no", "yes":
            output = self.graft(*words, "-D", f"moving_averages={averages}")
            np.testing.assert_allclose(*served(output, {"x": X}).values(), model(X), rtol=1e-5)
            np.testing.assert_allclose(tf_keras.models.load_model(output)(X), model(X), rtol=1e-5)
            model.optimizer.finalize_variable_values(model.trainable_variables)


class WrittenCheckpointTest(CheckpointTest):
    def test_an_edited_model_loads_in_keras_and_trains(self):
        ones = tf_keras.initializers.Ones()
        dense = tf_keras.layers.Dense(2, kernel_initializer=ones, name="y")
        model = tf_keras.Sequential([tf_keras.Input((4,), name="x"), dense])
        model.compile("adam", "mse")
        model.train_on_batch(X, X @ W)
        model.save(self.folder / "model")
        model = tf_keras.models.load_model(self.folder / "model")
        rule = self.rule("""for _, v in ipairs(g:variables()) do
            if v.name == "y/kernel" then v.value = v.value * 3 end end""")
        self.graft(rule, self.folder / "model", to="model")
        model.weights[0].assign(model.weights[0] * 3)
        self.assert_serves(self.folder / "model", {"x": X}, {"y": model(X).numpy()})
        loaded = tf_keras.models.load_model(self.folder / "model")
        for each in model, loaded:
            each.train_on_batch(X, X @ W)
        np.testing.assert_allclose(loaded(X), model(X), rtol=1e-5)

    def test_an_edited_meta_graph_restores_and_trains(self):
        self.train(partitioner=v1.fixed_size_partitioner(3))
        output = self.graft(self.rule(TRIPLE), self.folder / "run/model-7.meta", to="out.meta")
        with tf.Graph().as_default(), v1.Session() as session:
            v1.train.import_meta_graph(str(output)).restore(session, str(self.folder / "out"))
            np.testing.assert_allclose(session.run("y:0", {"x:0": X}), X @ W * 3)
            session.run("train", {"x:0": X})
            trained = W * 3 - 0.1 * X.T @ np.ones((2, 2))
            np.testing.assert_allclose(session.run("y:0", {"x:0": X}), X @ trained, rtol=1e-5)

    def test_values_of_each_type_are_written(self):
        m = tf.Module()
        m.words, m.flag = tf.Variable(["a", "bc"], name="words"), tf.Variable(False, name="flag")
        m.half = tf.Variable(np.zeros((2, 1), "f2"), name="half")
        m.count = tf.Variable(np.int64(1), name="count")
        model = self.save_function(m, lambda x: {"y": x + m.words}, spec(2, dtype=tf.string))
        rule = self.rule("""
            local new = { words = { "", ("x"):rep(300) }, flag = true, half = { { 1.5 }, { -2 } },
                          count = 1 << 40 }
            for _, v in ipairs(g:variables()) do v.value = new[v.name] end""")
        output = self.graft(rule, model)
        self.assertEqual(list(served(output, {"x": [b"1", b""]})["y"]), [b"1", b"x" * 300])
        loaded = tf.saved_model.load(str(output))
        values = [each.numpy().tolist() for each in (loaded.flag, loaded.half, loaded.count)]
        self.assertEqual(values, [True, [[1.5], [-2]], 1 << 40])

    def test_a_new_value_is_frozen_or_the_run_is_refused(self):
        self.train()
        words = self.rule(TRIPLE), self.folder / "run/model-7.meta", "--keep", "y"
        self.assert_gives(self.graft(words[0], "inference", *words[1:], to="out.pb"), X @ W * 3)
        self.graft(*words, to="lost.pb", status=2)
        self.assertIn("no room for the variables' new values", self.said)

    def test_a_value_that_the_model_assigns_as_it_starts_is_edited_too(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x, w = v1.placeholder(tf.float32, (None, 4)), v1.Variable(W)
            session.run(w.initializer)
            start = tf.group(w.assign(W * 2, read_value=False))
            v1.saved_model.simple_save(
                session, str(self.folder / "m"), {"x": x}, {"y": x @ w}, start
            )
        output = self.graft(self.rule(TRIPLE), self.folder / "m")
        self.assert_serves(output, {"x": X}, {"y": X @ W * 6})

    def test_the_two_copies_of_a_keras_3_weight_go_together(self):
        archive = keras.export.ExportArchive()
        models = [keras.Sequential([keras.Input((4,)), keras.layers.Dense(n)]) for n in (2, 9)]
        for name, model in zip(("serving_default", "other"), models):
            archive.track(model)
            archive.add_endpoint(name, model.call, [tf.TensorSpec((None, 4), name="x")])
        archive.write_out(str(self.folder / "m"), verbose=False)
        pruned = self.graft("prune", self.folder / "m", "-D", "signature=serving_default")
        rule = self.rule("""for _, v in ipairs(g:variables()) do
            if v.name:find "kernel" then v.value = v.value * 3 break end end""")
        output = self.graft("inference", rule, pruned, to="edited")
        self.assert_serves(output, {"x": X}, {"output_0": models[0](X).numpy() * 3})

    def test_a_meta_graph_becomes_a_saved_model(self):
        self.train()
        graft("convert", self.folder / "run/model-7.meta", "-o", self.folder / "out")
        np.testing.assert_equal(
            stored(self.folder / "out/variables/variables"), stored(self.folder / "run/model-7")
        )
        words = "prune", self.folder / "run/model-7.meta", "-D", "outputs=y"
        output = self.graft(*words, to="pruned")
        self.assert_serves(output, {"x": X}, {"y": X @ W})
        self.assertEqual(list(stored(output / "variables/variables")), ["dense/w"])

    def test_prune_drops_the_weights_of_other_signatures(self):
        m = tf.Module()
        m.all = [tf.Variable(np.ones((4, 999), "f4")), tf.Variable(W)]
        m.first = tf.function(lambda x: {"y": x @ m.all[1]}, input_signature=[spec(None, 4)])
        m.second = tf.function(lambda x: {"y": x @ m.all[0]}, input_signature=[spec(None, 4)])
        model = self.save(m, serving_default=m.first, second=m.second)
        for step in "prune", "inference":
            output = self.graft(step, model, "-D", "signature=serving_default", to=step)
            self.assert_serves(output, {"x": X}, {"y": X @ W})
            self.assertEqual(len(stored(output / "variables/variables")), 2)  # W, and the objects.
            loaded = tf.saved_model.load(str(output))
            self.assertFalse(hasattr(loaded, "second"))
            with tf.GradientTape() as tape:
                total = tf.reduce_sum(loaded.first(X)["y"])
            np.testing.assert_allclose(tape.gradient(total, loaded.all), [X.T @ np.ones((2, 2))])

    def test_a_pruned_keras_model_is_not_rebuilt_without_its_weights(self):
        model = tf_keras.Sequential([tf_keras.Input((4,)), *map(tf_keras.layers.Dense, (3, 2))])
        model.compile(tf_keras.optimizers.legacy.Adam(), "mse")
        model.train_on_batch(X, X @ W)
        first = tf.function(lambda x: {"y": model.layers[0](x)}, input_signature=[spec(None, 4)])
        whole = tf.function(lambda x: {"y": model(x)}, input_signature=[spec(None, 4)])
        model.save(self.folder / "model", signatures={"serving_default": first, "whole": whole})
        output = self.graft("prune", self.folder / "model", "-D", "signature=serving_default")
        self.assert_serves(output, {"x": X}, {"y": model.layers[0](X).numpy()})
        self.assertFalse((output / "keras_metadata.pb").exists())
        loaded = tf.saved_model.load(str(output))
        np.testing.assert_equal([v.numpy() for v in loaded.variables], model.get_weights()[:2])


if __name__ == "__main__":
    unittest.main()
