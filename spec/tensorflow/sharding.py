"""Shards real tf.data pipelines with the graft command, and runs the results."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import numpy as np
import tensorflow as tf
from checkout import graft

tf.get_logger().setLevel("ERROR")


class Declined(Exception):
    pass


@dataclass
class Shard:
    graph: bytes
    plan: dict
    warnings: list


class Files:
    """Text and TFRecord files of unequal lengths. Each record is 1000 * file + line."""

    COUNT = 12

    def __init__(self, folder):
        self.folder = Path(folder)
        self.text, self.records = [], []
        for number in range(1, self.COUNT + 1):
            lines = [str(1000 * number + line) for line in range(5 + number % 4)]
            self.text.append(str(self.folder / f"{number:02}.txt"))
            self.records.append(str(self.folder / f"{number:02}.tfrecord"))
            Path(self.text[-1]).write_text("".join(line + "\n" for line in lines))
            with tf.io.TFRecordWriter(self.records[-1]) as writer:
                for line in lines:
                    writer.write(line)


def number(text):
    return tf.strings.to_number(text, tf.int64)


def serialize(dataset):
    policy = tf.data.experimental.ExternalStatePolicy.IGNORE
    return dataset._as_serialized_graph(external_state_policy=policy).numpy()


def shard(graph, folder, num_workers, index, **params):
    """Raises Declined when graft does."""
    source, target = Path(folder) / "pipeline.pb", Path(folder) / "worker.pb"
    source.write_bytes(graph)
    params = {"num_workers": num_workers, "index": index, **params}
    settings = [f"-D{key}={value}" for key, value in params.items()]
    done = graft("run", "auto_shard", source, "-o", target, *settings, "--json", status=None)
    if done.returncode:
        assert done.returncode == 1 and "declined" in done.stdout, done.stderr + done.stdout
        raise Declined(done.stdout)
    said = json.loads(done.stdout)
    warnings = [item for item in said["diagnostics"] if item["severity"] == "warning"]
    return Shard(target.read_bytes(), said["shard_plan"], warnings)


def shard_all(graph, folder, num_workers, **params):
    return [shard(graph, folder, num_workers, index, **params) for index in range(num_workers)]


def build_apart(build, num_workers):
    """The graph of `build(index)` for each worker, under its own seeds, and the element spec."""
    graphs = []
    try:
        for index in range(num_workers):
            np.random.seed(index)
            tf.random.set_seed(42 + index if index else None)
            dataset = build(index)
            graphs.append(serialize(dataset))
    finally:
        tf.random.set_seed(None)
    return graphs, dataset.element_spec


def shard_each(graphs, folder, **params):
    return [shard(graph, folder, len(graphs), at, **params) for at, graph in enumerate(graphs)]


def epochs_after_a_peek(shards, element_spec):
    """How often the workers together get each record, in each of two epochs."""
    parts = [restore(part.graph, element_spec) for part in shards]
    next(iter(parts[0]), None)
    return [Counter(record for part in parts for record in records(part)) for _ in range(2)]


def restore(graph, element_spec):
    return tf.data.experimental.from_variant(
        tf.raw_ops.DatasetFromGraph(graph_def=graph), element_spec
    )


def records(dataset):
    """Every number that the dataset gives, in order. 0 is padding."""
    parts = (part for element in dataset for part in tf.nest.flatten(element))
    return [int(value) for part in parts for value in np.ravel(part) if value]
