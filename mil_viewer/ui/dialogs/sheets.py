"""Pages to read: a model's card, and the keyboard shortcuts."""

from collections.abc import Iterable, Sequence

from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from mil_viewer.catalog.card import RESEARCH_NOTICE, ModelCard
from mil_viewer.catalog.published import ENCODERS
from mil_viewer.ui.widgets import Item, button, column, label, paragraph, row, scrolling


def model_card_sheet(card: ModelCard, parent: QWidget) -> QDialog:
    return sheet("About this model", card_items(card), parent)


def card_items(card: ModelCard) -> list[Item]:
    encoder, task = card.encoder, "Any of" if card.task == "sigmoid" else "One of"
    patches = f"{card.patch_um:.3g} µm, read at {encoder.input_px} pixels" if card.patch_um else ""
    about = ENCODERS[encoder.name].licence if encoder.name in ENCODERS else encoder.architecture
    facts = [
        ["For", card.tissue],
        [
            "Task",
            "Risk of an event" if card.task == "risk" else f"{task}: {', '.join(card.classes)}",
        ],
        ["Patches", patches or "Size not known"],
        ["Encoder", f"{encoder.name} ({about or 'runs on feature files only'})"],
        *([] if card.tables else [["Accuracy", "Not measured here"]]),
        *([] if card.calibration else [["Calibration", "None; `models calibrate` gives it one"]]),
        ["Licence", card.licence or "Not stated"],
    ]
    items: list[Item] = [label(card.name, "title"), label(RESEARCH_NOTICE, "notice"), table(facts)]
    for heading, text in card.notes.items():
        items.append(column(label(heading, "heading"), paragraph(text), spacing=3))
    for caption, rows in card.tables.items():
        items.append(column(label(caption, "heading"), table(rows, has_header=True), spacing=4))
    return items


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
