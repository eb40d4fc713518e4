"""Rewrites TensorFlow graphs, without TensorFlow.

    sharded = graft.rewrite(graph_def, "auto_shard", num_workers=4, index=1)

Warnings arrive as `RewriteWarning`s, and notes in the logger "graft" at level INFO.
"""

from __future__ import annotations

import pathlib
from typing import Any, Iterable, Mapping, TypeVar, overload

from . import _graphs, results, tf
from ._errors import (
    DeclinedError,
    Error,
    FileError,
    InputError,
    LimitError,
    RewriteWarning,
    UsageError,
)
from ._evaluate import compare, evaluate
from ._job import Job, Lua, Options, Path, Step
from ._library import library
from ._reports import census, check, check_workers, diff, draw, info, match, verify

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
    "census",
    "check",
    "check_workers",
    "compare",
    "diff",
    "draw",
    "evaluate",
    "grappler_plugin",
    "info",
    "join",
    "match",
    "results",
    "rewrite",
    "rewrite_file",
    "tf",
    "verify",
]
__version__: str = library.graft_version().decode()


_MessageT = TypeVar("_MessageT", bound=_graphs.Message)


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
@overload
def rewrite(
    graph: _graphs.Live,
    /,
    *steps: Step,
    keep: str | Iterable[str] = ...,
    params: Mapping[str, object] | None = ...,
    options: Options | None = ...,
    **more_params: object,
) -> Any: ...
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
    It may also be a tf.data.Dataset, or a tf.Graph or ConcreteFunction, which give a GraphDef.
    A step is a built-in one's name, a .lua file's path, or `Lua(text)`. `keep` names the nodes that
    must survive. Parameters are keywords, or go in `params`, where "step.key" is possible too.
    """
    params = {**(params or {}), **more_params}
    if _graphs.is_path(graph):
        raise TypeError("graft.rewrite takes a graph in memory; graft.rewrite_file takes paths")
    if _graphs.is_dataset(graph):
        if keep:
            raise UsageError("a dataset has one output, so `keep` does not apply")
        return tf.apply(graph, *steps, params=params, options=options)
    with Job(options) as job:
        job.plan(steps, params)
        restore = _graphs.load(job, graph)
        job.keep(keep)
        job.run()
        result = job.save_bytes()
    return restore(result)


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
        job.load_file(source)
        job.set_destination(destination)
        job.keep(keep)
        job.run()
        job.save_file(destination)
        return job.summary()


def join(
    *graphs: _graphs.Graph,
    destination: Path,
    connect: Mapping[str, str] | None = None,
    signature: str | Iterable[str] = (),
    options: Options | None = None,
) -> None:
    """Chains models into one, as `graft join` does. `connect` maps each input to its output."""
    with Job(options) as job:
        _graphs.load_all(job, [_graphs.with_captures_bound(graph) for graph in graphs])
        job.join((f"{output}={key}" for key, output in (connect or {}).items()), signature)
        job.set_destination(destination)
        if library.graft_destination_is_plain(job.document):
            job.run_aside("freeze_variables", {})  # A GraphDef has no checkpoint beside it.
            job.run_aside("prune", {})
        job.save_file(destination)


def grappler_plugin() -> str:
    """The path of the Grappler plugin, for TF_PLUGGABLE_DEVICE_LIBRARY_PATH."""
    return str(pathlib.Path(library._name).with_name("libgraft_grappler.so"))
