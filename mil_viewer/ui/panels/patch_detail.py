"""The selected patch, enlarged, with its values and its place in each ranking."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QWidget

from mil_viewer.explain.layers import MEASURES, Layer, format_value, measure
from mil_viewer.explain.ranking import rank_of
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import button, column, label, paragraph, row
from mil_viewer.ui.workers.thumbnails import Thumbnails

PICTURE_PX = 192


class PatchDetail(QFrame):
    def __init__(
        self, overlays: OverlayState, thumbnails: Thumbnails, find_similar: Callable[[], None]
    ) -> None:
        super().__init__()
        self._overlays, self._thumbnails = overlays, thumbnails
        self._hint = paragraph("Click a patch on the slide to see it here.", "small")
        self.title = paragraph(role="heading")
        self.picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.picture.setFixedHeight(PICTURE_PX)
        self.values: dict[Layer, tuple[QLabel, QLabel]] = {}
        table = QGridLayout()
        table.setVerticalSpacing(3)
        for line, layer in enumerate(MEASURES):
            value, rank = self.values[layer] = label(), label(role="small")
            table.addWidget(label(layer.capitalize(), "muted"), line, 0)
            table.addWidget(value, line, 1, Qt.AlignmentFlag.AlignRight)
            table.addWidget(rank, line, 2, Qt.AlignmentFlag.AlignRight)
        self._content = QWidget()
        self.similar = button("Similar", find_similar, "link")
        self.similar.setToolTip("Rank and map the patches that look most like this one")
        heading = row(
            self.title, self.similar, button("Close", lambda: overlays.select_at(None), "link")
        )
        heading.setStretch(0, 1)
        self._content.setLayout(column(heading, self.picture, table, spacing=6))
        layout = column(self._hint, self._content)
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)
        self._content.hide()
        overlays.selection_changed.connect(self._refresh)
        overlays.ranking_changed.connect(self._refresh)
        thumbnails.arrived.connect(self._show_picture)

    def _refresh(self) -> None:
        result, index = self._overlays.analysis.result, self._overlays.selected
        self._hint.setVisible(index is None and result is not None)
        self._content.setVisible(index is not None)
        if result is None or index is None:
            return
        self.similar.setVisible(result.is_complete)
        class_index = self._overlays.style.class_index
        self.title.setText(f"For {result.card.classes[class_index]}")
        for layer, (value, rank) in self.values.items():
            if not self._overlays.offers(layer):
                value.setText("–")
                rank.setText("none in this model")
                continue
            values = measure(result, layer, class_index)
            value.setText(format_value(layer, values[index]))
            rank.setText(f"#{rank_of(values, index):,} of {len(values):,}")
        self._show_picture()

    def _show_picture(self) -> None:
        result, index = self._overlays.analysis.result, self._overlays.selected
        if result is not None and index is not None:
            ratio = self.devicePixelRatioF()
            picture = self._thumbnails.get(result.patches.rect(index), round(PICTURE_PX * ratio))
            picture = QPixmap(picture) if picture else QPixmap()
            picture.setDevicePixelRatio(ratio)
            self.picture.setPixmap(picture)
