import os
import random
import shutil
import sys
import threading
import time
from contextlib import suppress

import faults
import pytest
from driver import wait_until
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox
from samples import planted_cohort

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.review.saved import ReviewFile
from mil_viewer.review.sharing import import_reviews
from mil_viewer.store.folders import cache_folder, log_file, models_folder, reviews_folder
from mil_viewer.store.log import start_log


def killed(rng, longest, victim, *arguments):
    """Kill it at a random moment after it has begun. Return all that it had said."""
    process, pipe = faults.start(victim, *arguments)
    said = [pipe.recv()]
    time.sleep(rng.uniform(0, longest))
    process.kill()
    process.join()
    with suppress(EOFError, OSError):
        while True:
            said.append(pipe.recv())
    return said


def review_of(path):
    with mil_viewer.open_slide(path, ignore_review=True) as slide:
        return ReviewFile(slide.fingerprint)


def test_a_review_is_whole_up_to_the_last_finished_edit(tally):
    tally("Kills while annotating", 140)
    rng = random.Random(0)
    for kill in range(140):
        fingerprint = str(kill // 10)
        finished = killed(rng, 0.02, "annotate", fingerprint)[-1]
        names = [shape.name for shape in ReviewFile(fingerprint).load().shapes.values()]
        assert names == list(map(str, range(len(names)))) and len(names) - finished in (1, 2)


def test_a_killed_analysis_resumes_to_the_same_result(node, stored, tally):
    tally("Kills while caching", 30)
    rng, work, kills = random.Random(0), ("analyse", node, stored / "model.safetensors"), 0
    expected = faults.outcome(*work)
    while kills < 30:
        shutil.rmtree(cache_folder())
        while kills < 30 and isinstance(last := killed(rng, 0.04, *work)[-1], str):
            kills += 1
        assert (faults.outcome(*work) if kills == 30 else last) == pytest.approx(expected, abs=1e-6)


def test_killed_training_resumes_to_the_same_model(tmp_path, tally):
    tally("Kills while training", 30)
    rng, folder, kills = random.Random(0), planted_cohort(tmp_path, (6, 6), patches=10), 0
    expected = faults.outcome("train", folder, tmp_path / "whole.safetensors")
    work = "train", folder, tmp_path / "killed.safetensors"
    while kills < 30:
        last = killed(rng, 0.3, *work)[-1]
        assert last in ("working", expected)
        kills += last == "working"
    assert faults.outcome(*work) == expected


def test_a_full_disk_costs_the_cache_but_not_the_result(cli, node, demo_model, tmp_path, tally):
    tally("Full or read-only disks", 2)
    with faults.full_disk(1000):
        result = mil_viewer.analyze(node, demo_model)
    assert result.verdict.prediction == "carcinoma" and not list(cache_folder().rglob("*.*"))
    assert cli("predict", node, "--model", "demo", "--out", tmp_path)[0] == 0
    before = (tmp_path / "node" / "patches.csv").read_bytes()
    with faults.full_disk(1000):
        status, _, said = cli("predict", node, "--model", "demo", "--out", tmp_path)
    table = tmp_path / "node" / "patches.csv"
    assert status == 1 and "patches.csv: File too large." in said
    assert not table.exists() or table.read_bytes() == before


def test_a_read_only_home_still_predicts_and_a_read_only_folder_is_named(
    cli, home, node, tmp_path, tally
):
    tally("Full or read-only disks", 2)
    with faults.permissions(0o500, home):
        assert cli("predict", node, "--model", "demo", "--out", tmp_path)[0] == 0
        status, report, _ = cli("doctor")
    assert status == 1 and "Permission denied" in report
    with faults.permissions(0o500, tmp_path):
        status, _, said = cli("snapshot", node, "--layer", "none", "--out", tmp_path / "a.png")
    assert status == 1 and "a.png: Permission denied." in said


def answer_when_asked(kind, answer):
    def look():
        dialog = QApplication.activeModalWidget()
        answer(dialog) if isinstance(dialog, kind) else QTimer.singleShot(10, look)

    QTimer.singleShot(0, look)


def test_work_that_a_full_disk_refuses_can_be_saved_elsewhere_on_quitting(
    user, node, tmp_path, tally
):
    tally("Full or read-only disks")
    user.open(node)
    user.draw("R", (500, 500), (900, 900))
    assert user.window.desk.writer.flush()
    lock = review_of(node).path.with_suffix(".lock")
    lock.unlink(missing_ok=True)
    lock.mkdir()
    user.draw("O", (1500, 500), (1900, 900))
    wait_until(user.window.banner.isVisible)
    answer_when_asked(QMessageBox, lambda box: box.button(box.StandardButton.Cancel).click())
    assert not user.window.close()
    answer_when_asked(QMessageBox, lambda box: box.button(box.StandardButton.Save).click())
    answer_when_asked(
        QFileDialog,
        lambda d: (d.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path)), d.accept()),
    )
    assert user.window.close()
    lock.rmdir()
    assert len(review_of(node).load().shapes) == 1
    import_reviews(tmp_path)
    assert len(review_of(node).load().shapes) == 2


