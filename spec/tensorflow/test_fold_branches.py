"""A model loses its training branch, its assertions, and the faults of TensorFlow's freezer."""

import contextlib
import functools
import shutil
import unittest

from checkout import graft, report
from numeric import assert_same, build, count_ops, evaluate, np, placeholder, rewrite, tf
from surgery import SurgeryTest, old_control_flow, read_graph, spec, v1
from tensorflow.python.grappler import tf_optimizer

BRANCH_OPS = ("Switch", "RefSwitch", "Merge", "If", "StatelessIf", "Case", "StatelessCase")
STYLES = {"old": old_control_flow, "new": contextlib.nullcontext}
RNG = np.random.default_rng(3)
IMAGES = RNG.normal(size=(2, 4, 4, 2)).astype("f4")
FILTER = RNG.normal(size=(1, 1, 2, 2)).astype("f4")
STATISTICS = RNG.uniform(0.5, 2, (4, 2)).astype("f4")
X = np.float32([1, -2])


def size_after_grappler(graph):
    with tf.Graph().as_default() as imported:
        tf.graph_util.import_graph_def(graph, name="")
        imported.add_to_collection("train_op", imported.get_operation_by_name("y"))
        meta = v1.train.export_meta_graph()
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.min_graph_nodes = -1
    config.graph_options.rewrite_options.remapping = 2  # Off: fusing is fuse_ops's job.
    try:
        return count_ops(tf_optimizer.OptimizeGraph(config, meta)).total()
    except tf.errors.InvalidArgumentError:  # It breaks a loop in a branch that is never taken.
        return count_ops(graph).total()


def loop(body, start):
    return tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, body(h)), [0, start])[1]


def dropped(x):
    return tf.nn.dropout(x, 0.5)


def normed(x, weights, statistics):
    y = tf.nn.conv2d(x, weights, 1, "SAME")
    return v1.nn.fused_batch_norm(y, *statistics, is_training=False)[0]


def network(training, use_resource):
    """A norm and a dropout that `training` switches. Training moves the mean."""
    weights, *statistics = (
        v1.Variable(value, use_resource=use_resource) for value in [FILTER, *STATISTICS]
    )
    x = placeholder([None, 4, 4, 2])

    def train():
        y, mean, _ = v1.nn.fused_batch_norm(tf.nn.conv2d(x, weights, 1, "SAME"), *statistics[:2])
        with tf.control_dependencies([v1.assign_sub(statistics[2], 0.1 * mean)]):
            return dropped(y)

    return x, tf.nn.relu(tf.cond(training, train, lambda: normed(x, weights, statistics)), name="y")


def network_result():
    return {"y": tf.nn.relu(normed(IMAGES, FILTER, STATISTICS)).numpy()}


# Each takes x and a flag that turns out false. The number says how many branches must remain.
KNOWN_CONDITIONS = {
    "plain": (lambda x, p: tf.cond(p, lambda: dropped(x), lambda: x * 3), 0),
    "negated": (lambda x, p: tf.cond(~p, lambda: x * 3, lambda: dropped(x)), 0),
    "constant side": (lambda x, p: x + tf.cond(p, lambda: x, lambda: tf.ones(2)), 0),
    "nested": (
        lambda x, p: tf.cond(p, lambda: -x, lambda: tf.cond(~p, lambda: x * 3, lambda: dropped(x))),
        0,
    ),
    "in an open branch": (
        lambda x, p: tf.cond(
            x[0] > 0, lambda: tf.cond(p, lambda: -x, lambda: tf.ones(2)), lambda: x
        ),
        1,
    ),
    "around an open branch": (
        lambda x, p: tf.cond(p, lambda: -x, lambda: tf.cond(x[0] > 0, lambda: x * 3, lambda: x)),
        1,
    ),
    "in a loop": (lambda x, p: loop(lambda h: tf.cond(p, lambda: dropped(h), lambda: h * 3), x), 0),
    "around loops": (lambda x, p: tf.cond(p, lambda: loop(dropped, x), lambda: loop(tf.sin, x)), 0),
    "chained": (
        lambda x, p: tf.cond(tf.cond(p, lambda: x[0] > 0, lambda: True), lambda: x * 3, lambda: -x),
        0,
    ),
    "case": (
        lambda x, p: tf.switch_case(
            tf.cast(p, tf.int32) + 1, [lambda: x, lambda: x * 3, lambda: -x]
        ),
        0,
    ),
    "case out of range": (
        lambda x, p: tf.switch_case(tf.cast(p, tf.int32) - 1, [lambda: -x, lambda: x * 3]),
        0,
    ),
    "through a call": (
        tf.function(lambda x, p: tf.cond(p, lambda: dropped(x), lambda: x * 3), autograph=False),
        0,
    ),
}


