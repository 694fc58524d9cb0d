import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from samples import read_csv, texture, write_tiff

from mil_viewer import analyze


def modules_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mil_viewer", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_info_load_neither_torch_nor_qt(node):
    for arguments in (["--help"], ["info", node]):
        loaded = modules_loaded_by(*arguments)
        assert "typer" in loaded and not loaded & {"torch", "PySide6"}


def test_a_snapshot_of_an_analysed_slide_needs_no_torch(node, demo_model, tmp_path):
    analyze(node, demo_model)
    loaded = modules_loaded_by("snapshot", node, "--model", "demo", "--out", tmp_path / "out.png")
    assert "PySide6.QtGui" in loaded and "torch" not in loaded


def test_info_as_json(cli, node):
    status, out, _ = cli("info", node, "--json")
    facts = json.loads(out)
    assert (status, facts["width"], facts["height"], facts["mpp"]) == (0, 3072, 2048, 0.5)
    assert facts["bounds"] == [0, 0, 3072, 2048] and facts["levels"][1]["downsample"] == 2


def test_predict_writes_what_the_api_returns(cli, node, demo_model, tmp_path, home):
    assert cli("predict", node, "--model", "demo", "--out", tmp_path)[0] == 0
    shutil.rmtree(home / "cache")
    result = analyze(node, demo_model)
    (row,) = read_csv(tmp_path / "predictions.csv")
    assert (row["slide_id"], row["status"], row["prediction"]) == ("node", "ok", "carcinoma")
    assert float(row["probability_carcinoma"]) == result.probabilities[1]
    patches = read_csv(tmp_path / "node" / "patches.csv")
    assert [[int(each["x"]), int(each["y"])] for each in patches] == result.patches.coords.tolist()
    assert sum(float(each["attention"]) for each in patches) == pytest.approx(1)
    shapley = [float(each["shapley_granuloma"]) for each in patches]
    assert shapley == pytest.approx(result.shapley[:, 2], rel=1e-7)


def test_a_bad_slide_does_not_stop_the_rest(cli, node, healthy_node, tmp_path):
    folder = tmp_path / "slides [1]"
    for name, source in (("a/same.tiff", node), ("b/same.tiff", healthy_node)):
        (folder / name).parent.mkdir(parents=True)
        shutil.copy(source, folder / name)
    (folder / "0.svs").write_text("not a slide")
    write_tiff(folder / "unscaled.tif", texture(300, 300), mpp=None)
    status, out, err = cli("predict", folder, "--model", "demo", "--out", tmp_path / "out")
    rows = read_csv(tmp_path / "out" / "predictions.csv")
    assert {row["slide_id"]: row["prediction"] or row["status"] for row in rows} == {
        "0": "failed",
        "unscaled": "failed",
        "a/same": "carcinoma",
        "b/same": "normal",
    }
    assert (status, out) == (1, "") and "--mpp" in err and "0.svs cannot be opened" in err


@pytest.mark.parametrize(("suffix", "kind"), [("png", "PNG"), ("JPG", "JPEG"), ("tif", "TIFF")])
def test_a_snapshot_shows_the_region_asked_for(qapp, cli, tmp_path, suffix, kind):
    pixels, out = texture(1500, 1200), tmp_path / f"out.{suffix}"
    path = write_tiff(tmp_path / "slide.tif", pixels, mpp=None, downsamples=(1, 4))
    options = ("--layer", "none", "--region", 300, 400, 1000, 700, "--width", 1000)
    assert cli("snapshot", path, "--out", out, *options)[0] == 0
    with Image.open(out) as picture:
        assert picture.format == kind
        error = np.asarray(picture)[:600].astype(int) - pixels[400:1000, 300:1300]
    assert np.abs(error).mean() < (2 if kind == "JPEG" else 1e-9)


@pytest.mark.parametrize(
    ("options", "expected", "message"),
    [
        (("--class", "melanoma"), 2, "normal, tumor"),
        (("--layer", "sparkles"), 2, "shapley"),
        (("--region", 9000, 0, 10, 10), 1, "outside"),
        (("--layer", "none", "--width", 90_000), 1, "at most"),
        (("--mpp", 0), 1, "outside"),
        (("--model", "nothing"), 1, "lymph-node"),
    ],
)
def test_wrong_options_are_explained(qapp, cli, node, tmp_path, options, expected, message):
    status, _, err = cli("snapshot", node, "--out", tmp_path / "out.png", *options)
    assert status == expected and message in err and not (tmp_path / "out.png").exists()


def test_a_snapshot_never_overwrites_its_slide(cli, tmp_path):
    path = write_tiff(tmp_path / "slide.tif", texture(300, 300))
    before = path.read_bytes()
    assert cli("snapshot", path, "--out", path, "--layer", "none")[0] == 1
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_with_no_display_the_demo_writes_a_snapshot_and_says_where(tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-m", "mil_viewer", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and str(tmp_path / "demo-snapshot.png") in done.stderr
    with Image.open(tmp_path / "demo-snapshot.png") as picture:
        red, _, blue = np.asarray(picture)[:1200].astype(int).transpose(2, 0, 1)
    assert 0.01 < np.mean(red - blue > 80) < 0.1, "the carcinoma should be painted amber"
