"""Builds the wheel for pip. It needs CMake and graft's C dependencies, but no Python package."""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent / "graft"
ROOT = PACKAGE.parents[3]
SOURCES = ("CMakeLists.txt", "README.md", "pyproject.toml", "cmake", "lua", "proto", "rules", "src")


def _version() -> str:
    return str(re.findall(r'#define GRAFT_VERSION "(.*)"', (ROOT / "src/graft.h").read_text())[0])


def _metadata() -> bytes:
    return (
        f"Metadata-Version: 2.1\nName: graft\nVersion: {_version()}\n"
        "Summary: Rewrites TensorFlow graphs without TensorFlow\nRequires-Python: >=3.8\n"
    ).encode()


def _build_libraries(folder: Path) -> Path:
    build, prefix = folder / "build", folder / "prefix"
    jobs = str(os.cpu_count() or 1)
    for arguments in (
        ["-S", ROOT, "-B", build, "-DGRAFT_WHEEL=ON", "-DGRAFT_INSTALL=OFF"],
        ["--build", build, "-j", jobs, "--target", "graft_shared", "graft_grappler"],
        ["--install", build, "--prefix", prefix, "--strip"],
    ):
        subprocess.run(["cmake", *map(str, arguments)], check=True)
    return prefix


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    lines = []
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        lines.append(f"{name},sha256={digest},{len(data)}\n")
    return "".join([*lines, f"{own_name},,\n"]).encode()


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    info = Path(metadata_directory, f"graft-{_version()}.dist-info")
    info.mkdir()
    (info / "METADATA").write_bytes(_metadata())
    return info.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        built = _build_libraries(Path(folder))
        paths = [
            *PACKAGE.glob("*.py"),
            *PACKAGE.glob("*.lua"),
            PACKAGE / "py.typed",
            *built.iterdir(),
        ]
        files = {f"graft/{path.name}": path.read_bytes() for path in sorted(paths)}
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"graft-{_version()}.dist-info"
    files[f"{info}/METADATA"] = _metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: graft\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")

    wheel_name = f"graft-{_version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name in sorted(files, key=lambda name: (name.startswith(info), name)):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return wheel_name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    top = f"graft-{_version()}"
    with tempfile.TemporaryDirectory() as folder:
        info = Path(folder, "PKG-INFO")
        info.write_bytes(_metadata())
        with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
            for path in [info, *(ROOT / name for name in SOURCES if (ROOT / name).exists())]:
                archive.add(path, f"{top}/{path.name}")
    return f"{top}.tar.gz"
