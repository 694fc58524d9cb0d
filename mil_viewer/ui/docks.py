"""The side panels' frames and places."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from mil_viewer.ui.widgets import label, scrolling

WIDTH = 292


class Docks:
    """They appear with the first slide, so that the empty window has one thing to say."""

    def __init__(self, window: QMainWindow) -> None:
        self.wanted = True
        self._window = window
        self._shares: dict[QDockWidget, float] = {}
        self._unwanted: set[str] = set()
        self._has_slide = False

    def add(
        self, title: str, panel: QWidget, area: Qt.DockWidgetArea, share: float, wanted: bool = True
    ) -> QDockWidget:
        """`share` is how much of that side's height it starts with."""
        layout = panel.layout()
        assert layout is not None
        layout.setContentsMargins(14, 4, 14, 10)
        dock = QDockWidget(title, self._window)
        dock.setObjectName(title)
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        dock.setTitleBarWidget(label(title.upper(), "dock"))
        dock.setWidget(scrolling(panel))
        dock.setMinimumWidth(WIDTH)
        dock.hide()
        self._window.addDockWidget(area, dock)
        self._shares[dock] = share
        if not wanted:
            self._unwanted.add(title)
        return dock

    def is_wanted(self, title: str) -> bool:
        return self.wanted and title not in self._unwanted

    def toggle(self) -> None:
        self.wanted = not self.wanted
        self.follow(self._has_slide)

    def toggle_one(self, title: str) -> None:
        if self.is_wanted(title):
            self._unwanted.add(title)
        else:
            self._unwanted.discard(title)
        self.wanted = True
        self.follow(self._has_slide)

    def follow(self, has_slide: bool) -> None:
        self._has_slide = has_slide
        is_new = False
        for dock in self._shares:
            shown = has_slide and self.is_wanted(dock.objectName())
            dock.setVisible(shown)
            if shown and not dock.property("was_shown"):
                dock.setProperty("was_shown", is_new := True)
        if is_new:
            docks = [dock for dock in self._shares if not dock.isHidden()]
            heights = [round(self._window.height() * self._shares[dock]) for dock in docks]
            self._window.resizeDocks(docks, heights, Qt.Orientation.Vertical)
            self._window.resizeDocks(docks, [WIDTH] * len(docks), Qt.Orientation.Horizontal)
