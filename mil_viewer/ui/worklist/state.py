"""The folder that is being worked through, and what is known of each of its slides."""

import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from mil_viewer.analysis.steering import Steering
from mil_viewer.analysis.survey import Survey, Surveyor, review_key
from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.errors import describe
from mil_viewer.explain.result import Result
from mil_viewer.explain.summary import Summary, read_predictions, save_summary, summary_path
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.worklist.items import FILTERS, SORTS, Item, arranged, items_in
from mil_viewer.ui.worklist.queue import AnalysisQueue

CHUNK, REORDER_MS, RECOVERY_MS = 50, 250, 3000


class WorklistState(QObject):
    changed = Signal()
    opened = Signal()
    failed = Signal(str)

    def __init__(self, analysis: AnalysisState, parent: QObject) -> None:
        super().__init__(parent)
        self.desk, self._slides, self._analysis = analysis.slides.desk, analysis.slides, analysis
        self.folder: Path | None = None
        self.items: list[Item] = []
        self.listed: list[Item] = []
        self.sort, self.filter, self.search = next(iter(SORTS)), next(iter(FILTERS)), ""
        self.analyses = True
        self._by_path: dict[Path, Item] = {}
        self._scan, self._is_scanning = Steering(), False
        self._queue = AnalysisQueue(analysis, self)
        self._queue.settled.connect(self._rearrange_soon)
        self._queue.settled.connect(self._queue_next)
        self._card = analysis.card
        self.background = Background(self, threads=1)
        self._reorder = QTimer(self, singleShot=True, interval=REORDER_MS)
        self._reorder.timeout.connect(self.arrange)
        self._unreachable: set[Item] = set()
        self._recovery = QTimer(self, interval=RECOVERY_MS)
        self._recovery.timeout.connect(self._look_for_failed)
        self._recovery.start()
        analysis.finished.connect(self._take_result)
        analysis.progressed.connect(self._queue_next)
        analysis.model_changed.connect(self._follow_model)
        self.desk.changed.connect(self.arrange)
        self.desk.features_changed.connect(self.read_again)
        for signal in (self._slides.review.notes_changed, self._slides.review.shapes_changed):
            signal.connect(self._take_review)

    @property
    def current(self) -> Item | None:
        return self._by_path.get(self._slides.wanted) if self._slides.wanted else None

    def open(self, folder: Path) -> None:
        folder = folder.resolve()

        def done(items: list[Item]) -> None:
            self.folder, self.items = folder, items
            self._by_path = {item.path: item for item in items}
            self._survey(opens_first=True)
            self.opened.emit()

        self.background.run(partial(items_in, folder), done, self._fail)

    def step(self, by: int) -> None:
        if self.listed:
            here = self.listed.index(self.current) + by if self.current in self.listed else 0
            self.visit(here % len(self.listed))

    @property
    def following(self) -> Item | None:
        if self.current not in self.listed or len(self.listed) < 2:
            return None
        return self.listed[(self.listed.index(self.current) + 1) % len(self.listed)]

    def visit(self, place: int) -> None:
        self._slides.open(self.listed[place].path)
        self.changed.emit()

    def choose(self, **choices: object) -> None:
        vars(self).update(choices)
        if not self.analyses:
            self._queue.stop()
        self.arrange()
        self._queue_next()

    def arrange(self) -> None:
        """The open slide stays listed, so that giving it a verdict does not lose the place."""
        desk, current, search = self.desk, self.current, self.search.strip().casefold()
        passes, key = FILTERS[self.filter], SORTS[self.sort]
        shown = (
            item
            for item in self.items
            if search in f"{item.case} {item.slide_id}".casefold()
            and (passes(item, desk) or item is current)
        )
        self.listed = arranged(shown, lambda item: key(item, desk))
        self.changed.emit()

    def read_again(self) -> None:
        for item in self.items:
            item.survey, item.problem = None, ""
        self._survey(opens_first=False)
        self._take_review()

    def load_predictions(self, folder: Path) -> None:
        def done(summaries: dict[str, Summary]) -> None:
            for item in self.items:
                item.imported = summaries.get(item.slide_id, item.imported)
            self.arrange()
            if self._analysis.is_running:
                self._analysis.restart()

        slides = {item.slide_id: item.path for item in self.items}
        self.background.run(partial(read_predictions, folder, slides), done, self._fail)

    def shut_down(self) -> None:
        self._scan.cancelled = True
        self._queue.stop()
        self._recovery.stop()
        self.background.shut_down()

    def _look_for_failed(self) -> None:
        """Read the list again once a slide that had gone is back, as a network share's may be."""
        failed = [item for item in self.items if item.problem or item.has_gaps]

        def compare(gone: set[Item]) -> None:
            if self._unreachable.intersection(failed) - gone:
                self.read_again()
            self._unreachable = gone
            self._recovery.start()

        if failed:
            self._recovery.stop()  # A share that hangs must not pile up questions.
            self.background.run(
                lambda: {i for i in failed if not os.access(i.path, os.R_OK)}, compare
            )

    def _fail(self, error: BaseException) -> None:
        self.failed.emit(describe(error))

    def _follow_model(self) -> None:
        # The demo slide borrows the demo model, which is no reason to read the folder with it.
        if (
            self._analysis.model_path == self._analysis.chosen_model
            and self._analysis.card != self._card
        ):
            self._card = self._analysis.card
            for item in self.items:
                item.imported = None
            self.read_again()

    def _survey(self, *, opens_first: bool) -> None:
        if self.folder is None:
            return
        self._queue.stop()
        self._scan.cancelled, self._is_scanning = True, True
        scan = self._scan = Steering()
        surveyor, items, card = Surveyor(self.folder), self.items, self._card

        def read(start: int) -> None:
            work = partial(
                _survey_each, items[start : start + CHUNK], surveyor, card, self.desk.features, scan
            )
            self.background.run(work, partial(take, start))

        def take(start: int, found: list[Survey | str]) -> None:
            if scan.cancelled:
                return
            for item, survey in zip(items[start:], found, strict=False):
                if isinstance(survey, str):
                    item.problem = survey
                elif item.survey is None:
                    item.survey = survey
                elif item.survey.summary is None:  # The open slide's review is the newer.
                    item.survey = replace(item.survey, summary=survey.summary)
            if start == 0 and opens_first:
                self.arrange()
                self._slides.wanted = None
                self.step(0)
            if start + CHUNK < len(items):
                read(start + CHUNK)
            else:
                self._is_scanning = False
                self.background.run(surveyor.save)
                self._queue_next()
            self._rearrange_soon()

        self.arrange()
        read(0)

    def _rearrange_soon(self) -> None:
        if not self._reorder.isActive():
            self._reorder.start()

    def _open_item(self) -> Item | None:
        return self._by_path.get(self._slides.slide.path) if self._slides.slide else None

    def _take_review(self) -> None:
        item, slide, review = self._open_item(), self._slides.slide, self._slides.review.review
        if item is not None and slide is not None:
            summary = item.survey.summary if item.survey else None
            item.survey, item.problem = Survey.of(slide.fingerprint, review, summary), ""
            self._rearrange_soon()

    def _take_result(self, result: Result) -> None:
        item, slide = self._open_item(), self._slides.slide
        if slide is not None:
            path = summary_path(
                slide.fingerprint,
                result.card,
                review_key(self._slides.review.review, self.desk.features),
            )
            self.background.run(partial(save_summary, path, result))
        if item is not None and item.survey is not None and result.card == self._card:
            item.survey = replace(item.survey, summary=Summary.of(result))
            self.arrange()

    def _queue_next(self) -> None:
        is_held_up = self._queue.is_busy or self._is_scanning or self._analysis.is_running
        if is_held_up or not self.analyses:
            return
        if (item := self._open_item()) and self._analysis.problem:
            item.problem = self._analysis.problem
            self._rearrange_soon()
        others = (each for each in (*self.listed, *self.items) if each is not item)
        self._queue.start_first_of(others, self._card)


def _survey_each(
    items: list[Item],
    surveyor: Surveyor,
    card: ModelCard,
    features: FeatureFolder | None,
    scan: Steering,
) -> list[Survey | str]:
    found: list[Survey | str] = []
    for item in items:
        scan.checkpoint()
        try:
            found.append(surveyor.survey(item.path, card, features))
        except Exception as error:
            found.append(describe(error))
        time.sleep(0)  # Parsing is pure Python, and the window needs its turn.
    return found
