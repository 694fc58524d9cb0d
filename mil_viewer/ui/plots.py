"""Small live plots, in the window's theme."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from mil_viewer.ui.theme import current_theme, text_font
from mil_viewer.ui.widgets import column


class Plot(QWidget):
    """Curves are named for the colour of the theme that they are drawn in."""

    def __init__(self, across: str, *curves: str) -> None:
        super().__init__()
        self.graph = pg.PlotWidget(self, background=None, enableMenu=False)
        self.graph.setMouseEnabled(x=False, y=False)
        self.graph.hideButtons()
        self.graph.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.graph.setLabel("bottom", across)
        self.curves = {colour: self.graph.plot(antialias=True) for colour in curves}
        self.setLayout(column(self.graph))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._recolour()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._recolour()

    def _recolour(self) -> None:
        theme = current_theme()
        self.graph.setBackground(theme.panel)
        for axis in map(self.graph.getAxis, ("left", "bottom")):
            axis.enableAutoSIPrefix(False)
            axis.setPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.setTickFont(text_font(11))
        for colour, curve in self.curves.items():
            curve.setPen(pg.mkPen(getattr(theme, colour), width=2))