def count_branches(graph):
    counts = count_ops(graph)
    return counts["If"] + counts["StatelessIf"] + counts["Merge"] - counts["NextIteration"]


class KnownConditions(unittest.TestCase):
    def check(self, make, remaining):
        graph = build(lambda: make(placeholder([2]), placeholder([], tf.bool, "p")))
        binding = ["-Dinput=p", "-Dvalue=False"]
        alone = rewrite(graph, ["bind_input", "fold_branches"], *binding)
        served = rewrite(graph, ["bind_input", "inference"], *binding)
        for rewritten in alone, served:
            self.assertEqual(count_branches(rewritten), remaining)
            for x in X, -X:
                assert_same(evaluate(rewritten, {"x": x}), evaluate(graph, {"x": x, "p": False}))
        bound = rewrite(graph, ["bind_input"], *binding)
        self.assertLessEqual(count_ops(served).total(), size_after_grappler(bound))

    def test_only_the_side_that_is_taken_stays(self):
        for style, control_flow in STYLES.items():
            for name, case in KNOWN_CONDITIONS.items():
                with self.subTest(name, style=style), control_flow():
                    self.check(*case)

    def test_a_dropout_goes_when_it_is_bound_to_keep_everything(self):
        def make():
            x, keep = placeholder([None]), placeholder([], name="keep")
            older = x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))
            return v1.nn.dropout(older, rate=1 - keep)

        for keep, masks in (1, 0), (0.5, 2):
            graph = rewrite(
                build(make), ["bind_input", "inference"], "-Dinput=keep", f"-Dvalue={keep}"
            )
            self.assertEqual(count_ops(graph)["RandomUniform"], masks)

    def test_a_merge_still_tells_which_input_it_took(self):
        def make():
            x, known = placeholder([]), tf.raw_ops.Switch(data=1.0, pred=False)
            sides = tf.raw_ops.Switch(data=x, pred=x > 0)
            three = tf.raw_ops.Merge(inputs=[known[1], *sides]).value_index
            return three + 10 * tf.raw_ops.Merge(inputs=known[::-1]).value_index

        folded = rewrite(build(make), ["fold_branches"])
        self.assertEqual(count_ops(folded)["Switch"], 1)
        self.assertEqual([evaluate(folded, {"x": x})[0] for x in (-1, 1)], [11, 12])

    def test_norms_fold_in_what_remains(self):
        def unfused(x, weights, statistics):
            y = tf.nn.conv2d(x, weights, 1, "SAME")
            return tf.nn.batch_normalization(y, *statistics, 0.01)

        places = {
            "branch": lambda layer, x, p: tf.cond(p, lambda: layer(x), lambda: -layer(-x)),
            "loop": lambda layer, x, _: loop(layer, x),
            "both": lambda layer, x, p: loop(lambda h: tf.cond(p, lambda: layer(h), lambda: h), x),
        }

        def make(place, norm):
            weights, statistics = tf.constant(FILTER), list(map(tf.constant, STATISTICS))
            x, p = placeholder(IMAGES.shape), placeholder([], tf.bool, "p")
            return places[place](lambda h: norm(h, weights, statistics), x, p)

        for style, control_flow in STYLES.items():
            for place, norm in [(place, norm) for place in places for norm in (normed, unfused)]:
                with self.subTest(place, style=style, norm=norm.__name__), control_flow():
                    graph = build(lambda: make(place, norm))  # noqa: B023
                    folded = rewrite(graph, ["inference"], keep=["y", "p"])
                    counts = count_ops(folded)
                    self.assertEqual(counts["FusedBatchNormV3"] + counts["Mul"], 0)
                    self.assertLessEqual(counts.total(), size_after_grappler(graph))
                    for feeds in {"x": IMAGES, "p": True}, {"x": IMAGES, "p": False}:
                        assert_same(evaluate(folded, feeds), evaluate(graph, feeds), 1e-5)


