import shutil
import unicodedata

import numpy as np
import pypdf
import pytest
import tifffile
from driver import pause, wait_until
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from samples import read_csv

from mil_viewer import open_slide
from mil_viewer.cohort.study import Source
from mil_viewer.review.exchange import read_annotations
from mil_viewer.review.saved import ReviewFile
from mil_viewer.store.folders import reviews_folder
from mil_viewer.ui.export.caption import caption_lines


@pytest.fixture
def day(synthetic_cohort, node, healthy_node, tmp_path):
    folder = tmp_path / "today"
    granuloma = synthetic_cohort / "slides" / "synthetic_002.tiff"
    for name, source in (
        ("case 1/a", healthy_node),
        ("case 2/b", granuloma),
        ("case 2/Smith", node),
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / f"{name}.tiff")
    return folder


def open_day(user, folder):
    user.drop(folder)
    worklist = user.window.worklist
    wait_until(
        lambda: worklist.items and all(item.known or item.problem for item in worklist.items)
    )
    pause(300)
    return worklist


def go_to(user, name):
    worklist, table = user.window.worklist, user.window.slide_list.table
    user.window.docks.bring_forward("Slides")
    place = [item.slide_id for item in worklist.listed].index(name)
    user.click(table.viewport(), table.visualRect(table.model().index(place, 0)).center())
    user.wait_for(worklist.listed[place].path)


def pdf_text(path):
    text = " ".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
    return " ".join(unicodedata.normalize("NFKC", text).split())


def test_three_slides_are_reviewed_and_found_again_after_a_restart(
    launch, day, lesion_centres, tmp_path
):
    user = launch()
    window, worklist = user.window, open_day(user, day)
    assert [item.case for item in worklist.listed] == ["case 2", "case 2", "case 1"]
    user.command("reader")
    user.answer("Reader One")

    go_to(user, "Smith")
    user.press("N")
    user.settle()
    reviewed = window.findings.reviewed
    first = reviewed.class_name(0)
    assert user.camera.shows(*np.array(lesion_centres[first]))
    for key in ("Y", "K", "N", "X", "0"):
        user.press(key)
    user.settle()
    x, y = lesion_centres["carcinoma"]
    ruler = user.draw("L", (x - 300, y), (x, y), (x + 300, y))
    assert ruler.geometry.length == pytest.approx(600, abs=10)
    states = dict(reviewed.states)
    assert states == {0: True, 1: False} and first == "carcinoma"
    assert window.review.category.text().startswith("Micrometastasis")
    user.press("Ctrl+2")
    user.press("Ctrl+N")
    user.type_line(window.review.verdict.note, "=see <b>capsule</b>")
    user.press("4")
    user.press("Ctrl+Right")
    user.settle()
    pause(400)
    user.press("Ctrl+D")
    user.answer("Edge")
    camera, seen = user.camera, window.place.seen
    assert 0 < seen.mean() < 0.2

    for _ in range(2):
        user.press("PgDown")
        user.wait_for(worklist.current.path)
        user.press("Ctrl+1" if worklist.current.slide_id == "a" else "Ctrl+3")
    user.command("training labels")
    user.save_as(tmp_path / "labels.csv")
    entries = Source(tmp_path / "labels.csv", slides=day).match().entries
    expected = {"Smith": "carcinoma", "a": "normal", "b": "granuloma"}
    assert {entry.slide_id: entry.label for entry in entries} == expected
    user.command("worklist csv")
    user.save_as(tmp_path / "list.csv")
    (row,) = (each for each in read_csv(tmp_path / "list.csv") if each["slide_id"] == "Smith")
    assert (row["reader"], row["note"], row["prediction"]) == (
        "Reader One",
        "'=see <b>capsule</b>",
        "carcinoma",
    )
    user.command("attention curve")
    window.close()

    user = launch()
    window, worklist = user.window, open_day(user, day)
    assert {item.slide_id: item.verdict(window.desk).label for item in worklist.items} == expected
    assert window.concentration.isVisible()
    go_to(user, "Smith")
    place = ("x", "y", "downsample", "angle")
    assert [getattr(user.camera, n) for n in place] == [getattr(camera, n) for n in place]
    assert window.findings.reviewed.states == states and (window.place.seen >= seen).all()
    assert [shape.kind for shape in window.slides.review.shapes] == ["polygon", "ruler"]
    assert (
        window.review.verdict.note.text() == "=see <b>capsule</b>"
        and "Edge" in window.place.bookmarks
    )
    user.press("Ctrl+P")
    user.save_as(tmp_path / "report.pdf")
    text = pdf_text(tmp_path / "report.pdf")
    for wanted in (
        "Confirmed by Reader One",
        "<b>capsule</b>",
        "Micrometastasis",
        "Research use only",
    ):
        assert wanted in text
    assert (
        window.slides.slide.alias in text and b"Smith" not in (tmp_path / "report.pdf").read_bytes()
    )
    assert "Smith" not in text


