"""The Ranking dock: the patches that count most, for and against."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QHeaderView, QTreeView, QWidget

from mil_viewer.explain.layers import MEASURES, Layer, format_value, measure
from mil_viewer.explain.ranking import rank_of
from mil_viewer.ui.panels.patch_detail import PatchDetail
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import Segments, column, combo, paragraph, row, say, show_choices
from mil_viewer.ui.workers.thumbnails import Thumbnails

THUMBNAIL_PX = 56
HEADERS = ("", "Patch", "Shapley\nrank", "Attention\nrank")
PICTURE_COLUMN = 1
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class RankingModel(QAbstractTableModel):
    """Ranks and pictures are worked out only for the rows that are on screen."""

    def __init__(self, overlays: OverlayState, thumbnails: Thumbnails, parent: QWidget) -> None:
        super().__init__(parent)
        self._overlays, self._thumbnails, self._widget = overlays, thumbnails, parent
        self._count = 0
        self._texts: dict[int, tuple[str, ...]] = {}
        self._blank = QPixmap(THUMBNAIL_PX, THUMBNAIL_PX)
        self._blank.fill(Qt.GlobalColor.transparent)

    def refresh(self) -> None:
        self._texts.clear()
        if self._count != len(self._overlays.ranked):
            self.beginResetModel()
            self._count = len(self._overlays.ranked)
            self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(HEADERS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return HEADERS[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        result, overlays = self._overlays.analysis.result, self._overlays
        if result is None or index.row() >= len(overlays.ranked):
            return None
        patch = overlays.ranked[index.row()]
        if role == Qt.ItemDataRole.DecorationRole and index.column() == PICTURE_COLUMN:
            side = round(THUMBNAIL_PX * self._widget.devicePixelRatioF())
            picture = self._thumbnails.get(result.patches.rect(patch), side) or self._blank
            made = QIcon(picture)
            made.addPixmap(picture, QIcon.Mode.Selected)  # Qt would tint the tissue.
            return made
        if role == Qt.ItemDataRole.TextAlignmentRole and index.column() != PICTURE_COLUMN:
            return Qt.AlignmentFlag.AlignCenter
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if patch not in self._texts:
            value, shapley, attention = (
                measure(result, layer, overlays.style.class_index)
                for layer in (overlays.rank_by, Layer.SHAPLEY, Layer.ATTENTION)
            )
            ranks = (f"{rank_of(values, patch):,}" for values in (shapley, attention))
            shown = format_value(overlays.rank_by, value[patch])
            self._texts[patch] = (str(index.row() + 1), shown, *ranks)
        return self._texts[patch][index.column()]


class RankingPanel(QWidget):
    def __init__(self, overlays: OverlayState, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._overlays = overlays
        self.measures = combo("Rank by", (layer.capitalize() for layer in MEASURES))
        self.measures.activated.connect(lambda at: overlays.rank(MEASURES[at], overlays.against))
        self.classes = combo("Class")
        self.classes.currentIndexChanged.connect(overlays.show_class)
        self.sides = Segments(("For", "Against"))
        self.sides.chosen.connect(lambda side: overlays.rank(overlays.rank_by, side == 1))
        self._empty = paragraph(role="small")
        self._model = RankingModel(overlays, thumbnails, self)
        self.table = _table(self._model)
        self.table.clicked.connect(lambda index: overlays.visit(index.row()))
        self.table.activated.connect(lambda index: overlays.visit(index.row()))
        self.detail = PatchDetail(overlays, thumbnails)
        choices = row(self.measures, self.classes)
        layout = column(choices, self.sides, self._empty, self.table, self.detail)
        layout.setStretchFactor(self.table, 1)
        self.setLayout(layout)
        thumbnails.arrived.connect(self._redraw)
        overlays.ranking_changed.connect(self._refresh)
        overlays.selection_changed.connect(self._reveal_selection)
        self._refresh()

    def _redraw(self) -> None:
        self.table.viewport().update()

    def _refresh(self) -> None:
        overlays = self._overlays
        self.measures.setCurrentIndex(MEASURES.index(overlays.rank_by))
        show_choices(self.classes, overlays.analysis.card.classes, overlays.style.class_index)
        self.sides.show_chosen(int(overlays.against))
        words = ("Most", "Least") if overlays.rank_by is Layer.ATTENTION else ("For", "Against")
        for side, word in zip(self.sides.buttons, words, strict=True):
            side.setText(word)
        none = "No patch points this way." if overlays.analysis.result else "Nothing to rank yet."
        say(self._empty, "" if overlays.ranked else none)
        self.table.setHeaderHidden(not overlays.ranked)
        self._model.refresh()
        self._mark_selection()
        self._redraw()

    def _mark_selection(self) -> QModelIndex:
        selected, ranked = self._overlays.selected, self._overlays.ranked
        place = ranked.index(selected) if selected is not None and selected in ranked else -1
        index = self._model.index(place, 0)
        if place != self.table.currentIndex().row():
            self.table.setCurrentIndex(index)
        return index

    def _reveal_selection(self) -> None:
        self.table.scrollTo(self._mark_selection())


def _table(model: RankingModel) -> QTreeView:
    table = QTreeView(rootIsDecorated=False, uniformRowHeights=True)
    table.setAccessibleName("Ranked patches")
    table.setModel(model)
    table.setIconSize(QSize(THUMBNAIL_PX, THUMBNAIL_PX))
    table.setVerticalScrollMode(QTreeView.ScrollMode.ScrollPerPixel)
    table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    header = table.header()
    header.setStretchLastSection(False)
    header.setSectionsMovable(False)
    header.setMinimumSectionSize(20)
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
    header.setSectionResizeMode(PICTURE_COLUMN, QHeaderView.ResizeMode.Stretch)
    for section, width in ((0, 22), (2, 50), (3, 54)):
        header.resizeSection(section, width)
    return table
