"""A short tour of the three layers, on the demo slide. It blocks nothing."""

from typing import NamedTuple

from PySide6.QtWidgets import QFrame

from mil_viewer.demo.slides import demo_slide, is_demo
from mil_viewer.explain.layers import Layer
from mil_viewer.store.settings import load_settings, update_settings
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.widgets import button, column, label, paragraph, row


class Stop(NamedTuple):
    layer: Layer
    title: str
    text: str


STOPS = (
    Stop(
        Layer.ATTENTION,
        "Attention: where did it look?",
        "The model reads the slide as small fields, called patches, and dwells on some, as you "
        "would. Bright means that it looked hard. It does not say what it saw there.",
    ),
    Stop(
        Layer.PROBABILITY,
        "Probability: what does each field look like?",
        "Each patch is judged alone, as if it were all that you had under the objective. Bright "
        "means that it looks like the class chosen on the left. Press C for the next class.",
    ),
    Stop(
        Layer.SHAPLEY,
        "Shapley: what decided the case?",
        "Amber patches moved the whole slide's diagnosis towards that class, and blue ones away. "
        "The numbered patches counted most: they are the fields to show a colleague.",
    ),
    Stop(
        Layer.SHAPLEY,
        "Now check its work",
        "Click a patch to enlarge it. N goes to the next finding, Y confirms it and X rejects it. "
        "H hides every overlay. This tissue is synthetic, and the verdict is always yours.",
    ),
)


class Tour(QFrame):
    def __init__(self, overlays: OverlayState) -> None:
        super().__init__()
        self._overlays, self._slides = overlays, overlays.analysis.slides
        self._place, self._is_wanted = 0, not load_settings().has_toured
        self.title, self.text = label(role="heading"), paragraph()
        self._count = label(role="small")
        self.skip = button("Close", self.hide, "link")
        self.back = button("Back", lambda: self._visit(self._place - 1))
        self.forward = button("Next", lambda: self._visit(self._place + 1), "primary")
        heading = row(self.title, self._count, None, self.skip, self.back, self.forward)
        self.setLayout(layout := column(heading, self.text, spacing=4))
        layout.setContentsMargins(14, 8, 14, 10)
        self.hide()
        self._slides.changed.connect(self._follow_slide)

    def start(self) -> None:
        self._is_wanted = True
        self._slides.open_made("the demo slide", demo_slide)

    def _follow_slide(self) -> None:
        """It starts by itself the first time that the demo slide is opened."""
        slide = self._slides.slide
        if self._is_wanted and slide and is_demo(slide):
            self._is_wanted = False
            update_settings(has_toured=True)
            self._visit(0)
        else:
            self.hide()

    def _visit(self, place: int) -> None:
        self._place = place
        self.setVisible(place < len(STOPS))
        if place < len(STOPS):
            self._overlays.show_layer(STOPS[place].layer)
            self.title.setText(STOPS[place].title)
            self.text.setText(STOPS[place].text)
            self._count.setText(f"{place + 1} of {len(STOPS)}")
            self.back.setEnabled(place > 0)
            self.forward.setText("Done" if place == len(STOPS) - 1 else "Next")
