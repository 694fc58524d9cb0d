import math

import numpy as np
import pytest
import shapely
from driver import LEFT, PLAIN, pause, wait_until
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLabel, QPushButton

from mil_viewer.explain.finer import FinerMap
from mil_viewer.explain.layers import MEASURES, Layer, measure
from mil_viewer.review.exchange import write_annotations
from mil_viewer.review.shapes import Kind, Shape
from mil_viewer.ui.compare import Mode
from mil_viewer.ui.dialogs.display import DisplayDialog
from mil_viewer.ui.export.caption import caption_lines
from mil_viewer.ui.panels.ranking import INSIDE, OUTSIDE


@pytest.fixture
def reader(user, node):
    user.open(node)
    user.press("#")
    return user


def bounds_near(shape, expected):
    return shape.geometry.bounds == pytest.approx(expected, abs=6)


def test_every_tool_draws_where_the_pointer_went(reader):
    review = reader.window.slides.review
    assert bounds_near(reader.draw("R", (300, 300), (500, 400), (700, 600)), (300, 300, 700, 600))
    ellipse = reader.draw("O", (900, 300), (1300, 500))
    assert ellipse.geometry.area == pytest.approx(math.pi * 200 * 100, rel=0.06)
    assert bounds_near(
        reader.draw("D", (1500, 300), (1900, 350), (1700, 700)), (1500, 300, 1900, 700)
    )
    reader.draw("W", (2200, 300), (2500, 600))
    reader.draw("L", (300, 900), (700, 1200))
    reader.draw("I", (1000, 1000))
    reader.press("G")
    for corner in ((1500, 1000), (2000, 1000), (2000, 1500)):
        reader.click(reader.view, reader.point(*corner))
    QTest.keyClick(reader.view, Qt.Key.Key_Return)
    reader.draw("E", (2400, 1300))
    reader.answer("Look <here>")
    kinds = ["rectangle", "ellipse", "polygon", "arrow", "ruler", "point", "polygon", "text"]
    assert [shape.kind for shape in review.shapes] == kinds and review.shapes[
        -1
    ].name == "Look <here>"
    assert reader.draw("R", (100, 100), (101, 101)).kind == "text", (
        "a slip of the mouse draws nothing"
    )
    reader.press("Esc")
    edge = reader.point(500, review.shapes[0].geometry.bounds[1])
    for picture in (reader.pixels(), reader.exported()):
        near = picture[edge.y() - 2 : edge.y() + 3, edge.x()]
        assert np.abs(near - review.shapes[0].shown_colour).sum(axis=1).min() < 40


def test_select_move_reshape_delete_undo_and_redo(reader):
    review = reader.window.slides.review
    reader.draw("D", (600, 600), (1200, 600), (1200, 1200))
    reader.press("Esc")
    before = reader.camera
    reader.drag(reader.point(900, 600), reader.point(1000, 700))
    assert reader.camera != before and bounds_near(review.shapes[0], (600, 600, 1200, 1200))
    reader.click(reader.view, reader.point(900, 600))
    reader.drag(reader.point(1100, 800), reader.point(1300, 900))
    assert bounds_near(review.selected, (800, 700, 1400, 1300))
    reader.drag(reader.point(1400, 1300), reader.point(1600, 1500))
    assert bounds_near(review.selected, (800, 700, 1600, 1500))
    QTest.mouseDClick(reader.view, LEFT, PLAIN, reader.point(1100, 700))
    QTest.mouseRelease(reader.view, LEFT, PLAIN, reader.point(1100, 700))
    assert shapely.get_num_coordinates(review.selected.geometry) == 5
    reader.type_line(reader.window.annotations.classes.lineEdit(), "Fold")
    assert review.selected.class_name == "Fold"
    reader.press("Del")
    assert not review.shapes
    for _ in range(5):
        reader.press("Ctrl+Z")
    assert bounds_near(review.shapes[0], (600, 600, 1200, 1200))
    reader.press("Ctrl+Shift+Z")
    assert bounds_near(review.shapes[0], (800, 700, 1400, 1300))


def test_what_if_foretells_what_excluding_the_area_gives(reader):
    panel = reader.window.annotations.what_if
    reader.draw("R", (520, 520), (1530, 1530))
    alone, without = panel.bars.columns.values()
    assert (alone.argmax(), without.argmax()) == (1, 2)
    reader.click(panel.roles.buttons[1])
    wait_until(lambda: reader.result and reader.result.is_complete)
    assert reader.result.probabilities == pytest.approx(without, abs=1e-4)
    assert "excluded by hand" in reader.window.prediction.provisional.text()
    assert "excluded by hand" in caption_lines("", reader.result, "")[0]
    reader.press("Ctrl+Z")
    wait_until(lambda: reader.result and reader.result.verdict.headline == "Carcinoma")


def test_imported_annotations_are_compared_with_the_layers(reader, lesion_centres, tmp_path):
    drawn = Shape(shapely.Point(lesion_centres["carcinoma"]).buffer(330), Kind.POLYGON, "Tumor")
    write_annotations(tmp_path / "drawn.xml", [drawn])
    for _ in range(2):
        reader.drop(tmp_path / "drawn.xml")
        pause(200)
    wait_until(lambda: "Probability: AUC" in reader.window.annotations.agreement.text())
    assert len(reader.window.slides.review.shapes) == 1
    ranking, borders = reader.window.ranking, []
    for against in (False, True):
        reader.window.overlays.rank(Layer.PROBABILITY, against)
        borders.append(ranking.picture(0).pixmap(56).toImage().pixelColor(1, 1))
    assert borders == [INSIDE, OUTSIDE]


