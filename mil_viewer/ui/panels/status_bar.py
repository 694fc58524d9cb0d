"""The readouts along the bottom: position, magnification and scale."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QStatusBar

from mil_viewer.catalog.card import RESEARCH_NOTICE
from mil_viewer.ui.annotate.editor import Tool
from mil_viewer.ui.canvas.view import SlideView
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.widgets import label

MESSAGE_MS = 8000
TOOL_HINTS = {
    Tool.MOVE: "",
    Tool.POLYGON: "Click each corner; double-click or press Enter to finish.",
    Tool.POINT: "Click to place points. Esc ends it.",
    Tool.TEXT: "Click where the text should go.",
}


class StatusBar(QStatusBar):
    def __init__(self, slides: SlideState, view: SlideView) -> None:
        super().__init__(sizeGripEnabled=False)
        self._slides, self._navigator = slides, view.navigator
        self._tool = Tool.MOVE
        self.position, self.zoom, self.scale = label(), label(), label()
        self.zoom.setMinimumWidth(64)
        for readout in (self.position, self.zoom, self.scale, label(RESEARCH_NOTICE, "notice")):
            self.addPermanentWidget(readout)
        view.controls.hovered.connect(self._show_position)
        view.navigator.moved.connect(self.show_scale)
        slides.opening.connect(self._show_opening)
        slides.changed.connect(self.clearMessage)
        slides.failed.connect(self.clearMessage)

    def say(self, text: str) -> None:
        self.showMessage(text, MESSAGE_MS)

    def show_tool(self, tool: Tool) -> None:
        if tool is not self._tool:
            self._tool = tool
            self.showMessage(
                TOOL_HINTS.get(tool, "Drag to draw. Esc cancels; the right button pans.")
            )

    def show_scale(self) -> None:
        slide, power = self._slides.slide, self._navigator.magnification
        if slide is None:
            self.zoom.clear()
            self.scale.clear()
        elif slide.scale is None or power is None:
            self.zoom.setText(f"{1 / self._navigator.camera.downsample:.0%}")
            self.scale.setText("Scale unknown")
        else:
            source = "from the file" if slide.scale.source == "file" else "set by you"
            self.zoom.setText(f"{power:.1f}×" if power >= 1 else f"{power:.2f}×")
            self.scale.setText(f"{slide.scale.mpp:.3g} µm/px, {source}")

    def _show_opening(self, name: str) -> None:
        self.showMessage(f"Opening {name}…")

    def _show_position(self, point: QPointF | None) -> None:
        slide = self._slides.slide
        if point is None or slide is None:
            self.position.clear()
            return
        x, y = self._navigator.camera.to_level0(point)
        in_mm = f"{x * slide.mpp / 1000:.3f}, {y * slide.mpp / 1000:.3f} mm   " if slide.mpp else ""
        self.position.setText(f"{in_mm}x {x:,.0f}  y {y:,.0f} px")
