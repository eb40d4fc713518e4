"""`graft check --workers` passes the jobs that TensorFlow runs, and names the fault of the rest.

Each job is a function that builds the graph of one of three workers.
"""

import unittest

import workers
from numeric import build, np, tf
from test_collectives import SIZE, data, errors_in, job

ops = tf.raw_ops
LAST = SIZE - 1
traced = tf.function(autograph=False)


def keys(key, group=1, size=SIZE):
    return {"group_size": size, "group_key": group, "instance_key": key}


def reduce(value, key, group=1, size=SIZE, tokens=()):
    return ops.CollectiveReduceV2(
        input=value, **keys(key, group, size), merge_op="Add", final_op="Id", ordering_token=tokens
    )


def broadcast(value, key, sends):
    if sends:
        return ops.CollectiveBcastSendV2(input=value, **keys(key))
    return ops.CollectiveBcastRecvV2(**keys(key), shape=tf.shape(value), T=value.dtype)


def pairs(worker, x, first_is_lower):
    """Each two neighbours on a ring are a group."""
    groups = [worker, (worker + 1) % SIZE]
    for group in sorted(groups) if first_is_lower else groups:
        x = reduce(x, 1, 10 + group, 2)
    return x


def nested(x, first, second):
    inner = traced(lambda v, key: reduce(v, key))
    outer = traced(lambda v, key: inner(inner(v, key + first), key + second))
    return outer(x, tf.constant(10))


def in_token_order(x, order):
    @traced
    def step(v):
        token = ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="token")
        return tf.add_n([reduce(v, key, tokens=[token]) for key in order])

    return step(x)


def assigned(x, device):
    size, key = ops.CollectiveAssignGroupV2(
        group_assignment=[[2, 0, 1]], device_index=device, base_key=7
    )
    return reduce(x, 1, key, size)


def after(earlier, x):
    with tf.control_dependencies([earlier]):
        return tf.identity(x)


def in_loop(x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, reduce(v, 1)), (0, x))[1]


def key_from_function(x, key):
    return reduce(x, traced(lambda k: k * 2 + 1)(tf.constant(key)))


def take_turns_to_send(worker, x):
    first = broadcast(x, 1, worker == 0)
    with tf.control_dependencies([first]):
        return broadcast(first, 2, worker == 1)


SOUND = {
    "overlapping groups in one order": lambda w, x: pairs(w, x, True),
    "keys through nested functions": lambda w, x: nested(x, 1, 2),
    "one function twice with one key": lambda w, x: nested(x, 1, 1),
    "tokens in one order": lambda w, x: in_token_order(x, [2, 1]),
    "an assigned group": lambda w, x: assigned(x, w),
    "a loop": lambda w, x: in_loop(x),
    "a branch": lambda w, x: tf.cond(x[0] >= 0, lambda: reduce(x, 1), lambda: reduce(-x, 1)),
    "a key from a function": lambda w, x: key_from_function(x, 3),
    "two senders in turn": take_turns_to_send,
    "a gather, then a reduction": lambda w, x: reduce(
        ops.CollectiveGatherV2(input=x, **keys(1), ordering_token=[]), 2
    ),
}

FAULTY = {
    "a ring of groups": ("deadlock", lambda w, x: pairs(w, x, False)),
    "swapped calls": ("deadlock", lambda w, x: nested(x, *((1, 2) if w else (2, 1)))),
    "swapped tokens": ("deadlock", lambda w, x: in_token_order(x, [1, 2] if w else [2, 1])),
    "a control edge": (
        "deadlock",
        lambda w, x: reduce(after(reduce(x, 1 + (w == 1)), x), 2 - (w == 1)),
    ),
    "an unassigned device": ("group_assignment", lambda w, x: assigned(x, w + (w == LAST))),
    "another key from a function": (
        "missing_member",
        lambda w, x: key_from_function(x, 3 + (w == LAST)),
    ),
    "a worker that leaves out a step": (
        "missing_member",
        lambda w, x: reduce(reduce(x, 1) if w else x, 2),
    ),
    "a member too many": ("extra_member", lambda w, x: reduce(x, 1, size=SIZE - 1)),
    "two senders": ("senders", lambda w, x: broadcast(x, 1, w > 0)),
    "a transposed tensor": (
        "shape",
        lambda w, x: reduce(tf.reshape(x, [-1, 1] if w else [1, -1]), 1),
    ),
    "a shape that differs in a function": (
        "shape",
        lambda w, x: traced(lambda v: reduce(tf.tile(v, [1 + (w == 1)]), 1))(x),
    ),
    "a key used again for another shape": (
        "key_used_twice",
        lambda w, x: reduce(tf.reduce_sum(reduce(x, 1)), 1),
    ),
    "rows that cannot be shared": (
        "shape",
        lambda w, x: ops.CollectiveAllToAllV2(input=x, **keys(1), ordering_token=[]),
    ),
}


def graphs_of(make):
    return job(lambda worker: [tf.identity(make(worker, data(worker, [2])), name="y")])


class Verdicts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = workers.Cluster()
        cls.addClassCleanup(cls.cluster.close)

    def all_finish(self, graphs, seconds):
        return all(isinstance(result, list) for result in self.cluster.run(graphs, ["y"], seconds))

    def test_sound_jobs(self):
        for name, make in SOUND.items():
            with self.subTest(name):
                graphs = graphs_of(make)
                self.assertTrue(self.all_finish(graphs, seconds=60))
                # Which collectives meet there is decided at run time, so nothing can be checked.
                unchecked = ["nothing_matched"] if name == "a branch" else []
                self.assertEqual(errors_in(graphs), unchecked)

    def test_faulty_jobs(self):
        for name, (kind, make) in FAULTY.items():
            with self.subTest(name):
                graphs = graphs_of(make)
                self.assertFalse(self.all_finish(graphs, seconds=2))
                self.assertEqual(set(errors_in(graphs)), {kind})


class OnDevices(unittest.TestCase):
    """One graph on several CPUs, since TensorFlow's servers do not pass communicators' ranks on."""

    def graph_with(self, ranks):
        def make():
            results = []
            for device, rank in enumerate(ranks):
                with tf.device(f"/cpu:{device}"):
                    handle = ops.CollectiveInitializeCommunicator(
                        group_key=5, rank=rank, group_size=SIZE
                    )
                    x, nobody = data(device, [2]), tf.constant([], tf.int32)
                    for reduction in "Add", "Max":
                        x = ops.CollectiveReduceV3(
                            input=x,
                            communicator=handle,
                            group_assignment=nobody,
                            reduction=reduction,
                        )
                    results.append(x)
            return tf.stack(results)

        return build(make)

    def run_graph(self, graph):
        config = tf.compat.v1.ConfigProto(device_count={"CPU": SIZE}, operation_timeout_in_ms=30000)
        options = tf.compat.v1.RunOptions(experimental={"collective_graph_key": 1})
        with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
            tf.graph_util.import_graph_def(graph, name="")
            return session.run("y:0", options=options)

    def test_a_communicator(self):
        graph = self.graph_with([2, 0, 1])
        np.testing.assert_equal(self.run_graph(graph), [[30, 33]] * SIZE)
        self.assertEqual(errors_in([graph]), [])

    def test_one_rank_for_two(self):
        graph = self.graph_with([0, 1, 1])
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "[Dd]uplicate ranks"):
            self.run_graph(graph)
        self.assertEqual(errors_in([graph]), ["rank"])
