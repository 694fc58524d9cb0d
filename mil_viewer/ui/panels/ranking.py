"""The Ranking dock: the patches that count most, for and against."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from mil_viewer.explain.layers import MEASURES, RANKABLE, Layer, format_value, measure
from mil_viewer.explain.ranking import rank_of
from mil_viewer.ui.lists import LazyTable, untinted_icon
from mil_viewer.ui.panels.patch_detail import PatchDetail
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import Segments, column, combo, paragraph, row, say, show_choices
from mil_viewer.ui.workers.thumbnails import Thumbnails

THUMBNAIL_PX = 56
COLUMNS = {"": 24, "Patch": None, "Shapley\nrank": 50, "Attention\nrank": 54}
INSIDE, OUTSIDE = QColor("#ffd21f"), QColor("#2e7bff")


class RankingPanel(QWidget):
    def __init__(
        self, overlays: OverlayState, thumbnails: Thumbnails, find_similar: Callable[[], None]
    ) -> None:
        super().__init__()
        self._overlays, self._thumbnails = overlays, thumbnails
        self.measures = combo("Rank by")
        self.measures.activated.connect(lambda at: overlays.rank(RANKABLE[at], overlays.against))
        self.classes = combo("Class")
        self.classes.currentIndexChanged.connect(overlays.show_class)
        self.sides = Segments(("For", "Against"))
        self.sides.chosen.connect(lambda side: overlays.rank(overlays.rank_by, side == 1))
        self._note = paragraph(role="small")
        self.table = LazyTable(
            "Ranked patches", COLUMNS, self._cells, self.picture, THUMBNAIL_PX + 6
        )
        self.table.setIconSize(QSize(THUMBNAIL_PX, THUMBNAIL_PX))
        self.table.chosen.connect(overlays.visit)
        self.detail = PatchDetail(overlays, thumbnails, find_similar)
        layout = column(
            row(self.measures, self.classes), self.sides, self._note, self.table, self.detail
        )
        layout.setStretchFactor(self.table, 1)
        self.setLayout(layout)
        thumbnails.arrived.connect(self.table.redraw)
        overlays.ranking_changed.connect(self._refresh)
        overlays.analysis.slides.review.shapes_changed.connect(self._refresh)
        overlays.selection_changed.connect(lambda: self._show_rows(reveal=True))
        self._refresh()

    def picture(self, place: int) -> QIcon | None:
        overlays, result = self._overlays, self._overlays.analysis.result
        if result is None:
            return None
        patch, side = overlays.ranked[place], round(THUMBNAIL_PX * self.devicePixelRatioF())
        picture = QPixmap(side, side)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            if thumbnail := self._thumbnails.get(result.patches.rect(patch), side):
                painter.drawPixmap(0, 0, thumbnail)
            if (annotated := overlays.annotated) is not None:
                painter.setPen(QPen(INSIDE if annotated[patch] else OUTSIDE, side / 8))
                painter.drawRect(QRectF(picture.rect()))
        return untinted_icon(picture)

    def _cells(self, place: int) -> tuple[str, ...]:
        overlays, result = self._overlays, self._overlays.analysis.result
        if result is None:
            return ("",) * len(COLUMNS)
        patch = overlays.ranked[place]
        values = partial(measure, result, class_index=overlays.style.class_index)
        ranks = (
            f"{rank_of(values(layer), patch):,}" if overlays.offers(layer) else "–"
            for layer in (Layer.SHAPLEY, Layer.ATTENTION)
        )
        return (
            str(place + 1),
            format_value(overlays.rank_by, values(overlays.rank_by)[patch]),
            *ranks,
        )

    def _refresh(self) -> None:
        overlays, result = self._overlays, self._overlays.analysis.result
        offered = RANKABLE[: len(MEASURES) + overlays.offers(Layer.SIMILARITY)]
        show_choices(self.measures, map(str.capitalize, offered), RANKABLE.index(overlays.rank_by))
        show_choices(self.classes, overlays.analysis.card.classes, overlays.style.class_index)
        self.sides.show_chosen(int(overlays.against))
        has_sides = overlays.rank_by in (Layer.SHAPLEY, Layer.PROBABILITY)
        for side, word in zip(
            self.sides.buttons, ("For", "Against") if has_sides else ("Most", "Least"), strict=True
        ):
            side.setText(word)
        if not overlays.ranked:
            say(self._note, "No patch points this way." if result else "Nothing to rank yet.")
        else:
            key = "Yellow: inside an annotation. Blue: outside."
            say(self._note, "" if overlays.annotated is None else key)
        self._show_rows()

    def _show_rows(self, *, reveal: bool = False) -> None:
        selected, ranked = self._overlays.selected, self._overlays.ranked
        place = ranked.index(selected) if selected is not None and selected in ranked else None
        self.table.show_rows(len(ranked), place, reveal=reveal)
