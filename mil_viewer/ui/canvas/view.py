"""The canvas: a pyqtgraph view whose one item paints the slide."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QGraphicsWidget, QWidget

from mil_viewer.ui.canvas.controls import Controls
from mil_viewer.ui.canvas.legends import MARGIN
from mil_viewer.ui.canvas.minimap import Minimap
from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.canvas.overlay import Overlay
from mil_viewer.ui.canvas.painter import lies_within
from mil_viewer.ui.canvas.scene import paint_scene
from mil_viewer.ui.state.overlay_state import OverlayState
from mil_viewer.ui.state.slide_state import SlideState
from mil_viewer.ui.theme import current_theme
from mil_viewer.ui.widgets import label

if TYPE_CHECKING:
    from mil_viewer.ui.annotate.editor import Editor


REST_MS, ARRIVALS_MS = 90, 80


class _SlideItem(QGraphicsWidget):
    def __init__(self, paint: Callable[[QPainter], None]) -> None:
        super().__init__()
        self._paint = paint

    def paint(self, painter: QPainter, *_: object) -> None:
        self._paint(painter)


class SlideView(QWidget):
    def __init__(self, slides: SlideState, overlays: OverlayState, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Slide")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.slides, self._overlays = slides, overlays
        self._overlay = Overlay()
        self._swipe: tuple[Overlay, float] | None = None
        self.wants_minimap = True
        self._is_draft = False
        self._arrivals = QTimer(self, singleShot=True, interval=ARRIVALS_MS)
        self._arrivals.timeout.connect(self._redraw)
        self._moving = QTimer(self, singleShot=True, interval=REST_MS)
        self._moving.timeout.connect(self._come_to_rest)
        self.navigator = Navigator(self)
        self._graphics = pg.GraphicsView(self, useOpenGL=False, background=None)
        self._graphics.setCentralItem(_SlideItem(self._paint))
        # pyqtgraph's own navigation has no pinch and takes keys that we need, so it gets no input.
        self._graphics.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._graphics.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._graphics.setAcceptDrops(False)
        self._graphics.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.minimap = Minimap(self.navigator, self)
        self.hover_label = label("", "chip", self)
        self.hover_label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hover_label.hide()
        self.controls = Controls(self.navigator, self)
        self.controls.hovered.connect(self._show_value)
        self.navigator.moved.connect(self._follow_camera)
        slides.changed.connect(self._follow_slide)
        overlays.changed.connect(self._follow_overlay)
        overlays.fly_requested.connect(self.navigator.fly_to)
        self._follow_slide()
        self._follow_overlay()

    @property
    def is_sharp(self) -> bool:
        camera = self.navigator.camera.in_device_pixels(self.devicePixelRatioF())
        tiles = self.slides.tiles
        return tiles is not None and not self._is_draft and tiles.is_sharp(camera)

    def use_editor(self, editor: "Editor") -> None:
        self.controls.editor = editor
        self.controls.clicked.connect(editor.click)
        editor.changed.connect(self._redraw)
        editor.changed.connect(self.controls.show_cursor)

    def swipe_to(self, overlay: Overlay | None, share: float) -> None:
        """Show another overlay to the right of this share of the width."""
        self._swipe = (overlay, share) if overlay else None
        self._redraw()

    def toggle_minimap(self) -> None:
        self.wants_minimap = not self.wants_minimap
        self._place_minimap()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._graphics.resize(self.size())
        self.navigator.resize(self.width(), self.height())
        self.minimap.show_slide(self.slides.tiles, self._overlay)
        self._place_minimap()

    def _paint(self, painter: QPainter) -> None:
        tiles, camera = self.slides.tiles, self.navigator.camera
        if tiles is None or not lies_within(camera, tiles.pyramid.slide.bounds):
            painter.fillRect(QRectF(self.rect()), current_theme().canvas)
        if tiles is None:
            return
        ratio, swipe = self.devicePixelRatioF(), self._swipe
        if swipe is None:
            paint_scene(painter, tiles, self._overlay, camera, ratio, is_draft=self._is_draft)
        else:
            x, width, height = round(swipe[1] * self.width()), self.width(), self.height()
            right = swipe[0]
            for overlay, left, end in ((self._overlay, 0, x), (right, x, width)):
                painter.save()
                painter.setClipRect(
                    QRectF(left, 0, end - left, height), Qt.ClipOperation.IntersectClip
                )
                paint_scene(
                    painter, tiles, overlay, camera, ratio, overlay is not right, self._is_draft
                )
                painter.restore()
            painter.fillRect(QRectF(x - 1, 0, 2, height), current_theme().accent)
        if self.controls.editor is not None:
            self.controls.editor.paint(painter)

    def _redraw(self) -> None:
        self._graphics.viewport().update()

    def _follow_slide(self) -> None:
        if self.slides.tiles is not None:
            self.slides.tiles.arrived.connect(self._show_arrivals)
        self.minimap.show_slide(self.slides.tiles, self._overlay)
        self.navigator.set_slide(self.slides.slide)
        self._come_to_rest()
        self._redraw()

    def _show_arrivals(self) -> None:
        """A frame for each tile would take the time that the next tiles need."""
        if self._is_draft:
            return
        if self.is_sharp:
            self._arrivals.stop()
            self._redraw()
        elif not self._arrivals.isActive():
            self._arrivals.start()

    def _come_to_rest(self) -> None:
        if self._is_draft:
            self._is_draft = False
            self._ask_for_tiles()
            self._redraw()

    def _ask_for_tiles(self) -> None:
        """A flight's destination is known, so it is read in full meanwhile."""
        if self.slides.tiles is not None:
            camera = self.navigator.destination.in_device_pixels(self.devicePixelRatioF())
            self.slides.tiles.want(self, camera, self._is_draft and not self.navigator.is_flying)

    def _follow_camera(self) -> None:
        self._is_draft = self._moving.isActive()  # A single jump is painted in full at once.
        self._moving.start()
        self._ask_for_tiles()
        if self.slides.tiles is not None:
            self._overlays.analysis.look_at(self.navigator.destination.region)
        self._place_minimap()
        self.hover_label.hide()
        if self._is_draft or self.slides.tiles is None:
            self._redraw()
        else:  # Most jumps are sharp so soon that a blurred frame would only delay them.
            self._show_arrivals()

    def _follow_overlay(self) -> None:
        previous, self._overlay = self._overlay, self._overlays.overlay
        if previous.heatmap is not self._overlay.heatmap or (previous.opacity, previous.tone) != (
            self._overlay.opacity,
            self._overlay.tone,
        ):
            self.minimap.show_slide(self.slides.tiles, self._overlay)
            self._show_value(self.controls.pointer)
        self._redraw()

    def _place_minimap(self) -> None:
        """Show it only while part of the slide is out of view."""
        slide, camera = self.slides.slide, self.navigator.camera
        view = QRectF(self.rect()).adjusted(-1, -1, 1, 1)
        is_useful = slide is not None and not view.contains(camera.to_view(slide.bounds))
        self.minimap.move(self.width() - self.minimap.width() - MARGIN, MARGIN)
        self.minimap.setVisible(self.wants_minimap and is_useful)

    def _show_value(self, point: QPointF | None) -> None:
        camera, chip = self.navigator.camera, self.hover_label
        chip.setText("" if point is None else self._overlays.value_at(*camera.to_level0(point)))
        chip.setVisible(bool(chip.text()))
        if point is not None:
            chip.adjustSize()
            x = min(int(point.x()) + 16, self.width() - chip.width())
            chip.move(x, min(int(point.y()) + 20, self.height() - chip.height()))
