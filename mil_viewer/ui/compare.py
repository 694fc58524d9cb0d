"""The viewing area: one view, or two that are side by side or under a swipe."""

from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QSlider, QWidget
from shiboken6 import delete

from mil_viewer.catalog.library import installed_models
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.layers import MEASURES, Layer
from mil_viewer.ui.canvas.view import SlideView
from mil_viewer.ui.state.analysis_state import AnalysisState
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.widgets import Segments, button, column, combo, paragraph, row, show_choices
from mil_viewer.ui.workers.inference import Priority

LAYERS = {**{layer.capitalize(): layer for layer in MEASURES}, "Plain tissue": Layer.NONE}


class Mode(Enum):
    OFF = auto()
    SPLIT = auto()
    SWIPE = auto()


class Side(QWidget):
    """The second view, with whatever state it cannot share with the first."""

    changed = Signal()

    def __init__(self, first: AnalysisState, model: Path, other_slide: Path | None) -> None:
        super().__init__()
        self.has_own_slide = other_slide is not None
        self.slides = SlideState(first.slides.desk, self) if other_slide else first.slides
        self._is_shared = other_slide is None and model == first.model_path
        self.analysis = (
            first if self._is_shared else AnalysisState(self.slides, model, Priority.COMPARED, self)
        )
        self.overlays = OverlayState(self.analysis, self)
        self.overlays.set_numbered(False)
        self.view = SlideView(self.slides, self.overlays, self)
        self.view.controls.clicked.connect(self.overlays.select_at)
        self.setLayout(column(self.view))
        if other_slide:
            self.slides.open(other_slide)
        elif not self._is_shared:
            self.analysis.restart()

    def shut_down(self) -> None:
        if self.has_own_slide:
            self.slides.shut_down()
        elif self.slides.tiles:
            self.slides.tiles.forget(self.view)
        if not self._is_shared:
            self.analysis.shut_down()
        # At once, so that no signal of the shared state reaches it again.
        delete(self)


