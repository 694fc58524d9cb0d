"""Build a PDF from text that stays text."""

import html
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from mil_viewer.catalog.card import RESEARCH_NOTICE
from mil_viewer.ui.theme import text_font

DPI, MARGIN_MM, FOOTER = 96, 15, 24


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{html.escape(text)}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (
        ["".join(f'<th align="left">{html.escape(cell)}</th>' for cell in header)] if header else []
    )
    lines += ["".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows]
    return f'<table width="100%">{"".join(f"<tr>{line}</tr>" for line in lines)}</table>'


def paginated(document: QTextDocument, title: str) -> bytes:
    """Every page names the slide and carries the notice, since pages get separated."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setResolution(DPI)
    writer.setPageSize(QPageSize.PageSizeId.A4)
    writer.setPageMargins(QMarginsF(*[MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    width, height = writer.width(), writer.height() - FOOTER
    document.setPageSize(QSizeF(width, height))
    with QPainter(writer) as painter:
        for page in range(document.pageCount()):
            if page:
                writer.newPage()
            painter.save()
            painter.translate(0, -page * height)
            painter.setClipRect(shown := QRectF(0, page * height, width, height))
            context = QAbstractTextDocumentLayout.PaintContext()
            context.clip, context.palette = shown, QPalette(QColor("white"))
            document.documentLayout().draw(painter, context)
            painter.restore()
            painter.setFont(text_font(10))
            footer = f"{title}  ·  {RESEARCH_NOTICE}  ·  Page {page + 1} of {document.pageCount()}"
            painter.drawText(QRectF(0, height, width, FOOTER), Qt.AlignmentFlag.AlignBottom, footer)
    return bytes(buffer.data().data())
