"""One rewrite or report. It has an engine of its own, so that threads share nothing."""

from __future__ import annotations

import ctypes
import enum
import json
import logging
import os
import sys
import threading
import warnings
from ctypes import byref, c_bool, c_char_p, c_void_p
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
    explain: bool = False
    fail_on_warning: bool = False
    force: bool = False
    verify: bool = True


Path = Union[str, "os.PathLike[str]"]
Step = Union[Path, Lua]


def c_string(text: Path) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a NUL")
    return encoded


def c_strings(texts: str | Iterable[str]) -> ctypes.Array[c_char_p]:
    """A list that ends in NULL."""
    encoded = [c_string(text) for text in ([texts] if isinstance(texts, str) else texts)]
    return (c_char_p * (len(encoded) + 1))(*encoded)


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


def _c_params(params: Mapping[str, object]) -> ctypes.Array[c_char_p]:
    return c_strings(f"{key}={_spell(value)}" for key, value in params.items() if value is not None)


def _c_step(step: Step) -> _library.Step:
    if isinstance(step, Lua):
        source = step.source.encode()
        return _library.Step(c_string(step.name), source, len(source))
    if not isinstance(step, (str, os.PathLike)):
        raise TypeError(f"a step is a name, a path or graft.Lua(text), not {type(step).__name__}")
    return _library.Step(c_string(step), None, 0)


def _c_steps(steps: Sequence[Step]) -> ctypes.Array[_library.Step]:
    if not steps:
        raise UsageError("name at least one step")
    return (_library.Step * len(steps))(*map(_c_step, steps))


def warn_caller(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RewriteWarning, stacklevel=level)


