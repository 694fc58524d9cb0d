import struct

import numpy as np
import pytest
from driver import PLAIN
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QNativeGestureEvent, QPainter, QPointingDevice
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from samples import result_from, texture, write_tiff

from mil_viewer import open_slide
from mil_viewer.explain.heatmap import HeatmapStyle
from mil_viewer.explain.layers import Layer
from mil_viewer.slide.geometry import Rect
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.images import to_rgb
from mil_viewer.ui.canvas.legends import scale_bar
from mil_viewer.ui.canvas.overlay import Overlay, heatmap_for
from mil_viewer.ui.canvas.painter import paint_slide
from mil_viewer.ui.canvas.pyramid import Pyramid

GREY = 200
ODD_WIDTH, ODD_HEIGHT, PATCH = 4099, 3001, 333


class Tiles:
    def __init__(self, slide, is_ready=lambda tile: True):
        self.pyramid, self._is_ready, self._read = Pyramid(slide), is_ready, {}

    def image(self, tile):
        if tile.tier < self.pyramid.top and not self._is_ready(tile):
            return None
        if tile not in self._read:
            self._read[tile] = self.pyramid.read(tile)
        return self._read[tile]

    def has_failed(self, tile):
        return False


def painted(tiles, camera, overlay=None, ratio=1):
    size = round(camera.width * ratio), round(camera.height * ratio)
    image = QImage(*size, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    image.fill(Qt.GlobalColor.magenta)
    with QPainter(image) as painter:
        paint_slide(painter, tiles, overlay or Overlay(), camera, ratio)
    return to_rgb(image).astype(int)


@pytest.fixture(scope="module")
def odd_slide(qapp, tmp_path_factory):
    """Flat grey, but for the last whole patch of its grid, which is black."""
    pixels = np.full((ODD_HEIGHT, ODD_WIDTH, 3), GREY, np.uint8)
    pixels[8 * PATCH : 9 * PATCH, 11 * PATCH : 12 * PATCH] = 0
    path = write_tiff(tmp_path_factory.mktemp("odd") / "odd.tif", pixels, downsamples=(1, 4))
    with open_slide(path, ignore_review=True) as slide:
        yield slide


def edges(mask):
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return columns[0], rows[0], columns[-1] + 1, rows[-1] + 1


@pytest.mark.parametrize("ratio", [1, 1.5, 2])
@pytest.mark.parametrize("downsample", [0.4, 1, 2.7, 9])
def test_heatmap_and_tissue_meet_in_the_far_corner(odd_slide, downsample, ratio):
    log_odds = np.full((9, 12), -20.0)
    log_odds[8, 11] = 20
    heatmap = heatmap_for(HeatmapStyle(Layer.PROBABILITY, 1), result_from(log_odds, PATCH), None)
    camera, tiles = Camera(3800.3, 2810.7, downsample, 1100, 1000), Tiles(odd_slide)
    box = camera.in_device_pixels(ratio).to_view(Rect(11 * PATCH, 8 * PATCH, PATCH, PATCH))
    expected = pytest.approx((box.left(), box.top(), box.right(), box.bottom()), abs=1.01)
    assert edges(painted(tiles, camera, ratio=ratio).max(2) < GREY / 2) == expected
    red, green, blue = painted(tiles, camera, Overlay(heatmap, 1), ratio).transpose(2, 0, 1)
    assert edges((red > 240) & (green > 220) & (blue < 60)) == expected


@given(st.floats(700, 2600), st.floats(700, 1900), st.floats(0.125, 3), st.integers(1, 4))
def test_no_seam_and_no_blank_whichever_tiles_have_arrived(odd_slide, x, y, downsample, every):
    tiles = Tiles(odd_slide, lambda tile: sum(tile) % every == 1 or every == 1)
    assert (painted(tiles, Camera(x, y, downsample, 400, 300), ratio=1.25) == GREY).all()


@given(st.floats(0.125, 500), st.sampled_from([0.243, 0.5, 29.0]))
def test_the_scale_bar_is_as_long_as_its_label_says(downsample, mpp):
    length, label = scale_bar(downsample, mpp)
    number, unit = label.split()
    assert length * downsample * mpp == pytest.approx(float(number) * {"µm": 1, "mm": 1000}[unit])


def test_the_colour_profile_applies_to_the_picture_but_not_the_model(qapp, tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    struct.pack_into("4s", profile, red, b"bXYZ")
    struct.pack_into("4s", profile, blue, b"rXYZ")
    Image.new("RGB", (64, 64), (220, 90, 30)).save(tmp_path / "a.png", icc_profile=bytes(profile))
    with open_slide(tmp_path / "a.png") as slide:
        assert slide.read_level(0, 0, 0, 1, 1).tolist() == [[[220, 90, 30]]]
        shown = painted(Tiles(slide), Camera(32, 32, 1, 20, 20))[10, 10]
    assert shown == pytest.approx([30, 90, 220], abs=2)


@pytest.fixture
def viewing(user, tmp_path):
    user.open(write_tiff(tmp_path / "view.tif", texture(5000, 4000), 8, (1, 4), compression="jpeg"))
    return user


def test_wheel_and_pinch_zoom_about_the_pointer(viewing):
    at = QPointF(600, 200)
    anchor, start = viewing.camera.to_level0(at), viewing.camera.downsample
    for _ in range(3):
        viewing.scroll(at.toPoint(), 1)
    viewing.settle()
    assert viewing.camera.downsample == pytest.approx(start / 1.3**3)
    zoom, device = Qt.NativeGestureType.ZoomNativeGesture, QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(viewing.view, QNativeGestureEvent(zoom, device, 2, at, at, at, 0.5, at))
    assert viewing.camera.downsample == pytest.approx(start / 1.3**3 / 1.5)
    assert viewing.camera.to_level0(at) == pytest.approx(anchor)


def test_the_tissue_follows_a_drag_and_the_keys(viewing):
    viewing.press("1")
    viewing.settle()
    assert viewing.window.status.zoom.text() == "1.0×" and viewing.camera.downsample == 1.25
    grabbed = viewing.camera.to_level0(QPointF(300, 300))
    viewing.drag(QPoint(300, 300), QPoint(350, 320), QPoint(420, 260))
    assert viewing.camera.to_level0(QPointF(420, 260)) == pytest.approx(grabbed)
    before = viewing.camera
    QTest.keyClick(viewing.view, Qt.Key.Key_Right, PLAIN)
    viewing.press("+")
    viewing.settle()
    assert viewing.camera.x > before.x and viewing.camera.downsample == before.downsample / 2
    viewing.press("0")
    viewing.settle()
    assert (viewing.camera.x, viewing.camera.y) == (2500, 2000)


def test_the_minimap_appears_on_zooming_and_goes_where_it_is_clicked(viewing):
    minimap = viewing.view.minimap
    assert not minimap.isVisible()
    viewing.press("2")
    viewing.settle()
    assert minimap.isVisible()
    viewing.click(minimap, QPoint(minimap.width() // 4, 3 * minimap.height() // 4))
    assert (viewing.camera.x, viewing.camera.y) == pytest.approx((1250, 3000), abs=30)
    QTest.mouseMove(viewing.view, viewing.point(1200, 2990))
    assert "mm" in viewing.window.status.position.text()
