"""The side panels' frames and places, which are kept from one session to the next."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from mil_viewer.store.settings import Layout, load_settings, update_settings
from mil_viewer.ui.widgets import label, scrolling

WIDTH = 296
LEFT, RIGHT = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea


class Docks:
    """They appear with the first slide, so that the empty window has one thing to say."""

    def __init__(self, window: QMainWindow) -> None:
        self.wanted = True
        self._window = window
        self._docks: dict[str, QDockWidget] = {}
        self._shares: dict[str, float] = {}
        self._unwanted: set[str] = set()
        self._is_showing = False
        self._tabs = QTabWidget(documentMode=True)
        self._tabs.tabBar().setDrawBase(False)
        self._tabs.tabBar().setExpanding(True)
        self._tabs.setUsesScrollButtons(False)

    def add(
        self, title: str, panel: QWidget, area: Qt.DockWidgetArea, share: float, wanted: bool = True
    ) -> None:
        """`share` is how much of that side's height it starts with."""
        self._add(title, label(title.upper(), "dock"), _padded(panel, 4), area, share)
        if not wanted:
            self._unwanted.add(title)

    def add_tabs(self, panels: dict[str, QWidget], area: Qt.DockWidgetArea, share: float) -> None:
        for title, panel in panels.items():
            self._tabs.addTab(_padded(panel, 10), title)
        self._add("Tabs", QWidget(), self._tabs, area, share)

    def bring_forward(self, title: str) -> None:
        titles = [self._tabs.tabText(index) for index in range(self._tabs.count())]
        self._tabs.setCurrentIndex(titles.index(title))

    def is_wanted(self, title: str) -> bool:
        return self.wanted and title not in self._unwanted

    def toggle(self) -> None:
        self.wanted = not self.wanted
        self.show(self._is_showing)

    def toggle_one(self, title: str) -> None:
        if self.is_wanted(title):
            self._unwanted.add(title)
        else:
            self._unwanted.discard(title)
        self.wanted = True
        self.show(self._is_showing)

    def show(self, has_content: bool) -> None:
        self._is_showing = has_content
        for title, dock in self._docks.items():
            dock.setVisible(has_content and self.is_wanted(title))
        new = [title for title in self._shares if not self._docks[title].isHidden()]
        if new:
            docks = [self._docks[title] for title in new]
            heights = [round(self._window.height() * self._shares.pop(title)) for title in new]
            self._window.resizeDocks(docks, heights, Qt.Orientation.Vertical)
            self._window.resizeDocks(docks, [WIDTH] * len(docks), Qt.Orientation.Horizontal)

    def save(self) -> None:
        layout = {
            "geometry": self._window.saveGeometry().toHex().toStdString(),
            "docks": self._window.saveState().toHex().toStdString(),
            "tab": self._tabs.currentIndex(),
            "hidden": sorted(self._unwanted),
            "unplaced": sorted(self._shares),
        }
        update_settings(layout=Layout.model_validate(layout))

    def restore(self) -> bool:
        """Return whether there was a layout to restore."""
        if (layout := load_settings().layout) is None:
            return False
        self._window.restoreState(QByteArray.fromHex(layout.docks.encode()))
        self._tabs.setCurrentIndex(layout.tab)
        self._unwanted = set(layout.hidden)
        self._shares = {
            title: share for title, share in self._shares.items() if title in layout.unplaced
        }
        return self._window.restoreGeometry(QByteArray.fromHex(layout.geometry.encode()))

    def _add(
        self, title: str, bar: QWidget, content: QWidget, area: Qt.DockWidgetArea, share: float
    ) -> None:
        dock = self._docks[title] = QDockWidget(title, self._window)
        dock.setObjectName(title)
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        dock.setTitleBarWidget(bar)
        dock.setWidget(content)
        dock.setMinimumWidth(WIDTH)
        dock.hide()
        self._window.addDockWidget(area, dock)
        self._shares[title] = share


def _padded(panel: QWidget, top: int) -> QWidget:
    layout = panel.layout()
    assert layout is not None
    layout.setContentsMargins(14, top, 14, 10)
    return scrolling(panel)
