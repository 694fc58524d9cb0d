"""Every kind of bad file, at every place where a file comes in."""

import shutil
from contextlib import nullcontext

import h5py
import numpy as np
import others
import pytest
import torch
from driver import wait_until
from faults import permissions
from samples import read_csv, texture, with_corrupt_tile, write_tiff

import mil_viewer
from mil_viewer.store.folders import settings_file
from mil_viewer.store.settings import load_settings, update_settings

DAMAGES = {
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 3]),
    "noise": lambda path: path.write_bytes(np.random.default_rng(0).bytes(3000)),
    "a web page": lambda path: path.write_text("<html><body>Please sign in</body></html>"),
    "missing": lambda path: path.unlink(),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "no permission": lambda path: None,
}
TRAIN = "--features features --dry-run"
SLIDE = "slide.tif --mpp 0.5 --model model.safetensors"
DOORS = {
    "info": ("slide.tif", "info slide.tif"),
    "predict": ("slide.tif", f"predict {SLIDE} --out out"),
    "snapshot": ("slide.tif", f"snapshot {SLIDE} --out a.png"),
    "report": ("slide.tif", f"report {SLIDE} --out a.pdf"),
    "extract": ("slide.tif", "extract slide.tif --mpp 0.5 --encoder model.safetensors --out out"),
    "model": ("model.safetensors", f"predict {SLIDE} --out out"),
    "added model": ("model.safetensors", "models add model.safetensors"),
    "encoder": (
        "model.safetensors",
        "extract slide.tif --mpp 1 --encoder ./model.safetensors --out out",
    ),
    "checkpoint": ("clam.pt", "models import clam.pt --classes a,b,c --encoder none --out m"),
    "features": ("slide.h5", f"predict {SLIDE} --features slide.h5 --out out"),
    "lone features": ("slide.h5", "predict slide.h5 --model model.safetensors --out out"),
    "tensor": ("bag.pt", "predict bag.pt --model model.safetensors --out out"),
    "patches": ("slide.h5", f"predict {SLIDE} --coords slide.h5 --out out"),
    "GeoJSON": ("review.geojson", "annotations convert review.geojson a.xml"),
    "XML": ("marks.xml", "annotations convert marks.xml a.geojson"),
    "table": ("labels.csv", f"train labels.csv {TRAIN}"),
    "workbook": ("labels.xlsx", f"train labels.xlsx {TRAIN}"),
    "split": ("split.csv", f"train labels.csv {TRAIN} --split-file split.csv"),
}


@pytest.fixture
def folder(cli, stored, tmp_path, monkeypatch):
    import openpyxl

    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    torch.save(others.clam()[0], "clam.pt")
    torch.save(torch.ones(500, 8), "bag.pt")
    cli("annotations", "convert", "review.geojson", "marks.xml")
    rows = [("slide_id", "label"), *((f"s{n}", "ab"[n % 2]) for n in range(8))]
    (tmp_path / "features").mkdir()
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
        (tmp_path / "features" / f"{row[0]}.h5").touch()
    book.save("labels.xlsx")
    # A table that is cut between two rows cannot be told from a short one, so these are cut early.
    (tmp_path / "labels.csv").write_text("#" * 200 + "\n" + "\n".join(map(",".join, rows)))
    (tmp_path / "split.csv").write_text("#" * 99 + "\ntrain,val,test\ns0,s2,s4\ns1,s3,s5\n")
    return tmp_path


def damaged(path, damage):
    DAMAGES[damage](path)
    return permissions(0, path) if damage == "no permission" else nullcontext()


def is_one_sentence_naming(name, message):
    return name in message and message.count("\n") == 0 and "Unexpected" not in message


@pytest.mark.parametrize("door", DOORS)
def test_a_command_names_a_bad_file_and_its_cause(cli, folder, tally, door):
    name, command = DOORS[door]
    path, original = folder / name, (folder / name).read_bytes()
    assert cli(*command.split())[0] == 0
    for damage in DAMAGES:
        tally("Bad files given to commands")
        with damaged(path, damage):
            status, _, said = cli(*command.split())
        lines = [line for line in said.splitlines() if name in line]
        assert status == 1 and len(lines) == 1, (damage, said)
        assert is_one_sentence_naming(name, lines[0]) and "Traceback" not in said, (damage, said)
        if path.is_dir():
            path.rmdir()
        path.write_bytes(original)


@pytest.mark.parametrize("name", ["slide.tif", "model.safetensors", "review.geojson"])
def test_the_window_names_a_bad_file_and_stays_usable(user, node, folder, tally, name):
    user.open(node)
    path, original, banner = folder / name, (folder / name).read_bytes(), user.window.banner
    for damage in ("empty", "truncated", "noise", "a web page", "missing"):
        tally("Bad files dropped on the window")
        path.write_bytes(original)
        DAMAGES[damage](path)
        banner.hide()
        user.drop(path)
        wait_until(banner.isVisible)
        assert is_one_sentence_naming(name, banner.message.text()), damage
        assert user.result.verdict.prediction == "carcinoma"
    assert user.draw("R", (500, 500), (900, 900)) is not None


