"""Start the window."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.store.settings import settings_problem
from mil_viewer.ui.window import MainWindow

SIGNAL_POLL_MS = 250


class OpenRequests(QObject):
    """macOS hands over a double-clicked file as an event, not as an argument."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._open = window.prompts.open_any
        if application := QApplication.instance():
            application.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._open(Path(event.file()))
        return isinstance(event, QFileOpenEvent)


def run_window(
    slide_path: Path | None, model_path: Path | None, features: FeatureFolder | None
) -> int:
    application = QApplication(["mil-viewer"])
    application.setApplicationName("MIL Viewer")
    application.setDesktopFileName("mil-viewer")
    window = MainWindow(model_path)
    window.desk.use_features(features)
    window.safety.catch_errors()
    if sys.platform == "darwin":
        OpenRequests(window)
    if slide_path is not None:
        window.prompts.open_any(slide_path)
        if problem := settings_problem():  # Opening a slide clears the banner.
            window.banner.show_problem(problem)
    window.show()
    # Python handles Ctrl+C only while it runs, which an idle event loop would never let it.
    wake = QTimer(application, interval=SIGNAL_POLL_MS)
    wake.timeout.connect(lambda: None)
    wake.start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window, window.close))
    return application.exec()
