"""Faults that other tools have had, where no test of a feature already rules them out."""

import subprocess
import sys
import threading
from importlib.metadata import distributions

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QObject, QPointF, QThread
from samples import texture

import mil_viewer
from mil_viewer.explain.patch_map import PatchMap
from mil_viewer.review.exchange import read_annotations, write_annotations
from mil_viewer.review.shapes import Kind, Shape
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches
from mil_viewer.ui.canvas.camera import Camera

PLACES = st.floats(0, 2e5)
CAMERAS = st.builds(
    Camera, PLACES, PLACES, st.floats(0.125, 500), st.floats(50, 4000), st.floats(50, 4000),
    st.floats(0, 360), st.booleans(),
)  # fmt: skip
TEXTS = st.text(st.characters(categories=("L", "N", "P", "S")), max_size=12)


@given(CAMERAS, PLACES, PLACES, st.sampled_from((1, 1.5, 2)), st.floats(0.125, 500))
def test_every_transform_agrees_however_the_view_is_turned(camera, x, y, ratio, downsample):
    on_screen = camera.transform.map(QPointF(x, y))
    assert camera.to_level0(on_screen) == pytest.approx((x, y), abs=1e-3)
    assert camera.project(np.array([x, y])) == pytest.approx(on_screen.toTuple(), abs=1e-3)
    sharper = camera.in_device_pixels(ratio)
    assert sharper.to_level0(on_screen * ratio) == pytest.approx((x, y), abs=1e-3)
    assert camera.zoomed(downsample, on_screen).to_level0(on_screen) == pytest.approx(
        (x, y), abs=0.01
    )


@given(st.integers(10, 300), st.integers(2, 4), st.integers(0, 100_000))
def test_of_overlapping_patches_a_point_finds_the_nearest_even_in_the_far_corner(
    step, overlap, start
):
    cells = np.indices((5, 400)).reshape(2, -1).T[:, ::-1]
    patches = Patches(cells * step + start, step * overlap)
    patch_map, centre = PatchMap.of(patches), patches.coords[-1] + patches.size / 2
    assert patch_map.patch_at(*centre + step / 4) == len(patches) - 1
    assert patch_map.patch_at(*patches.coords[-1] + patches.size + 1) is None


@given(st.integers(0, 999), TEXTS, TEXTS, st.sampled_from(("a.geojson", "a.xml")))
def test_any_polygon_and_name_survive_a_round_trip(tmp_path_factory, seed, class_name, name, file):
    corners = np.random.default_rng(seed).uniform(0, 1e5, (8, 2))
    shape = Shape(
        shapely.MultiPoint(corners).convex_hull, Kind.POLYGON, f"c{class_name}", f"n{name}"
    )
    path, bounds = tmp_path_factory.mktemp("trip") / file, Rect(2288, 25666, 9e4, 9e4)
    write_annotations(path, [shape], bounds)
    (back,) = read_annotations(path, bounds)
    assert (back.class_name, back.name) == (shape.class_name, shape.name)
    assert back.geometry.equals_exact(shape.geometry, 1e-6)


def test_a_mirax_slide_opens_fitted_to_its_scanned_area(user, data):
    user.open(data / "slides" / "Mirax2-Fluorescence-2-quarter.mrxs")
    bounds = user.window.slides.slide.bounds
    assert user.camera.to_view(bounds).width() > user.view.width() / 2
    assert user.window.analysis.tissue.extent.width == pytest.approx(bounds.width, rel=0.05)


def test_running_out_of_memory_halves_the_batch_and_drops_no_patch():
    encoder = mil_viewer.load_model("demo", precision="float32").encoder
    patches = np.stack([texture(64, 64, seed) for seed in range(11)])
    expected = encoder(patches)

    def refuse_large(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    with encoder._network.register_forward_pre_hook(refuse_large):
        assert encoder(patches) == pytest.approx(expected, abs=1e-4)


def test_dropout_is_off_in_every_thread(demo_model, stored):
    answers, features = [], torch.rand(50, demo_model.card.aggregator.feature_width)
    for _ in range(2):
        thread = threading.Thread(target=lambda: answers.append(demo_model.aggregator(features)))
        thread.start()
        thread.join()
    assert torch.equal(answers[0].logits, answers[1].logits)
    assert not any(each.training for each in demo_model.encoder._network.modules())


def test_results_reach_the_window_on_its_own_thread_and_every_object_has_an_owner(user, node):
    threads, window = set(), user.window
    window.analysis.result_changed.connect(lambda: threads.add(QThread.isMainThread()))
    user.open(node)
    assert threads == {True}
    owners = (window, window.desk, window.slides, window.analysis, window.worklist, window.view)
    parts = [each for owner in owners for each in vars(owner).values() if isinstance(each, QObject)]
    assert len(parts) > 30 and all(each.parent() is not None for each in parts)


def test_pyqtgraph_takes_our_qt_and_opencv_brings_none_of_its_own():
    code = "import mil_viewer.ui.plots, pyqtgraph; print(pyqtgraph.Qt.QT_LIB)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "PySide6"
    names = {each.name.lower() for each in distributions()}
    assert {name for name in names if name.startswith("opencv")} == {"opencv-python-headless"}
