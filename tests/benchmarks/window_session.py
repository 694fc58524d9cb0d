"""One timed run of the window on a 1920 × 1080 canvas. It uses the display, if there is one."""

import itertools
import json
import math
import os
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

if "DISPLAY" not in os.environ and sys.platform == "linux":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
import shapely
from driver import pause, wait_until
from inputs import cohort, giant
from openslide import OpenSlide
from openslide.deepzoom import DeepZoomGenerator
from PySide6.QtCore import QPointF, QSize, Qt, QTimer
from PySide6.QtWidgets import QApplication

from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.explain.layers import Layer
from mil_viewer.review.shapes import Kind, Shape
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.grid import tissue_grid
from mil_viewer.ui.state.analysis_state import Stage
from mil_viewer.ui.window import MainWindow

FRAME = 1 / 60
MOVES = {
    "Pan": lambda camera, t: camera.dragged(QPointF(math.cos(t / 1.5), math.sin(t / 1.5)) * -20),
    "Zoom": lambda camera, t: replace(
        camera, downsample=camera.downsample * 1.02 ** math.cos(2 * t)
    ),
    "Rotate": lambda camera, t: camera.rotated(1),
}


def go(window, x, y, power):
    navigator = window.view.navigator
    downsample = 10 / (power * window.slides.slide.mpp)
    navigator.go(replace(navigator.camera, x=x, y=y, downsample=downsample, angle=0))


def move(window, kind, seconds):
    """Move 60 times a second, over tiles that have not been read."""
    navigator, frames, started = window.view.navigator, [], time.perf_counter()
    while (before := time.perf_counter()) < started + seconds:
        navigator.go(MOVES[kind](navigator.camera, before - started))
        QApplication.processEvents()
        frames.append(time.perf_counter() - before)
        time.sleep(max(before + FRAME - time.perf_counter(), 0))
    median, slow, worst = 1000 * np.quantile(frames, (0.5, 0.95, 1))
    return f"median {median:.1f} ms, 95% within {slow:.1f} ms, worst {worst:.0f} ms"


def annotate(window, count):
    rng = np.random.default_rng(0)
    centres = shapely.points(rng.uniform((20_000, 15_000), (80_000, 60_000), (count, 2)))
    outlines = shapely.buffer(centres, 400 if count <= 1000 else 150, quad_segs=6)
    window.slides.review.put(
        "import", shapes := [Shape(o, Kind.POLYGON, "tumor") for o in outlines]
    )
    window.desk.writer.flush()
    return shapes


def timed(action, repeats=1):
    """Return the median time to do it and paint the outcome."""
    times = []
    for repeat in range(repeats):
        started = time.perf_counter()
        action(repeat)
        QApplication.processEvents()
        times.append(time.perf_counter() - started)
    return f"{1000 * np.median(times):.0f} ms"


def memory(field):
    """Not getrusage, whose peak starts from the parent process's."""
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9
    )


