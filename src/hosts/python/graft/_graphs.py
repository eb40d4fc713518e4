"""The forms in which the package takes a graph."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable, Protocol, Sequence, Union

from . import _datasets
from ._job import Job, Path


class Message(Protocol):
    def SerializeToString(self) -> bytes: ...


class _TensorFlowGraph(Protocol):
    def as_graph_def(self) -> Any: ...


class _ConcreteFunction(Protocol):
    @property
    def graph(self) -> Any: ...


class _Dataset(Protocol):
    @property
    def element_spec(self) -> Any: ...


Live = Union[_TensorFlowGraph, _ConcreteFunction, _Dataset]
Graph = Union[bytes, bytearray, memoryview, Message, Live, Path]


def is_path(graph: object) -> bool:
    return isinstance(graph, (str, os.PathLike))


def is_dataset(graph: object) -> bool:
    tf = sys.modules.get("tensorflow")  # Without it, nobody can have made one.
    return tf is not None and isinstance(graph, tf.data.Dataset)


def _is_concrete_function(graph: object) -> bool:
    tf = sys.modules.get("tensorflow")
    return tf is not None and isinstance(graph, tf.types.experimental.ConcreteFunction)


def with_captures_bound(graph: Any) -> Any:
    """A function's graph has placeholders for the weights that it captures."""
    if not _is_concrete_function(graph) or not graph.captured_inputs:
        return graph
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    return convert_variables_to_constants_v2(graph, lower_control_flow=False)


def with_shapes(graph: Any) -> Any:
    """TensorFlow knows shapes that a GraphDef does not show, such as those of captured values."""
    live = graph.graph if _is_concrete_function(graph) else graph
    return live.as_graph_def(add_shapes=True) if hasattr(live, "as_graph_def") else graph


def load(job: Job, graph: Any, name: str = "the graph") -> Callable[[bytes], Any]:
    """Loads the graph into the job. Returns what turns its bytes into a message, if it has one."""
    if is_path(graph):
        job.load_file(graph)
    elif isinstance(graph, (bytes, bytearray, memoryview)):
        job.load_bytes(bytes(graph), name)
    elif is_dataset(graph):
        _datasets.load(job, graph, name)
    elif _is_concrete_function(graph):
        parse = load(job, graph.graph, name)
        job.keep(end.name for end in [*graph.graph.outputs, *graph.graph.control_outputs])
        return parse
    elif hasattr(graph, "as_graph_def"):
        return load(job, graph.as_graph_def(), name)
    elif hasattr(graph, "SerializeToString"):
        job.load_bytes(graph.SerializeToString(), name)
        return type(graph).FromString  # type: ignore[no-any-return]
    else:
        hint = "; pass its get_concrete_function(...)" * hasattr(graph, "get_concrete_function")
        raise TypeError(
            "a graph is bytes, a message such as a GraphDef, a tf.Graph, a ConcreteFunction or a "
            f"tf.data.Dataset, not {type(graph).__name__}{hint}"
        )
    return bytes


def load_all(job: Job, graphs: Sequence[Graph]) -> None:
    for index, graph in enumerate(graphs):
        load(job, graph, f"graph {index}" if len(graphs) > 1 else "the graph")