class TrainingFlags(SurgeryTest):
    def save_network(self, flag, use_resource):
        def make():
            training = flag()
            x, y = network(training, use_resource)
            is_fed = isinstance(training, tf.Tensor) and training.op.type == "Placeholder"
            return {"x": x} | ({"learning": training} if is_fed else {}), {"y": y}

        self.setUp()
        return self.save_session(make)

    def assert_plain_network(self, path):
        counts = count_ops(read_graph(path))
        self.assertEqual(
            set(counts) - {"Placeholder", "Const", "Identity"}, {"Conv2D", "BiasAdd", "Relu"}
        )
        assert_same(evaluate(read_graph(path), {"x": IMAGES})[0], network_result()["y"], 1e-5)

    def test_a_bound_flag_leaves_no_branch(self):
        for control_flow, use_resource in (old_control_flow, False), (STYLES["new"], True):
            with self.subTest(use_resource=use_resource), control_flow():
                model = self.save_network(lambda: placeholder([], tf.bool, "flag"), use_resource)
                self.graft("inference", model, to="open")
                self.assertIn("bind_input inference -D input=learning -D value=false", self.said)
                words = ["bind_input", "inference", model, "-Dinput=learning", "-Dvalue=no"]
                self.assert_plain_network(self.graft(*words, to="out.pb"))
                folder = self.graft(*words)
                self.assertNotIn("bind_input inference", self.said)
                self.assert_lacks(folder, *BRANCH_OPS, "RandomUniform")
                self.assert_serves(folder, {"x": IMAGES}, network_result())

    def test_a_flag_may_be_a_variable(self):
        for control_flow, use_resource in (old_control_flow, False), (STYLES["new"], True):
            with self.subTest(use_resource=use_resource), control_flow():
                flag = lambda: v1.Variable(False, use_resource=use_resource)  # noqa: B023, E731
                model = self.save_network(flag, use_resource)
                self.assert_plain_network(self.graft("inference", model, to="out.pb"))

    def test_averages_that_move_nowhere_are_frozen(self):
        def make(update, use_resource):
            x, flag = placeholder([None, 4, 4, 2]), placeholder([], tf.bool, "flag")
            statistics = [v1.Variable(value, use_resource=use_resource) for value in STATISTICS]
            h = tf.nn.conv2d(x, FILTER, 1, "SAME")
            y, mean, _ = tf.cond(
                flag,
                lambda: v1.nn.fused_batch_norm(h, *statistics[:2]),
                lambda: v1.nn.fused_batch_norm(h, *statistics, is_training=False),
            )
            with tf.control_dependencies([update(statistics[2], mean, flag)]):
                return {"x": x, "flag": flag}, {"y": tf.nn.relu(y, "y")}

        def with_momentum(average, mean, flag):
            return average.assign_sub(
                (average - mean) * (1 - tf.cond(flag, lambda: 0.9, lambda: 1.0))
            )

        def at_once(average, mean, _):
            return average.assign(mean)

        def after_another_write(average, mean, _):
            with tf.control_dependencies([mean]), tf.control_dependencies([average.assign(X)]):
                return average.assign(mean)

        words = ["bind_input", "inference", self.folder / "model", "-Dinput=flag", "-Dvalue=false"]
        for update, style in (with_momentum, "old"), (at_once, "new"), (after_another_write, "new"):
            with self.subTest(update.__name__), STYLES[style]():
                shutil.rmtree(self.folder / "model", ignore_errors=True)
                self.save_session(functools.partial(make, update, style == "new"))
                if update is after_another_write:
                    self.assert_refused("cannot be frozen", *words)
                else:
                    self.assert_plain_network(self.graft(*words, to="out.pb"))

    def test_a_loop_keeps_its_gradient_when_a_branch_in_it_goes(self):
        def make():
            x, flag, w = placeholder([]), placeholder([], tf.bool, "flag"), v1.Variable(3.0)

            def step(h):
                return tf.cond(flag, lambda: -h, lambda: tf.cond(h > 0, lambda: h * w, lambda: h))

            return {"x": x, "flag": flag}, {"y": tf.identity(loop(step, x), "y")}

        with old_control_flow():
            model = self.save_session(make)
            folder = self.graft("bind_input", "fold_branches", model, "-Dinput=flag", "-Dvalue=0")
            self.assertEqual(count_branches(read_graph(folder)), 1)
            self.assert_serves(folder, {"x": 1.0}, {"y": np.float32(27)})
            with v1.Session(graph=tf.Graph()) as session:
                v1.saved_model.load(session, ["serve"], str(folder))
                x, y = map(session.graph.get_tensor_by_name, ["x:0", "y:0"])
                self.assertEqual(session.run(tf.gradients(y, x), {x: 1}), [27])

    def test_both_loaders_lose_a_bound_input(self):
        module = tf.Module()
        module.calls = tf.Variable(0.0)

        @tf.function(autograph=False)
        def inner(x, training):
            return tf.cond(
                training, lambda: x * module.calls.assign_add(1), lambda: x + module.calls
            )

        def serve(x, training, scale):
            return {"y": inner(x, training) * scale}

        model = self.save_function(module, serve, spec(2), spec(dtype=tf.bool), spec(None))
        np.save(self.folder / "scale.npy", [2, 3])
        settings = ["-Dinput=training", "-Dvalue=false", "-Dinput=scale"]
        settings += [f"-Dvalue={self.folder}/scale.npy"]
        for steps in ["bind_input"], ["bind_input", "inference"]:
            folder = self.graft(*steps, model, *settings, to=steps[-1])
            self.assert_serves(folder, {"x": X}, {"y": np.float32([2, -6])})
        plain = read_graph(self.graft("bind_input", "inference", model, *settings, to="out.pb"))
        self.assertEqual(count_branches(plain), 0)
        assert_same(evaluate(plain, {"x": X})[0], np.float32([2, -6]))


