"""The wheel holds all that the program needs, away from the checkout."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
from samples import read_csv

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("mil_viewer", "resources"):
        shutil.copytree(ROOT / name, folder / "source" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "source")
    pip, alone = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-index"]
    build = ["wheel", *alone, "--no-build-isolation", "-w", folder, folder / "source"]
    subprocess.check_call([*pip, *build])
    subprocess.check_call([*pip, "install", *alone, "-t", folder / "site", *folder.glob("*.whl")])
    shutil.rmtree(folder / "source")

    def run(*arguments):
        # -S passes over the editable install, which would supply whatever the wheel lacked.
        paths = os.pathsep.join([str(folder / "site"), *site.getsitepackages()])
        command = [sys.executable, "-S", "-m", "mil_viewer", *arguments]
        subprocess.check_call(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths})

    run.package = folder / "site" / "mil_viewer"
    return run


def test_the_wheel_has_every_file_and_runs_the_demo(installed, tmp_path):
    def files(folder):
        found = (path for path in folder.rglob("*.*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in found}

    assert files(ROOT / "mil_viewer") <= files(installed.package)
    assert files(ROOT / "resources") == files(installed.package / "resources")
    installed("demo", "--snapshot", tmp_path / "demo.png")
    assert (tmp_path / "demo.png").stat().st_size > 500_000


def test_the_wheel_analyses_a_real_slide(installed, data, tmp_path):
    installed("predict", data / "slides" / "CMU-1-Small-Region.svs", "--out", tmp_path)
    (row,) = read_csv(tmp_path / "predictions.csv")
    assert row["status"] == "ok" and int(row["patches"]) > 50
