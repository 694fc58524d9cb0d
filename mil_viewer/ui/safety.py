"""When something goes wrong: save the work first, then say so."""

import sys
import threading
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from mil_viewer.errors import MilViewerError, describe
from mil_viewer.store.folders import log_file
from mil_viewer.store.log import log_failure
from mil_viewer.ui.dialogs.files import present
from mil_viewer.ui.state.slide_state import SlideState

Buttons = QMessageBox.StandardButton


class Safety(QObject):
    _caught = Signal(object)

    def __init__(self, slides: SlideState, window: QWidget) -> None:
        super().__init__(window)
        self._slides, self._writer, self._window = slides, slides.desk.writer, window
        self._shown: set[str] = set()
        self._caught.connect(self._report, Qt.ConnectionType.QueuedConnection)

    def catch_errors(self) -> None:
        """Take every error that nothing else handles, from any thread."""
        sys.excepthook = self._catch
        threading.excepthook = lambda failure: self._catch(*failure[:3])

    def may_close(self) -> bool:
        """Return whether all work is saved, here or elsewhere, or the user has let it go."""
        self._slides.leaving.emit()
        said = "Some of your work could not be saved. You can save it to another disk, and bring "
        said += "it back later with Review › Import reviews from a folder."
        while not self._writer.flush():
            box = self._box("Unsaved work", said, Buttons.Save | Buttons.Discard | Buttons.Cancel)
            box.button(Buttons.Save).setText("Save elsewhere…")
            choice = box.exec()
            box.deleteLater()
            if choice != Buttons.Save:
                return bool(choice == Buttons.Discard)
            try:
                if folder := QFileDialog.getExistingDirectory(self._window, "Save the work in"):
                    self._writer.rescue(Path(folder))
                    return True
            except (MilViewerError, OSError) as error:
                said = f"It could not be saved there either. {describe(error)}"
        return True

    def _catch(
        self, _: type[BaseException], error: BaseException | None, __: TracebackType | None
    ) -> None:
        if error is not None:
            log_failure(error)
            self._caught.emit(error)

    def _report(self, error: BaseException) -> None:
        details = "".join(traceback.format_exception(error))
        if details in self._shown:  # One in a paint handler recurs with every frame.
            return
        self._shown.add(details)
        try:
            self._slides.leaving.emit()
        finally:
            is_saved = self._writer.flush()
        work = "Your work is saved." if is_saved else "Your latest work is not saved yet."
        advice = f"If the window misbehaves, restart it. The details are in {log_file()}."
        box = self._box("Something went wrong", f"{work}\n\n{describe(error)}\n\n{advice}")
        box.setDetailedText(details)
        present(box)

    def _box(self, title: str, text: str, buttons: Buttons = Buttons.Ok) -> QMessageBox:
        box = QMessageBox(QMessageBox.Icon.Warning, title, text, buttons, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        return box
