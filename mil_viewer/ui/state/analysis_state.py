"""The chosen model, and how far it has got with the open slide."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from mil_viewer.analysis.plan import Plan, plan_analysis
from mil_viewer.analysis.steering import Steering
from mil_viewer.catalog.library import BUNDLED_DEFAULT, find_model, read_card
from mil_viewer.demo.slides import DEMO_MODEL, is_demo
from mil_viewer.errors import (
    ConsentNeededError,
    DownloadNeededError,
    ModelError,
    ReadError,
    ScaleNeededError,
    describe,
)
from mil_viewer.explain.result import Result
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask, detect_tissue
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.workers.inference import Post, Priority, Request

if TYPE_CHECKING:
    from mil_viewer.model.model import Model

RATE_UPDATES = 40
RECOVERY_MS = 2000


class Stage(Enum):
    NO_SLIDE = auto()
    FINDING_TISSUE = auto()
    LOADING_MODEL = auto()
    ANALYSING = auto()
    DONE = auto()
    NEEDS_SCALE = auto()
    NEEDS_MANAGER = auto()
    FAILED = auto()


class AnalysisState(QObject):
    progressed = Signal()
    result_changed = Signal()
    model_changed = Signal()
    finished = Signal(object)
    """With the result, even while that is hidden from the reader."""

    def __init__(
        self, slides: SlideState, model_path: Path | None, priority: Priority, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.slides = slides
        self.model_path = self.chosen_model = model_path or find_model()
        self.card = read_card(self.model_path)
        self.stage, self.problem, self.device = Stage.NO_SLIDE, "", ""
        self.tissue: TissueMask | None = None
        self.plan: Plan | None = None
        self._result: Result | None = None
        self._priority, self._was_blind = priority, False
        self._steering = Steering()
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_UPDATES)
        self._background = Background(self, threads=2)
        self._recovery = QTimer(self, singleShot=True, interval=RECOVERY_MS)
        self._recovery.timeout.connect(self._try_recovering)
        slides.changed.connect(self._follow_slide)
        slides.review.regions_changed.connect(self.restart)
        slides.desk.features_changed.connect(self.restart)
        slides.review.notes_changed.connect(self._follow_blinding)

    @property
    def result(self) -> Result | None:
        """All that the window shows of the model comes through here, so blind mode is kept here."""
        return None if self.slides.review.is_blind else self._result

    @property
    def share_analysed(self) -> float:
        return self._result.share_analysed if self._result else 0

    @property
    def is_running(self) -> bool:
        return self.stage in (Stage.FINDING_TISSUE, Stage.LOADING_MODEL, Stage.ANALYSING)

    @property
    def is_paused(self) -> bool:
        return self.is_running and self._steering.paused

    @property
    def seconds_left(self) -> float | None:
        if len(self._history) < 3:
            return None
        (then, pending_then), (now, pending) = self._history[0], self._history[-1]
        return pending * (now - then) / max(pending_then - pending, 1)

    def choose_model(self, path: Path) -> None:
        read_card(path)  # A file that is no model changes nothing.
        self.chosen_model = path
        self._use_model(path)
        self.restart()

    def set_paused(self, paused: bool) -> None:
        self._steering.paused = paused
        self._history.clear()
        self.progressed.emit()

    def look_at(self, region: Rect) -> None:
        self._steering.look_at(region)
        self.slides.desk.inference.look_busy()

    def add_layer(self, **values: Any) -> None:
        if self._result is not None:
            self._result = replace(self._result, **values)
            self.result_changed.emit()

    def restart(self) -> None:
        self._steering.cancelled = True
        focus, self._steering = self._steering.focus, Steering()
        self._steering.focus = focus
        self._history.clear()
        self._recovery.stop()
        self.tissue = self.plan = self._result = None
        slide = self.slides.slide
        self._enter(Stage.FINDING_TISSUE if slide else Stage.NO_SLIDE)
        self.result_changed.emit()
        if slide is not None:
            work = partial(detect_tissue, slide, self._steering.checkpoint)
            self._in_background(work, partial(self._found_tissue, slide))

    def shut_down(self) -> None:
        self._steering.cancelled = True
        self._recovery.stop()
        self._background.shut_down()

    def _in_background(self, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        steering = self._steering

        def unless_stale(deliver: Callable[[Any], None], outcome: object) -> None:
            if not steering.cancelled:
                deliver(outcome)

        self._background.run(work, partial(unless_stale, done), partial(unless_stale, self._failed))

    def _follow_slide(self) -> None:
        """Read the demo slide with the demo model, and go back to the user's for the next."""
        slide = self.slides.slide
        wanted = find_model(DEMO_MODEL) if slide and is_demo(slide) else self.chosen_model
        try:
            if wanted != self.model_path:
                self._use_model(wanted)
        except ModelError:  # Its file has gone since it was chosen.
            self.chosen_model = find_model(BUNDLED_DEFAULT)
            self._use_model(self.chosen_model)
        self.restart()

    def _follow_blinding(self) -> None:
        if self._was_blind != self.slides.review.is_blind:
            self._was_blind = not self._was_blind
            self.progressed.emit()
            self.result_changed.emit()

    def _use_model(self, path: Path) -> None:
        self.model_path, self.card = path, read_card(path)
        self._result = None
        self.model_changed.emit()

    def _found_tissue(self, slide: Slide, tissue: TissueMask) -> None:
        self.tissue, card = tissue, self.card
        folder = None if is_demo(slide) else self.slides.desk.features
        self.result_changed.emit()

        def prepare() -> tuple[Plan, Result | None]:
            features = folder.file_for(slide.path) if folder else None
            plan = plan_analysis(slide, card, "auto", tissue, features=features)
            return plan, plan.results.load()

        self._in_background(prepare, self._planned)

    def _planned(self, prepared: tuple[Plan, Result | None]) -> None:
        (plan, cached), steering = prepared, self._steering
        self.plan = plan
        if cached is not None:
            self._updated(cached)
            return

        def work(model: "Model", post: Post) -> Result:
            from mil_viewer.analysis.pipeline import carry_out

            post(self._began, model.device.type)
            return _ready(
                carry_out(plan, model, steering, lambda r: post(self._updated, _ready(r)))
            )

        self._enter(Stage.LOADING_MODEL)
        self.slides.desk.inference.submit(
            Request(
                self._priority,
                self.model_path,
                self.card,
                steering,
                work,
                self._updated,
                self._failed,
                encodes=plan.stored is None,
            )
        )

    def _began(self, device: str) -> None:
        self.device = device
        self._enter(Stage.ANALYSING)

    def _updated(self, result: Result) -> None:
        self._result = result
        if not self._steering.paused:
            self._history.append((time.monotonic(), result.pending))
        self._enter(Stage.DONE if result.is_complete else Stage.ANALYSING)
        self.result_changed.emit()
        if result.is_complete:
            self.finished.emit(result)
            if result.unreadable:
                self._recovery.start()

    def _try_recovering(self) -> None:
        """Go on by itself once what could not be read can be."""
        if (slide := self.slides.slide) is not None:
            self._in_background(
                slide.has_recovered, lambda has: self.restart() if has else self._recovery.start()
            )

    def _failed(self, error: BaseException) -> None:
        stages = {
            ScaleNeededError: Stage.NEEDS_SCALE,
            DownloadNeededError: Stage.NEEDS_MANAGER,
            ConsentNeededError: Stage.NEEDS_MANAGER,
        }
        stage = next((each for kind, each in stages.items() if isinstance(error, kind)), None)
        self._enter(stage or Stage.FAILED, describe(error))
        if isinstance(error, ReadError):
            self._recovery.start()

    def _enter(self, stage: Stage, problem: str = "") -> None:
        self.stage, self.problem = stage, problem
        self.progressed.emit()


def _ready(result: Result) -> Result:
    """Work out what is slow to, before the result reaches the GUI thread."""
    _ = result.verdict, result.patch_map
    return result