def watch(window, launched):
    wait_until(lambda: window.view.is_sharp)
    yield "Tissue on screen", since(launched)
    wait_until(lambda: window.analysis.stage is Stage.ANALYSING)
    began, beats = time.time(), []
    heart = QTimer(window, interval=5, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()
    wait_until(lambda: window.analysis.result)
    yield "First heatmap, with loading torch", f"{time.time() - launched:.1f} s"
    while window.analysis.is_running:
        pause(50)
    speed = len(window.analysis.result.patches) / (time.time() - began)
    yield "Analysis with the live heatmap", f"{speed:,.0f} patches/s"
    pause(500)
    yield "Longest stall of the window during it", f"{1000 * np.diff(beats).max():.0f} ms"


def reopen(window, launched):
    wait_until(lambda: window.analysis.result and window.view.is_sharp)
    yield "Reopening, with heatmap and prediction", since(launched)
    shapes = annotate(window, 1000)
    for kind, power in (("Pan", 0.8), ("Pan", 3), ("Pan", 21), ("Zoom", 5), ("Rotate", 5)):
        go(window, 46_000, 25_000, power)
        wait_until(lambda: window.view.is_sharp)
        yield f"{kind} at {power}×, with heatmap and 1,000 shapes", move(window, kind, 4)
    window.slides.review.history.undo()
    shapes = annotate(window, 10_000)
    go(window, 46_000, 25_000, 3)
    yield "Pan at 3×, with 10,000 shapes", move(window, "Pan", 4)
    put = window.slides.review.put
    yield "Moving one of 10,000 shapes", timed(lambda n: put("move", [shapes[n].moved(9, 9)]), 3)


def busy(window, _):
    annotate(window, 1000)
    wait_until(lambda: window.analysis.result)
    go(window, 70_000, 45_000, 10)
    started, view = time.perf_counter(), window.view.navigator.camera.region
    wait_until(lambda: window.analysis.result.patches.touching(view).any())
    yield "First heatmap in a new 10× view", f"{time.perf_counter() - started:.2f} s"
    for kind in MOVES:
        go(window, 46_000, 25_000, 5)
        yield f"{kind} at 5× with 1,000 shapes, while the model runs", move(window, kind, 4)
    assert window.analysis.is_running
    go(window, 46_000, 25_000, 7)
    while window.analysis.is_running:
        move(window, "Pan", 1)
    yield "Peak memory, moving throughout", f"{memory('VmHWM'):.2f} GB"


def crowded(window, _):
    """The giant slide with 100,000 smaller patches, whose features are random."""
    from others import write_h5

    wait_until(lambda: window.analysis.tissue)
    coords = tissue_grid(window.analysis.tissue, 178).coords[:100_000]
    width = window.analysis.card.aggregator.feature_width
    features = np.random.default_rng(0).random((len(coords), width), np.float32)
    path = Path(os.environ["MIL_VIEWER_HOME"]) / "features" / "giant.h5"
    window.desk.use_features(FeatureFolder(write_h5(path, features=features, coords=coords)))
    wait_until(lambda: window.analysis.result and window.analysis.result.is_complete)
    wait_until(lambda: window.view.is_sharp)
    overlays, layers = window.overlays, (Layer.ATTENTION, Layer.SHAPLEY)
    for title, action in {
        "Switch layer": lambda n: overlays.show_layer(layers[n % 2]),
        "Switch class": overlays.show_class,
        "Move the threshold": lambda n: overlays.restyle(threshold=n / 20),
        "Click a patch": lambda n: window.editor.click(tuple(coords[n * 999] + 9)),
    }.items():
        yield f"{title}, {len(coords):,} patches", timed(action, 10)


def many(window, _):
    folder = Path(os.environ["MIL_VIEWER_HOME"]) / "5000"
    small = sorted(cohort().glob("slides/*"))
    used = []
    for path in [each for index in range(25) for each in (small[index], giant())]:
        window.slides.open(path)
        wait_until(lambda path=path: window.slides.slide.path == path and window.view.is_sharp)
        wait_until(lambda: window.analysis.result)
        move(window, "Zoom", 0.3)
        used.append(memory("VmRSS"))
    yield (
        "Memory after 10, 30 and 50 slides",
        ", ".join(f"{used[n]:.2f}" for n in (9, 29, 49)) + " GB",
    )
    window.analysis.set_paused(True)
    worklist = window.worklist
    worklist.choose(analyses=False)
    for count in (500, 5000):
        for index in range(count):
            (case := folder / str(count) / f"case {index // 4}").mkdir(parents=True, exist_ok=True)
            os.link(small[index % len(small)], case / f"{index}.svs")
        started, before = time.perf_counter(), worklist.items
        worklist.open(folder / str(count))
        wait_until(lambda before=before: worklist.items is not before)
        listed = time.perf_counter() - started
        wait_until(lambda: worklist.items[-1].survey)
        known = time.perf_counter() - started
        yield (
            f"A folder of {count:,} slides",
            f"listed in {listed:.1f} s, all states in {known:.1f} s",
        )


def jump(window, _):
    """To five places, at a level's own scale and at half of it, in ms: ours, then DeepZoom's."""
    window.analysis.set_paused(True)
    slide, navigator, times = window.slides.slide, window.view.navigator, []
    wait_until(lambda: window.view.is_sharp and window.analysis.stage is not Stage.FINDING_TISSUE)
    if window.analysis.is_running:
        wait_until(lambda: window.analysis.stage is Stage.ANALYSING)
    pause(1000)
    places = [(0.2, 0.1, 1), (0.8, 0.1, 1), (0.5, 0.37, 1), (0.25, 0.8, 2), (0.76, 0.8, 2)]
    area = slide.bounds if slide.width < 20_000 else Rect(30_000, 22_000, 40_000, 30_000)
    for across, down, downsample in places:
        pause(400)
        x, y = area.x + across * area.width, area.y + down * area.height
        started = time.perf_counter()
        navigator.go(replace(navigator.camera, x=x, y=y, downsample=downsample))
        wait_until(lambda: window.view.is_sharp)
        QApplication.processEvents()
        ours = time.perf_counter() - started
        pause(400)
        times.append((ours, deep_zoom_seconds(slide.path, navigator.camera)))
    yield "jump", (1000 * np.mean(times, axis=0)).tolist()


def deep_zoom_seconds(path, camera):
    with OpenSlide(path) as slide:
        tiles = DeepZoomGenerator(slide)
        level = tiles.level_count - 1 - round(math.log2(camera.downsample))
        region = camera.region.intersection(Rect(0, 0, *slide.dimensions))
        started = time.perf_counter()
        for address in itertools.product(*region.cells(254 * camera.downsample)):
            tiles.get_tile(level, address)
        return time.perf_counter() - started


def next_slide(window, _):
    window.worklist.choose(analyses=False, sort="By name")
    window.slides.changed.connect(lambda: window.analysis.set_paused(True))
    window.worklist.open(window.slides.slide.path.parent)
    wait_until(lambda: window.worklist.items and window.worklist.items[-1].survey)
    # From the first slide the giant one is next, and from the third it is not.
    for title, by in (("prefetched", 1), ("cold", -1)):
        pause(15_000 if window.slides.slide.is_slow else 3000)  # The reader looks at the slide.
        started = time.perf_counter()
        step(window, by)
        yield title, 1000 * (time.perf_counter() - started)
        step(window, 1)


def step(window, by):
    before = window.slides.slide
    window.worklist.step(by)
    wait_until(lambda: window.slides.slide is not before and window.view.is_sharp)


def since(launched):
    pause(0)
    torch = "after" if "torch._C" in sys.modules else "before"
    return f"{time.time() - launched:.2f} s from launch, {torch} torch loads"


if __name__ == "__main__":
    kind, slide, launched = sys.argv[1:]
    application = QApplication([])
    window = MainWindow()
    window.resize(1920 + 596, 1080 + 100)
    window.slides.open(Path(slide))
    window.show()
    try:
        wait_until(lambda: window.slides.slide)
        pause(0)
        window.resize(window.size() + QSize(1920, 1080) - window.view.size())
        print(json.dumps(dict(globals()[kind](window, float(launched)))))
        assert window.view.size() == QSize(1920, 1080), "the screen is too small"
    finally:
        window.close()
