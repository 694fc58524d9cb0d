"""Make the manual's pictures from the synthetic demo. It needs a display of 1366 × 768 or more.

Usage: python packaging/pictures.py [FOLDER]

Given a folder, it fills the screen and writes there, to check the look at another size.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import shapely
from PIL import Image
from PySide6.QtCore import QEventLoop, QSize, Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from mil_viewer.catalog.library import find_model
from mil_viewer.demo.cohort import write_cohort
from mil_viewer.demo.slides import demo_slide
from mil_viewer.explain.layers import Layer
from mil_viewer.review.shapes import Kind, Shape, ellipse_within
from mil_viewer.store.settings import update_settings
from mil_viewer.ui.canvas.images import to_rgb
from mil_viewer.ui.compare import Mode
from mil_viewer.ui.export.figure import render_figure
from mil_viewer.ui.state.analysis_state import Stage
from mil_viewer.ui.window import MainWindow

WINDOW, WIDEST = QSize(1366, 768), 1920
FILM_WIDTH, FRAME_MS = 1024, 100


def wait(condition: Callable[[], object] = lambda: True, milliseconds: int = 700) -> None:
    while True:
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()
        if condition():
            return


def make_day(folder: Path) -> Path:
    write_cohort(folder / "cohort", slides=9)
    day = folder / "Monday"
    for index, slide in enumerate(sorted((folder / "cohort" / "slides").iterdir())[:5]):
        case = day / f"Case {(1, 2, 3, 1, 3)[index]}"
        case.mkdir(parents=True, exist_ok=True)
        shutil.copy(slide, case / f"Synthetic {'ABCDE'[index]}.tiff")
    shutil.copy(demo_slide(), day / "Case 2" / "Synthetic node.tiff")
    return day


def record_main_job(window: MainWindow, out: Path) -> None:
    frames: list[Image.Image] = []
    times: list[float] = []

    def shoot() -> None:
        frame = Image.fromarray(to_rgb(window.grab().toImage()))
        frames.append(frame.resize((FILM_WIDTH, FILM_WIDTH * frame.height // frame.width)))
        times.append(time.monotonic())

    wait()
    camera = QTimer(window, interval=FRAME_MS)
    camera.timeout.connect(shoot)
    window.prompts.open_demo()
    wait(lambda: window.analysis.stage in (Stage.ANALYSING, Stage.DONE), 20)
    camera.start()
    wait(lambda: not window.analysis.is_running)
    overlays, findings = window.overlays, window.findings
    for step in (
        partial(overlays.show_layer, Layer.ATTENTION),
        partial(overlays.show_layer, Layer.SHAPLEY),
        partial(overlays.visit, 0),
        partial(findings.step, 1),
        partial(findings.judge, True),
    ):
        step()
        wait(milliseconds=1500)
    camera.stop()
    durations = [round(1000 * (b - a)) for a, b in pairwise([*times, times[-1] + 1])]
    frames[0].save(out, save_all=True, append_images=frames[1:], duration=durations, quality=60)


def take_pictures(window: MainWindow, scratch: Path, out: Path) -> None:
    def save(name: str, image: QImage) -> None:
        smooth = Qt.TransformationMode.SmoothTransformation
        small = image.scaledToWidth(min(image.width(), WIDEST), smooth)
        small.save(str(out / f"{name}.jpg"), quality=88)

    def shoot(name: str, widget: QWidget = window) -> None:
        wait(lambda: not window.analysis.is_running)
        save(name, widget.grab().toImage())

    def shoot_dialog(name: str, opened_by: Callable[[], None]) -> None:
        opened_by()
        wait()
        dialog = next(each for each in window.findChildren(QDialog) if each.isVisible())
        shoot(name, dialog)
        dialog.close()

    window.worklist.open(make_day(scratch))
    wait(lambda: window.worklist.items and all(item.known for item in window.worklist.items))
    window.worklist.visit(
        [each.slide_id for each in window.worklist.listed].index("Synthetic node")
    )
    shoot("worklist")
    window.overlays.select_at(window.analysis.result.patches.rect(window.overlays.ranked[0]).centre)
    shoot("window")
    save(
        "figure",
        render_figure(window.exporter.capture(), window.analysis.result, window.overlays.style),
    )
    shoot_dialog("export", window.prompts.export)
    shoot_dialog("models", window.prompts.manage_models)
    window.editor.cancel()
    window.findings.step(1)
    window.findings.judge(True)
    window.editor.add(Shape(shapely.LineString([(1800, 2350), (3200, 2800)]), Kind.RULER))
    window.review.verdict.give(1)
    window.docks.bring_forward("Review")
    shoot("review")
    window.toggle_theme()
    window.view.navigator.fit()
    window.editor.add(
        Shape(ellipse_within([(1550, 1650), (3450, 3500)]), Kind.ELLIPSE, "carcinoma")
    )
    shoot("what-if")
    window.editor.cancel()
    window.docks.toggle()
    window.area.set_mode(Mode.SPLIT)
    window.view.navigator.fit()
    shoot("compare")
    window.prompts.train()
    form = window.prompts.training.form
    os.chdir(scratch)
    form.folder.setText("cohort/slides")
    form.table.setText("cohort/labels.csv")
    form.name.setText("My first model")
    wait(lambda: form.study)
    shoot("training", window.prompts.training)


if __name__ == "__main__":
    target = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "pictures")
    application, target = QApplication([]), target.absolute()
    for job in (
        lambda window, _: record_main_job(window, target / "main-job.webp"),
        partial(take_pictures, out=target),
    ):
        with tempfile.TemporaryDirectory() as home:
            os.environ["MIL_VIEWER_HOME"] = home
            update_settings(has_toured=True, reader="Demo reader")
            main = MainWindow(find_model("demo"))
            main.resize(WINDOW.expandedTo(main.screen().size()) if sys.argv[1:] else WINDOW)
            main.show()
            try:
                job(main, Path(home))
            finally:
                main.close()
