import shutil
import socket
import stat

import pypdf
import pytest
import shapely
from defusedxml import ElementTree
from driver import wait_until
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel
from samples import read_csv

import mil_viewer
from mil_viewer.review.shapes import Kind, Shape
from mil_viewer.slide.slide import Slide

MARKUP = '=1+1<b>&amp;</b><img src="x">'


def test_nothing_reaches_for_the_network(cli, user, node, synthetic_cohort, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: asked.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: asked.append(address))
    cohort = synthetic_cohort / "labels.csv", "--slides", synthetic_cohort / "slides"
    for command in (
        ("predict", node, "--out", tmp_path),
        ("report", node, "--out", tmp_path / "a.pdf"),
        ("evaluate", "demo", *cohort, "--out", tmp_path),
        ("models", "list"),
        ("doctor",),
    ):
        assert cli(*command)[0] == 0
    user.open(node)
    user.press("Ctrl+M")
    assert not asked


def test_stored_files_are_private_to_the_user(cli, home, user, node, stored):
    user.open(node)
    user.draw("R", (500, 500), (900, 900))
    user.window.close()
    assert cli("models", "add", stored / "model.safetensors")[0] == 0
    paths = list(home.rglob("*"))
    assert {"reviews", "cache", "models", "logs", "settings.json"} <= {path.name for path in paths}
    assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_exports_name_neither_the_file_nor_the_scanners_metadata(user, data, tmp_path, monkeypatch):
    shutil.copy(data / "slides" / "CMU-1-Small-Region.svs", path := tmp_path / "Patientname.svs")
    monkeypatch.setattr(Slide, "read_associated", lambda *_: pytest.fail("the label was read"))
    user.open(path)
    user.draw("R", (500, 500), (900, 900))
    files, exporter = user.window.files, user.window.exporter
    exporter.save(exporter.capture(), 600, tmp_path / "view.tif")
    for ask, name in (
        (files.report, "a.pdf"),
        (files.figure, "a.png"),
        (files.heatmaps, "a.ome.tif"),
        (files.heatmaps, "a.geojson"),
        (files.export_annotations, "a.xml"),
    ):
        ask()
        user.save_as(tmp_path / name)
    written = [each.read_bytes() for each in tmp_path.iterdir() if each != path]
    report = pypdf.PdfReader(tmp_path / "a.pdf")
    written.append(str([report.metadata, *(p.extract_text() for p in report.pages)]).encode())
    assert len(written) == 7
    for telling in (b"Patientname", b"ScanScope", b"CMU-1", b"12/29/09", bytes(tmp_path)):
        assert not any(telling in content for content in written)


def test_names_and_notes_stay_text_everywhere(user, node, tmp_path, tally):
    tally("Outputs given markup and formulas as names", 5)
    window, name = user.window, MARKUP.replace("/", "")
    model = mil_viewer.load_model("demo")
    classes = ("normal", MARKUP, "../../up")
    model.revised(name=MARKUP, tissue=MARKUP, classes=classes).save(tmp_path / "m.safetensors")
    (tmp_path / "day").mkdir()
    shutil.copy(node, tmp_path / "day" / f"{name}.tiff")
    window.desk.set(reader=MARKUP, show_names=True)
    user.drop(tmp_path / "m.safetensors")
    user.drop(tmp_path / "day")
    wait_until(lambda: user.result and user.result.is_complete)
    window.editor.add(Shape(shapely.box(9, 9, 999, 999), Kind.RECTANGLE, MARKUP, MARKUP))
    window.review.verdict.note.setText(MARKUP)
    window.review.verdict.give(1)
    user.press("Ctrl+M")
    showing = [each for each in window.findChildren(QLabel) if "<b>" in each.text()]
    assert len(showing) > 4 and all(e.textFormat() == Qt.TextFormat.PlainText for e in showing)
    tip = window.annotations.table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    assert "<b>" not in tip and "&lt;b&gt;" in tip
    window.prompts.manager.hide()
    for ask, file in (
        (window.files.report, "a.pdf"),
        (window.files.export_annotations, "a.xml"),
        (window.files.worklist_table, "a.csv"),
    ):
        ask()
        user.save_as(tmp_path / file)
    assert "<b>&amp;</b>" in pypdf.PdfReader(tmp_path / "a.pdf").pages[0].extract_text()
    assert ElementTree.parse(tmp_path / "a.xml").find(".//Annotation").get("Name") == MARKUP
    (row,) = read_csv(tmp_path / "a.csv")
    assert row["note"] == f"'{MARKUP}" and not any(cell.startswith("=") for cell in row.values())


def test_a_slides_name_cannot_steer_where_its_tables_go(cli, stored, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("...tif", "..ome.tif"):
        shutil.copy(stored / "slide.tif", tmp_path / "in" / name)
    out, slides = tmp_path / "deep" / "out", list((tmp_path / "in").iterdir())
    options = "--mpp", 0.5, "--model", stored / "model.safetensors", "--out", out
    assert cli("predict", *slides, *options)[0] == 0
    assert len(list(out.glob("*/patches.csv"))) == len(list(tmp_path.rglob("patches.csv"))) == 2
