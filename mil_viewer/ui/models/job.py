"""A `models` command at work, with its progress and its last word."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from mil_viewer.ui.widgets import button, column, paragraph, restyle, row, say
from mil_viewer.ui.workers.command import CommandProcess


class JobStrip(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.process = CommandProcess(self)
        self.text, self.bar = paragraph(role="small"), QProgressBar(textVisible=False)
        self.cancel = button("Cancel", self._cancel, "link")
        line = row(self.text, self.cancel)
        line.setStretch(0, 1)
        self.setLayout(column(self.bar, line, spacing=4))
        self._done: Callable[[], None] = lambda: None
        self._title = self._note = ""
        self.process.reported.connect(self._follow)
        self.process.failed.connect(self.complain)
        self.process.succeeded.connect(self._succeed)
        self.process.stopped.connect(self._refresh)
        self.tell("")
        self._refresh()

    def run(self, title: str, arguments: list[str], done: Callable[[], None]) -> None:
        self._title, self._done, self._note = title, done, ""
        self.tell(f"{title}…")
        self.bar.setRange(0, 0)
        self.process.start(["models", arguments[0], "--events", *arguments[1:]])
        self._refresh()

    def tell(self, text: str, tone: str = "") -> None:
        say(self.text, text)
        restyle(self.text, "tone", tone)

    def complain(self, text: str) -> None:
        self.tell(text, "doubt")

    def _follow(self, event: dict[str, Any]) -> None:
        if event["event"] == "share":
            self.bar.setRange(0, 1000)
            self.bar.setValue(round(1000 * event["share"]))
            self.tell(f"{self._title}: {event['share']:.0%}")
        elif event["event"] == "note":
            self._note = event["text"]

    def _succeed(self) -> None:
        self.complain(self._note)
        self._done()

    def _cancel(self) -> None:
        self.process.stop()
        self.tell("Cancelled.")

    def _refresh(self) -> None:
        for widget in (self.bar, self.cancel):
            widget.setVisible(self.process.is_running)
        self.changed.emit()
