"""Every command in one searchable list, with its shortcut."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QWidget

from mil_viewer.ui.lists import LazyTable
from mil_viewer.ui.widgets import column


class Palette(QDialog):
    def __init__(self, actions: list[QAction], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Find a command")
        self.resize(500, 420)
        self._actions = self._found = [action for action in actions if action.isEnabled()]
        self.search = QLineEdit(placeholderText="Type what you want to do")
        self.table = LazyTable("Commands", {"Command": None, "Keys": 120}, self._cells)
        self.table.chosen.connect(self._run)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: self._run(self.table.currentIndex().row()))
        self.search.installEventFilter(self)
        self.setLayout(layout := column(self.search, self.table))
        layout.setContentsMargins(12, 12, 12, 12)
        self._filter("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        steers = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down)
        if steers and event.type() == QEvent.Type.KeyPress:
            QApplication.sendEvent(self.table, event)
        return steers

    def _cells(self, place: int) -> tuple[str, str]:
        action = self._found[place]
        return action.text(), action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)

    def _filter(self, text: str) -> None:
        words = text.casefold().split()
        self._found = [
            a for a in self._actions if all(word in a.text().casefold() for word in words)
        ]
        self.table.show_rows(len(self._found), 0, reveal=True)

    def _run(self, place: int) -> None:
        if place >= 0:
            self.accept()
            QTimer.singleShot(0, self._found[place], self._found[place].trigger)
