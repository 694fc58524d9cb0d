"""Ask for a slide's micrometres per pixel."""

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from mil_viewer.errors import MilViewerError, describe
from mil_viewer.review.saved import remember_scale
from mil_viewer.slide.scale import user_scale
from mil_viewer.slide.slide import Slide
from mil_viewer.ui.widgets import button, column, label, paragraph, row


class ScaleDialog(QDialog):
    """It offers no default where the slide has none: a guess would pass for a measurement."""

    def __init__(self, slide: Slide, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set the scale")
        self.setMinimumWidth(420)
        self._slide = slide
        self.mpp = QLineEdit(f"{slide.mpp:.6g}" if slide.mpp else "")
        self.mpp.textChanged.connect(self._check)
        self._outcome = paragraph(role="small")
        self._save = button("Use this scale", self._remember, "primary")
        explanation = paragraph(
            "How wide is one pixel at full resolution? Scans at 40× are usually near 0.25 µm, "
            "and at 20× near 0.5 µm. Your answer is remembered for this slide."
        )
        layout = column(
            *(explanation, row(self.mpp, label("µm per pixel")), self._outcome),
            row(None, button("Cancel", self.reject), self._save),
            spacing=12,
        )
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self._save.setDefault(True)
        self._check()

    def _entered(self) -> float:
        return user_scale(float(self.mpp.text().replace(",", "."))).mpp

    def _check(self) -> None:
        self._save.setEnabled(False)
        try:
            width, height = (side * self._entered() / 1000 for side in self._slide.bounds[2:])
        except MilViewerError as error:
            self._outcome.setText(str(error))
        except ValueError:
            self._outcome.setText("Enter a number.")
        else:
            self._outcome.setText(f"The slide would measure {width:.1f} × {height:.1f} mm.")
            self._save.setEnabled(True)

    def _remember(self) -> None:
        try:
            remember_scale(self._slide, self._entered())
        except (MilViewerError, OSError) as error:
            self._outcome.setText(describe(error))
        else:
            self.accept()
