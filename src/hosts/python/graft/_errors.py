"""What graft raises and warns with."""

from __future__ import annotations

from . import _library


class Error(Exception):
    """A step failed. Also the base of graft's other errors."""


class DeclinedError(Error):
    """A step does not apply to the graph."""


class UsageError(Error, ValueError):
    """An unknown step or name, or a wrong or missing parameter."""


class InputError(Error, ValueError):
    """A graph or a rule file is not what it should be."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class LimitError(Error):
    """The time or the memory limit was reached."""


class RewriteWarning(UserWarning):
    """The rewrite was done, but something about it needs a look."""


def error_for(status: int, message: str) -> Exception:
    kinds: dict[int, type[Exception]] = {
        _library.DECLINED: DeclinedError,
        _library.USAGE: UsageError,
        _library.BAD_INPUT: InputError,
        _library.IO: FileError,
        _library.NO_MEMORY: MemoryError,
        _library.LIMIT: LimitError,
    }
    return kinds.get(status, Error)(message)
