"""Analyse the worklist's other slides, one at a time, behind the open one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mil_viewer.analysis.plan import plan_analysis
from mil_viewer.analysis.steering import Steering
from mil_viewer.analysis.survey import review_key
from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.errors import describe
from mil_viewer.explain.summary import Summary, save_summary, summary_path
from mil_viewer.review.opening import open_slide
from mil_viewer.review.saved import ReviewFile
from mil_viewer.slide.tissue import detect_tissue
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.workers.inference import Post, Priority, Request
from mil_viewer.ui.worklist.items import Item

if TYPE_CHECKING:
    from mil_viewer.model.model import Model


class AnalysisQueue(QObject):
    settled = Signal()

    def __init__(self, analysis: AnalysisState, parent: QObject) -> None:
        super().__init__(parent)
        self.is_busy = False
        self._analysis, self._steering = analysis, Steering()

    def start_first_of(self, items: Iterable[Item], card: ModelCard) -> None:
        if (item := next((i for i in items if not (i.known or i.problem)), None)) is None:
            return
        self.is_busy, self._steering = True, Steering()
        desk, settle = self._analysis.slides.desk, partial(self._settle, item)
        work = partial(_analyse, item.path, desk.features, self._steering)
        model = self._analysis.chosen_model, card
        desk.inference.submit(Request(Priority.QUEUE, *model, self._steering, work, settle, settle))

    def stop(self) -> None:
        self._steering.cancelled, self.is_busy = True, False

    def _settle(self, item: Item, outcome: Summary | BaseException) -> None:
        if isinstance(outcome, BaseException):
            item.problem = describe(outcome)
        elif item.survey is not None and item.survey.summary is None:
            item.survey = replace(item.survey, summary=outcome)
        self.is_busy = False
        self.settled.emit()


def _analyse(
    path: Path, folder: FeatureFolder | None, steering: Steering, model: "Model", _: Post
) -> Summary:
    from mil_viewer.analysis.pipeline import carry_out

    with open_slide(path) as slide:
        key = review_key(ReviewFile(slide.fingerprint).load(), folder)
        tissue = detect_tissue(slide, steering.checkpoint)
        features = folder.file_for(path) if folder else None
        plan = plan_analysis(slide, model.card, "auto", tissue, features=features)
        result = carry_out(plan, model, steering, None)
        save_summary(summary_path(slide.fingerprint, model.card, key), result)
    return Summary.of(result)
