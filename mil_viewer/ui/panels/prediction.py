"""The Prediction dock: what the model says, and how far to trust it."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFormLayout, QWidget

from mil_viewer.explain.result import Result
from mil_viewer.explain.verdict import UNCALIBRATED
from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.panels.probability_bars import ProbabilityBars
from mil_viewer.ui.panels.progress import Progress
from mil_viewer.ui.state.analysis_state import AnalysisState, Stage
from mil_viewer.ui.widgets import IconLabel, button, column, label, paragraph, restyle, row, say
from mil_viewer.wording import count

VIEW_UPDATE_MS = 120
_WITHOUT_RESULT = {
    Stage.NO_SLIDE: "No slide open",
    Stage.NEEDS_SCALE: "Scale needed",
    Stage.NEEDS_MANAGER: "Model not ready",
    Stage.FAILED: "Not analysed",
}
_ICONS = {
    "positive": "alert-circle",
    "negative": "check-circle",
    "doubt": "help-circle",
    "": "microscope",
}


class PredictionPanel(QWidget):
    def __init__(
        self,
        analysis: AnalysisState,
        navigator: Navigator,
        ask_scale: Callable[[], None],
        show_card: Callable[[], None],
        manage_models: Callable[[], object],
    ) -> None:
        super().__init__()
        self._analysis, self._navigator = analysis, navigator
        self._icon = IconLabel(_ICONS[""], 24)
        self.headline = paragraph(role="headline")
        self.provisional = paragraph(role="notice")
        self.reason = paragraph(role="small")
        self.scale_button = button("Set scale…", ask_scale, "primary")
        self.manager_button = button("Open the model manager", manage_models, "primary")
        self.retry_button = button("Try again", analysis.restart)
        self.progress = Progress(analysis)
        self.bars = ProbabilityBars()
        self.stability, self.familiarity = paragraph(), paragraph()
        self._checks = QWidget()
        checks = QFormLayout(self._checks)
        checks.setContentsMargins(0, 0, 0, 0)
        checks.setVerticalSpacing(3)
        checks.addRow(label("Stability", "muted"), self.stability)
        checks.addRow(label("Familiarity", "muted"), self.familiarity)
        self.stability.setToolTip("How much the probability moves over repeated, perturbed passes")
        self.familiarity.setToolTip("How much of this tissue is unlike what the model has seen")
        self.model = paragraph(role="small")
        self.setLayout(
            column(
                *(row(self._icon, self.headline), self.provisional, self.reason),
                *(self.scale_button, self.manager_button, self.retry_button),
                *(self.progress, self.bars, self._checks),
                column(
                    self.model, row(button("About this model", show_card, "link"), None), spacing=0
                ),
                None,
            )
        )
        self._view_timer = QTimer(self, singleShot=True, interval=VIEW_UPDATE_MS)
        self._view_timer.timeout.connect(self._show_bars)
        navigator.moved.connect(self._follow_view)
        analysis.progressed.connect(self._refresh)
        self._refresh()

    def _follow_view(self) -> None:
        if not self._view_timer.isActive():
            self._view_timer.start()

    def _refresh(self) -> None:
        analysis = self._analysis
        result, card = analysis.result, analysis.card
        verdict = result.verdict if result else None
        waiting = _WITHOUT_RESULT.get(analysis.stage, "Reading the slide…")
        if analysis.slides.slide and analysis.slides.review.is_blind:
            waiting = "Hidden until your verdict"
        self.headline.setText(verdict.headline if verdict else waiting)
        tone = _tone(result)
        for widget in (self.headline, self._icon):
            restyle(widget, "tone", tone)
        self._icon.show_icon(_ICONS[tone])
        say(self.provisional, "\n".join(verdict.caveats) if verdict else "")
        say(self.reason, analysis.problem or (_explanation(result) if result else ""))
        self.scale_button.setVisible(analysis.stage is Stage.NEEDS_SCALE)
        self.manager_button.setVisible(analysis.stage is Stage.NEEDS_MANAGER)
        has_gaps = analysis.stage is Stage.DONE and result is not None and result.unreadable > 0
        self.retry_button.setVisible(analysis.stage is Stage.FAILED or has_gaps)
        self.bars.setVisible(result is not None)
        self._checks.setVisible(result is not None and card.calibration is not None)
        if result is not None:
            self.stability.setText(_stability(result))
            self.familiarity.setText(f"{1 - result.unfamiliar_share:.0%} of patches familiar")
        self.model.setText(f"Model: {card.name}\nFor: {card.tissue}")
        self._show_bars()

    def _show_bars(self) -> None:
        if (result := self._analysis.result) is None:
            return
        seen = self._navigator.camera.shows(*(result.patches.coords + result.patches.size / 2).T)
        if self._navigator.camera.is_upright or not seen.any():
            seen = result.patches.touching(self._navigator.camera.region)
        in_view = result.probabilities_of(seen)
        title = "Whole slide" if result.is_complete else "Slide so far"
        self.bars.show_values(result.card, {title: result.probabilities, "This view": in_view})


def _tone(result: Result | None) -> str:
    if result is None:
        return ""
    prediction = result.verdict.prediction
    if prediction is None:
        return "doubt"
    if not result.is_complete or result.card.negative_class is None:
        return ""
    return "negative" if prediction == result.card.negative_class else "positive"


def _explanation(result: Result) -> str:
    verdict = result.verdict
    if verdict.confidence == UNCALIBRATED:
        return f"{UNCALIBRATED}. {verdict.reason}".strip()
    if verdict.reason or not result.is_complete:
        return verdict.reason
    return f"{verdict.confidence}, from {count(len(result.patches), 'patch')}."


def _stability(result: Result) -> str:
    calibration = result.card.calibration
    if result.spread is None or calibration is None:
        return "Not measured for this model" if result.is_complete else "Checked at the end"
    word = "Unsteady" if result.spread > calibration.max_spread else "Steady"
    return f"{word}, within {max(result.spread, 0.01):.0%}"
