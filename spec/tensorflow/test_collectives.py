"""What graft says of collectives, and makes of them, holds on real TensorFlow workers."""

import runpy
import tempfile
import unittest
from pathlib import Path

import workers
from checkout import ROOT, graft, report
from numeric import build, count_ops, np, rewrite, tf

SIZE = 3
SHAPES = {1: [2, 3], 2: [], 3: [4], 4: [1, 2], 5: [300]}
NAMES = [f"r{key}" for key in SHAPES]


def data(worker, shape, key=0):
    return tf.constant(np.arange(np.prod(shape), dtype="f").reshape(shape) + 10 * worker + key)


def keys(key):
    return {"group_size": SIZE, "group_key": 1, "instance_key": key}


def reduce_v1(value, key, **more):
    settings = {"merge_op": "Add", "final_op": "Id", "subdiv_offsets": [0], "name": f"r{key}"}
    return tf.raw_ops.CollectiveReduce(input=value, **keys(key), **settings, **more)


def reduce_v2(value, key, name=None):
    settings = {"merge_op": "Add", "final_op": "Id", "ordering_token": []}
    return tf.raw_ops.CollectiveReduceV2(input=value, **keys(key), **settings, name=name)


def job(make):
    def graph(worker):
        return build(lambda: make(worker) and None)

    return [graph(worker) for worker in range(SIZE)]


def independent(reduce):
    """Each worker writes the same reductions in another order."""

    def make(worker):
        for key in np.roll(list(SHAPES), worker).tolist():
            tf.identity(reduce(data(worker, SHAPES[key], key), key), name=f"out{key}")

    return job(make)


def check_files(paths):
    return report("check", "--workers", *paths, status=None)


def errors_in(graphs):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.pb") for i in range(len(graphs))]
        for path, graph in zip(paths, graphs):
            path.write_bytes(graph.SerializeToString())
        return [f["kind"] for f in check_files(paths)["findings"] if f["severity"] == "error"]


class OnWorkers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = workers.Cluster()
        cls.addClassCleanup(cls.cluster.close)

    def assert_keeps_results(self, graphs, fetches, steps, *options):
        rewritten = [rewrite(graph, steps, *options, keep=fetches) for graph in graphs]
        self.assertEqual(errors_in(rewritten), [])
        wanted = self.cluster.run(graphs, fetches)
        self.assertTrue(all(isinstance(values, list) for values in wanted), wanted)
        np.testing.assert_equal(self.cluster.run(rewritten, fetches), wanted)
        return rewritten

    def test_order(self):
        graphs = independent(reduce_v1)
        for graph in self.assert_keeps_results(graphs, NAMES, ["order_collectives"]):
            waits = {node.name: node.input[1:] for node in graph.node if node.name in NAMES}
            self.assertEqual([waits[name] for name in NAMES[1:]], [[f"^{n}"] for n in NAMES[:-1]])

    def test_fuse(self):
        fetches = [f"out{key}" for key in SHAPES]
        for reduce, op in (reduce_v1, "CollectiveReduce"), (reduce_v2, "CollectiveReduceV2"):
            graphs = self.assert_keeps_results(
                independent(reduce), fetches, ["fuse_all_reduce"], "-D", "bucket_bytes=28"
            )
            self.assertEqual([count_ops(graph)[op] for graph in graphs], [3] * SIZE)

    def test_all_passes_inside_a_function_that_is_called_twice(self):
        def make(worker):
            @tf.function(autograph=False)
            def step(a, b):
                return reduce_v1(a, 1), reduce_v1(b, 2)

            a, b = step(*step(data(worker, [2]), data(worker, [3, 1])))
            tf.identity(a + b, name="y")

        steps = ["upgrade_collectives", "fuse_all_reduce", "order_collectives"]
        graphs = self.assert_keeps_results(job(make), ["y"], steps)
        self.assertEqual(count_ops(graphs[0])["CollectiveReduceV2"], 1)

    def test_upgrade(self):
        def make(worker):
            value = data(worker, [2, 3])
            reduce_v1(value, 1, wait_for=[2])
            tf.raw_ops.CollectiveGather(input=value, shape=[2, 3], **keys(2), name="r2")
            if worker == 1:
                tf.raw_ops.CollectiveBcastSend(input=value, shape=[2, 3], **keys(3), name="r3")
            else:
                tf.raw_ops.CollectiveBcastRecv(T=tf.float32, shape=[2, 3], **keys(3), name="r3")

        for graph in self.assert_keeps_results(job(make), NAMES[:3], ["upgrade_collectives"]):
            ops = [op for op in count_ops(graph) if op.startswith("Collective")]
            self.assertEqual([op[-2:] for op in ops], ["V2"] * 3)

    def test_the_manuals_deadlock_is_reported_and_hangs(self):
        make = runpy.run_path(str(ROOT / "docs/examples/make_workers.py"))["worker_graph"]
        graphs, names = [make(i) for i in range(SIZE)], [f"worker{i}.pb" for i in range(SIZE)]
        with tempfile.TemporaryDirectory() as folder:
            for name, graph in zip(names, graphs, strict=True):
                Path(folder, name).write_bytes(graph.SerializeToString())
            done = graft("check", "--workers", *names, status=1, cwd=folder)
        self.assertIn(f"{names[-1]}\n{done.stdout}```", (ROOT / "docs/distributed.md").read_text())
        self.assertEqual(self.cluster.run(graphs, ["gradients", "loss"], seconds=5), [None] * SIZE)


class Mirrored(unittest.TestCase):
    def test_a_strategy_raises_no_false_alarm(self):
        with tempfile.TemporaryDirectory() as folder:
            workers.run_pair("mirrored_worker.py", folder)
            paths = sorted(Path(folder).iterdir())
            whole, alone = check_files(paths), check_files(paths[:1])
        self.assertGreater(whole["collectives"], 20)
        self.assertEqual({finding["severity"] for finding in whole["findings"]}, {"unknown"})
        self.assertEqual(alone["findings"][0]["kind"], "missing_member")
