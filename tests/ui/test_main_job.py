import shutil

import numpy as np
import pytest
from driver import pause, wait_until
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from samples import read_csv, write_tiff

from mil_viewer import analyze, open_slide
from mil_viewer.explain.layers import Layer, format_value
from mil_viewer.store.settings import load_settings
from mil_viewer.ui.dialogs.export import ExportDialog
from mil_viewer.ui.dialogs.scale import ScaleDialog
from mil_viewer.ui.export.caption import caption_lines
from mil_viewer.ui.panels.layers import LAYERS
from mil_viewer.ui.state.analysis_state import Stage


def is_amber(pixel):
    return pixel[0] - pixel[2] > 60


def test_open_watch_click_fly_and_export(user, node, lesion_centres, tmp_path):
    window = user.window
    assert window.welcome.isVisible()
    user.press("Ctrl+O")
    user.choose_file(node)
    user.wait_for(node)
    assert window.prediction.headline.text() == "Carcinoma"
    assert "demo" in window.prediction.model.text()

    user.press("#")
    left, right = (user.point(*lesion_centres[kind]) for kind in ("carcinoma", "granuloma"))

    def amber_at():
        pixels = user.pixels()
        return [is_amber(pixels[at.y(), at.x()]) for at in (left, right)]

    assert amber_at() == [True, False]
    user.press("C")
    assert amber_at() == [False, True]
    user.press("H")
    assert window.overlays.overlay.heatmap is None and not is_amber(
        user.pixels()[left.y(), left.x()]
    )
    user.press("H")

    user.click(user.view, right)
    patch = user.result.patch_map.patch_at(*lesion_centres["granuloma"])
    value, rank = window.ranking.detail.values[Layer.SHAPLEY]
    shapley = user.result.shapley[:, 2]
    assert value.text() == format_value(Layer.SHAPLEY, shapley[patch])
    assert rank.text() == f"#{1 + np.sum(shapley > shapley[patch])} of {len(shapley)}"
    wait_until(lambda: not window.ranking.detail.picture.pixmap().isNull())

    table = window.ranking.table
    table.scrollToTop()
    user.click(table.viewport(), table.visualRect(table.model().index(0, 1)).center())
    user.settle()
    best = user.result.patches.rect(shapley.argmax())
    assert (user.camera.x, user.camera.y) == best.centre and user.camera.region.height < 700
    wait_until(lambda: window.prediction.bars.columns["This view"].argmax() == 2)
    assert window.prediction.bars.columns["Whole slide"].argmax() == 1

    user.press("Ctrl+E")
    dialog = user.dialog(ExportDialog)
    dialog.width_px.setValue(3 * user.view.width())
    user.click(dialog.save_button)
    user.choose_file(tmp_path / "figure")
    wait_until((tmp_path / "figure.png").exists)
    on_screen = user.pixels()
    with Image.open(tmp_path / "figure.png") as picture:
        assert picture.width == 3 * user.view.width() and picture.height > 3 * user.view.height()
        shrunk = np.asarray(picture.reduce(3))
    below_minimap = np.s_[200 : user.view.height()]
    assert np.abs(shrunk[below_minimap] - on_screen[below_minimap]).mean() < 4


def test_window_command_line_and_api_agree_wherever_the_user_pans(
    user, node, demo_model, cli, home, tmp_path
):
    user.open(node, analysed=False)
    user.press("4")
    rng = np.random.default_rng(0)
    while user.window.analysis.is_running:
        user.drag(QPoint(380, 300), QPoint(*rng.integers(50, 600, 2).tolist()))
        pause(15)
    shutil.rmtree(home / "cache")
    assert np.array_equal(user.result.shapley, analyze(node, demo_model).shapley)
    shutil.rmtree(home / "cache")
    cli("predict", node, "--model", "demo", "--out", tmp_path)
    (row,) = read_csv(tmp_path / "predictions.csv")
    assert float(row["probability_carcinoma"]) == user.result.probabilities[1]
    assert float(row["spread"]) == user.result.spread


@pytest.fixture(scope="session")
def long_job(node, tmp_path_factory):
    """The node at a scale that gives it thousands of patches."""
    with open_slide(node) as slide:
        pixels = slide.read_level(0, 0, 0, slide.width, slide.height)
    return write_tiff(tmp_path_factory.mktemp("long") / "long.tif", pixels, mpp=2)


def pause_part_way(user, path):
    user.open(path, analysed=False)
    wait_until(lambda: user.result is not None)
    user.press("Space")
    pause(600)  # Blocks under way still arrive.
    assert not user.result.is_complete


