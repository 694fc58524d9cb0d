"""The words beneath an exported picture."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from mil_viewer.catalog.card import RESEARCH_NOTICE
from mil_viewer.explain.layers import format_probability
from mil_viewer.explain.result import Result
from mil_viewer.ui.theme import THEMES, text_font

PADDING, LINE_GAP = 14, 3
_PAPER = THEMES["light"]
_WRAPPED = int(Qt.TextFlag.TextWordWrap)


def caption_lines(title: str, result: Result | None, ranking: str) -> list[str]:
    """Return the headline, then the details."""
    if result is None:
        return ["No prediction", f"{title}. {RESEARCH_NOTICE}."]
    verdict, card = result.verdict, result.card
    chances = zip(card.classes, result.probabilities.tolist(), strict=True)
    probabilities = ", ".join(f"{name} {format_probability(value)}" for name, value in chances)
    confidence = f"{verdict.confidence}." if verdict.prediction and result.is_complete else ""
    details = (f"Probability: {probabilities}.", confidence, verdict.reason, ranking)
    return [
        "  ·  ".join((f"Prediction: {verdict.headline}", *verdict.caveats)),
        " ".join(filter(None, details)),
        f"{title}. Model: {card.name}. For: {card.tissue}. {RESEARCH_NOTICE}.",
    ]


class Caption:
    def __init__(self, title: str, result: Result | None, ranking: str, width: float) -> None:
        self._blocks: list[tuple[QRectF, QFont, str]] = []
        top = PADDING - 4.0
        for index, text in enumerate(caption_lines(title, result, ranking)):
            font = text_font(12) if index else text_font(16, bold=True)
            room = QRectF(PADDING, top, width - 2 * PADDING, 10_000)
            top += QFontMetricsF(font).boundingRect(room, _WRAPPED, text).height() + LINE_GAP
            self._blocks.append((room, font, text))
        self.height = top + PADDING - 4

    def paint(self, painter: QPainter, top: float) -> None:
        painter.setPen(QColor(_PAPER.text))
        for room, font, text in self._blocks:
            painter.setFont(font)
            painter.drawText(room.translated(0, top), _WRAPPED, text)