class Assertions(SurgeryTest):
    @staticmethod
    def checked(x):
        checks = [v1.assert_positive(x), tf.Assert(tf.size(x) > 2, ["short", x])]
        checks += [tf.cond(x[0] > 0, lambda: x[1] > 0, lambda: False)]
        checks[-1] = tf.Assert(checks[-1], ["signs"])
        with tf.control_dependencies(checks):
            return x * 3

    def test_nothing_of_them_stays(self):
        places = {
            "plain": lambda f, x: f(x),
            "branch": lambda f, x: tf.cond(x[0] > 0, lambda: f(x), lambda: x),
            "loop": loop,
            "call": lambda f, x: tf.function(f, autograph=False)(x),
            "unused": lambda f, x: tf.function(lambda h: (f(h), -h)[1], autograph=False)(x),
        }
        for style, control_flow in STYLES.items():
            for name, place in places.items():
                with self.subTest(name, style=style), control_flow():
                    graph, bare = (
                        build(lambda: place(f, placeholder([None])))  # noqa: B023
                        for f in (self.checked, lambda x: x * 3)
                    )
                    alone = rewrite(graph, ["remove_assertions"])
                    assert_same(evaluate(alone, {"x": X}), evaluate(bare, {"x": X}))
                    self.assertEqual(count_ops(alone)["Assert"] + count_ops(alone)["Size"], 0)
                    got, wanted = (count_ops(rewrite(g, ["inference"])) for g in (alone, bare))
                    del got["Identity"], wanted["Identity"]
                    self.assertLessEqual(got.total(), wanted.total())

    def test_a_write_that_one_waited_for_still_happens(self):
        def make():
            x, calls = placeholder([]), v1.Variable(0.0, use_resource=False)
            with tf.control_dependencies([tf.Assert(v1.assign_add(calls, 1) < 0, ["often"])]):
                return {"x": x}, {"y": x + calls.read_value()}

        with old_control_flow():
            folder = self.graft("remove_assertions", self.save_session(make))
        self.assert_lacks(folder, "Assert", "Less", *BRANCH_OPS)
        self.assert_serves(folder, {"x": 5.0}, {"y": np.float32(6)})


class BrokenByTheFreezer(SurgeryTest):
    def frozen(self, make, control_flow=old_control_flow):
        with control_flow(), tf.Graph().as_default(), v1.Session() as session:
            make()
            session.run(v1.global_variables_initializer())
            graph = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        return self.write("frozen.pb", graph)

    def test_both_sides_run_again(self):
        broken = self.frozen(lambda: network(placeholder([], tf.bool, "flag"), False))
        self.assertRegex(graft("check", broken, status=1).stdout, "float_ref.*graft run inference")
        repaired = self.graft("inference", broken, "--keep=y", to="out.pb")
        self.assertEqual(report("check", repaired)["findings"], [])
        results = [
            evaluate(read_graph(repaired), {"x": IMAGES, "flag": f})[0] for f in (False, True)
        ]
        assert_same(results[0], network_result()["y"], 1e-5)
        self.assertEqual(results[1].shape, results[0].shape)

    def test_the_functions_of_a_branch_are_repaired(self):
        def make():
            mean, x = v1.Variable(2.0), placeholder([])
            tf.identity(x * tf.cond(x > 0, mean.read_value, lambda: mean.assign_sub(x) * 0), "y")

        repaired = self.graft("inference", self.frozen(make, STYLES["new"]), to="out.pb")
        self.assertEqual([evaluate(read_graph(repaired), {"x": x})[0] for x in (3, -3)], [6, 0])

    def test_state_is_not_lost_unasked(self):
        def make():
            total = v1.Variable(1.0, name="total", use_resource=False)
            tf.identity(v1.assign_add(total, placeholder([])), "y")

        broken = self.frozen(make)
        self.assert_refused("'total'.*discard_writes", "inference", broken)
        repaired = self.graft("inference", broken, "-Ddiscard_writes=total", to="out.pb")
        self.assertEqual(evaluate(read_graph(repaired), {"x": 2}), [3])


if __name__ == "__main__":
    unittest.main()
