"""Takes a live tf.data.Dataset into a job, and out again."""

from __future__ import annotations

import contextlib
import ctypes
import pathlib
import uuid
from typing import TYPE_CHECKING, Any, Iterator

from . import _library, _stand_ins, _tensors
from ._errors import UsageError
from ._job import Job
from ._library import library

if TYPE_CHECKING:
    import tensorflow

_LINK_RESOURCES = pathlib.Path(__file__).with_name("link_resources.lua")
_LINK_ARRAYS = pathlib.Path(__file__).with_name("link_arrays.lua")


def load(job: Job, dataset: tensorflow.data.Dataset, name: str) -> dict[int, tensorflow.Tensor]:
    """Loads the dataset's graph. Returns the arrays that the graph borrows, by their addresses."""
    import tensorflow as tf

    if not isinstance(dataset, tf.data.Dataset):
        raise TypeError(f"expected a tf.data.Dataset, not {type(dataset).__name__}")
    if not tf.executing_eagerly():
        raise UsageError("graft can read a dataset only outside tf.function and tf.Graph")
    variant, sources = _stand_ins.rebuild(dataset)
    # Policy 1 ignores state outside the graph, which is safe as the graph stays in this process.
    graph = tf.raw_ops.DatasetToGraphV2(input_dataset=variant, external_state_policy=1).numpy()
    graph, large_arrays = _fill_stand_ins(graph, sources) if sources else (graph, {})
    job.load_bytes(graph, name)
    return {_lend(job, constant, array): array for constant, array in large_arrays.items()}


def link_resources(job: Job, dataset: tensorflow.data.Dataset) -> None:
    """Makes the job's graph use the dataset's own variables and tables, and no copies of them."""
    functions = {f.function.name: f.function for s in stages(dataset) for f in s._functions()}
    rows = (
        f"{name.decode()}\t{_address(handle)}"
        for name, function in functions.items()
        for handle in function.captured_inputs
        if handle.dtype.name == "resource"
    )
    job.run_aside(_LINK_RESOURCES, {"handles": "\n".join(rows)})


def restore(
    job: Job, original: tensorflow.data.Dataset, spec: Any, lent: dict[int, tensorflow.Tensor]
) -> tensorflow.data.Dataset:
    """The dataset that the job's graph now stands for, whose elements have this spec."""
    import tensorflow as tf

    # TensorFlow copies an array four times on its way out of a graph, and never out of a variable.
    with tf.device("CPU"), contextlib.ExitStack() as variables:
        rows = (
            f"{name}\t{_address(variables.enter_context(_variable(array)))}"
            for name, array in _large_arrays(job, lent)
        )
        job.run_aside(_LINK_ARRAYS, {"handles": "\n".join(rows)})
        variant = tf.raw_ops.DatasetFromGraph(graph_def=job.save_bytes())
    restored = tf.data.experimental.from_variant(variant, spec)
    # The graph names the original's Python functions, variables and tables, but does not own them.
    restored._graft_original = original
    # Python keeps options of its own beside the graph's, and uses those in a tf.function.
    return restored.with_options(restored.options())


def stages(dataset: tensorflow.data.Dataset) -> Iterator[Any]:
    """The dataset and all that it was made from, through earlier rewrites too."""
    pending, seen = [dataset], set()
    while pending:
        stage = pending.pop()
        if id(stage) in seen:
            continue
        seen.add(id(stage))
        yield stage
        pending += [stage._graft_original] if hasattr(stage, "_graft_original") else stage._inputs()


def _fill_stand_ins(graph: bytes, sources: dict[bytes, Any]) -> tuple[bytes, dict[str, Any]]:
    """The graph with the sources' small arrays in it, and the large array for each other Const."""
    import tensorflow as tf

    graph_def = tf.compat.v1.GraphDef.FromString(graph)
    nodes, large_arrays = {node.name: node for node in graph_def.node}, {}
    for node in graph_def.node:
        source = sources.get(node.attr["metadata"].s) if "metadata" in node.attr else None
        if source is None:
            continue
        node.attr["metadata"].s = source._metadata.SerializeToString()
        for constant, array in zip(node.input, source._tensors):
            if _stand_ins.is_large(array.dtype, array.shape.num_elements()):
                large_arrays[constant] = array
            else:
                nodes[constant].attr["value"].tensor.ParseFromString(_serialize(array))
    return graph_def.SerializeToString(), large_arrays


def _lend(job: Job, constant: str, array: tensorflow.Tensor) -> int:
    tensor = _tensors.borrow(array._numpy())  # numpy() would copy it.
    job.keep_alive(tensor)
    node = library.graft_body_node(_main_graph(job), constant.encode())
    value = _library.Attr(b"value", _library.ATTR_TENSOR, tensor=tensor)
    job.call(library.graft_node_set_attr_borrowed, node, ctypes.byref(value))
    return int(tensor.data)


def _serialize(tensor: tensorflow.Tensor) -> bytes:
    import tensorflow as tf

    return bytes(tf.io.serialize_tensor(tensor).numpy())


def _address(handle: tensorflow.Tensor) -> str:
    """The container and the name under which TensorFlow finds a resource, with a tab between."""
    from tensorflow.core.framework import resource_handle_pb2, tensor_pb2

    content = tensor_pb2.TensorProto.FromString(_serialize(handle)).tensor_content
    after_size = content.lstrip(bytes(range(0x80, 0x100)))[1:]  # The size is a varint.
    resource = resource_handle_pb2.ResourceHandleProto.FromString(after_size)
    return f"{resource.container}\t{resource.name}"


@contextlib.contextmanager
def _variable(array: tensorflow.Tensor) -> Iterator[tensorflow.Tensor]:
    """A handle to the array. In a strategy's scope, a tf.Variable would take the chief's value."""
    import tensorflow as tf

    name = uuid.uuid4().hex
    handle = tf.raw_ops.VarHandleOp(dtype=array.dtype, shape=array.shape, shared_name=name)
    tf.raw_ops.AssignVariableOp(resource=handle, value=array)
    try:
        yield handle
    finally:
        tf.raw_ops.DestroyResourceOp(resource=handle)


def _main_graph(job: Job) -> Any:
    return library.graft_graph_main(library.graft_document_graph(job.document, 0))


def _large_arrays(job: Job, lent: dict[int, tensorflow.Tensor]) -> Iterator[tuple[str, Any]]:
    """The name and the value of each large numeric constant of the main graph."""
    cursor = ctypes.c_size_t()
    while node := library.graft_body_next_node(_main_graph(job), b"Const", ctypes.byref(cursor)):
        value = ctypes.POINTER(_library.Attr)()
        library.graft_node_attr(ctypes.byref(value), node, b"value")  # NULL for a resource.
        try:
            array = _array_if_large(value[0].tensor, lent) if value else None
        finally:
            library.graft_attr_free(value)
        if array is not None:
            yield library.graft_node_name(node).copy().decode(), array


def _array_if_large(tensor: _library.Tensor, lent: dict[int, tensorflow.Tensor]) -> Any:
    import tensorflow as tf

    dtype, shape = tf.as_dtype(tensor.dtype.decode()), tf.TensorShape(tensor.dims[: tensor.rank])
    if not _stand_ins.is_large(dtype, tensor.count) or tensor.count != shape.num_elements():
        return None
    array = lent.get(tensor.data)
    if array is None or (array.dtype, array.shape) != (dtype, shape):
        # Filling a new tensor in place saves the copy that a conversion from NumPy makes.
        array = tf.zeros(shape, dtype)
        ctypes.memmove(array._numpy().ctypes.data, tensor.data, tensor.count * dtype.size)
    return array
