"""Runs a program several times, and gives its median time and its peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("GRAFT_BUILD", ROOT / "build"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TENSORFLOW = os.environ.get("TF_PYTHON", CACHE / "graft/tensorflow/bin/python")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    status: int
    output: str
    errors: str

    def __str__(self):
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def run_once(command, stdin=os.devnull, stdout=None):
    """A child starts with its parent's peak memory, so the small GNU time stands between."""
    with tempfile.TemporaryDirectory() as folder:
        memory, output, errors = (Path(folder, name) for name in ("memory", "output", "errors"))
        words = ["/usr/bin/time", "-qf", "%M", "-o", memory, *map(str, command)]
        with open(stdin, "rb") as source, open(stdout or output, "wb") as target:
            with open(errors, "wb") as log:
                start = time.perf_counter()
                child = subprocess.Popen(words, stdin=source, stdout=target, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        return Run(
            seconds,
            usage.ru_utime + usage.ru_stime,
            int(memory.read_text()) * 1024 / 1e6,
            child.returncode,
            "" if stdout else output.read_text(errors="replace"),
            errors.read_text(errors="replace"),
        )


def median(runs):
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


def succeed(run):
    if run.status != 0:
        sys.exit(f"a measured program ended with {run.status}:\n{run.errors[-2000:]}")
    return run


def program(*command, runs=5, **streams):
    return median([succeed(run_once(command, **streams)) for _ in range(runs)])


def graft(*words, runs=5):
    return program(BUILD / "graft", *words, runs=runs)


def in_tensorflow(job, *arguments):
    """Runs a job of peers.py. Its time is the job's own, without the import of TensorFlow."""
    run = program(TENSORFLOW, "-B", HERE / "peers.py", job, *arguments, runs=1)
    *lines, seconds = run.output.splitlines()
    return run._replace(seconds=float(seconds), output=lines[-1] if lines else "")
