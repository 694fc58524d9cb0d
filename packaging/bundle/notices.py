"""The licences of all that a bundle holds, gathered from where each file came from."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

PREFACE = """MIL Viewer is built with the software below, each part under its own licence.
Qt, PySide and OpenSlide are under the LGPL. They are separate files in this folder, which you may
replace with your own builds; their sources are at the addresses given."""
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def write_notices(path: Path, sources: Iterable[str]) -> None:
    bundled = {os.path.realpath(each) for each in sources if each}
    python = Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt")
    sections = [PREFACE, f"Python {sys.version}\n\n{_text(next(filter(Path.exists, python)))}"]
    sections += [*_of_packages(bundled), *_of_system_libraries(bundled)]
    path.write_text(f"\n\n{'=' * 100}\n".join(sections), "utf-8")


def _of_packages(bundled: set[str]) -> Iterator[str]:
    for package in sorted(distributions(), key=lambda each: each.name.casefold()):
        files = package.files or []
        if any(os.path.realpath(file.locate()) in bundled for file in files):
            texts = (
                _text(Path(file.locate()))
                for file in files
                if LICENCE_FILE.search(str(file)) and file.suffix not in (".py", ".pyc", ".pyi")
            )
            yield "\n\n".join([_heading(package), *dict.fromkeys(texts)])


def _heading(package: Distribution) -> str:
    fields = ("License-Expression", "License", "Home-page", "Project-URL", "Classifier")
    said = (value for field in fields for value in package.metadata.get_all(field, []))
    kept = (each for each in said if "::" not in each or each.startswith("License"))
    return "\n".join([f"{package.name} {package.version}", *kept])


def _of_system_libraries(bundled: set[str]) -> Iterator[str]:
    """Only Linux bundles take libraries from the system. Debian and its kin keep their licences."""
    names = [f"*/{Path(each).name}" for each in bundled if each.startswith(("/usr/lib/", "/lib/"))]
    if not (libraries := [name for name in names if ".so" in name]):
        return
    if shutil.which("dpkg-query") is None:
        sys.exit("Build the Linux bundle on Debian or Ubuntu, where its licences can be gathered.")
    found = subprocess.run(["dpkg-query", "-S", *libraries], capture_output=True, text=True).stdout
    for package in sorted({line.partition(":")[0] for line in found.splitlines()}):
        yield f"{package}\n\n{_text(Path('/usr/share/doc', package, 'copyright'))}"
    for name in ("LGPL-2.1", "LGPL-3", "GPL-3", "Apache-2.0"):  # Which those refer to.
        yield _text(Path("/usr/share/common-licenses", name))


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace")