def test_two_windows_on_one_slide_keep_each_others_marks(launch, node):
    first, second = launch(), launch()
    for user in (first, second):
        user.open(node, analysed=False)
    for user, x in ((first, 300), (second, 900), (first, 1500), (second, 2100)):
        user.draw("R", (x, 500), (x + 400, 900))
    wait_until(lambda: len(review_of(node).load().shapes) == 4)


@pytest.mark.parametrize("content", ['{"format_version": 1, "featu', '{"format_version": 9}'])
def test_a_review_that_cannot_be_read_is_kept_and_reported(
    cli, user, node, tmp_path, tally, content
):
    tally("Damaged stored files")
    path, is_newer = review_of(node).path, "9" in content
    path.parent.mkdir()
    path.write_text(content)
    status, _, said = cli("predict", node, "--model", "demo", "--out", tmp_path)
    assert status == 1 and path.name in said and "--ignore-review" in said
    user.open(node)
    assert ("newer" if is_newer else "damaged") in user.window.banner.message.text()
    user.draw("R", (500, 500), (900, 900))
    assert user.window.desk.writer.flush() != is_newer
    assert content in [each.read_text() for each in reviews_folder().glob("*.geojson*")]
    if is_newer:
        path.unlink()
    wait_until(lambda: review_of(node).load().shapes)


def test_every_damaged_cache_file_is_rebuilt(node, demo_model, tally):
    expected = mil_viewer.analyze(node, demo_model).probabilities
    for damage in (lambda old: b"", lambda old: old[:200], lambda old: old[:-4] + b"\x7f" * 4):
        for path in cache_folder().rglob("*.safetensors"):
            tally("Damaged stored files")
            path.write_bytes(damage(path.read_bytes()))
        assert mil_viewer.analyze(node, demo_model).probabilities == pytest.approx(expected)


def test_clearing_the_cache_spares_reviews_models_and_a_run_under_way(cli, home, node, stored):
    mil_viewer.analyze(mil_viewer.open_slide(stored / "slide.tif", mpp=0.5), "demo")
    assert cli("models", "add", stored / "model.safetensors")[0] == 0
    for name, age_days in (("running", 0), ("abandoned", 30)):
        (folder := cache_folder("training") / name).mkdir(parents=True)
        os.utime(folder, (time.time() - age_days * 86_400,) * 2)
    kept = [*reviews_folder().iterdir(), *models_folder().iterdir()]
    assert cli("clear-cache")[0] == 0
    assert [path.name for path in cache_folder().glob("*/*")] == ["running"]
    assert len(kept) >= 2 and all(path.exists() for path in kept)