class ViewArea(QWidget):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, view: SlideView, overlays: OverlayState) -> None:
        super().__init__()
        self.mode = Mode.OFF
        self.side: Side | None = None
        self._view, self._overlays, self._is_linking = view, overlays, False
        self._other_slide: Path | None = None
        self._models: list[Path] = []
        self.modes = Segments(("Side by side", "Swipe"))
        self.modes.chosen.connect(lambda index: self.set_mode((Mode.SPLIT, Mode.SWIPE)[index]))
        self.layers = combo("Layer", LAYERS)
        self.classes = combo("Class")
        self.models = combo("Model")
        self.layers.activated.connect(lambda _: self._show_layer())
        self.classes.activated.connect(
            lambda index: self.side and self.side.overlays.show_class(index)
        )
        self.models.activated.connect(lambda index: self._rebuild(self._models[index]))
        self.linked = QCheckBox("Linked")
        self.caption = paragraph(role="small")
        self.divider = QSlider(Qt.Orientation.Horizontal)
        self.divider.setMaximum(1000)
        self.divider.setValue(500)
        self.divider.valueChanged.connect(self._refresh)
        close = button("Close", lambda: self.set_mode(Mode.OFF), "link")
        self.modes.setFixedWidth(170)
        choices = row(self.modes, None, self.layers, self.classes, self.models, self.linked, close)
        self._bar = QFrame()
        self._bar.setLayout(bar := column(choices, self.caption, spacing=3))
        bar.setContentsMargins(10, 6, 10, 4)
        self._views = row(view, spacing=2)
        self._views.setStretch(0, 1)
        self.setLayout(layout := column(self._bar, self.divider, self._views, spacing=0))
        layout.setStretch(2, 1)
        view.navigator.moved.connect(self._lead)
        overlays.changed.connect(self._share_tone)
        self._refresh()

    def set_mode(self, mode: Mode, other_slide: Path | None = None) -> None:
        keeps_side = (
            self.side is not None and mode is not Mode.OFF and other_slide == self._other_slide
        )
        self.mode, self._other_slide = mode, other_slide
        if not keeps_side:
            flipped = (
                Layer.SHAPLEY if self._overlays.style.layer is Layer.ATTENTION else Layer.ATTENTION
            )
            wanted = self._overlays.style.layer if other_slide else flipped
            self.layers.setCurrentText(wanted.capitalize())
            self.linked.setChecked(other_slide is None)
            self._rebuild(self._overlays.analysis.model_path)
        self._refresh()
        self._lead()
        self.changed.emit()

    def _rebuild(self, model: Path) -> None:
        if self.side is not None:
            side, self.side = self.side, None
            side.shut_down()
        try:
            if self.mode is not Mode.OFF:
                self._add_side(Side(self._overlays.analysis, model, self._other_slide))
        except MilViewerError as error:
            self.mode = Mode.OFF
            self.failed.emit(str(error))
        self._refresh()

    def _add_side(self, side: Side) -> None:
        self.side = side
        self._views.addWidget(side, 1)
        self._models = list(dict.fromkeys([*installed_models().values(), side.analysis.model_path]))
        for signal in (side.overlays.changed, side.analysis.progressed):
            signal.connect(side.changed)
        side.changed.connect(self._refresh)
        side.view.navigator.moved.connect(self._follow)
        if side.has_own_slide:
            side.slides.failed.connect(self.failed)
        self._show_layer()
        self._share_tone()
        self._lead()

    def _show_layer(self) -> None:
        if self.side is not None:
            layer = LAYERS[self.layers.currentText()]
            if not self.side.overlays.offers(layer):
                self.layers.setCurrentText((layer := Layer.PROBABILITY).capitalize())
            self.side.overlays.show_layer(layer)

    def _share_tone(self) -> None:
        if self.side is not None and self.side.overlays.tone != self._overlays.tone:
            self.side.overlays.set_tone(self._overlays.tone)

    def _lead(self) -> None:
        if self.side is not None:
            self._link(self._view, self.side.view)

    def _follow(self) -> None:
        """The second view leads only when the user moves it, not when it is resized or filled."""
        if self.side is not None and (self.side.view.underMouse() or self.side.view.hasFocus()):
            self._link(self.side.view, self._view)
        else:
            self._lead()

    def _link(self, leader: SlideView, follower: SlideView) -> None:
        """Show the same place at the same magnification, measured in µm if the slides differ."""
        one, other = leader.slides.slide, follower.slides.slide
        if self._is_linking or not self.linked.isChecked() or one is None or other is None:
            return
        ratio = one.mpp / other.mpp if one.mpp and other.mpp else 1
        camera, own = leader.navigator.camera, follower.navigator.camera
        x = other.bounds.x + (camera.x - one.bounds.x) * ratio
        y = other.bounds.y + (camera.y - one.bounds.y) * ratio
        scaled = replace(camera, x=x, y=y, downsample=camera.downsample * ratio)
        self._is_linking = True
        follower.navigator.go(replace(scaled, width=own.width, height=own.height))
        self._is_linking = False

    def _refresh(self) -> None:
        side = self.side
        self._bar.setVisible(side is not None)
        self.divider.setVisible(self.mode is Mode.SWIPE)
        is_swiping = side is not None and self.mode is Mode.SWIPE
        self._view.swipe_to(
            side.overlays.overlay if side and is_swiping else None, self.divider.value() / 1000
        )
        if side is None:
            return
        side.setVisible(self.mode is Mode.SPLIT)
        self.modes.show_chosen(int(is_swiping))
        self.modes.setVisible(not side.has_own_slide)
        self.linked.setVisible(side.has_own_slide)
        analysis = side.analysis
        if analysis.model_path not in self._models:
            self._models.append(analysis.model_path)
        show_choices(self.classes, analysis.card.classes, side.overlays.style.class_index)
        show_choices(
            self.models, (p.stem for p in self._models), self._models.index(analysis.model_path)
        )
        verdict = analysis.result.verdict if analysis.result else None
        name = side.slides.slide.path.name if side.has_own_slide and side.slides.slide else ""
        said = (verdict.headline, *verdict.caveats) if verdict else (analysis.problem,)
        self.caption.setText(
            "On the right: " + "  ·  ".join(filter(None, (name, analysis.card.name, *said)))
        )
