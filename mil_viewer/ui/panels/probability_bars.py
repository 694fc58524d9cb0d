"""A bar for each class, for the whole slide and for what is in view."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mil_viewer.arrays import Floats
from mil_viewer.catalog.card import ModelCard
from mil_viewer.explain.layers import format_probability
from mil_viewer.ui.theme import current_theme, text_font

HEADER, ROW, GAP, NUMBER = 18, 22, 8, 35
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class ProbabilityBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.columns: dict[str, Floats | None] = {}
        self._card: ModelCard | None = None

    def show_values(self, card: ModelCard, columns: dict[str, Floats | None]) -> None:
        self._card, self.columns = card, columns
        self.setFixedHeight(HEADER + ROW * len(card.classes))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._card is None:
            return
        names: Sequence[str] = self._card.classes
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            metrics = painter.fontMetrics()
            name_width = min(max(map(metrics.horizontalAdvance, names)) + 1, self.width() // 3)
            for index, name in enumerate(names):
                text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, name_width)
                painter.drawText(QRectF(0, HEADER + index * ROW, name_width, ROW), _LEFT, text)
            width = (self.width() - name_width) / len(self.columns) - GAP
            for place, (title, values) in enumerate(self.columns.items()):
                cell = QRectF(name_width + GAP + place * (width + GAP), 0, width, HEADER)
                painter.setFont(text_font(11))
                painter.setPen(QColor(current_theme().muted))
                painter.drawText(cell, _LEFT, title)
                for index, name in enumerate(names):
                    cell = QRectF(cell.left(), HEADER + index * ROW, width, ROW)
                    value = None if values is None else float(values[index])
                    _paint_bar(painter, cell, value, name == self._card.negative_class)


def _paint_bar(painter: QPainter, cell: QRectF, value: float | None, is_negative: bool) -> None:
    theme = current_theme()
    track = QRectF(cell.left(), cell.center().y() - 4, cell.width() - NUMBER, 8)
    filled = QRectF(track.left(), track.top(), track.width() * (value or 0), track.height())
    painter.setPen(Qt.PenStyle.NoPen)
    colour = theme.negative if is_negative else theme.positive
    for rect, fill in ((track, theme.border), (filled, colour)):
        painter.setBrush(QColor(fill))
        painter.drawRoundedRect(rect, 2, 2)
    painter.setPen(QColor(theme.text))
    painter.setFont(text_font(12))
    text = "–" if value is None else format_probability(value)
    painter.drawText(cell.adjusted(track.width() + 4, 0, 0, 0), _LEFT, text)
