"""Small building blocks, styled by role in resources/theme.qss."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from mil_viewer.ui.theme import icon

Item = QWidget | QLayout | None
"""None stands for stretch."""


def label(text: str = "", role: str = "", parent: QWidget | None = None) -> QLabel:
    """Return a label that never reads its text as HTML."""
    made = QLabel(text, parent)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    return made


def paragraph(text: str = "", role: str = "") -> QLabel:
    made = label(text, role)
    made.setWordWrap(True)
    # A long file name may be clipped, but may not widen its dock.
    made.setMinimumWidth(1)
    return made


def say(target: QLabel, text: str) -> None:
    """Set a label's text, and let it take no room while it has none."""
    target.setText(text)
    target.setVisible(bool(text))


def plain_tooltip(text: str) -> str:
    return "<qt>{}</qt>".format(html.escape(text).replace("\n", "<br>"))


def menu_text(text: str) -> str:
    return text.replace("&", "&&")


def restyle(widget: QWidget, name: str, value: str) -> None:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.clicked.connect(lambda: action())
    return made


def percent_slider(name: str, changed: Callable[[float], None]) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setAccessibleName(name)
    made.setRange(0, 100)
    made.valueChanged.connect(lambda percent: changed(percent / 100))
    return made


def combo(name: str, items: Iterable[str] = ()) -> QComboBox:
    made = QComboBox()
    made.setAccessibleName(name)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(6)
    made.addItems(list(items))
    return made


def show_choices(box: QComboBox, items: Iterable[str], current: int) -> None:
    """Update a combo box without signals, and without closing it if nothing changed."""
    items = list(items)
    with QSignalBlocker(box):
        if items != [box.itemText(index) for index in range(box.count())]:
            box.clear()
            box.addItems(items)
        box.setCurrentIndex(current)


def row(*items: Item, spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, spacing)


def column(*items: Item, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, spacing)


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def _filled(layout: QBoxLayout, items: Iterable[Item], spacing: int) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


class Segments(QFrame):
    """Buttons of which one is chosen, `across` to a row."""

    chosen = Signal(int)

    def __init__(self, texts: Iterable[str], across: int = 9) -> None:
        super().__init__()
        self.buttons = [QPushButton(text) for text in texts]
        self._group = QButtonGroup(self)
        for index, each in enumerate(self.buttons):
            each.setCheckable(True)
            each.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            self._group.addButton(each, index)
        self._group.idClicked.connect(self.chosen)
        starts = range(0, len(self.buttons), across)
        self.setLayout(
            column(*(row(*self.buttons[at : at + across], spacing=0) for at in starts), spacing=0)
        )

    def show_chosen(self, index: int | None) -> None:
        self._group.setExclusive(False)
        for each, segment in enumerate(self.buttons):
            segment.setChecked(each == index)
        self._group.setExclusive(True)


class IconLabel(QLabel):
    """An icon in the colour of its own text, whatever the theme."""

    def __init__(self, name: str, side: int) -> None:
        super().__init__()
        self._name = name
        self.setFixedSize(side, side)

    def show_icon(self, name: str) -> None:
        self._name = name
        if self.isVisible():
            colour = self.palette().color(self.foregroundRole()).name()
            self.setPixmap(icon(name, colour).pixmap(self.size(), self.devicePixelRatioF()))

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.PaletteChange):
            self.show_icon(self._name)
        return super().event(event)
