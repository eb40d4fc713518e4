"""The work that needs TensorFlow: `peers.py JOB ARGUMENT...` does it, and prints its seconds."""

import ctypes
import os
import sys
import time
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
sys.path.append(str(Path(__file__).resolve().parents[1] / "tensorflow"))

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import CollectionDef
from tensorflow.python.framework import convert_to_constants
from tensorflow.python.grappler import tf_optimizer
from tensorflow.python.tools import optimize_for_inference_lib
from tensorflow.python.util import _pywrap_transform_graph

v1 = tf.compat.v1


def read(path):
    return v1.GraphDef.FromString(Path(path).read_bytes())


def write(path, graph):
    Path(path).write_bytes(graph.SerializeToString())


def with_fetches(graph, *names):
    meta = v1.MetaGraphDef(graph_def=graph)
    meta.collection_def["train_op"].CopyFrom(CollectionDef(node_list={"value": names}))
    return meta


def grappler(source, target):
    passes = {"optimizers": ["arithmetic", "pruning"], "meta_optimizer_iterations": "ONE"}
    config = v1.ConfigProto(graph_options={"rewrite_options": passes})
    write(target, tf_optimizer.OptimizeGraph(config, with_fetches(read(source), "y")))


def transform_tool(source, target):
    transform = _pywrap_transform_graph.TransformGraphWithStringInputs
    result = transform(Path(source).read_bytes(), b"x", b"y", b"remove_nodes(op=Identity)")
    Path(target).write_bytes(result)


def protobuf_copy(source, target):
    write(target, read(source))


class CxxString(ctypes.Structure):
    """libstdc++'s std::string."""

    _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("room", ctypes.c_char * 16)]


def analyzer(source, size):
    """GraphAnalyzerTool has no Python binding, so this calls it by its C++ name."""
    path = f"{source}.meta".encode()
    write(path.decode(), with_fetches(read(source)))  # With any, it would prune first.
    library = ctypes.CDLL(str(Path(sys.prefix, "lib/libtensorflow_cc.so.2")))
    string = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    tool = library[f"_ZN10tensorflow8grappler14graph_analyzer17GraphAnalyzerToolERK{string}i"]
    tool(ctypes.byref(CxxString(path, len(path))), int(size))
    ctypes.CDLL(None).fflush(None)


def write_workers(folder):
    import collectives

    collectives.write_workers(Path(folder))


def export(name, folder):
    import keras_models

    keras_models.export(name, folder)


def write_image(path):
    np.save(path, np.random.default_rng(0).normal(size=(1, 224, 224, 3)).astype(np.float32))


def load_and_call(folder, image):
    """Prints the key of the input."""
    model = tf.saved_model.load(folder)
    signature = model.signatures["serving_default"]
    (key,) = signature.structured_input_signature[1]
    signature(**{key: tf.constant(np.load(image))})
    print(key)


def freeze_and_optimize(folder, target):
    model = tf.saved_model.load(folder)
    frozen = convert_to_constants.convert_variables_to_constants_v2(
        model.signatures["serving_default"]
    )
    graph = frozen.graph.as_graph_def()
    inputs, outputs = ([t.op.name for t in tensors] for tensors in (frozen.inputs, frozen.outputs))
    optimized = optimize_for_inference_lib.optimize_for_inference(
        graph, inputs, outputs, tf.float32.as_datatype_enum
    )
    write(target, optimized)


if __name__ == "__main__":
    start = time.perf_counter()
    globals()[sys.argv[1]](*sys.argv[2:])
    print(time.perf_counter() - start)
