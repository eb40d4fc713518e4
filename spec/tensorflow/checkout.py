"""Where this checkout and its build are, and how a test runs the graft command."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GRAFT = Path(os.environ.get("GRAFT", ROOT / "build/graft")).resolve()
BUILD = GRAFT.parent


def python_package():
    """This checkout's `graft` module, on the library of its build."""
    os.environ["GRAFT_LIBRARY"] = str(BUILD / "libgraft.so")
    sys.path.insert(0, str(ROOT / "src/hosts/python"))
    return importlib.import_module("graft")


def graft(*words, status=0, cwd=None):
    """Gives the finished process. Fails unless it ends with `status`; None takes any."""
    command = [GRAFT, *map(str, words)]
    done = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, check=False, timeout=600
    )
    assert status in (None, done.returncode), done.stderr + done.stdout
    return done


def report(*words, status=0):
    """What the command says with --json."""
    return json.loads(graft(*words, "--json", status=status).stdout)
