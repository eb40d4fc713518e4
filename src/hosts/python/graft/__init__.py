"""Rewrites TensorFlow graphs, without TensorFlow.

    sharded = graft.rewrite(graph_def, "auto_shard", num_workers=4, index=1)

Warnings arrive as `RewriteWarning`s, and notes in the logger "graft" at level INFO.
"""

from __future__ import annotations

import pathlib
from typing import Any, Iterable, Mapping, Protocol, TypeVar, overload

from . import tf
from ._errors import (
    DeclinedError,
    Error,
    FileError,
    InputError,
    LimitError,
    RewriteWarning,
    UsageError,
)
from ._job import Job, Lua, Options, Path, Step
from ._library import library

__all__ = [
    "DeclinedError",
    "Error",
    "FileError",
    "InputError",
    "LimitError",
    "Lua",
    "Options",
    "RewriteWarning",
    "UsageError",
    "grappler_plugin",
    "rewrite",
    "rewrite_file",
    "tf",
]
__version__: str = library.graft_version().decode()


class _Message(Protocol):
    def SerializeToString(self) -> bytes: ...


_MessageT = TypeVar("_MessageT", bound=_Message)


@overload
def rewrite(
    graph: bytes | bytearray | memoryview,
    /,
    *steps: Step,
    keep: str | Iterable[str] = ...,
    params: Mapping[str, object] | None = ...,
    options: Options | None = ...,
    **more_params: object,
) -> bytes: ...
@overload
def rewrite(
    graph: _MessageT,
    /,
    *steps: Step,
    keep: str | Iterable[str] = ...,
    params: Mapping[str, object] | None = ...,
    options: Options | None = ...,
    **more_params: object,
) -> _MessageT: ...
def rewrite(
    graph: Any,
    /,
    *steps: Step,
    keep: str | Iterable[str] = (),
    params: Mapping[str, object] | None = None,
    options: Options | None = None,
    **more_params: object,
) -> Any:
    """Runs the steps on a copy of `graph`, and returns it in the form in which it came.

    `graph` is a GraphDef, MetaGraphDef or SavedModel message, or the bytes of one, binary or text.
    A step is a built-in one's name, a .lua file's path, or `Lua(text)`. `keep` names the nodes that
    must survive. Parameters are keywords, or go in `params`, where "step.key" is possible too.
    """
    is_bytes = isinstance(graph, (bytes, bytearray, memoryview))
    if not is_bytes and not hasattr(graph, "SerializeToString"):
        raise TypeError(
            f"the graph must be bytes or a message such as a GraphDef, not {type(graph).__name__}; "
            "graft.rewrite_file takes paths, and graft.tf.apply datasets"
        )
    with Job(options) as job:
        job.plan(steps, {**(params or {}), **more_params})
        job.load_bytes(bytes(graph) if is_bytes else graph.SerializeToString())
        job.run(keep)
        result = job.save_bytes()
    return result if is_bytes else type(graph).FromString(result)


def rewrite_file(
    source: Path,
    destination: Path,
    /,
    *steps: Step,
    keep: str | Iterable[str] = (),
    params: Mapping[str, object] | None = None,
    options: Options | None = None,
    **more_params: object,
) -> dict[str, Any]:
    """The same from a file or a SavedModel folder to another. Returns what `--json` prints."""
    with Job(options) as job:
        job.plan(steps, {**(params or {}), **more_params})
        job.load_file(source, destination)
        job.run(keep)
        job.save_file(destination)
        return job.summary()


def grappler_plugin() -> str:
    """The path of the Grappler plugin, for TF_PLUGGABLE_DEVICE_LIBRARY_PATH."""
    return str(pathlib.Path(library._name).with_name("libgraft_grappler.so"))
