"""Writes random padded TPU graphs into a folder, with what TensorFlow 2.4's own pass makes of each.

`outcomes.json` gives, by file name, null for a graph that the pass refuses, and otherwise its
paddings as [replicated input index, dimension, replicated input index of the size].
"""

import json
import random
import re
import sys
from pathlib import Path

import tensorflow.compat.v1 as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.tpu.dynamic_padding_pb2 import PaddingMap
from tensorflow.python.tpu import tpu

GRAPHS = 60
PIPELINE = (
    "func(tf-executor-island-coarsening),tf-tpu-cluster-formation,"
    "tf-device-cluster-outlining,tf-tpu-dynamic-padding"
)
# Legal spellings of a message that its writer never uses, and broken ones.
ODD_ENTRIES = [b"", b"\x20\x05", b"\x08\x05\x08\x00", b"\x0a\x01x", b"\x23\x24", b"\x08", b"\x0f"]


def replicated(chance):
    shapes = [
        [chance.choice([None, 3]) for _ in range(chance.randint(1, 3))]
        for _ in range(chance.randint(1, 4))
    ]
    with tf.Graph().as_default() as graph:
        weight = tf.placeholder(tf.float32, [])
        inputs = [
            [tf.placeholder(tf.float32, shape) for shape in shapes]
            for _ in range(chance.choice([1, 2, 2, 3, 4]))
        ]
        tpu.replicate(
            lambda *xs: [tf.add_n([tf.reduce_sum(x) * weight for x in xs])],
            inputs,
            maximum_shapes=[tf.TensorShape([size or 4 for size in shape]) for shape in shapes],
        )
    return graph.as_graph_def()


def padding_map(graph):
    (metadata,) = (node for node in graph.node if node.op == "TPUReplicateMetadata")
    return metadata.attr["padding_map"].list.s


def disturb(graph, chance):
    inputs = [node for node in graph.node if node.op == "TPUReplicatedInput"]
    entries, chosen = padding_map(graph), chance.choice(inputs)
    how = chance.randrange(6)
    if how == 0:
        indices = [node.attr["index"].i for node in inputs]
        for node, index in zip(inputs, chance.sample(indices, len(indices))):
            node.attr["index"].i = index
    elif how == 1:
        chosen.attr["index"].i = -1
    elif how == 2:  # The cluster uses one replica's value in place of the replicated one.
        for node in graph.node:
            node.input[:] = [chosen.input[0] if i == chosen.name else i for i in node.input]
    elif how == 3:
        value, size = (chance.randint(-1, len(inputs)) for _ in range(2))
        entry = PaddingMap(arg_index=value, shape_index=0, padding_arg_index=size)
        entries.append(entry.SerializeToString())
    elif how == 4:
        entries.append(chance.choice(ODD_ENTRIES))
    else:
        entries[:] = chance.sample(list(entries), len(entries))


def numbers(pattern, text):
    return [
        int(number) for number in re.findall(r"(-?\d+)(?: : i32)?", re.search(pattern, text)[1])
    ]


def has_bad_entry(graph):
    try:
        entries = [PaddingMap.FromString(entry) for entry in padding_map(graph)]
    except DecodeError:
        return True
    return any(min(entry.arg_index, entry.padding_arg_index) < 0 for entry in entries)


def outcome(graph):
    text = tf.mlir.experimental.convert_graph_def(graph, PIPELINE)
    if "mhlo.padding_map" not in text:
        # The pass's errors do not reach Python: it only leaves the function as it was.
        return None if "tf_device.replicate" in text and has_bad_entry(graph) else []
    names = re.findall(r"as (%\w+):", re.search(r"tf_device.replicate\(.*", text)[0])
    index_of = dict(zip(names, numbers(r"_replicated_input_indices = \[(.*?)\]", text)))
    operands = re.search(r'"tf_device.cluster_func"\((.*?)\)', text)[1].split(", ")
    paddings = []
    for position, lists in re.findall(
        r"%arg(\d+): tensor<[^>]*> {mhlo.padding_map = {(.*?)}", text
    ):
        sizes = numbers(r"padding_arg_indices = \[(.*?)\]", lists)
        for dimension, size in zip(numbers(r"shape_indices = \[(.*?)\]", lists), sizes):
            paddings.append(
                [index_of[operands[int(position)]], dimension, index_of[operands[size]]]
            )
    return paddings


if __name__ == "__main__":
    outcomes = {}
    for seed in range(GRAPHS):
        chance = random.Random(seed)
        graph = replicated(chance)
        for _ in range(chance.randint(1, 3)):
            disturb(graph, chance)
        Path(sys.argv[1], f"{seed}.pb").write_bytes(graph.SerializeToString())
        outcomes[f"{seed}.pb"] = outcome(graph)
    Path(sys.argv[1], "outcomes.json").write_text(json.dumps(outcomes))
