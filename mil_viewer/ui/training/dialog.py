"""Train model…: the form, then the run. Closing it lets a run go on."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from mil_viewer.ui.training.form import TrainingForm
from mil_viewer.ui.training.progress import TrainingProgress
from mil_viewer.ui.widgets import button, column, label, row
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.workers.command import CommandProcess


class TrainingDialog(QDialog):
    trained = Signal(Path)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train a model")
        self.resize(820, 640)
        self._background = Background(self, threads=1)
        self._is_done = False
        self.form, self.progress = TrainingForm(self._background), TrainingProgress()
        self.process = CommandProcess(self)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.form)
        self._pages.addWidget(self.progress)
        self._hint = label(role="small")
        self.back = button("Back", self._show_form)
        self.cancel = button("Cancel training", self._cancel)
        self.start = button("Train", self._start, "primary")
        buttons = row(
            self._hint, None, self.back, self.cancel, button("Close", self.hide), self.start
        )
        layout = column(self._pages, buttons, spacing=14)
        layout.setContentsMargins(18, 18, 18, 14)
        self.setLayout(layout)
        self.start.setDefault(True)
        self.form.checked.connect(self._refresh)
        self.process.reported.connect(self._follow)
        self.process.failed.connect(lambda text: self.progress.announce("Training failed", text))
        self.process.stopped.connect(self._refresh)
        self._refresh()

    def shut_down(self) -> None:
        self.process.shut_down()
        self._background.shut_down()
        self.hide()

    def _start(self) -> None:
        self._is_done = False
        self._pages.setCurrentWidget(self.progress)
        self.progress.begin()
        self.process.start(["train", "--events", *self.form.submit()])
        self._refresh()

    def _cancel(self) -> None:
        self.process.stop()
        self.progress.announce("Cancelled", "What was done is kept, and Resume goes on from there.")

    def _show_form(self) -> None:
        self._pages.setCurrentWidget(self.form)
        self._refresh()

    def _follow(self, event: dict[str, Any]) -> None:
        self.progress.follow(event)
        if event["event"] == "done":
            self._is_done = True
            # Feature files cannot be opened as slides.
            self.progress.mistakes.setEnabled(self.form.holds.currentIndex() == 0)
            self.trained.emit(self.form.out)
            self._refresh()

    def _refresh(self) -> None:
        on_form = self._pages.currentWidget() is self.form
        running = self.process.is_running and not self._is_done
        self._hint.setText(self.form.missing if on_form else "")
        self.progress.bar.setVisible(running)
        self.cancel.setVisible(running)
        self.back.setVisible(not on_form and not self.process.is_running)
        self.start.setVisible(on_form or not (running or self._is_done))
        self.start.setText("Train" if on_form else "Resume")
        self.start.setEnabled(not self.form.missing)