def test_blind_mode_shows_nothing_of_the_model_until_the_verdict(user, day, tmp_path):
    window = user.window
    user.command("blind")
    worklist = open_day(user, day)
    assert [item.slide_id for item in worklist.listed] == ["a", "b", "Smith"]
    assert {item.describe(window.desk) for item in worklist.items} == {"Hidden"}
    go_to(user, "Smith")
    for key in "SNA.":
        user.press(key)
    shown = user.pixels()
    user.press("H")
    assert np.array_equal(user.pixels(), shown) and not window.overlays.ranked
    assert window.prediction.headline.text() == "Hidden until your verdict"
    assert caption_lines("", window.exporter.capture().result, "")[0] == "No prediction"
    user.press("Ctrl+N")
    user.type_line(window.review.verdict.note, "thinking")
    assert user.result is None
    user.press("Ctrl+1")
    assert window.prediction.headline.text() == "Carcinoma" and len(window.findings) == 2
    user.press("Ctrl+2")
    user.command("worklist csv")
    user.save_as(tmp_path / "list.csv")
    rows = {
        r["slide_id"]: (r["prediction"], r["verdict"], r["blind_verdict"])
        for r in read_csv(tmp_path / "list.csv")
    }
    assert rows == {
        "a": ("", "", ""),
        "b": ("", "", ""),
        "Smith": ("carcinoma", "carcinoma", "normal"),
    }
    user.command("reader")
    user.answer("Someone else")
    assert user.result is None and not window.review.verdict.others.text()


def test_predictions_from_another_machine_need_no_analysis_here(user, cli, day, home, tmp_path):
    cli("predict", day, "--model", "demo", "--out", tmp_path / "elsewhere")
    shutil.rmtree(home / "cache")
    worklist = user.window.worklist
    worklist.choose(analyses=False)
    user.drop(day)
    user.wait_for(day / "case 1" / "a.tiff")
    shutil.rmtree(home / "cache" / "features")
    user.command("load predictions")
    user.choose_file(tmp_path / "elsewhere")
    wait_until(lambda: worklist.listed[0].case == "case 2")
    go_to(user, "Smith")
    assert (
        user.result.verdict.prediction == "carcinoma" and not (home / "cache" / "features").exists()
    )


def test_choosing_another_model_reads_the_folder_again(user, day):
    worklist = open_day(user, day)
    QTest.keyClick(user.window.model_chooser, Qt.Key.Key_Down)
    wait_until(lambda: all(item.problem or item.known for item in worklist.items))
    assert [set(item.known.probabilities) for item in worklist.items] == [{"normal", "tumor"}] * 3


def test_a_bad_slide_is_listed_with_its_cause_and_can_be_stepped_past(user, day):
    (day / "case 1" / "bad.svs").write_text("no")
    worklist = open_day(user, day)
    visited = set()
    for _ in range(4):
        user.press("PgDown")
        pause(150)
        visited.add(worklist.current.slide_id)
    assert visited == {"a", "b", "Smith", "bad"}
    user.type_line(user.window.slide_list.search, "BAD")
    assert ["cannot be opened" in item.describe(user.window.desk) for item in worklist.listed] == [
        True
    ]


def test_work_that_cannot_be_saved_is_reported_kept_and_saved_later(user, node):
    user.open(node)
    with open_slide(node) as slide:
        file = ReviewFile(slide.fingerprint)
    shutil.rmtree(reviews_folder(), ignore_errors=True)
    reviews_folder().write_text("in the way")
    user.draw("R", (500, 500), (900, 900))
    wait_until(user.window.banner.isVisible)
    assert "not saved yet" in user.window.banner.message.text()
    reviews_folder().unlink()
    wait_until(file.path.exists)
    assert len(file.load().shapes) == 1


def test_figure_heatmap_and_report_exports(user, cli, node, tmp_path):
    user.open(node)
    result = user.result
    user.press("Ctrl+Shift+E")
    user.save_as(tmp_path / "figure.png")
    with Image.open(tmp_path / "figure.png") as figure:
        assert figure.width > 4000
        red, _, blue = np.asarray(figure)[200:1300].astype(int).transpose(2, 0, 1)
    tissue, _, shapley = (part.mean() for part in np.array_split(red - blue > 80, 3, axis=1))
    assert tissue < 0.01 < shapley
    for name in ("maps.ome.tif", "maps.geojson"):
        user.command("export heatmaps")
        user.save_as(tmp_path / name)
    best = int(result.shapley[:, 1].argmax())
    tile = read_annotations(tmp_path / "maps.geojson")[best]
    assert tile.geometry.bounds[:2] == tuple(result.patches.coords[best])
    assert tile.extra["measurements"]["Shapley value for carcinoma"] == result.shapley[best, 1]
    with (
        tifffile.TiffFile(tmp_path / "maps.ome.tif") as tiff,
        open_slide(tmp_path / "maps.ome.tif") as maps,
    ):
        assert len(tiff.series[0].levels) > 1
        column, row = (np.array(result.patches.rect(best).centre) * 0.5 / maps.mpp).astype(int)
        assert tiff.asarray()[1, row, column] == pytest.approx(result.shapley[best, 1])
    assert (
        cli("report", node, "--model", "demo", "--out", tmp_path / "r.pdf", "--show-name")[0] == 0
    )
    assert "node.tiff" in pdf_text(tmp_path / "r.pdf")


def test_the_next_slide_is_ready_before_it_is_asked_for(user, node, healthy_node, tmp_path):
    for name, source in (("a.tiff", node), ("b.tiff", healthy_node)):
        shutil.copy(source, tmp_path / name)
    prefetcher = user.window.slides.prefetcher
    user.window.worklist.choose(sort="By name", analyses=False)
    user.drop(tmp_path)
    ready = wait_until(
        lambda: prefetcher._ready and prefetcher._ready[0].tiles and prefetcher._ready
    )
    user.press("PgDown")
    user.wait_for(tmp_path / "b.tiff")
    assert user.window.slides.slide is ready[0].slide and user.result.verdict.prediction == "normal"
    wait_until(lambda: prefetcher._ready)
    shutil.copy(healthy_node, tmp_path / "a.tiff")
    user.press("PgDown")
    user.wait_for(tmp_path / "a.tiff")
    assert user.result.verdict.prediction == "normal"
