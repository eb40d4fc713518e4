"""The commands that look at graphs and change nothing. Each takes any graph, or a path."""

from __future__ import annotations

import json
from typing import Mapping, Sequence, TypeVar

from . import _graphs, _library, results
from ._graphs import Graph
from ._job import Job, Options, Path, Step

_ReportT = TypeVar("_ReportT", bound=results.Report)


def info(graph: Graph, /, *, options: Options | None = None) -> results.Info:
    """Inputs, outputs, signatures, weights, ops, functions and tf.data stages."""
    return _report(results.Info, "info", [graph], {}, options)


def check(graph: Graph, /, *, options: Options | None = None) -> results.Check:
    """The faults that would make TensorFlow refuse the graph."""
    return _report(results.Check, "check", [graph], {}, options)


def check_workers(*graphs: Graph, options: Options | None = None) -> results.WorkersCheck:
    """The collectives that would hang or fail, given one graph for each worker."""
    shaped = [_graphs.with_shapes(graph) for graph in graphs]
    return _report(results.WorkersCheck, "check_workers", shaped, {}, options)


def diff(before: Graph, after: Graph, /, *, options: Options | None = None) -> results.Diff:
    """What was added, removed and changed."""
    return _report(results.Diff, "diff", [before, after], {}, options)


def match(pattern: str, graph: Graph, /, *, options: Options | None = None) -> results.Matches:
    """Where a Lua pattern such as `MatMul { "x", Const {} }` matches."""
    return _report(results.Matches, "match", [graph], {"pattern": pattern}, options)


def census(
    graph: Graph,
    /,
    size: int,
    *,
    top: int | None = None,
    limit: int | None = None,
    options: Options | None = None,
) -> results.Census:
    """Counts the connected subgraphs of `size` nodes by shape, the most frequent first."""
    params = {"size": size, "top": top, "limit": limit}
    with Job(options) as job:
        _graphs.load_all(job, [graph])
        text, ok = job.report("census", params, _library.JSON)
    answer = json.loads(text)
    # Asking for the command's text as well would count everything again.
    printed = "".join(f"{shape['count']}  {shape['shape']}\n" for shape in answer["shapes"])
    return results.Census.from_json({**answer, "ok": ok, "printed": printed})


def verify(
    *steps: Step, folder: Path | None = None, options: Options | None = None
) -> results.Verification:
    """Tests the steps' rules on graphs made to fit them. `folder` gets the counterexamples."""
    with Job(options) as job:
        text, ok = job.verify(steps, folder)
    answer, printed = json.loads(text), ""
    for rule in answer["rules"]:
        printed += "{place}: rule {name!r}: {verdict}\n".format(**rule)
        printed += rule["counterexample"]["text"] if rule["counterexample"] else ""
    return results.Verification.from_json({**answer, "ok": ok, "printed": printed})


def draw(
    graph: Graph,
    after: Graph | None = None,
    /,
    *,
    node: str | None = None,
    radius: int | None = None,
    function: str | None = None,
    collapse: int | None = None,
    options: Options | None = None,
) -> results.Picture:
    """A picture of the graph, or of two side by side with the changes coloured."""
    params = {"node": node, "radius": radius, "function": function, "collapse": collapse}
    with Job(options) as job:
        _graphs.load_all(job, [graph] if after is None else [graph, after])
        dot, _ = job.report("draw", params)
    limit = options.time_limit if options else None
    return results.Picture(dot) if limit is None else results.Picture(dot, limit)


def _report(
    kind: type[_ReportT],
    name: str,
    graphs: Sequence[Graph],
    params: Mapping[str, object],
    options: Options | None,
) -> _ReportT:
    with Job(options) as job:
        _graphs.load_all(job, graphs)
        answer, ok = job.report(name, params, _library.JSON)
        job.mute()
        printed, _ = job.report(name, params)
    return kind.from_json({**json.loads(answer), "ok": ok, "printed": printed})
