"""The chosen model, and how far it has got with the open slide."""

import time
from collections import deque
from enum import Enum, auto
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mil_viewer.analysis.plan import Plan, plan_analysis
from mil_viewer.analysis.steering import Steering
from mil_viewer.catalog.library import DEFAULT_MODEL, find_model, read_card
from mil_viewer.demo.slides import DEMO_MODEL, is_demo
from mil_viewer.errors import ModelError, ScaleNeededError, describe
from mil_viewer.explain.result import Result
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask, detect_tissue
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.workers.inference import InferenceThread, Request

RATE_UPDATES = 40


class Stage(Enum):
    NO_SLIDE = auto()
    FINDING_TISSUE = auto()
    LOADING_MODEL = auto()
    ANALYSING = auto()
    DONE = auto()
    NEEDS_SCALE = auto()
    FAILED = auto()


class AnalysisState(QObject):
    progressed = Signal()
    result_changed = Signal()
    model_changed = Signal()

    def __init__(self, slides: SlideState, model_path: Path | None, parent: QObject) -> None:
        super().__init__(parent)
        self.model_path = model_path or find_model(DEFAULT_MODEL)
        self.card = read_card(self.model_path)
        self.is_shut_down = False
        self._chosen_model = self.model_path
        self.stage = Stage.NO_SLIDE
        self.tissue: TissueMask | None = None
        self.result: Result | None = None
        self.problem = ""
        self.device = ""
        self._slides = slides
        self._generation = 0
        self._steering = Steering()
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_UPDATES)
        self._background = Background(self, threads=2)
        self._thread = InferenceThread(self)
        self._thread.began.connect(self._began)
        self._thread.updated.connect(self._updated)
        self._thread.failed.connect(self._failed)
        slides.changed.connect(self._follow_slide)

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
        self._use_model(path)
        self._chosen_model = path
        self.restart()

    def set_paused(self, paused: bool) -> None:
        self._steering.paused = paused
        self._history.clear()
        self.progressed.emit()

    def look_at(self, region: Rect) -> None:
        self._steering.look_at(region)

    def restart(self) -> None:
        self._generation += 1
        self._steering.cancelled = True
        focus, self._steering = self._steering.focus, Steering()
        self._steering.focus = focus
        self._history.clear()
        self.tissue = self.result = None
        slide = self._slides.slide
        self._enter(Stage.FINDING_TISSUE if slide else Stage.NO_SLIDE)
        self.result_changed.emit()
        if slide is not None:
            self._background.run(
                partial(detect_tissue, slide, self._steering.checkpoint),
                partial(self._found_tissue, self._generation, slide),
                partial(self._failed, self._generation),
            )

    def shut_down(self) -> None:
        self.is_shut_down = True
        self._generation += 1
        self._steering.cancelled = True
        self._background.shut_down()
        self._thread.shut_down()

    def _follow_slide(self) -> None:
        """Read the demo slide with the demo model, and go back to the user's for the next."""
        slide = self._slides.slide
        wanted = find_model(DEMO_MODEL) if slide and is_demo(slide) else self._chosen_model
        try:
            if wanted != self.model_path:
                self._use_model(wanted)
        except ModelError:  # Its file has gone since it was chosen.
            self._chosen_model = find_model(DEFAULT_MODEL)
            self._use_model(self._chosen_model)
        self.restart()

    def _use_model(self, path: Path) -> None:
        self.model_path, self.card = path, read_card(path)
        self.result = None
        self.model_changed.emit()

    def _found_tissue(self, generation: int, slide: Slide, tissue: TissueMask) -> None:
        if generation != self._generation:
            return
        self.tissue, card = tissue, self.card
        self.result_changed.emit()

        def prepare() -> tuple[Plan, Result | None]:
            plan = plan_analysis(slide, card, "auto", tissue)
            return plan, plan.results.load()

        self._background.run(
            prepare, partial(self._planned, generation), partial(self._failed, generation)
        )

    def _planned(self, generation: int, prepared: tuple[Plan, Result | None]) -> None:
        plan, cached = prepared
        if cached is not None:
            self._updated(generation, cached)
        elif generation == self._generation:
            self._enter(Stage.LOADING_MODEL)
            self._thread.submit(
                Request(generation, plan, self.model_path, self.card, self._steering)
            )

    def _began(self, generation: int, device: str) -> None:
        if generation == self._generation:
            self.device = device
            self._enter(Stage.ANALYSING)

    def _updated(self, generation: int, result: Result) -> None:
        if generation == self._generation:
            self.result = result
            if not self._steering.paused:
                self._history.append((time.monotonic(), result.pending))
            self._enter(Stage.DONE if result.is_complete else Stage.ANALYSING)
            self.result_changed.emit()

    def _failed(self, generation: int, error: BaseException) -> None:
        if generation == self._generation:
            needs_scale = isinstance(error, ScaleNeededError)
            self._enter(Stage.NEEDS_SCALE if needs_scale else Stage.FAILED, describe(error))

    def _enter(self, stage: Stage, problem: str = "") -> None:
        self.stage, self.problem = stage, problem
        self.progressed.emit()
