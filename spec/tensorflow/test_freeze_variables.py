"""Frozen models compute what they did before, as plain graphs and as SavedModels."""

import unittest

import numpy as np
from numeric import session_for
from surgery import (
    CALL_OPS,
    VARIABLE_OPS,
    SurgeryTest,
    call_in_python,
    call_in_session,
    call_plain_graph,
    meta_graphs,
    old_control_flow,
    read_graph,
    spec,
    tf,
    v1,
)
from tensorflow.python.distribute.sharded_variable import ShardedVariable

RNG = np.random.default_rng(3)
X = RNG.normal(size=(2, 3)).astype(np.float32)


def weights(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def module_with(**values):
    module = tf.Module()
    for name, value in values.items():
        setattr(module, name, tf.Variable(value, name=name))
    return module


class FreezeTest(SurgeryTest):
    def check(self, model, *all_feeds):
        plain = self.graft("inference", model, to="out.pb")
        self.assert_lacks(plain, *VARIABLE_OPS, *CALL_OPS)
        frozen = self.graft("freeze_variables", model)
        self.assertFalse((frozen / "variables").exists())
        for feeds in all_feeds:
            wanted = call_in_session(model, feeds)
            self.assert_results(call_plain_graph(plain, feeds, wanted), wanted)
            self.assert_serves(frozen, feeds, wanted)


class TensorFlow2Test(FreezeTest):
    def test_reads_in_branches_loops_and_nested_calls(self):
        m = module_with(w=weights(3, 3), b=weights(3), n=3)
        inner = tf.function(lambda x: tf.tanh(x @ m.w))
        outer = tf.function(lambda x: inner(x) + inner(x + m.b))

        def step(i, x):
            return i + 1, tf.cond(i % 2 == 0, lambda: outer(x), lambda: x - m.b)

        def serve(x, k):
            looped = tf.while_loop(lambda i, _: i < m.n, step, (0, x))[1]
            return {"y": looped, "z": tf.switch_case(k, [lambda: x * m.b, lambda: outer(x)])}

        model = self.save_function(m, serve, spec(None, 3), spec(dtype=tf.int32))
        self.check(model, {"x": X, "k": 0}, {"x": X, "k": 1})

    def test_every_way_to_read_and_many_types(self):
        m = module_with(
            table=weights(2, 5, 3),
            names=["a", "", "long" * 50],
            flag=True,
            half=np.float16([1.5, 2]),
            empty=np.zeros((0, 2), np.int64),
        )

        def serve(i):
            return {
                "rows": m.table.sparse_read(i[0] % 2),
                "batched": tf.raw_ops.ResourceGather(
                    resource=m.table.handle, indices=i, dtype=tf.float32, batch_dims=1
                ),
                "points": m.table.gather_nd(i % 2),
                "shape": tf.raw_ops.VariableShape(input=m.table.handle),
                "ready": m.table.is_initialized(),
                "name": tf.gather(m.names, i % 3),
                "flag": m.flag,
                "half": m.half * 2,
                "empty": m.empty + 1,
            }

        model = self.save_function(m, serve, spec(2, 2, dtype=tf.int32))
        self.check(model, {"i": np.int32([[0, 4], [3, 1]])})

    def test_a_model_that_was_loaded_and_saved_again(self):
        inner = module_with(w=weights(3, 3))
        inner.apply = tf.function(lambda x: x @ inner.w, input_signature=[spec(None, 3)])
        tf.saved_model.save(inner, str(self.folder / "inner"))
        m = module_with(b=weights(3))
        m.inner = tf.saved_model.load(str(self.folder / "inner"))
        self.check(self.save_function(m, lambda x: m.inner.apply(x) + m.b, spec(2, 3)), {"x": X})

    def test_gradients_and_custom_gradients(self):
        m = module_with(w=weights(3, 3))
        layer = tf.function(lambda x: tf.cond(x[0, 0] > 9, lambda: x, lambda: tf.sin(x @ m.w)))

        @tf.custom_gradient
        def clipped(x):
            return tf.identity(x), lambda dy: tf.clip_by_value(dy, -0.5, 0.5)

        def serve(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = layer(clipped(x))
            return {"y": y, "slope": tape.gradient(y, x)}

        self.check(self.save_function(m, serve, spec(2, 3)), {"x": X})

    def test_a_table_and_an_asset(self):
        m = module_with(w=weights(4, 2))
        words = self.write("words.txt", "red\ngreen\nblue\n")
        start = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
        m.table, m.file = tf.lookup.StaticHashTable(start, 3), tf.saved_model.Asset(str(words))

        def serve(word):
            return {"y": tf.gather(m.w, m.table.lookup(word)), "text": tf.io.read_file(m.file)}

        model = self.save_function(m, serve, spec(None, dtype=tf.string))
        words.unlink()
        self.check(model, {"word": ["blue", "pink", "red"]})
        self.graft("inference", model, to="again.pb")
        self.assertIn("run 'init_all_tables' once", self.said)
        self.graft("sort_nodes", self.folder / "again.pb", to="served")
        feeds = {"word": ["blue", "pink"]}
        self.assert_serves(self.folder / "served", feeds, {"y": m.w.numpy()[2:]})
        self.assertNotIn(str(model).encode(), (self.folder / "again.pb").read_bytes())
        self.assert_lacks(self.folder / "again.pb", "ReadFile", "InitializeTableFromTextFileV2")

    def test_table_files_of_every_layout_go_into_the_graph(self):
        rows = str(self.write("rows.txt", "7,red, 1.5\r\n-2,é,-2e3\r\n+9,,.25"))
        layouts = {
            "columns": (tf.string, 1, tf.float32, 2, {}),
            "numbers": (tf.int64, 0, tf.string, -2, {}),
            "truncated": (tf.string, 1, tf.int64, -1, {"vocab_size": 2, "value_index_offset": 5}),
            "small": (tf.string, 1, tf.int32, 0, {"value_index_offset": 5}),
        }
        m = module_with(unused=0.0)
        m.tables = {}
        for name, (*columns, options) in layouts.items():
            start = tf.lookup.TextFileInitializer(rows, *columns, delimiter=",", **options)
            m.tables[name] = tf.lookup.StaticHashTable(start, tf.zeros((), columns[2]))

        def serve(word, number):
            keys = {tf.string: word, tf.int64: number}
            return {name: t.lookup(keys[t.key_dtype]) for name, t in m.tables.items()}

        model = self.save_function(m, serve, spec(4, dtype=tf.string), spec(3, dtype=tf.int64))
        self.check(model, {"word": ["red", "é", "", "blue"], "number": np.int64([9, -2, 0])})
        self.write("model/assets/rows.txt", "7,red,1.5\n8,green,many\n9,blue,1\n")
        self.assert_refused("'rows.txt'.*line 2: 'many' is no float", "inference", model)

    def test_a_table_that_was_saved_again_keeps_its_initializer(self):
        m = module_with(unused=0.0)
        start = tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2])
        m.table = tf.lookup.StaticHashTable(start, 0)
        model = self.save_function(m, lambda x: {"y": m.table.lookup(x)}, spec(dtype=tf.string))
        loaded = tf.saved_model.load(str(model))
        tf.saved_model.save(loaded, str(self.folder / "again"), loaded.signatures)
        plain = self.graft("inference", self.folder / "again", to="plain.pb")
        self.assert_serves(
            self.graft("prune", plain, "--keep", "y"), {"x": "b"}, {"y": np.int32(2)}
        )

    def test_an_asset_that_is_needed_as_a_file_is_refused(self):
        m = tf.Module()
        m.file = tf.saved_model.Asset(str(self.write("lines.txt", "a\nb\n")))

        def count(start):
            return {"y": tf.data.TextLineDataset(m.file).reduce(start, lambda n, _: n + 1)}

        model = self.save(
            m,
            count=tf.function(count, input_signature=[spec()]),
            path=tf.function(lambda: {"y": tf.identity(m.file)}, input_signature=[]),
            other=tf.function(lambda x: {"y": -x}, input_signature=[spec()]),
        )
        for name in "count", "path":
            self.assert_refused("'lines.txt'.*folder", "inference", model, f"-Dsignature={name}")
        plain = self.graft("inference", model, "-D", "signature=other", to="out.pb")
        self.assertEqual(call_plain_graph(plain, {"x": 1}, "y"), {"y": -1})

    def test_compiled_functions_and_datasets(self):
        m = module_with(w=weights(3, 3))
        compiled = tf.function(lambda x: tf.tanh(x @ m.w), jit_compile=True)

        def serve(x):
            rows = tf.data.Dataset.from_tensor_slices(compiled(x)).map(lambda row: row * 2)
            return {"y": rows.reduce(0.0, lambda total, row: total + tf.reduce_sum(row))}

        model = self.save_function(m, serve, spec(2, 3))
        plain = self.graft("inference", model, to="out.pb")
        self.assert_lacks(plain, *VARIABLE_OPS)
        self.assert_results(call_plain_graph(plain, {"x": X}, "y"), call_in_python(model, {"x": X}))

    def test_ragged_inputs_and_sparse_outputs(self):
        m = module_with(w=np.float32(2))

        def serve(x):
            return {"y": (x * m.w).to_sparse()}

        model = self.save_function(m, serve, tf.RaggedTensorSpec((None, None), tf.float32))
        feeds = {"x": X[0], "x_1": [0, 1, 3]}
        plain = self.graft("inference", model, to="out.pb")
        got = call_plain_graph(plain, feeds, ["y_values", "y_dense_shape"])
        self.assert_results(got, {"y_values": X[0] * 2, "y_dense_shape": np.int64([2, 2])})

    def test_ragged_outputs_whose_rows_have_one_length(self):
        m = module_with(w=np.float32(2))
        model = self.save_function(
            m, lambda x: {"y": tf.RaggedTensor.from_tensor(x * m.w)}, spec(None, 3)
        )
        frozen = self.graft("freeze_variables", model)
        loaded = tf.saved_model.load(str(frozen))
        np.testing.assert_equal(loaded.signatures["serving_default"](x=X)["y"].numpy(), X * 2)
        with v1.Session(graph=tf.Graph()) as session:
            ends = v1.saved_model.load(session, ["serve"], str(frozen)).signature_def
            x, y = ends["serving_default"].inputs["x"], ends["serving_default"].outputs["y"]
            values = session.run(y.composite_tensor.components[0].name, {x.name: X})
        np.testing.assert_equal(values, X.ravel() * 2)

    def test_a_sharded_variable(self):
        m, whole = tf.Module(), weights(5, 3)
        m.w = ShardedVariable([tf.Variable(whole[:2]), tf.Variable(whole[2:])])
        model = self.save_function(
            m, lambda x: x @ tf.transpose(tf.concat(m.w.variables, 0)), spec(2, 3)
        )
        self.check(model, {"x": X})

    def test_one_signature_of_several(self):
        m = module_with(w=weights(3))
        serve = tf.function(lambda x: {"y": x * m.w}, input_signature=[spec(None, 3)])
        train = tf.function(lambda x: {"w": m.w.assign_add(x[0])}, input_signature=[spec(None, 3)])
        model = self.save(m, predict=serve, train=train)
        wanted = call_in_python(model, {"x": X}, "predict")
        plain = self.graft("inference", model, "-D", "signature=predict", to="out.pb")
        self.assert_results(call_plain_graph(plain, {"x": X}, wanted), wanted)
        frozen = self.graft("prune", "freeze_variables", model, "-D", "signature=predict")
        self.assert_serves(frozen, {"x": X}, wanted, "predict")

        written = "variable 'w' cannot be frozen: .*AssignAddVariableOp.* writes to it"
        self.assert_refused(written, "inference", model, "-D", "signature=train")
        self.assert_refused(written, "freeze_variables", model)
        self.assert_serves(
            self.graft("freeze_variables", model, to="both"), {"x": X}, wanted, "predict"
        )
        self.assertRegex(self.said, "'w'.*stays a variable")
        self.assert_refused("no signature serving_default.*predict, train", "inference", model)

    def test_a_mutable_table_is_refused(self):
        m = module_with(w=weights(3))
        m.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
        model = self.save_function(m, lambda i: m.table.lookup(i) * m.w, spec(3, dtype=tf.int64))
        self.assert_refused("MutableHashTable.* cannot be frozen", "inference", model)

    def test_a_mutable_table_alone_is_refused(self):
        m = tf.Module()
        m.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
        model = self.save_function(m, lambda i: m.table.lookup(i), spec(3, dtype=tf.int64))
        self.assert_refused("MutableHashTable.* cannot be frozen", "inference", model)

    def test_damaged_checkpoints(self):
        m = module_with(w=weights(3, 50))
        model = self.save_function(m, lambda x: x @ m.w, spec(2, 3))
        shard = model / "variables" / "variables.data-00000-of-00001"
        whole = shard.read_bytes()
        shard.write_bytes(whole[:9] + bytes([whole[9] ^ 1]) + whole[10:])
        self.assert_refused("variables.data-00000-of-00001.*checksum", "inference", model)
        shard.write_bytes(whole[:100])
        self.assert_refused("variables.data-00000-of-00001", "inference", model)
        shard.unlink()
        self.assert_refused("variables.data-00000-of-00001", "inference", model)
        (model / "variables" / "variables.index").unlink()
        self.assert_refused("variables.index", "inference", model)

    def test_keys_that_cannot_be_names(self):
        m = module_with(y=weights(3))
        model = self.save_function(m, lambda x: {"x": x + m.y, "a b": x, "y": m.y}, spec(2, 3))
        wanted = call_in_python(model, {"x": X})
        got = call_plain_graph(
            self.graft("inference", model, to="out.pb"), {"x": X}, ["x_1", "a_b", "y"]
        )
        self.assert_results({"x": got["x_1"], "a b": got["a_b"], "y": got["y"]}, wanted)
        self.assertIn("stands for the key 'a b'", self.said)

    def test_inference_into_a_saved_model_keeps_the_objects(self):
        m = module_with(w=weights(3, 3), calls=0)
        inner = tf.function(lambda x: tf.debugging.check_numerics(x @ m.w, "x"))

        def serve(x):
            return {"y": inner(x), "calls": m.calls.assign_add(1)}

        model = self.save_function(m, serve, spec(None, 3))
        output = self.graft("inference", model)
        self.assert_lacks(output, "CheckNumerics", *CALL_OPS)
        self.assert_serves(output, {"x": X}, call_in_python(model, {"x": X}))
        loaded = tf.saved_model.load(str(output))
        self.assertEqual([int(loaded.serve(X)["calls"]) for _ in range(2)], [1, 2])


