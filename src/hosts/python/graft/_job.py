"""One rewrite. It has an engine of its own, so that threads share nothing."""

from __future__ import annotations

import ctypes
import enum
import json
import logging
import os
import sys
import threading
import warnings
from ctypes import byref, c_char_p, c_void_p
from dataclasses import dataclass
from typing import Any, Iterable, Mapping, Sequence, Union

from . import _library
from ._errors import RewriteWarning, UsageError, error_for
from ._library import library


@dataclass(frozen=True)
class Lua:
    """A step that is the text of a rule file. `name` is what messages call it."""

    source: str
    name: str = "rules.lua"


@dataclass(frozen=True)
class Options:
    """How steps run. Each field is the command's option of that name."""

    ops: Path | Sequence[Path] = ()
    trust: bool = False
    time_limit: float | None = None
    memory_limit: float | None = None


Path = Union[str, "os.PathLike[str]"]
Step = Union[Path, Lua]


def _c_string(text: Path) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a NUL")
    return encoded


def _spell(value: object) -> str:
    """A parameter's value as it would follow `-D key=`."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, (list, tuple)):
        items = [_spell(item) for item in value]
        if any("," in item for item in items):
            raise UsageError(f"a list's items cannot hold commas: {value!r}")
        return ",".join(items)
    return str(value)


def _c_step(step: Step) -> _library.Step:
    if isinstance(step, Lua):
        source = step.source.encode()
        return _library.Step(_c_string(step.name), source, len(source))
    if not isinstance(step, (str, os.PathLike)):
        raise TypeError(f"a step is a name, a path or graft.Lua(text), not {type(step).__name__}")
    return _library.Step(_c_string(step), None, 0)


def warn_caller(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RewriteWarning, stacklevel=level)


class Job:
    """Use it in a `with` statement: plan, load, run, then save."""

    def __init__(self, options: Options | None) -> None:
        self._options = options or Options()
        self._engine, self._plan, self._document = c_void_p(), c_void_p(), c_void_p()
        self._in_use = threading.Lock()  # After Ctrl-C, a worker may still be on its way out.
        self._input = b""
        heard: list[tuple[int, bytes]] = []
        self._heard = heard
        self._listener = _library.DiagnosticCallback(
            lambda _, diagnostic: heard.append((diagnostic[0].severity, diagnostic[0].message))
        )

    def __enter__(self) -> Job:
        flags = _library.TRUST if self._options.trust else 0
        if library.graft_engine_new(byref(self._engine), flags) != _library.OK:
            raise MemoryError
        library.graft_on_diagnostic(self._engine, self._listener, None)
        return self

    def __exit__(self, *_: object) -> None:
        with self._in_use:
            engine, self._engine = self._engine, c_void_p()
            library.graft_plan_free(self._plan)
            library.graft_document_free(self._document)
            library.graft_engine_free(engine)

    def plan(self, steps: Sequence[Step], params: Mapping[str, object]) -> None:
        if not steps:
            raise UsageError("name at least one step")
        self._configure()
        c_steps = (_library.Step * len(steps))(*map(_c_step, steps))
        settings = [_c_string(f"{k}={_spell(v)}") for k, v in params.items() if v is not None]
        c_params = (c_char_p * (len(settings) + 1))(*settings)
        self._call_long(
            library.graft_plan_new, byref(self._plan), self._engine, c_steps, len(steps), c_params
        )

    def load_bytes(self, data: bytes) -> None:
        self._input = data
        self._check(
            library.graft_load_borrowed(
                byref(self._document), self._engine, data, len(data), b"the graph"
            )
        )

    def load_file(self, source: Path, destination: Path) -> None:
        self._check(library.graft_load(byref(self._document), self._engine, _c_string(source)))
        self._check(library.graft_set_destination(self._document, _c_string(destination)))

    def run(self, keep: str | Iterable[str]) -> None:
        for name in [keep] if isinstance(keep, str) else keep:
            self._check(library.graft_keep(self._document, _c_string(name)))
        self._call_long(library.graft_plan_run, self._plan, self._document, 0)

    def summary(self) -> dict[str, Any]:
        text = self._take_bytes(library.graft_plan_summary, self._plan, _library.JSON)
        return dict(json.loads(text))

    def save_bytes(self) -> bytes:
        same_format = library.graft_document_format(self._document)
        return self._take_bytes(library.graft_save_buffer, self._document, same_format)

    def save_file(self, destination: Path) -> None:
        self._call_long(library.graft_save, self._document, _c_string(destination))

    def _configure(self) -> None:
        seconds, mebibytes = self._options.time_limit, self._options.memory_limit
        if not all(0 <= (limit or 0) <= 1e12 for limit in (seconds, mebibytes)):
            raise UsageError("a limit is a number from 0 to 1e12")
        if seconds is not None:
            library.graft_set_time_limit(self._engine, seconds)
        if mebibytes is not None:
            library.graft_set_memory_limit(self._engine, int(mebibytes * 2**20) + (mebibytes > 0))
        ops = self._options.ops
        for path in [ops] if isinstance(ops, (str, os.PathLike)) else ops:
            self._call_long(library.graft_load_ops, self._engine, _c_string(path))

    def _take_bytes(self, function: Any, *arguments: object) -> bytes:
        result = _library.Bytes()
        try:
            self._check(function(byref(result), *arguments))
            return ctypes.string_at(result.data, result.size) if result.size else b""
        finally:
            library.graft_buffer_free(self._engine, byref(result))

    def _call_long(self, function: Any, *arguments: object) -> None:
        """Python sees Ctrl-C only on its main thread and outside C, so that thread just waits."""
        if threading.current_thread() is not threading.main_thread():
            self._check(function(*arguments))
            return
        statuses = []

        def work() -> None:
            with self._in_use:
                if self._engine:
                    statuses.append(function(*arguments))

        worker = threading.Thread(target=work, name="graft", daemon=True)
        try:
            worker.start()
            while worker.is_alive():
                worker.join(0.05)  # A wait without an end can miss the signal.
        except BaseException:
            library.graft_cancel(self._engine)
            raise
        self._check(statuses[0])

    def _check(self, status: int) -> None:
        heard, self._heard[:] = self._heard[:], []
        for severity, message in heard:
            if severity == _library.WARNING:
                warn_caller(message.decode(errors="replace"))
            else:
                logging.getLogger("graft").info("%s", message.decode(errors="replace"))
        if status != _library.OK:
            raise error_for(status, library.graft_error(self._engine).decode(errors="replace"))
