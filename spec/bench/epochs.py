"""Times an epoch of five kinds of pipeline after each step of tf_data, in TensorFlow.

`epochs.py FOLDER GRAFT [STEP]...` prints a line of JSON for each kind. TensorFlow's own defaults
stay on, as they do for a user.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset
RANDOM = np.random.default_rng(0)
ROUNDS = 5


def records(folder):
    with tf.io.TFRecordWriter(str(folder / "records")) as out:
        for k in range(20_000):
            parts = {"k": {"int64_list": {"value": [k]}}, "v": {"float_list": {"value": [k] * 16}}}
            out.write(tf.train.Example(features={"feature": parts}).SerializeToString())
    layout = {
        "k": tf.io.FixedLenFeature([], tf.int64),
        "v": tf.io.FixedLenFeature([16], tf.float32),
    }
    parsed = tf.data.TFRecordDataset(str(folder / "records")).map(
        lambda record: tf.io.parse_single_example(record, layout)
    )
    return parsed.map(lambda parts: (tf.math.log1p(parts["v"]), parts["k"] % 2)).batch(256)


def arrays(_folder):
    rows = RANDOM.random((20_000, 32), "f4"), RANDOM.integers(10, size=20_000)
    return Dataset.from_tensor_slices(rows).shuffle(5000).repeat().batch(64).take(1500)


def cached(_folder):
    digits = Dataset.from_tensor_slices(RANDOM.integers(256, size=(5000, 28, 28), dtype="u1"))
    scaled = digits.map(lambda image: tf.cast(image, tf.float32) / 255)
    return scaled.cache().shuffle(5000).batch(128).repeat(10)


def images(folder):
    for k in range(8):
        pixels = RANDOM.integers(256, size=(160, 160, 3), dtype="u1")
        tf.io.write_file(str(folder / f"{k}.jpg"), tf.io.encode_jpeg(pixels))

    def load(name):
        return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(name), 3), [128, 128]) / 255

    names = Dataset.list_files(str(folder / "*.jpg")).repeat(60)
    return names.map(load, tf.data.AUTOTUNE).map(tf.image.random_flip_left_right).batch(32)


def text(folder):
    (folder / "lines").write_text("".join("some words " * (k % 9) + "\n" for k in range(8000)))
    lines = tf.data.TextLineDataset(str(folder / "lines")).map(tf.strings.strip)
    lines = lines.filter(lambda line: line != "")
    lines = lines.filter(lambda line: tf.strings.length(line) < 80)
    words = lines.map(lambda line: tf.strings.to_hash_bucket_fast(tf.strings.split(line), 1000))
    return words.padded_batch(32)


def epoch_seconds(graph, element_spec):
    variant = tf.raw_ops.DatasetFromGraph(graph_def=graph)
    dataset = tf.data.experimental.from_variant(variant, element_spec)
    start = time.perf_counter()
    for _ in dataset:
        pass
    return time.perf_counter() - start


def speedups(dataset, folder, graft, steps):
    """For each step that changes the pipeline, how many times as fast the best epoch is."""
    source, target = folder / "in.pb", folder / "out.pb"
    original = dataset._as_serialized_graph().numpy()
    source.write_bytes(original)
    graphs = {None: original}
    for step in steps:
        subprocess.run([graft, "run", *step.split(), source, "-q", "-o", target], check=True)
        if target.read_bytes() != original:
            graphs[step] = target.read_bytes()
    best = dict.fromkeys(graphs, float("inf"))
    for _ in range(ROUNDS):
        for step, graph in graphs.items():
            best[step] = min(best[step], epoch_seconds(graph, dataset.element_spec))
    return {step: round(best[None] / best[step], 2) for step in graphs if step}


if __name__ == "__main__":
    for kind in records, arrays, cached, images, text:
        found = speedups(kind(Path(sys.argv[1])), Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
        print(json.dumps([kind.__name__, found]), flush=True)