class StateTest(FreezeTest):
    def streams(self, folder, x):
        """What three calls in a row give, which must be the same in both loaders."""
        signature = tf.saved_model.load(str(folder)).signatures["serving_default"]
        in_python = [float(signature(x=tf.constant(x))["y"]) for _ in range(3)]
        with v1.Session(graph=tf.Graph()) as session:
            ends = v1.saved_model.load(session, ["serve"], str(folder)).signature_def
            feeds = {ends["serving_default"].inputs["x"].name: x}
            y = ends["serving_default"].outputs["y"].name
            self.assertEqual([float(session.run(y, feeds)) for _ in range(3)], in_python)
        return in_python

    def test_writes_that_no_output_depends_on_go(self):
        m = module_with(w=weights(3), calls=0, mean=weights(3), rows=weights(4, 3))

        def step(i, x, seen):
            m.rows.scatter_add(tf.IndexedSlices(x, [0, 1]))
            return i + 1, x * m.w, seen + m.calls.assign_add(1)

        m.generator = tf.random.Generator.from_seed(1)

        def serve(x):
            m.generator.normal([2])
            _, y, seen = tf.while_loop(lambda i, *_: i < 2, step, (0, x, 0))
            tf.cond(
                x[0, 0] > 0, lambda: m.mean.assign(m.mean + tf.cast(seen, tf.float32)), lambda: x[0]
            )
            return {"y": y}

        self.check(self.save_function(m, serve, spec(2, 3)), {"x": X})

    def test_state_stays_while_weights_freeze(self):
        def directly(m, x):
            return m.state.assign_add(m.w * x) + 0

        def through_another_variable(m, x):
            y = m.late + m.w
            m.late.assign(m.state)
            m.state.assign_add(x)
            return y

        def through_a_condition(m, x):
            return tf.cond(m.state.assign_add(x) > 2.5, lambda: m.w * x, lambda: x)

        def through_a_loop(m, x):
            start = (0, x, x, m.state.assign_add(x))
            return (
                m.w
                * tf.while_loop(lambda i, *_: i < 2, lambda i, _, b, c: (i + 1, b, c, c), start)[1]
            )

        def through_a_generator(m, x):
            return m.w * x + tf.random.Generator(state=m.seed, alg="philox").normal([])

        def as_signature(serve, m):
            return lambda x: {"y": serve(m, x)}

        for serve in (
            directly,
            through_another_variable,
            through_a_condition,
            through_a_loop,
            through_a_generator,
        ):
            with self.subTest(serve.__name__):
                self.setUp()
                m = module_with(w=2.0, state=1.0, late=0.0, seed=np.int64([1, 0, 0]))
                model = self.save_function(m, as_signature(serve, m), spec())
                wanted = self.streams(model, 1.0)
                self.assertGreater(len(set(wanted)), 1)
                frozen = self.graft("freeze_variables", "inference", model)
                self.assertEqual(self.streams(frozen, 1.0), wanted)
                saved = tf.train.list_variables(str(frozen / "variables/variables"))
                names = {key.split("/")[0] for key, _ in saved}
                state = "seed" if serve is through_a_generator else "state"
                self.assertEqual(names - {"late"}, {state})
                self.assert_refused("cannot be frozen.*output depends", "inference", model)
                self.assert_refused(
                    state, "freeze_variables", model, f"-Ddiscard_writes={state}", to="no"
                )

    def test_state_that_stays_can_be_saved_again_from_python(self):
        m = module_with(w=2.0, state=1.0)
        model = self.save_function(m, lambda x: {"y": m.state.assign_add(m.w * x) + 0}, spec())
        loaded = tf.saved_model.load(str(self.graft("freeze_variables", "inference", model)))
        loaded.variables[0].assign(10)
        tf.saved_model.save(loaded, str(self.folder / "again"), loaded.signatures)
        self.assertEqual(self.streams(self.folder / "again", 1.0), [12, 14, 16])

    def test_state_that_the_initializer_resets(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, ())
            w, state = v1.Variable(2.0), v1.Variable(1.0)
            ends = {"x": x}, {"y": state.assign_add(w * x) + 0}
            session.run([w.assign(7.0), state.assign(9.0)])
            start = v1.global_variables_initializer()
            v1.saved_model.simple_save(session, str(self.folder / "model"), *ends, start)
        self.assertEqual(
            self.streams(self.graft("freeze_variables", self.folder / "model"), 1.0), [3, 5, 7]
        )

    def test_a_meta_graph_without_a_saver_is_refused(self):
        with tf.Graph().as_default():
            tf.multiply(v1.placeholder(tf.float32, (), "x"), v1.Variable(2.0), "y")
            meta = self.write("bare.meta", v1.train.export_meta_graph())
        self.assert_refused("checkpoint", "freeze_variables", meta, "--keep", "y")

    def test_state_that_stays_keeps_what_fills_it(self):
        with old_control_flow(), tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.int64, (), "x")
            first = v1.Variable(np.int64(2), use_resource=False)
            w = v1.Variable(first + 1)
            v1.Variable(0.0, name="unused")
            start = tf.lookup.KeyValueTensorInitializer(np.int64([1]), np.int64([7]))
            tf.multiply(v1.lookup.StaticHashTable(start, 0).lookup(x), w, "y")
            starts = [v1.global_variables_initializer().name, v1.tables_initializer().name]
            v1.train.Saver()
        source = self.write("in.pb", graph.as_graph_def())
        pruned = read_graph(self.graft("inference", source, "--keep", "y", to="out.pb"))
        self.assertFalse([n.name for n in pruned.node if n.name.startswith(("unused", "save"))])
        with session_for(pruned) as session:
            session.run(starts)
            self.assertEqual(session.run("y:0", {"x:0": 1}), 21)

    def checkpoint_with_a_table(self, prefix, saves_all=True):
        words = str(self.write("words.txt", "red\ngreen\n"))
        with tf.Graph().as_default(), v1.Session() as session:
            start = tf.lookup.TextFileInitializer(words, tf.string, -2, tf.int64, -1)
            ids = v1.lookup.StaticHashTable(start, 0).lookup(v1.placeholder(tf.string, [None], "x"))
            w, scale = v1.Variable([0.0, 0.0]), v1.Variable(1.0)
            shift = v1.Variable(10.0, collections=["local_variables"])
            v1.metrics.mean(tf.add(tf.gather(w, ids) * scale, shift, "y"))
            session.run([w.assign([1, 2]), scale.assign(2)])
            v1.train.Saver([w, scale] if saves_all else [w]).save(
                session, str(self.folder / prefix)
            )
        return self.folder / f"{prefix}.meta"

    def test_tables_and_local_variables_of_a_checkpoint_are_filled(self):
        meta, feeds, wanted = (
            self.checkpoint_with_a_table("in"),
            {"x": ["green"]},
            {"y": np.float32([14])},
        )
        plain = self.graft("inference", meta, "--keep", "y", to="out.pb")
        self.assertEqual(sum(node.op == "VarHandleOp" for node in read_graph(plain).node), 1)
        folders = [
            self.graft(*steps, "set_signature", meta, "-D", "outputs=y", "--keep", "y", to=to)
            for steps, to in (([], "trainable"), (["freeze_variables"], "frozen"))
        ]
        far = self.checkpoint_with_a_table("run/in")
        self.assert_refused("words.txt.*embed_tables", "inference", far, "--keep", "y")
        steps = ["embed_tables", "inference", far, "--keep", "y"]
        self.assert_refused("words.txt' is not in", *steps, f"-Dfolder={far.parent}")
        embedded = self.graft(*steps, f"-Dfolder={self.folder}", to="far.pb")
        (self.folder / "words.txt").unlink()
        for graph in plain, embedded:
            self.assert_results(call_plain_graph(graph, feeds, "y"), wanted)
        for folder in folders:
            self.assert_serves(folder, feeds, wanted)

    def test_writes_in_a_branch_that_is_never_taken_do_not_count(self):
        def make():
            x, flag = v1.placeholder(tf.float32, []), v1.placeholder(tf.bool, [])
            mean, is_adapting = v1.Variable(2.0), v1.Variable(False)
            y = tf.cond(flag | is_adapting, lambda: mean.assign_add(x) + 0, lambda: x - mean)
            return {"x": x, "training": flag}, {"y": y}

        steps = ["bind_input", "freeze_variables", "-Dinput=training", "-Dvalue=false"]
        output = self.graft(*steps, self.save_session(make))
        self.assert_lacks(output, *VARIABLE_OPS)
        self.assert_serves(output, {"x": 5.0}, {"y": np.float32(3)})

    def test_a_counter_goes_with_the_assertion_that_read_it(self):
        m = tf.Module()
        m.calls = tf.Variable(0)

        def serve(x):
            tf.debugging.assert_less(m.calls.assign_add(1), 3)
            return {"y": x}

        model = self.save_function(m, serve, spec())
        self.assert_refused("cannot be frozen", "inference", model)
        output = self.graft("remove_assertions", "inference", model, to="out.pb")
        self.assert_lacks(output, *VARIABLE_OPS)

    def test_a_variable_that_the_saver_leaves_out_is_refused(self):
        meta = self.checkpoint_with_a_table("in", saves_all=False)
        self.assert_refused("'Variable_1'.*saver leaves it out", "inference", meta, "--keep", "y")
        self.assertFalse(self.graft("set_signature", meta, "-D", "outputs=y", status=2).exists())
        self.assertRegex(self.said, "'Variable_1'.*saver leaves it out")

    def test_other_implementations_keep_matching_arguments(self):
        m = module_with(w=weights(3))

        def version(device, body):
            attributes = {"api_implements": "scale", "api_preferred_device": device}
            function = tf.function(body, experimental_attributes=attributes)
            return function.get_concrete_function(spec(None, 3))

        plain, fast = (
            version("CPU", lambda x: x * m.w),
            version("GPU", lambda x: tf.multiply(m.w, x)),
        )
        m.fast = fast
        model = self.save_function(m, lambda x: {"y": plain(x)}, spec(None, 3))
        for steps, to in (["freeze_variables"], "frozen"), (["inference"], "out.pb"):
            library = read_graph(self.graft(*steps, model, to=to)).library.function
            versions = [f for f in library if "api_implements" in f.attr]
            types = [[argument.type for argument in f.signature.input_arg] for f in versions]
            self.assertEqual(types, 2 * [2 * [tf.float32.as_datatype_enum]])
        self.assert_serves(self.folder / "frozen", {"x": X}, {"y": X * m.w.numpy()})


