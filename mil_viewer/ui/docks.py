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
        self._docks: dict[QDockWidget, float] = {}
        self._has_slide = self._is_sized = False

    def add(self, title: str, panel: QWidget, area: Qt.DockWidgetArea, share: float) -> QDockWidget:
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
        self._docks[dock] = share
        return dock

    def toggle(self) -> None:
        self.wanted = not self.wanted
        self.follow(self._has_slide)

    def follow(self, has_slide: bool) -> None:
        self._has_slide = has_slide
        for dock in self._docks:
            dock.setVisible(self.wanted and has_slide)
        if has_slide and not self._is_sized:
            self._is_sized = True
            docks = list(self._docks)
            height = self._window.height()
            heights = [round(height * share) for share in self._docks.values()]
            self._window.resizeDocks(docks, heights, Qt.Orientation.Vertical)
            self._window.resizeDocks(docks, [WIDTH] * len(docks), Qt.Orientation.Horizontal)
