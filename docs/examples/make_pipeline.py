"""Makes pipeline.pb, the graph that the demo rewrites. Needs TensorFlow."""

from pathlib import Path

import tensorflow as tf


def parse(line: tf.Tensor) -> tf.Tensor:
    x = tf.strings.to_number(line) * 1.0
    return x * x


files = tf.data.Dataset.from_tensor_slices([f"data/part-{i}.txt" for i in range(6)])
dataset = files.interleave(tf.data.TextLineDataset).map(parse).batch(32).prefetch(2)
Path(__file__).with_name("pipeline.pb").write_bytes(dataset._as_serialized_graph().numpy())
