"""A drawing of a graph, which Graphviz lays out when it is shown or saved."""

from __future__ import annotations

import pathlib
import subprocess
from dataclasses import dataclass, field

from ._errors import Error, LimitError, UsageError
from ._job import Job, Path

_RENDERED_FORMATS = ("svg", "png", "pdf")


@dataclass(frozen=True)
class Picture:
    """A notebook displays it. `dot` is its source, which needs no Graphviz."""

    dot: str = field(repr=False)
    time_limit: float = 60  # In seconds, and 0 for none.

    def render(self, format: str = "svg") -> bytes:
        """The picture as "svg", "png" or "pdf", or its source as "dot" or "gv"."""
        if format in ("dot", "gv"):
            return self.dot.encode()
        if format not in _RENDERED_FORMATS:
            raise UsageError(f"a picture is svg, png, pdf, dot or gv, not {format!r}")
        try:
            return subprocess.run(
                ["dot", f"-T{format}"],
                input=self.dot.encode(),
                capture_output=True,
                check=True,
                timeout=self.time_limit or None,
            ).stdout
        except FileNotFoundError:
            raise UsageError("a picture needs Graphviz's 'dot', which is not installed") from None
        except subprocess.TimeoutExpired:
            raise LimitError("Graphviz took too long; node= and collapse= draw less") from None
        except subprocess.CalledProcessError as error:
            raise Error(f"Graphviz failed: {error.stderr.decode(errors='replace')}") from None

    def save(self, path: Path) -> None:
        """Writes the format that the name ends in."""
        data = self.render(pathlib.Path(path).suffix[1:].lower())
        with Job(None) as job:
            job.write_file(path, data)

    def _repr_svg_(self) -> str:
        return self.render().decode()