def test_viewing_and_analysis_go_on_when_a_share_comes_back(user, node, tmp_path, tally):
    tally("Slides that vanish or change while open")
    path, window = tmp_path / "shared.tiff", user.window
    shutil.copy(node, path)
    window.slides.changed.connect(lambda: window.analysis.set_paused(True))
    user.open(path, analysed=False)
    wait_until(lambda: window.analysis.plan and user.view.is_sharp)
    with path.open("r+b") as file:
        file.truncate(0)
    window.slides.slide._reader._store.close()  # As if none of it had been read yet.
    window.analysis.set_paused(False)
    user.press("5")
    wait_until(lambda: not window.analysis.is_running and not user.view.navigator.is_flying)
    assert (
        "shared.tiff cannot be read" in window.prediction.reason.text() and not user.view.is_sharp
    )
    assert not list(cache_folder("results").glob("*.safetensors"))
    path.write_bytes(node.read_bytes())
    wait_until(lambda: user.result and user.result.is_complete and user.view.is_sharp)
    assert (user.result.verdict.prediction, user.result.unreadable) == ("carcinoma", 0)


def test_a_listed_slide_that_comes_back_is_analysed(user, node, healthy_node, tmp_path, tally):
    tally("Slides that vanish or change while open")
    shutil.copy(node, tmp_path / "a.tiff")
    (tmp_path / "b.tiff").symlink_to(tmp_path / "share" / "b")
    worklist = user.window.worklist
    user.drop(tmp_path)
    wait_until(lambda: worklist._unreachable)
    (tmp_path / "share").mkdir()
    shutil.copy(healthy_node, tmp_path / "share" / "b")
    assert wait_until(lambda: worklist.items[1].known).prediction == "normal"


def test_another_slide_saved_over_an_open_one_is_not_read_as_it(
    node, healthy_node, tmp_path, tally
):
    tally("Slides that vanish or change while open")
    shutil.copy(node, path := tmp_path / "a.tiff")
    with mil_viewer.open_slide(path) as slide:
        shutil.copy(healthy_node, path)
        with pytest.raises(MilViewerError, match=r"has changed|cut short"):
            slide.read_level(0, 0, 0, 9, 9)


def test_no_command_overwrites_an_input(cli, stored, tmp_path, monkeypatch, tally):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(planted_cohort(tmp_path, (6, 6)))
    (tmp_path / "m.evaluation").mkdir()
    for source, copy in (
        ("labels.csv", "m.evaluation/predictions.csv"),
        ("slide.tif", "slide.pdf"),
    ):
        shutil.copy(source, copy)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()}
    for command in (
        "snapshot slide.tif --layer none --out slide.tif",
        "report slide.pdf --mpp 0.5 --out slide.pdf",
        "annotations convert review.geojson review.geojson",
        "train labels.csv --features features --out labels.csv",
        "train m.evaluation/predictions.csv --features features --out m.safetensors",
        "train labels.csv --features features --encoder model.safetensors --out model.safetensors",
        "evaluate demo m.evaluation/predictions.csv --features features --out m.evaluation",
        "models calibrate model.safetensors labels.csv --features features --out model.safetensors",
        "models share demo --out slide.tif",
        "extract slide.tif --mpp 0.5 --encoder demo --out .",
        "demo --cohort .",
    ):
        tally("Commands told to overwrite a file")
        status, _, said = cli(*command.split())
        assert status == 1 and "choose another" in said, command
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_saves_the_work_first_and_is_logged(user, node, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    start_log()
    user.window.safety.catch_errors()
    user.open(node)
    user.press("Ctrl+N")
    user.qtbot.keyClicks(user.window.review.verdict.note, "half a thought")
    QTimer.singleShot(0, lambda: 1 / 0)
    box = user.dialog(QMessageBox)
    assert "Your work is saved" in box.text() and "ZeroDivisionError" in log_file().read_text()
    assert review_of(node).load().notes.verdicts[-1].note == "half a thought"


def test_doctor_reports_versions_device_precision_and_folders(cli, home):
    status, report, _ = cli("doctor")
    assert status == 0 and str(home / "reviews") in report
    assert all(word in report for word in ("torch 2", "OpenSlide", "Device", "float"))