def test_similar_patches_are_of_the_same_lesion(reader, lesion_centres):
    x, y = lesion_centres["carcinoma"]
    reader.click(reader.view, reader.point(x, y))
    chosen, overlays = reader.window.overlays.selected, reader.window.overlays
    reader.press("Ctrl+F")
    wait_until(lambda: overlays.rank_by is Layer.SIMILARITY)
    assert overlays.ranked[0] == chosen and overlays.heatmap.source.legend.title.startswith(
        "Similar"
    )
    assert all(
        math.dist(reader.result.patches.rect(p).centre, (x, y)) < 450 for p in overlays.ranked[:8]
    )


def test_the_finer_map_adds_detail_and_leaves_the_prediction(reader, lesion_centres):
    result, (x, y) = reader.result, lesion_centres["carcinoma"]
    reader.press("P")
    reader.view.navigator.go(
        reader.camera.showing(reader.camera.region._make((x - 500, y - 500, 1000, 1000)))
    )
    reader.settle()
    coarse = reader.pixels()
    reader.press("Z")
    finer = wait_until(lambda: reader.window.overlays.overlay.finer).source
    assert finer.extent.width / finer.rgba.shape[1] == pytest.approx(128 / 3)
    changed = np.abs(reader.pixels() - coarse).sum(axis=2) > 30
    assert 0.01 < changed.mean() < 0.3 and reader.result is result
    again = FinerMap.of(result, result.patches, result.attention_logits, result.scores)
    for layer in MEASURES:
        assert again.values[layer][:, 1] == pytest.approx(
            measure(result, layer, 1), rel=1e-5, abs=1e-9
        )


@pytest.mark.parametrize("keys", [["Ctrl+Right"] * 3, ["Ctrl+Up"], ["Ctrl+Left", "Ctrl+Up"]])
def test_a_turned_view_keeps_heatmap_and_clicks_on_their_tissue(reader, lesion_centres, keys):
    before = reader.point(*lesion_centres["carcinoma"])
    for key in keys:
        reader.press(key)
    reader.settle()
    at, pixels = reader.point(*lesion_centres["carcinoma"]), reader.pixels()
    assert (at - before).manhattanLength() > 60
    assert pixels[at.y(), at.x(), 0] - pixels[at.y(), at.x(), 2] > 60
    patch = reader.result.patch_map.patch_at(*lesion_centres["carcinoma"])
    reader.click(reader.view, reader.point(*reader.result.patches.rect(patch).centre))
    assert reader.window.overlays.selected == patch


def test_brightness_changes_the_view_and_the_export_alike(reader):
    reader.press("H")
    before = reader.pixels()
    reader.press("Ctrl+L")
    QTest.keyClick(reader.dialog(DisplayDialog).sliders["brightness"], Qt.Key.Key_Home)
    middle = np.s_[250:450, 250:500]
    assert reader.pixels()[middle].mean() < before[middle].mean() - 80
    assert reader.exported()[middle].mean() == pytest.approx(reader.pixels()[middle].mean(), abs=1)


def test_split_view_is_linked_and_a_swipe_divides_one_view(reader, lesion_centres, healthy_node):
    area, centre = reader.window.area, lesion_centres["carcinoma"]
    reader.press("Ctrl+\\")
    assert area.side.overlays.style.layer is Layer.ATTENTION
    reader.scroll(QPoint(150, 300), 3)
    reader.settle()
    other = area.side.view.navigator.camera
    assert (other.x, other.y, other.downsample) == (
        reader.camera.x,
        reader.camera.y,
        reader.camera.downsample,
    )
    area.models.setCurrentText("lymph-node")
    area.models.activated.emit(area.models.currentIndex())
    wait_until(lambda: area.side.analysis.result and area.side.analysis.result.is_complete)
    assert area.side.analysis.result.card.name == "lymph-node" and reader.result.card.name == "demo"

    reader.press("\\")
    QTest.keyClick(area.layers, Qt.Key.Key_End)
    reader.press("0")
    reader.settle()
    at, warmth = reader.point(*centre), []
    for key in (Qt.Key.Key_End, Qt.Key.Key_Home):
        QTest.keyClick(area.divider, key)
        red, _, blue = reader.pixels()[at.y(), at.x()]
        warmth.append(red - blue > 60)
    assert warmth == [True, False]

    reader.command("another slide")
    reader.choose_file(healthy_node)
    wait_until(
        lambda: "healthy.tiff" in area.caption.text() and area.caption.text().endswith("Normal")
    )
    reader.press("Ctrl+\\")
    assert (area.mode, area.side) == (Mode.OFF, None)
    reader.press("C")
    assert reader.result.verdict.headline == "Carcinoma"


def test_the_label_is_shown_only_when_asked_for(user, data):
    user.open(data / "slides" / "CMU-1-Small-Region.svs", analysed=False)
    user.press("Ctrl+I")
    sheet = user.dialog(QDialog)

    def pictures():
        return [each for each in sheet.findChildren(QLabel) if not each.pixmap().isNull()]

    assert not pictures()
    user.click(next(each for each in sheet.findChildren(QPushButton) if "label" in each.text()))
    assert pictures()
