"""For the selected area: its own prediction, its share of the score, and the slide without it."""

from dataclasses import replace

from PySide6.QtWidgets import QFrame

from mil_viewer.explain.layers import Layer, format_value, layer_title
from mil_viewer.explain.what_if import what_if
from mil_viewer.review.shapes import Role
from mil_viewer.ui.panels.probability_bars import ProbabilityBars
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import Segments, column, label, paragraph, say
from mil_viewer.wording import count

ROLES = {"Just a mark": Role.NONE, "Exclude": Role.EXCLUDE, "Include": Role.INCLUDE}


class WhatIfPanel(QFrame):
    def __init__(self, overlays: OverlayState) -> None:
        super().__init__()
        self._overlays, self._review = overlays, overlays.analysis.slides.review
        self.bars, self.share = ProbabilityBars(), paragraph(role="small")
        self.roles = Segments(ROLES)
        self.roles.buttons[1].setToolTip("Keep ink, a fold or control tissue from the model")
        self.roles.buttons[2].setToolTip("Give the model tissue that was missed")
        self.roles.chosen.connect(lambda index: self.set_role(list(ROLES.values())[index]))
        layout = column(label("What if", "heading"), self.bars, self.share, self.roles, spacing=5)
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)
        self.hide()
        self._review.selection_changed.connect(self._refresh)
        overlays.ranking_changed.connect(self._refresh)

    def set_role(self, role: Role) -> None:
        shape = self._review.selected
        if shape is not None and shape.is_area and shape.role is not role:
            self._review.put(f"{role or 'unmark'} the area", [replace(shape, role=role)])

    def _refresh(self) -> None:
        shape, result = self._review.selected, self._overlays.analysis.result
        self.setVisible(shape is not None and shape.is_area)
        if shape is None or not shape.is_area:
            return
        self.roles.show_chosen(list(ROLES.values()).index(shape.role))
        outcome = what_if(result, shape) if result else None
        self.bars.setVisible(outcome is not None and outcome.alone is not None)
        if result is None or outcome is None or not outcome.patches:
            say(self.share, "The model has read nothing in this area." if result else "")
            return
        self.bars.show_values(
            result.card, {"This area": outcome.alone, "Without it": outcome.without}
        )
        index = self._overlays.style.class_index
        total = format_value(Layer.SHAPLEY, outcome.shapley[index])
        summed = f"{layer_title(result, Layer.SHAPLEY, index)}, summed: {total}"
        say(
            self.share, f"{count(outcome.patches, 'patch')}. {summed}. {result.verdict.provisional}"
        )
