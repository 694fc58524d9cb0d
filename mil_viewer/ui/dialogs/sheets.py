"""Pages to read: a model's card, and the keyboard shortcuts."""

from collections.abc import Iterable, Sequence

from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from mil_viewer.catalog.card import RESEARCH_NOTICE, ModelCard
from mil_viewer.ui.widgets import Item, button, column, label, paragraph, row, scrolling


def model_card_sheet(card: ModelCard, parent: QWidget) -> QDialog:
    facts = [
        ["For", card.tissue],
        ["Classes", ", ".join(card.classes)],
        ["Patches", f"{card.patch_um:.3g} µm, read at {card.encoder.input_px} pixels"],
        ["Encoder", f"{card.encoder.name} ({card.encoder.architecture})"],
        ["Licence", card.licence or "Not stated"],
    ]
    items: list[Item] = [label(card.name, "title"), label(RESEARCH_NOTICE, "notice"), table(facts)]
    for heading, text in card.notes.items():
        items.append(column(label(heading, "heading"), paragraph(text), spacing=3))
    for caption, rows in card.tables.items():
        items.append(column(label(caption, "heading"), table(rows, has_header=True), spacing=4))
    return sheet("About this model", items, parent)


def shortcuts_sheet(groups: dict[str, list[list[str]]], parent: QWidget) -> QDialog:
    items = (column(label(name, "heading"), table(rows)) for name, rows in groups.items())
    return sheet("Keyboard and mouse", items, parent)


def table(rows: Sequence[Sequence[str]], *, has_header: bool = False) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(18)
    grid.setVerticalSpacing(4)
    grid.setColumnMinimumWidth(0, 110)
    for line, cells in enumerate(rows):
        for place, text in enumerate(cells):
            role = "muted" if place == 0 or (has_header and line == 0) else ""
            grid.addWidget(paragraph(text, role) if place else label(text, role), line, place)
            grid.setColumnStretch(place, int(place > 0))
    return grid


def sheet(title: str, items: Iterable[Item], parent: QWidget) -> QDialog:
    dialog, page = QDialog(parent), QWidget()
    dialog.setWindowTitle(title)
    dialog.resize(680, 620)
    content = column(*items, None, spacing=16)
    content.setContentsMargins(0, 0, 12, 0)
    page.setLayout(content)
    layout = column(scrolling(page), row(None, button("Close", dialog.accept)))
    layout.setContentsMargins(20, 16, 12, 14)
    dialog.setLayout(layout)
    return dialog
