"""How far the analysis has got, the time left, and its pause button."""

from PySide6.QtWidgets import QProgressBar, QWidget

from mil_viewer.ui.state.analysis_state import AnalysisState, Stage
from mil_viewer.ui.widgets import button, column, label, row

_DEVICES = {"cuda": "GPU", "mps": "Apple GPU", "cpu": "CPU"}


class Progress(QWidget):
    def __init__(self, analysis: AnalysisState) -> None:
        super().__init__()
        self._analysis = analysis
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.text = label(role="small")
        self.pause = button("Pause", lambda: analysis.set_paused(not analysis.is_paused), "link")
        self.setLayout(column(self.bar, row(self.text, None, self.pause), spacing=2))
        analysis.progressed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        analysis = self._analysis
        self.setVisible(analysis.is_running)
        self.bar.setValue(round(1000 * analysis.share_analysed))
        self.pause.setText("Resume" if analysis.is_paused else "Pause")
        self.text.setText(self._status())

    def _status(self) -> str:
        analysis = self._analysis
        if analysis.is_paused:
            return "Paused"
        if analysis.stage is not Stage.ANALYSING:
            is_first = analysis.stage is Stage.FINDING_TISSUE
            return "Finding tissue…" if is_first else "Loading the model…"
        device, seconds = _DEVICES[analysis.device], analysis.seconds_left
        if seconds is None:
            return f"Analysing on the {device}…"
        left = f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"
        return f"About {left} left, on the {device}"