class Job:
    """Use it in a `with` statement: plan, load, run, then save; or load, then report."""

    def __init__(self, options: Options | None) -> None:
        self._options = options or Options()
        self._engine, self._plan = c_void_p(), c_void_p()
        self.documents: list[c_void_p] = []
        self._borrowed: list[object] = []
        self._owned: list[tuple[Any, c_void_p]] = []
        self._in_use = threading.Lock()  # After Ctrl-C, a worker may still be on its way out.
        heard: list[tuple[int, bytes]] = []
        self._heard = heard
        self._listener = _library.DiagnosticCallback(
            lambda _, diagnostic: heard.append((diagnostic[0].severity, diagnostic[0].message))
        )

    def __enter__(self) -> Job:
        flags = _library.TRUST if self._options.trust else 0
        flags |= _library.FAIL_ON_WARNING if self._options.fail_on_warning else 0
        flags |= 0 if self._options.verify else _library.NO_VERIFY
        if library.graft_engine_new(byref(self._engine), flags) != _library.OK:
            raise MemoryError
        library.graft_on_diagnostic(self._engine, self._listener, None)
        try:
            self._configure()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._in_use:
            engine, self._engine = self._engine, c_void_p()
            for free, handle in reversed(self._owned):
                free(handle)
            library.graft_engine_free(engine)
            self._borrowed.clear()

    @property
    def document(self) -> c_void_p:
        """The one that was loaded last."""
        return self.documents[-1]

    def keep_alive(self, borrowed: object) -> None:
        self._borrowed.append(borrowed)

    def free_at_exit(self, free: Any, handle: c_void_p) -> None:
        self._owned.append((free, handle))

    def plan(self, steps: Sequence[Step], params: Mapping[str, object]) -> None:
        self._make_plan(self._plan, steps, params)

    def load_bytes(self, data: bytes, name: str = "the graph") -> None:
        self.keep_alive(data)
        self._load(library.graft_load_borrowed, data, len(data), c_string(name))

    def load_file(self, source: Path) -> None:
        self._load(library.graft_load, c_string(source))

    def join(self, connections: Iterable[str], signatures: Iterable[str]) -> None:
        """Adds the document that chains all the others."""
        parts, joined = (c_void_p * len(self.documents))(*self.documents), c_void_p()
        self.documents.append(joined)
        self.free_at_exit(library.graft_document_free, joined)
        lists = c_strings(connections), c_strings(signatures)
        self.call(library.graft_join, byref(joined), parts, len(parts), *lists)

    def set_destination(self, destination: Path) -> None:
        self._check(library.graft_set_destination(self.document, c_string(destination)))

    def keep(self, names: str | Iterable[str]) -> None:
        for name in [names] if isinstance(names, str) else names:
            self._check(library.graft_keep(self.document, c_string(name)))

    def run(self) -> None:
        flags = _library.EXPLAIN if self._options.explain else 0
        self.call(library.graft_plan_run, self._plan, self.document, flags)
        if self._options.explain:
            explanation = self.take_bytes(library.graft_plan_summary, self._plan, 0)
            print(explanation.decode(errors="replace"), end="", file=sys.stderr)

    def run_aside(self, step: Step, params: Mapping[str, object]) -> None:
        """Runs a step of the package's own, which the summary leaves out."""
        plan = c_void_p()
        self._make_plan(plan, [step], params)
        self.call(library.graft_plan_run, plan, self.document, 0)

    def summary(self) -> dict[str, Any]:
        text = self.take_bytes(library.graft_plan_summary, self._plan, _library.JSON)
        return dict(json.loads(text))

    def save_bytes(self) -> bytes:
        same_format = library.graft_document_format(self.document)
        return self.take_bytes(library.graft_save_buffer, self.document, same_format)

    def save_file(self, destination: Path) -> None:
        save = library.graft_force_save if self._options.force else library.graft_save
        self.call(save, self.document, c_string(destination))

    def report(self, name: str, params: Mapping[str, object], flags: int = 0) -> tuple[str, bool]:
        """The report on all that was loaded, and whether the command would exit with 0."""
        documents = (c_void_p * len(self.documents))(*self.documents)
        is_negative = c_bool()
        request = name.encode(), documents, len(documents), _c_params(params), flags
        answer = self.take_bytes(library.graft_report, byref(is_negative), self._engine, *request)
        return answer.decode(errors="replace"), not is_negative.value

    def verify(self, steps: Sequence[Step], folder: Path | None) -> tuple[str, bool]:
        """The JSON of `graft verify`, and whether no rule fails."""
        has_failed = c_bool()
        request = _c_steps(steps), len(steps), folder and c_string(folder), _library.JSON
        answer = self.take_bytes(library.graft_verify, byref(has_failed), self._engine, *request)
        return answer.decode(errors="replace"), not has_failed.value

    def write_file(self, path: Path, data: bytes) -> None:
        self._check(library.graft_write_file(self._engine, c_string(path), data, len(data)))

    def mute(self) -> None:
        """Drops the warnings and notes from here on."""
        library.graft_on_diagnostic(self._engine, _library.DiagnosticCallback(), None)

    def take_bytes(self, function: Any, *arguments: object) -> bytes:
        result = _library.Bytes()
        try:
            self.call(function, byref(result), *arguments)
            return result.copy()
        finally:
            with self._in_use:
                library.graft_buffer_free(self._engine, byref(result))

    def call(self, function: Any, *arguments: object) -> None:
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

    def _load(self, function: Any, *arguments: object) -> None:
        self.documents.append(c_void_p())
        self.free_at_exit(library.graft_document_free, self.document)
        self._check(function(byref(self.document), self._engine, *arguments))

    def _make_plan(
        self, plan: c_void_p, steps: Sequence[Step], params: Mapping[str, object]
    ) -> None:
        request = _c_steps(steps), len(steps), _c_params(params)
        self.free_at_exit(library.graft_plan_free, plan)
        self.call(library.graft_plan_new, byref(plan), self._engine, *request)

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
            self.call(library.graft_load_ops, self._engine, c_string(path))

    def _check(self, status: int) -> None:
        heard, self._heard[:] = self._heard[:], []
        for severity, message in heard:
            if severity == _library.WARNING:
                warn_caller(message.decode(errors="replace"))
            else:
                logging.getLogger("graft").info("%s", message.decode(errors="replace"))
        if status != _library.OK:
            raise error_for(status, library.graft_error(self._engine).decode(errors="replace"))