def test_a_paused_result_is_provisional_everywhere_and_resumes(user, long_job):
    pause_part_way(user, long_job)
    pending, panel = user.result.pending, user.window.prediction
    pause(400)
    assert user.result.pending == pending and panel.progress.text.text() == "Paused"
    assert panel.provisional.text().startswith("Provisional: ")
    caption = " ".join(
        caption_lines((shot := user.window.exporter.capture()).title, shot.result, "")
    )
    assert panel.provisional.text() in caption and "Research use only" in caption
    assert "long" not in caption
    user.click(panel.progress.pause)
    wait_until(lambda: user.result.is_complete)
    assert not panel.provisional.isVisible() and not panel.progress.isVisible()


def test_what_is_in_view_is_analysed_first(user, long_job):
    user.open(long_job, analysed=False)
    user.press("Space")
    corner = user.window.slides.slide.bounds._replace(x=2100, y=1100, width=200, height=200)
    user.view.navigator.go(user.camera.showing(corner))
    user.press("Space")
    first = wait_until(lambda: user.result)
    assert first.share_analysed < 0.5 and first.patch_map.patch_at(*corner.centre) is not None


def test_opening_another_slide_mid_analysis_shows_only_the_new_one(
    user, long_job, healthy_node, demo_model
):
    user.open(long_job, analysed=False)
    wait_until(lambda: user.result is not None)
    user.open(healthy_node)
    pause(200)
    assert user.window.prediction.headline.text() == "Normal"
    assert user.result.patches.size == 128


def test_closing_mid_analysis_keeps_the_features_so_far(user, long_job, home):
    user.open(long_job, analysed=False)
    wait_until(lambda: user.result is not None)
    user.window.close()
    assert list((home / "cache" / "features").rglob("*.safetensors"))
    assert not (home / "cache" / "results").exists()


def test_a_bad_file_is_explained_as_text_and_the_open_slide_stays(user, node, tmp_path):
    user.open(node)
    (tmp_path / "<b>bad.svs").write_text("nothing")
    user.drop(tmp_path / "<b>bad.svs")
    wait_until(user.window.banner.isVisible)
    message = user.window.banner.message
    assert message.text().startswith("<b>bad.svs cannot be opened")
    assert message.textFormat() == Qt.TextFormat.PlainText
    assert user.window.slides.slide.path == node and user.result is not None


def test_a_slide_without_a_scale_is_viewed_and_then_asks_for_one(user, node, tmp_path):
    with open_slide(node) as slide:
        Image.fromarray(slide.read_level(1, 0, 0, 1536, 1024)).save(tmp_path / "plain.png")
    user.open(tmp_path / "plain.png")
    assert user.window.analysis.stage is Stage.NEEDS_SCALE and user.pixels().std() > 20
    user.click(user.window.prediction.scale_button)
    field = user.dialog(ScaleDialog).mpp
    QTest.keyClicks(field, "1,0")
    QTest.keyClick(field, Qt.Key.Key_Return)
    wait_until(lambda: user.result and user.result.is_complete)
    assert user.window.prediction.headline.text() == "Carcinoma"
    assert user.window.status.scale.text() == "1 µm/px, set by you"


def test_layer_controls_change_the_picture(user, node, lesion_centres):
    user.open(node)
    layers, seen = user.window.layers, [user.pixels()]

    def changed():
        seen.append(user.pixels())
        return np.abs(seen[-1] - seen[-2])[:500].sum() > 10_000

    for button, layer in zip(layers.layers.buttons[::-1], LAYERS[::-1], strict=True):
        user.click(button)
        wait_until(lambda layer=layer: user.window.overlays.style.layer is layer)
        assert changed()
    for expected in (Layer.ATTENTION, Layer.SHAPLEY):
        user.press("F")
        assert changed() and user.window.overlays.style.layer is expected
    user.click(layers.smooth, QPoint(6, layers.smooth.height() // 2))
    assert changed()
    for control, key in (
        (layers.colours, Qt.Key.Key_Down),
        (layers.opacity, Qt.Key.Key_End),
        (layers.threshold, Qt.Key.Key_End),
    ):
        QTest.keyClick(control, key)
        assert changed()
    QTest.mouseMove(user.view, user.point(*lesion_centres["carcinoma"]))
    wait_until(lambda: user.view.hover_label.text().startswith("Shapley value for carcinoma: "))


def test_the_view_copies_to_the_clipboard(user, node):
    user.open(node)
    QGuiApplication.clipboard().clear()
    user.press("Ctrl+C")
    wait_until(lambda: QGuiApplication.clipboard().image().width() == 2 * user.view.width())
    QGuiApplication.clipboard().clear()


def test_recent_slides_reopen_and_the_theme_is_kept(user, node):
    user.open(node)
    user.press("Ctrl+W")
    assert user.window.welcome.isVisible()
    dark = user.window.welcome.grab().toImage().pixelColor(3, 3).lightness()
    user.window.toggle_theme()
    assert user.window.welcome.grab().toImage().pixelColor(3, 3).lightness() > dark + 100
    assert load_settings().theme == "light"
    recent = user.window.menus.lists["Open recent"]
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    user.wait_for(node)
    assert user.result.is_complete
