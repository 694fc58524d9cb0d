"""The findings that a reader steps through, confirming or rejecting each."""

from PySide6.QtCore import QObject, Signal

from mil_viewer.explain.reviewed import ReviewedFindings
from mil_viewer.review.records import FindingVerdict
from mil_viewer.review.saved import Change
from mil_viewer.review.shapes import Kind, Shape, class_colour
from mil_viewer.slide.regions import box_of
from mil_viewer.ui.state.analysis_state import AnalysisState

OUTLINED = 20


class FindingsState(QObject):
    changed = Signal()
    fly_requested = Signal(object)

    def __init__(self, analysis: AnalysisState, parent: QObject) -> None:
        super().__init__(parent)
        self.analysis, self._review = analysis, analysis.slides.review
        self.reviewed: ReviewedFindings | None = None
        self.current: int | None = None
        analysis.result_changed.connect(self._follow_result)
        self._review.desk.changed.connect(self._follow_result)

    def __len__(self) -> int:
        return len(self.reviewed.findings) if self.reviewed else 0

    @property
    def outlined(self) -> list[int]:
        """The leading strong findings, with any that the reader has judged or is looking at."""
        if self.reviewed is None:
            return []
        strong = {id(finding) for finding in self.reviewed.result.strong_findings}
        leading = [
            n for n, each in enumerate(self.reviewed.findings[:OUTLINED]) if id(each) in strong
        ]
        current = [] if self.current is None else [self.current]
        return sorted({*leading, *self.reviewed.states, *current})

    def visit(self, place: int) -> None:
        if self.reviewed is not None and len(self):
            self.current = place % len(self)
            self.changed.emit()
            self.fly_requested.emit(box_of(self.reviewed.outline(self.current)))

    def step(self, by: int) -> None:
        self.visit(0 if self.current is None else self.current + by)

    def judge(self, is_confirmed: bool) -> None:
        if self.reviewed is None or self.current is None:
            return
        verdict = FindingVerdict(
            reader=self._review.desk.reader,
            model=self.analysis.card.digest(),
            class_name=self.reviewed.class_name(self.current),
            outline=self.reviewed.outline(self.current).wkt,
            is_confirmed=is_confirmed,
        )
        self.reviewed.take(verdict)
        self._review.commit(Change(findings=(verdict,)))
        self.changed.emit()

    def annotate(self) -> None:
        if self.reviewed is not None and self.current is not None:
            name = self.reviewed.class_name(self.current)
            outline = self.reviewed.outline(self.current)
            origin = f"Outlined by {self.analysis.card.name}"
            reader = self._review.desk.reader
            shape = Shape(outline, Kind.POLYGON, name, origin, class_colour(name), reader=reader)
            self._review.put("annotate the finding", [shape])
            self._review.select(shape)

    def _follow_result(self) -> None:
        """Findings wait for the whole slide: until then they keep splitting and merging."""
        result, slide = self.analysis.result, self.analysis.slides.slide
        before = self.reviewed
        if result is None or slide is None or not result.is_complete:
            self.reviewed = self.current = None
        else:
            own = (
                v
                for v in self._review.review.notes.findings
                if v.reader == self._review.desk.reader
            )
            self.reviewed = ReviewedFindings(result, own, slide.mpp)
        if before is not None or self.reviewed is not None:
            self.changed.emit()
