"""Draw, select, move and reshape annotations with the mouse."""

import math
from dataclasses import replace
from enum import StrEnum

import numpy as np
from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtGui import QPainter

from mil_viewer.review import editing
from mil_viewer.review.editing import Point
from mil_viewer.review.shapes import Colour, Kind, Shape, class_colour
from mil_viewer.slide.regions import box_of
from mil_viewer.ui.canvas.navigator import Navigator
from mil_viewer.ui.canvas.shape_details import paint_handles
from mil_viewer.ui.canvas.shape_layer import ShapeLayer
from mil_viewer.ui.state.overlay_state import OverlayState

REACH = 7
"""How near, in view pixels, counts as on a handle or an outline."""


class Tool(StrEnum):
    MOVE = "move"
    RECTANGLE = "rectangle"
    ELLIPSE = "ellipse"
    POLYGON = "polygon"
    FREEHAND = "freehand"
    ARROW = "arrow"
    POINT = "point"
    TEXT = "text"
    RULER = "ruler"


class Editor(QObject):
    """Its handlers return whether they used the event; what they leave pans the view."""

    changed = Signal()
    text_wanted = Signal(object)
    drawn = Signal()

    def __init__(self, overlays: OverlayState, navigator: Navigator, parent: QObject) -> None:
        super().__init__(parent)
        self.tool, self.class_name = Tool.MOVE, ""
        self._overlays, self._navigator = overlays, navigator
        self._slides, self._review = overlays.analysis.slides, overlays.analysis.slides.review
        self._points: list[Point] = []
        self._draft: Shape | None = None
        self._grip: tuple[Shape, int | None] | None = None
        """The shape being dragged, and by which handle if not bodily."""
        self._slides.changed.connect(self._drop_draft)
        self._review.selection_changed.connect(self.changed)

    def use(self, tool: Tool) -> None:
        self.tool = tool
        self._drop_draft()

    def press(self, at: QPointF) -> bool:
        point = self._navigator.camera.to_level0(at)
        if self.tool is Tool.MOVE:
            self._grip, self._points = self._grip_at(point), [point]
            return self._grip is not None
        if self.tool is not Tool.POLYGON:
            self._points = [point]
        elif len(self._points) > 2 and math.dist(point, self._points[0]) < self._reach:
            self.finish()
        else:
            self._points.append(point)
        return True

    def move(self, at: QPointF, is_held: bool) -> None:
        point = self._navigator.camera.to_level0(at)
        if self._grip is not None:
            (shape, handle), (x, y) = self._grip, self._points[0]
            if self._draft is not None or math.dist(point, (x, y)) > self._reach / 2:
                bodily = shape.moved(point[0] - x, point[1] - y)
                self._draft = (
                    bodily if handle is None else editing.with_handle_moved(shape, handle, point)
                )
        elif self.tool is not Tool.MOVE and self._points and (is_held or self.tool is Tool.POLYGON):
            if self.tool is Tool.FREEHAND:
                self._points.append(point)
            self._draft = self._shape_through([*self._points, point])
        else:
            return
        self.changed.emit()

    def release(self, at: QPointF) -> None:
        if self._grip is not None:
            if self._draft is not None:
                self._review.put("move" if self._grip[1] is None else "reshape", [self._draft])
            self._drop_draft()
        elif self.tool not in (Tool.MOVE, Tool.POLYGON) and self._points:
            self._points.append(self._navigator.camera.to_level0(at))
            self.finish()

    def double_click(self, at: QPointF) -> bool:
        point, selected = self._navigator.camera.to_level0(at), self._review.selected
        if self.tool is Tool.POLYGON:
            self.finish()
        elif self.tool is Tool.MOVE:
            if (
                selected is None
                or selected.kind is not Kind.POLYGON
                or self._hit(point) is not selected
            ):
                return False
            self._review.put("reshape", [editing.with_vertex_toggled(selected, point, self._reach)])
        return True

    def click(self, point: Point) -> None:
        """A click on an outline selects that shape; anywhere else, the patch."""
        self._review.select(shape := self._hit(point))
        if shape is None:
            self._overlays.select_at(point)

    def finish(self) -> None:
        if self.tool is Tool.MOVE or not self._points:
            return
        shape, is_point = self._shape_through(self._points), self.tool in (Tool.POINT, Tool.TEXT)
        if self.tool is Tool.FREEHAND:
            shape = replace(shape, geometry=shape.geometry.simplify(self._reach / 10))
        is_slip = shape.geometry.length < 2 * self._reach or (
            shape.is_area and not shape.geometry.area
        )
        self._drop_draft()
        if self.tool is Tool.TEXT:
            self.use(Tool.MOVE)
            self.text_wanted.emit(shape)
        elif is_point or not is_slip:
            self.add(shape)

    def add(self, shape: Shape) -> None:
        self._overlays.set_hidden(False)
        self._review.put(f"draw the {shape.kind}", [shape])
        self._review.select(shape)
        self.use(Tool.POINT if self.tool is Tool.POINT else Tool.MOVE)
        self.drawn.emit()

    def cancel(self) -> None:
        self.use(Tool.MOVE)
        self._review.select(None)
        self._overlays.select_at(None)

    def colour_of(self, class_name: str) -> Colour:
        """A class keeps the colour that its shapes on this slide already have."""
        used = (s.colour for s in self._review.shapes if class_name and s.class_name == class_name)
        return next(used, None) or class_colour(class_name)

    def paint(self, painter: QPainter) -> None:
        camera, slide = self._navigator.camera, self._slides.slide
        selected = None if self._overlays.hidden else self._review.selected
        if self._draft is not None:
            ShapeLayer([self._draft], slide.mpp if slide else None).paint(painter, camera)
        if selected is not None and self.tool is Tool.MOVE:
            paint_handles(painter, self._draft or selected, camera)

    @property
    def _reach(self) -> float:
        return REACH * self._navigator.camera.downsample

    def _hit(self, point: Point) -> Shape | None:
        is_shown = not self._overlays.hidden
        return self._overlays.annotations.shape_at(*point, self._reach) if is_shown else None

    def _grip_at(self, point: Point) -> tuple[Shape, int | None] | None:
        """Only the selected shape can be dragged, so that panning never moves one by accident."""
        if (shape := self._review.selected) is None or self._overlays.hidden:
            return None
        distances = np.hypot(*(editing.handles_of(shape) - point).T)
        if distances.min() <= self._reach:
            return shape, int(distances.argmin())
        box = self._navigator.camera.to_view(box_of(shape.geometry))
        is_small = (
            box.width() < self._navigator.camera.width
            and box.height() < self._navigator.camera.height
        )
        is_inside = is_small and shape.is_area and editing.contains(shape, point)
        return (shape, None) if is_inside or self._hit(point) is shape else None

    def _shape_through(self, points: list[Point]) -> Shape:
        kind = Kind.POLYGON if self.tool is Tool.FREEHAND else Kind(self.tool)
        camera = self._navigator.camera
        geometry = editing.drawn_geometry(
            kind, points, -camera.angle if camera.is_flipped else camera.angle
        )
        colour = self._draft.colour if self._draft else self.colour_of(self.class_name)
        return Shape(geometry, kind, self.class_name, "", colour, reader=self._review.desk.reader)

    def _drop_draft(self) -> None:
        self._points, self._draft, self._grip = [], None, None
        self.changed.emit()
