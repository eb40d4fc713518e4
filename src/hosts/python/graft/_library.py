"""The C library, as graft.h declares it. ctypes releases the GIL during each call."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

OK, DECLINED, FAILED, USAGE, BAD_INPUT, IO, NO_MEMORY, LIMIT, CANCELLED = range(9)
TRUST, FAIL_ON_WARNING, NO_VERIFY = 1, 4, 8
WARNING = 0
EXPLAIN, JSON = 1, 2
ATTR_TENSOR = 6


class Bytes(ctypes.Structure):
    """graft_str and graft_buffer."""

    _fields_ = (("data", c_void_p), ("size", c_size_t))

    def copy(self) -> bytes:
        return ctypes.string_at(self.data, self.size) if self.size else b""


class Text(ctypes.Structure):
    """A graft_str that keeps its bytes alive."""

    _fields_ = (("data", c_char_p), ("size", c_size_t))


class Step(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("source", c_char_p), ("source_size", c_size_t))


class Diagnostic(ctypes.Structure):
    _fields_ = (("severity", c_int), ("message", c_char_p))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_char_p),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("data", c_void_p),
        ("count", c_size_t),
    )


class Attr(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("boolean", c_bool),
        ("string", Bytes),
        ("integer", c_int64),
        ("number", c_double),
        ("dtype", c_char_p),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("tensor", Tensor),
        ("items", c_void_p),
        ("item_count", c_size_t),
    )


class Input(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", Tensor), ("text", c_char_p))


class Output(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", Tensor))


class EvalOptions(ctypes.Structure):
    _fields_ = (
        ("signature", c_char_p),
        ("inputs", POINTER(Input)),
        ("input_count", c_size_t),
        ("fetches", POINTER(c_char_p)),
        ("seed", ctypes.c_uint64),
        ("has_tolerance", c_bool),
        ("tolerance", c_double),
        ("folder", c_char_p),
    )


DiagnosticCallback = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Diagnostic))

_Handle = c_void_p
_Result = POINTER(c_void_p)

# Each function's result, then its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "graft_version": (c_char_p,),
    "graft_engine_new": (c_int, _Result, c_uint),
    "graft_engine_free": (None, _Handle),
    "graft_error": (c_char_p, _Handle),
    "graft_buffer_free": (None, _Handle, POINTER(Bytes)),
    "graft_set_time_limit": (None, _Handle, c_double),
    "graft_set_memory_limit": (None, _Handle, c_size_t),
    "graft_cancel": (None, _Handle),
    "graft_on_diagnostic": (None, _Handle, DiagnosticCallback, c_void_p),
    "graft_load_ops": (c_int, _Handle, c_char_p),
    "graft_load": (c_int, _Result, _Handle, c_char_p),
    "graft_load_borrowed": (c_int, _Result, _Handle, c_char_p, c_size_t, c_char_p),
    "graft_join": (
        c_int,
        _Result,
        POINTER(_Handle),
        c_size_t,
        POINTER(c_char_p),
        POINTER(c_char_p),
    ),
    "graft_document_free": (None, _Handle),
    "graft_document_format": (c_int, _Handle),
    "graft_set_destination": (c_int, _Handle, c_char_p),
    "graft_destination_is_plain": (c_bool, _Handle),
    "graft_keep": (c_int, _Handle, c_char_p),
    "graft_save": (c_int, _Handle, c_char_p),
    "graft_force_save": (c_int, _Handle, c_char_p),
    "graft_save_buffer": (c_int, POINTER(Bytes), _Handle, c_int),
    "graft_plan_new": (c_int, _Result, _Handle, POINTER(Step), c_size_t, POINTER(c_char_p)),
    "graft_plan_free": (None, _Handle),
    "graft_plan_run": (c_int, _Handle, _Handle, c_uint),
    "graft_plan_summary": (c_int, POINTER(Bytes), _Handle, c_uint),
    "graft_report": (
        c_int,
        POINTER(Bytes),
        POINTER(c_bool),
        _Handle,
        c_char_p,
        POINTER(_Handle),
        c_size_t,
        POINTER(c_char_p),
        c_uint,
    ),
    "graft_eval": (c_int, _Result, _Handle, POINTER(EvalOptions)),
    "graft_outputs_item": (POINTER(Output), _Handle, c_size_t),
    "graft_outputs_free": (None, _Handle),
    "graft_compare": (
        c_int,
        POINTER(Bytes),
        POINTER(c_bool),
        _Handle,
        _Handle,
        POINTER(EvalOptions),
        c_uint,
    ),
    "graft_verify": (
        c_int,
        POINTER(Bytes),
        POINTER(c_bool),
        _Handle,
        POINTER(Step),
        c_size_t,
        c_char_p,
        c_uint,
    ),
    "graft_write_file": (c_int, _Handle, c_char_p, c_char_p, c_size_t),
    "graft_document_graph": (_Handle, _Handle, c_size_t),
    "graft_graph_main": (_Handle, _Handle),
    "graft_body_node": (_Handle, _Handle, c_char_p),
    "graft_body_next_node": (_Handle, _Handle, c_char_p, POINTER(c_size_t)),
    "graft_node_name": (Bytes, _Handle),
    "graft_node_attr": (c_int, POINTER(POINTER(Attr)), _Handle, c_char_p),
    "graft_node_set_attr_borrowed": (c_int, _Handle, POINTER(Attr)),
    "graft_attr_free": (None, POINTER(Attr)),
}


def _load() -> ctypes.CDLL:
    path = os.environ.get("GRAFT_LIBRARY") or str(Path(__file__).with_name("libgraft.so"))
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"cannot load graft's C library: {error}") from error
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()
