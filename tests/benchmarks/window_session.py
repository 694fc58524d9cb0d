"""One timed run of the window on a 1920 × 1080 canvas. It uses the display, if there is one."""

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
from inputs import cohort
from PySide6.QtCore import QPointF, QSize
from PySide6.QtWidgets import QApplication

from mil_viewer.explain.layers import Layer
from mil_viewer.review.shapes import Kind, Shape
from mil_viewer.ui.state.analysis_state import Stage
from mil_viewer.ui.window import MainWindow

FRAME = 1 / 60


def go(window, x, y, power):
    navigator = window.view.navigator
    downsample = 10 / (power * window.slides.slide.mpp)
    navigator.go(replace(navigator.camera, x=x, y=y, downsample=downsample))


def pan(window, seconds):
    """Drag at 1,200 pixels a second, 60 times a second, over tiles that have not been read."""
    navigator, frames, started = window.view.navigator, [], time.perf_counter()
    while (before := time.perf_counter()) < started + seconds:
        angle = (before - started) / 1.5
        navigator.go(navigator.camera.dragged(QPointF(math.cos(angle), math.sin(angle)) * -20))
        QApplication.processEvents()
        frames.append(time.perf_counter() - before)
        time.sleep(max(started + len(frames) * FRAME - time.perf_counter(), 0))
    median, slow = 1000 * np.quantile(frames, (0.5, 0.95))
    return f"{len(frames) / seconds:.0f} frames/s; median {median:.1f} ms, 95% within {slow:.1f} ms"


def watch(window, launched):
    wait_until(lambda: window.view.is_sharp)
    yield "Tissue on screen", since(launched)
    wait_until(lambda: window.analysis.stage is Stage.ANALYSING)
    began = time.time()
    wait_until(lambda: window.analysis.result)
    yield "First heatmap, with loading torch", f"{time.time() - launched:.1f} s"
    wait_until(lambda: window.analysis.stage is Stage.DONE)
    speed = len(window.analysis.result.patches) / (time.time() - began)
    yield "Analysis with the live heatmap", f"{speed:,.0f} patches/s"


def reopen(window, launched):
    wait_until(lambda: window.analysis.result and window.view.is_sharp)
    yield "Reopening, with heatmap and prediction", since(launched)
    for power in (7, 21):
        go(window, 46_000, 20_000, power)
        wait_until(lambda: window.view.is_sharp)
        yield f"Panning with a heatmap at {power}×", pan(window, 5)
    started = time.perf_counter()
    for layer in (Layer.ATTENTION, Layer.SHAPLEY) * 5:
        window.overlays.show_layer(layer)
        QApplication.processEvents()
    yield "Switching layer", f"{100 * (time.perf_counter() - started):.0f} ms"


def pan_while_analysing(window, _):
    wait_until(lambda: window.analysis.result)
    go(window, 70_000, 45_000, 10)
    started, view = time.perf_counter(), window.view.navigator.camera.region
    wait_until(lambda: window.analysis.result.patches.touching(view).any())
    yield "First heatmap in a new 10× view", f"{time.perf_counter() - started:.2f} s"
    go(window, 46_000, 20_000, 7)
    yield "Panning while the model runs", pan(window, 8)
    assert window.analysis.is_running
    while window.analysis.is_running:
        pan(window, 1)
    # Not getrusage, whose peak starts from the parent process's.
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    yield "Peak memory, panning throughout", f"{peak * 1024 / 1e9:.2f} GB"


def timed(action):
    started = time.perf_counter()
    action()
    QApplication.processEvents()
    return f"{1000 * (time.perf_counter() - started):.0f} ms"


def review(window, _):
    wait_until(lambda: window.analysis.result)
    rng, state = np.random.default_rng(0), window.slides.review
    centres = shapely.points(rng.uniform((20_000, 15_000), (80_000, 60_000), (10_000, 2)))
    shapes = [
        Shape(each, Kind.POLYGON, "tumor") for each in shapely.buffer(centres, 150, quad_segs=6)
    ]
    state.put("import", shapes)
    window.desk.writer.flush()
    for power in (0.6, 7):
        go(window, 46_000, 30_000, power)
        wait_until(lambda: window.view.is_sharp)
        yield f"Panning at {power}× with 10,000 shapes", pan(window, 3)
    yield "Moving one of 10,000 shapes", timed(lambda: state.put("move", [shapes[0].moved(9, 9)]))
    window.view.navigator.rotate(30, ms=0)
    yield "Panning with those, turned by 30°", pan(window, 3)

    folder = Path(os.environ["MIL_VIEWER_HOME"]) / "5000"
    small = sorted(cohort().glob("slides/*"))
    for index in range(5000):
        (folder / f"case {index // 4}").mkdir(parents=True, exist_ok=True)
        os.link(small[index % len(small)], folder / f"case {index // 4}" / f"{index}.svs")
    worklist = window.worklist
    worklist.choose(analyses=False)
    for visit in ("first", "second"):
        started, before = time.perf_counter(), worklist.items
        worklist.open(folder)
        wait_until(lambda before=before: worklist.items is not before)
        listed = time.perf_counter() - started
        wait_until(lambda: worklist.items[-1].survey)
        figure = (
            f"listed in {listed:.1f} s; all states known in {time.perf_counter() - started:.1f} s"
        )
        yield f"5,000 slides, {visit} visit", figure
    yield "Sorting 5,000 slides", timed(lambda: worklist.choose(sort="Suspicious first"))


def since(launched):
    pause(0)
    torch = "after" if "torch._C" in sys.modules else "before"
    return f"{time.time() - launched:.2f} s from launch, {torch} torch loads"


if __name__ == "__main__":
    kind, slide, launched = sys.argv[1:]
    application = QApplication([])
    window = MainWindow()
    window.resize(1920 + 594, 1080 + 100)
    window.slides.open(Path(slide))
    window.show()
    try:
        wait_until(lambda: window.slides.slide)
        pause(0)
        window.resize(window.size() + QSize(1920, 1080) - window.view.size())
        steps = {"watch": watch, "reopen": reopen, "pan": pan_while_analysing, "review": review}[
            kind
        ]
        print(json.dumps(dict(steps(window, float(launched)))))
        assert window.view.size() == QSize(1920, 1080), "the screen is too small"
    finally:
        window.close()
