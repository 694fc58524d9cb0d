"""The Review dock: the model's findings, and under them the reader's own verdict."""

from PySide6.QtWidgets import QWidget

from mil_viewer.explain.layers import Layer, format_value
from mil_viewer.explain.reviewed import STATE_WORDS
from mil_viewer.ui.lists import LazyTable
from mil_viewer.ui.panels.verdict import VerdictPanel
from mil_viewer.ui.state.findings_state import FindingsState
from mil_viewer.ui.widgets import button, column, paragraph, row, say
from mil_viewer.wording import count


class FindingsPanel(QWidget):
    def __init__(self, findings: FindingsState) -> None:
        super().__init__()
        self._findings, self._analysis = findings, findings.analysis
        self.summary, self.category = paragraph(role="small"), paragraph(role="heading")
        columns = {"": 26, "Finding": None, "Size": 76, "Shapley": 58}
        self.table = LazyTable("Findings", columns, self._cells, row_height=40)
        self.table.chosen.connect(findings.visit)
        self.buttons = (
            button("Confirm", lambda: findings.judge(True)),
            button("Reject", lambda: findings.judge(False)),
            button("Annotate", findings.annotate),
        )
        for each, tip in zip(
            self.buttons, ("Y", "X", "Keep its outline as an annotation (K)"), strict=True
        ):
            each.setToolTip(tip)
        self.verdict = VerdictPanel(findings.analysis)
        layout = column(
            self.summary, self.table, row(*self.buttons, spacing=6), self.category, self.verdict
        )
        layout.setStretchFactor(self.table, 1)
        self.setLayout(layout)
        review = self._analysis.slides.review
        for signal in (findings.changed, self._analysis.progressed, review.shapes_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _cells(self, place: int) -> tuple[str, ...]:
        reviewed = self._findings.reviewed
        assert reviewed is not None
        state = STATE_WORDS[reviewed.states.get(place)] or "Not checked"
        value = format_value(Layer.SHAPLEY, reviewed.findings[place].shapley)
        return (
            str(place + 1),
            f"{reviewed.class_name(place)}\n{state}",
            "\n".join(reviewed.sizes(place)),
            value,
        )

    def _refresh(self) -> None:
        findings = self._findings
        self.table.show_rows(len(findings), findings.current, reveal=True)
        for each in self.buttons:
            each.setEnabled(findings.current is not None)
            each.setVisible(len(findings) > 0)
        shapes = self._analysis.slides.review.shapes if findings.reviewed else []
        say(self.category, findings.reviewed.measured_category(shapes) if findings.reviewed else "")
        self.summary.setText(self._summary())

    def _summary(self) -> str:
        analysis, reviewed = self._analysis, self._findings.reviewed
        if analysis.slides.review.is_blind:
            return "Findings are hidden until you save your verdict."
        if analysis.card.negative_class is None:
            return "This model has no healthy class, so it marks no lesions. See Ranking instead."
        if reviewed is None:
            return "Findings appear once the whole slide has been analysed."
        if not reviewed.findings:
            return "No findings."
        strong = len(reviewed.result.strong_findings)
        total = count(len(reviewed.findings), "finding")
        return f"{total}, {strong:,} strong. N goes to the next, Y confirms it and X rejects it."