def test_a_batch_goes_on_past_every_bad_slide_and_leaves_no_stale_table(cli, node, tmp_path, tally):
    slides, out = tmp_path / "slides", tmp_path / "out"
    slides.mkdir()
    for name in ("fine", "cut"):
        shutil.copy(node, slides / f"{name}.tiff")
    assert cli("predict", slides, "--model", "demo", "--out", out)[0] == 0
    DAMAGES["truncated"](slides / "cut.tiff")
    write_tiff(slides / "glass.tif", np.full((600, 600, 3), 240, np.uint8))
    one_patch = np.full((400, 400, 3), 240, np.uint8)
    one_patch[135:250, 135:250] = texture(115, 115) // (1, 2, 1)
    write_tiff(slides / "speck.tif", one_patch)
    with_corrupt_tile(node, slides / "holed.tiff", 500, 500, level=1)
    shutil.copy(tmp_path / "out" / "predictions.csv", slides / "alone.mrxs")
    tally("Bad slides in a batch", 5)
    assert cli("predict", slides, "--model", "demo", "--out", out)[0] == 1
    rows = {row["slide_id"]: row for row in read_csv(out / "predictions.csv")}
    statuses = {name: row["status"] for name, row in rows.items() if row["status"] != "failed"}
    assert statuses == {"fine": "ok", "speck": "ok", "holed": "partial"}
    assert "No tissue" in rows["glass"]["message"] and "its folder" in rows["alone"]["message"]
    assert rows["speck"]["patches"] == "1" and "could not be read" in rows["holed"]["notice"]
    assert not (out / "cut" / "patches.csv").exists()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_features_that_are_not_numbers_are_refused(cli, folder, tally, value):
    tally("Bad files given to commands")
    with h5py.File("slide.h5", "r+") as file:
        file["features"][3, 3] = value
    status, _, said = cli(*DOORS["lone features"][1].split())
    assert status == 1 and "slide.h5 holds features that are not numbers." in said


@pytest.mark.parametrize("damage", ["empty", "truncated", "noise", "a web page"])
def test_damaged_settings_are_reported_and_kept(cli, launch, stored, tally, damage):
    tally("Damaged stored files")
    shutil.copy(stored / "settings.json", settings_file())
    DAMAGES[damage](settings_file())
    content = settings_file().read_bytes()
    assert "settings.json is damaged" in launch().window.banner.message.text()
    update_settings(reader="B")
    assert load_settings().reader == "B"
    assert [p.read_bytes() for p in settings_file().parent.glob("*.damaged-*")] == [content]


def test_a_setting_from_a_later_version_spoils_no_other_and_survives():
    settings_file().write_text('{"theme": "sepia", "blind": true, "later": [1]}')
    update_settings(reader="B")
    assert (load_settings().theme, load_settings().blind) == ("dark", True)
    assert '"sepia"' in settings_file().read_text() and '"later"' in settings_file().read_text()


def test_paths_with_spaces_and_other_scripts_give_the_same_result(cli, folder, tally):
    assert cli(*DOORS["predict"][1].split())[0] == 0
    (clean,) = read_csv(folder / "out" / "predictions.csv")
    for name in ("with  spaces", "病理 ü", "пат'олог [1]", "-x=%s;$(y)"):
        tally("Ordinary files that are not bad")
        (place := folder / name).mkdir()
        slide, model = place / f"{name}.TIF", place / f"{name}.safetensors"
        shutil.copy("slide.tif", slide)
        shutil.copy("model.safetensors", model)
        options = "--mpp", 0.5, "--ignore-review", "--out", place
        assert cli("extract", slide, "--encoder", model, *options)[0] == 0
        assert cli("predict", slide, "--model", model, "--features", place, *options)[0] == 0
        (row,) = read_csv(place / "predictions.csv")
        assert float(row["probability_tumor"]) == pytest.approx(float(clean["probability_tumor"]))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";").encode(),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"Our cohort,\n,\n\n{text}\n,\n".encode(),
        lambda text: text.replace(",", " , ").replace("\n", " \n\n").encode(),
        lambda text: text.upper().encode(),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_study(cli, folder, tally, save):
    tally("Ordinary files that are not bad")
    clean = cli(*DOORS["table"][1].split())[1]
    table = folder / "labels.csv"
    table.write_bytes(save(table.read_text().lstrip("#\n")))
    assert cli(*DOORS["table"][1].split())[1].lower() == clean.lower() != ""


def test_two_slides_with_one_name_share_nothing(node, healthy_node, demo_model, tmp_path):
    for name, source in (("a", node), ("b", healthy_node)):
        (tmp_path / name).mkdir()
        shutil.copy(source, tmp_path / name / "HE.tiff")
    results = [mil_viewer.analyze(tmp_path / name / "HE.tiff", demo_model) for name in "ab"]
    assert [each.verdict.prediction for each in results] == ["carcinoma", "normal"]
