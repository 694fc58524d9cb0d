"""The reader's own verdict and note, kept beside the model's and never over it."""

from PySide6.QtWidgets import QFrame, QLineEdit

from mil_viewer.catalog.card import RISK, RISK_GROUPS
from mil_viewer.review.records import UNDECIDED, SlideVerdict
from mil_viewer.review.saved import Change
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.widgets import Segments, column, label, paragraph, say

ACROSS = 3


class VerdictPanel(QFrame):
    def __init__(self, analysis: AnalysisState) -> None:
        super().__init__()
        self._analysis, self._review = analysis, analysis.slides.review
        self.choices = Segments(())
        self.note = QLineEdit(placeholderText="Note")
        self.note.editingFinished.connect(self._keep_note)
        self.signature, self.others = paragraph(role="small"), paragraph(role="small")
        self._layout = column(
            label("Your verdict", "heading"),
            self.choices,
            self.note,
            self.signature,
            self.others,
            spacing=6,
        )
        self._layout.setContentsMargins(0, 10, 0, 0)
        self.setLayout(self._layout)
        analysis.model_changed.connect(self._offer_classes)
        analysis.slides.leaving.connect(self._keep_note)
        self._review.notes_changed.connect(self._refresh)
        self._offer_classes()

    @property
    def labels(self) -> list[str]:
        card = self._analysis.card
        return [*(RISK_GROUPS if card.task == RISK else card.classes), UNDECIDED]

    def give(self, choice: int) -> None:
        if choice < len(self.labels):
            self._save(self.labels[choice])

    def _save(self, verdict: str) -> None:
        record = SlideVerdict(
            reader=self._review.desk.reader,
            model=self._analysis.card.digest(),
            label=verdict,
            note=self.note.text().strip(),
            blind=self._review.is_blind and bool(verdict),
        )
        self.note.setModified(False)
        self._review.commit(Change(verdicts=(record,)))

    def _keep_note(self) -> None:
        """A note without a verdict is saved too, and leaves a blind slide blind."""
        if self.note.isModified():
            own = self._review.own_verdict
            self._save(own.label if own else "")

    def _offer_classes(self) -> None:
        names = (name.replace("&", "&&") for name in self.labels)
        old, self.choices = self.choices, Segments(names, 2 if len(self.labels) == 4 else ACROSS)
        for number, each in enumerate(self.choices.buttons[:9], start=1):
            each.setToolTip(f"Ctrl+{number}")
        self.choices.chosen.connect(self.give)
        self._layout.replaceWidget(old, self.choices)
        old.deleteLater()
        self._refresh()

    def _refresh(self) -> None:
        review, own = self._review, self._review.own_verdict
        self.choices.show_chosen(
            self.labels.index(own.label) if own and own.label in self.labels else None
        )
        if not self.note.isModified():
            self.note.setText(review.review.notes.note_of(review.desk.reader))
        waiting = f"Reading as {review.desk.reader}. Ctrl+1, Ctrl+2… give a verdict."
        self.signature.setText(f"Saved: {own}" if own else waiting)
        verdicts = {} if review.is_blind else review.review.notes.latest_verdicts
        others = (
            f"{v}{v.note and '. '}{v.note}"
            for name, v in verdicts.items()
            if name != review.desk.reader
        )
        say(self.others, "\n".join(others))
