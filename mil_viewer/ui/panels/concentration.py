"""How much of the attention a few patches take: the PMIL paper's first figure, for this slide."""

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from mil_viewer.explain.layers import NO_ATTENTION
from mil_viewer.explain.ranking import attention_concentration
from mil_viewer.ui.plots import Plot
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.widgets import column, paragraph

TOP = 10
POINTS = 200


class ConcentrationPanel(QWidget):
    def __init__(self, analysis: AnalysisState) -> None:
        super().__init__()
        self._analysis = analysis
        self.summary = paragraph()
        self.plot: Plot | None = None
        self._layout = column(self.summary, spacing=2)
        self.setLayout(self._layout)
        analysis.result_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if self.plot is None:  # Built on first use, to keep it out of start-up.
            self.plot = _plot()
            self._layout.insertWidget(1, self.plot, stretch=1)
        self._refresh()

    def _refresh(self) -> None:
        if self.plot is None or not self.isVisible():
            return
        if (result := self._analysis.result) is None or result.attention is None:
            self.summary.setText(NO_ATTENTION if result else "Nothing has been analysed yet.")
            for curve in self.plot.curves.values():
                curve.clear()
            return
        shares = attention_concentration(result.attention)
        counts = np.unique(np.geomspace(1, len(shares), POINTS).round().astype(int))
        self.plot.curves["positive"].setData(counts, 100 * shares[counts - 1])
        self.plot.curves["muted"].setData(counts, 100 * counts / len(shares))
        top = min(TOP, len(shares))
        self.summary.setText(f"The top {top} patches take {shares[top - 1]:.1%} of the attention.")


def _plot() -> Plot:
    plot = Plot("Top patches (grey: even attention)", "muted", "positive")
    plot.graph.setLogMode(x=True)
    plot.graph.setYRange(0, 100)
    plot.graph.getAxis("left").setTicks([[(n, f"{n}%") for n in (0, 50, 100)]])
    plot.graph.getAxis("bottom").setTicks([[(n, f"{10**n:,}") for n in range(7)]])
    plot.setMinimumHeight(110)
    return plot
