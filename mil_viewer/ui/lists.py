"""A flat table whose rows are worked out only when they are on screen."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QHeaderView, QTableView

from mil_viewer.ui.widgets import plain_tooltip

Index = QModelIndex | QPersistentModelIndex
Picture = QIcon | QColor | None
_ROOT = QModelIndex()


class LazyTable(QTableView):
    chosen = Signal(int)

    def __init__(
        self,
        name: str,
        widths: dict[str, int | None],
        cells: Callable[[int], Sequence[str]],
        picture: Callable[[int], Picture] = lambda _: None,
        row_height: int = 26,
    ) -> None:
        """The column with no width takes what is left, and holds the picture."""
        super().__init__(showGrid=False, wordWrap=False)
        self.setAccessibleName(name)
        self._rows = _Rows(self, widths, cells, picture)
        self.setModel(self._rows)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(row_height)
        header = self.horizontalHeader()
        header.setSectionsClickable(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setMinimumSectionSize(20)
        for section, width in enumerate(widths.values()):
            if width is None:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
            else:
                header.resizeSection(section, width)
        for signal in (self.clicked, self.activated):
            signal.connect(lambda index: self.chosen.emit(index.row()))

    def show_rows(self, count: int, current: int | None, *, reveal: bool = False) -> None:
        self._rows.refresh(count)
        self.horizontalHeader().setVisible(count > 0 and self._rows.columnCount() > 1)
        index = self._rows.index(-1 if current is None else current, 0)
        if index.row() != self.currentIndex().row():
            self.setCurrentIndex(index)
        if current is None:
            self.clearSelection()
        if reveal:
            self.scrollTo(index)
        self.redraw()

    def redraw(self) -> None:
        self.viewport().update()


class _Rows(QAbstractTableModel):
    def __init__(
        self,
        parent: QTableView,
        widths: dict[str, int | None],
        cells: Callable[[int], Sequence[str]],
        picture: Callable[[int], Picture],
    ) -> None:
        super().__init__(parent)
        self._headers, self._wide = list(widths), list(widths.values()).index(None)
        self._cells, self._picture = cells, picture
        self._count = 0
        self._texts: dict[int, Sequence[str]] = {}

    def refresh(self, count: int) -> None:
        self._texts.clear()
        if count != self._count:
            self.beginResetModel()
            self._count = count
            self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return self._headers[section]
        return self._aligned(section, role)

    def data(self, index: Index, role: int = 0) -> Any:
        row, column = index.row(), index.column()
        if role == Qt.ItemDataRole.DecorationRole and column == self._wide:
            return self._picture(row)
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return self._aligned(column, role)
        if row not in self._texts:
            self._texts[row] = self._cells(row)
        text = self._texts[row][column]
        if role == Qt.ItemDataRole.ToolTipRole:  # For what the column is too narrow to show.
            return plain_tooltip(text) if len(text) > 20 else None
        return text

    def _aligned(self, column: int, role: int) -> Any:
        is_centred = role == Qt.ItemDataRole.TextAlignmentRole and column != self._wide
        return Qt.AlignmentFlag.AlignCenter if is_centred else None


def untinted_icon(picture: QPixmap) -> QIcon:
    """Qt would tint the tissue in a selected row."""
    made = QIcon(picture)
    made.addPixmap(picture, QIcon.Mode.Selected)
    return made
