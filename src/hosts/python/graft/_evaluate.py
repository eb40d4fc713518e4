"""Runs graphs in graft's interpreter."""

from __future__ import annotations

import json
import os
from ctypes import byref, c_bool, c_void_p
from typing import Any, Iterable, Mapping

from . import _graphs, _library, _tensors, results
from ._graphs import Graph
from ._job import Job, Options, c_string, c_strings
from ._library import library


def evaluate(
    graph: Graph,
    /,
    inputs: Mapping[str, Any] | None = None,
    *,
    fetch: str | Iterable[str] = (),
    signature: str | None = None,
    seed: int = 0,
    options: Options | None = None,
) -> dict[str, Any]:
    """The graph's outputs, or the values that `fetch` names, as NumPy arrays.

    A name is a key of the signature, or a value of the main graph. An input is anything that NumPy
    makes an array of, or the `pathlib.Path` of a .npy file. One that is not given is sampled.
    """
    request = _Request(inputs, fetch, signature, seed)
    outputs = c_void_p()
    with Job(options) as job:
        _graphs.load(job, _graphs.with_captures_bound(graph))
        job.free_at_exit(library.graft_outputs_free, outputs)
        job.call(library.graft_eval, byref(outputs), job.document, byref(request.options))
        arrays, index = {}, 0
        while output := library.graft_outputs_item(outputs, index):
            arrays[output[0].name.decode()] = _tensors.copy(output[0].tensor)
            index += 1
        return arrays


def compare(
    first: Graph,
    second: Graph,
    /,
    inputs: Mapping[str, Any] | None = None,
    *,
    fetch: str | Iterable[str] = (),
    tolerance: float | None = None,
    signature: str | None = None,
    seed: int = 0,
    options: Options | None = None,
) -> results.Comparison:
    """Whether two graphs compute the same. The other arguments are as for `evaluate`."""
    request = _Request(inputs, fetch, signature, seed)
    request.options.has_tolerance, request.options.tolerance = tolerance is not None, tolerance or 0
    with Job(options) as job:
        _graphs.load_all(job, [_graphs.with_captures_bound(graph) for graph in (first, second)])
        arguments = byref(c_bool()), *job.documents, byref(request.options), _library.JSON
        answer = json.loads(job.take_bytes(library.graft_compare, *arguments))
    # Asking for the command's text as well would run both graphs again.
    where = answer["first_difference"]
    printed = f"different, first at node {where['node']!r}\n" if where else "same\n"
    for output in answer["outputs"]:
        printed += "  {name}: absolute error {absolute_error}\n".format(**output)
    return results.Comparison.from_json({**answer, "ok": answer["same"], "printed": printed})


class _Request:
    """A graft_eval_options, with all that it points to."""

    def __init__(
        self,
        inputs: Mapping[str, Any] | None,
        fetch: str | Iterable[str],
        signature: str | None,
        seed: int,
    ) -> None:
        self._tensors: list[_library.Tensor] = []
        given = [self._input(name, value) for name, value in (inputs or {}).items()]
        self.options = _library.EvalOptions(
            signature=c_string(signature) if signature else None,
            inputs=(_library.Input * len(given))(*given),
            input_count=len(given),
            fetches=c_strings(fetch),
            seed=seed,
        )

    def _input(self, name: str, value: Any) -> _library.Input:
        if isinstance(value, os.PathLike):
            return _library.Input(c_string(name), text=c_string(value))
        self._tensors.append(_tensors.borrow(value))
        return _library.Input(c_string(name), self._tensors[-1])
