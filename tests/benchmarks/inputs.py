"""Benchmark slides, built once from the real data and kept outside the project."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

SHARED = Path(os.environ.get("MIL_VIEWER_TEST_DATA", Path(__file__).parents[3] / "shared"))
WORK = Path(os.environ.get("MIL_VIEWER_BENCHMARKS", Path(tempfile.gettempdir()) / "mil-benchmarks"))
SKIN = SHARED / "data" / "slides" / "CMU-1-Small-Region.svs"


def _built(kind, name):
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        partial = WORK / f"partial-{name}"
        subprocess.check_call([sys.executable, SHARED / "tools" / "make_slides.py", kind, partial])
        partial.rename(path)
    return path


def giant():
    return _built("giant", "giant.svs")


def cohort():
    return _built("cohort", "cohort")


@contextmanager
def empty_caches():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIL_VIEWER_HOME"] = folder
        yield Path(folder)


def mil_viewer(*arguments):
    command = [sys.executable, "-m", "mil_viewer", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def cohort_features(encoder="resnet50-trunc"):
    folder = WORK / f"features-{encoder}"
    if len(list(folder.glob("*.h5"))) < 500:
        options = ("--encoder", encoder, "--patch-um", 93.3, "--patch-px", 96)
        mil_viewer("extract", cohort() / "slides", "--out", folder, *options)
    return folder