class TensorFlow1Test(FreezeTest):
    def check_control_flow(self, use_resource):
        def make():
            x = v1.placeholder(tf.float32, (None, 3))
            w = v1.get_variable("w", initializer=weights(3, 3), use_resource=use_resource)
            b = v1.get_variable("b", initializer=weights(3), use_resource=use_resource)

            def step(i, x):
                return i + 1, tf.cond(i > 0, lambda: x @ w + tf.gather(w, i), lambda: x + b)

            y = tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]
            v1.train.AdamOptimizer().minimize(tf.reduce_sum(x @ w + b))
            return {"x": x}, {"y": y, "ready": v1.is_variable_initialized(w)}

        with old_control_flow():
            model = self.save_session(make)
        self.check(model, {"x": X})

    def test_reference_variables_in_old_control_flow(self):
        self.check_control_flow(use_resource=False)

    def test_resource_variables_in_old_control_flow(self):
        self.check_control_flow(use_resource=True)

    def test_partitioned_variables_and_a_table(self):
        def make():
            word = v1.placeholder(tf.string, (None,))
            start = tf.lookup.KeyValueTensorInitializer(["a", "b"], np.int64([6, 2]))
            ids = v1.lookup.StaticHashTable(start, 0).lookup(word)
            rows = v1.get_variable("rows", (7, 4), partitioner=v1.fixed_size_partitioner(3))
            columns = v1.get_variable(
                "columns", (4, 5), partitioner=v1.fixed_size_partitioner(2, 1), use_resource=False
            )
            return {"word": word}, {"y": tf.nn.embedding_lookup(rows, ids) @ columns}

        self.check(self.save_session(make), {"word": ["b", "a", "c"]})

    def test_a_signature_that_feeds_an_inner_tensor(self):
        def make():
            x = tf.strings.to_number(v1.placeholder(tf.string, (None, 3)))
            return {"x": x}, {"y": x * v1.get_variable("w", (3,))}

        self.check(self.save_session(make), {"x": X})
        self.assert_lacks(self.folder / "out.pb", "StringToNumber")

    def test_an_initializer_that_overrides_the_checkpoint(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, (None, 3))
            w, b = v1.Variable(2.0, use_resource=False), v1.Variable(3.0)
            ends = {"x": x}, {"y": x * w + b}
            session.run([w.assign(7.0), b.assign(9.0)])
            start = v1.global_variables_initializer()
            v1.saved_model.simple_save(session, str(self.folder / "model"), *ends, start)
        self.assert_results(call_in_session(self.folder / "model", {"x": X}), {"y": X * 2 + 3})
        self.check(self.folder / "model", {"x": X})

    def test_a_reference_that_is_written_is_refused(self):
        def make():
            x = v1.placeholder(tf.int32, ())
            return {"x": x}, {
                "y": v1.assign_add(v1.Variable(0, name="count", use_resource=False), x)
            }

        self.assert_refused("'count'.*AssignAdd.* writes", "inference", self.save_session(make))

    def test_several_meta_graphs(self):
        builder = v1.saved_model.Builder(str(self.folder / "model"))
        with tf.Graph().as_default(), v1.Session() as session:
            x, w = v1.placeholder(tf.float32, (None, 3)), v1.get_variable("w", (3,))
            describe = v1.saved_model.predict_signature_def
            training = {"train": describe({"x": x}, {"w": w.assign_add(x[0])})}
            session.run(w.initializer)
            builder.add_meta_graph_and_variables(session, ["train"], training)
            builder.add_meta_graph(["serve"], {"serving_default": describe({"x": x}, {"y": x * w})})
        builder.save()
        model = self.folder / "model"
        wanted = call_in_session(model, {"x": X})
        plain = self.graft("inference", model, to="out.pb")
        self.assert_results(call_plain_graph(plain, {"x": X}, wanted), wanted)
        frozen = self.graft("freeze_variables", model)
        self.assert_serves(frozen, {"x": X}, wanted)
        self.assertEqual(meta_graphs(frozen)[0], meta_graphs(model)[0])
        self.assertTrue((frozen / "variables").exists())

    def test_a_meta_graph_beside_its_checkpoint(self):
        with tf.Graph().as_default(), v1.Session() as session:
            x, w = v1.placeholder(tf.float32, (None, 3), "x"), v1.get_variable("w", (3,))
            y = tf.multiply(x, w, "y")
            session.run(w.initializer)
            wanted = {"y": session.run(y, {x: X})}
            meta = (
                v1.train.Saver({"another_name": w}).save(session, str(self.folder / "ckpt"))
                + ".meta"
            )
        for steps in (["inference"], ["freeze_variables"], ["prune", "freeze_variables"]):
            plain = self.graft(*steps, meta, "--keep", "y", to="out.pb")
            self.assert_results(call_plain_graph(plain, {"x": X}, wanted), wanted)
            self.assertLessEqual(len(read_graph(plain).node), 4)
        self.assert_refused("--keep", "freeze_variables", meta)


if __name__ == "__main__":
    unittest.main()
