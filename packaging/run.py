#!/usr/bin/env python3
"""Set MIL Viewer up in .venv, then run it.

    python3 packaging/run.py demo        open the demo; with no display, write its snapshot
    python3 packaging/run.py test        run ruff, mypy, import-linter and pytest
    python3 packaging/run.py bundle      build the desktop bundle in dist/
    python3 packaging/run.py libraries   only install Qt's system libraries, on Linux and as root
    python3 packaging/run.py ARGS...     run any other `mil-viewer` command

This file must parse on old Pythons too, so that it can say that they are too old.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)
# Each library, with its Debian and Fedora package.
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
X11_LIBRARIES = {
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}
CHECKS = (
    ("-m", "ruff", "check", "."),
    ("-m", "ruff", "format", "--check", "."),
    ("-m", "mypy"),
    ("-c", "from importlinter.cli import lint_imports_command as lint; lint()"),
    ("-m", "pytest"),
)


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def run(*command: object, failure: str) -> None:
    if subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(failure)


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def provide_system_libraries(libraries: dict[str, tuple[str, str]]) -> None:
    missing = [packages for library, packages in libraries.items() if not can_load(library)]
    if not missing:
        return
    debian, fedora = (sorted(set(names)) for names in zip(*missing))  # noqa: B905
    if not shutil.which("apt-get"):
        sys.exit(f"Qt needs system libraries. On Fedora: sudo dnf install {' '.join(fedora)}")
    install = ["apt-get", "install", "-y", "--no-install-recommends", *debian]
    if os.geteuid() != 0:
        sys.exit(f"Qt needs system libraries. Run: sudo apt-get update && sudo {' '.join(install)}")
    say(f"Installing system libraries for Qt: {' '.join(debian)}")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    subprocess.call(["apt-get", "update"])  # One broken source need not stop the install.
    run(*install, failure="apt-get could not install the libraries that Qt needs.")


def download_size() -> str:
    has_cuda_build = sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64")
    return "about 3.5 GB, mostly PyTorch's GPU libraries" if has_cuda_build else "about 500 MB"


def install(extras: str) -> None:
    """Install the package, unless this same pyproject.toml has been installed already."""
    stamp = VENV / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not PYTHON.exists() or subprocess.call([str(PYTHON), "-c", "import pip"]):
        say(f"Creating {VENV}. The download is {download_size()}, and happens once.")
        failure = "Python cannot create a venv. On Debian or Ubuntu: sudo apt install python3-venv"
        run(sys.executable, "-m", "venv", "--clear", VENV, failure=failure)
    say("Installing MIL Viewer")
    failure = "The install failed, for the reason above. Run this again to resume it."
    run(PYTHON, "-m", "pip", "install", "--editable", f".{extras}", failure=failure)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__.rsplit("\n\n", 1)[0])
        return 0
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"MIL Viewer needs Python 3.11 or later, and this is {platform.python_version()}.")
    job = arguments[0] if arguments else ""
    if sys.platform == "linux":
        has_x11 = job in ("bundle", "libraries") or (os.environ.get("DISPLAY") and job != "test")
        provide_system_libraries({**QT_LIBRARIES, **(X11_LIBRARIES if has_x11 else {})})
    if job == "libraries":
        return 0
    install({"test": "[dev]", "bundle": "[bundle]"}.get(job, ""))
    if job == "bundle":
        return subprocess.call([str(PYTHON), str(ROOT / "packaging" / "bundle" / "build.py")])
    if job != "test":
        return subprocess.call([str(PYTHON), "-m", "mil_viewer", *arguments])
    *static_checks, tests = CHECKS
    commands = [*static_checks, (*tests, *arguments[1:])]
    return max(abs(subprocess.call([str(PYTHON), *command], cwd=ROOT)) for command in commands)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
