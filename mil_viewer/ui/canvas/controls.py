"""Turn mouse, trackpad, touch and arrow keys into camera moves and clicks."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QInputDevice, QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QGestureEvent, QPinchGesture, QWidget

from mil_viewer.ui.canvas.navigator import STEP_MS, Navigator

if TYPE_CHECKING:
    from mil_viewer.ui.annotate.editor import Editor

WHEEL_DEGREES = 5
WHEEL_ZOOM = 1.3
"""For one notch, which Qt reports as 120."""
KEY_STEP, LONG_KEY_STEP = 0.15, 0.85
_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class Controls(QObject):
    clicked = Signal(object)
    """With the level-0 point."""
    hovered = Signal(object)
    """With the point in the view, or None."""

    def __init__(self, navigator: Navigator, view: QWidget) -> None:
        super().__init__(view)
        self.pointer: QPointF | None = None
        self._navigator, self._view = navigator, view
        self._held_at: QPointF | None = None
        self._is_dragging = self._is_editing = False
        self.editor: Editor | None = None
        view.installEventFilter(self)
        if QApplication.platformName() != "cocoa":  # There it would repeat the native gesture.
            view.grabGesture(Qt.GestureType.PinchGesture)

    def show_cursor(self) -> None:
        is_drawing = self.editor is not None and self.editor.tool != "move"
        self._view.setCursor(
            Qt.CursorShape.CrossCursor if is_drawing else Qt.CursorShape.ArrowCursor
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        match event:
            case QMouseEvent():
                if not self._edit(event):
                    self._mouse(event)
            case QWheelEvent():
                self._wheel(event)
            case QNativeGestureEvent() if (
                event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
            ):
                self._navigator.zoom(1 + event.value(), event.position(), ms=0)
            case QNativeGestureEvent() if (
                event.gestureType() == Qt.NativeGestureType.RotateNativeGesture
            ):
                self._navigator.rotate(event.value(), ms=0)
            case QKeyEvent() if self.editor and event.key() in (
                Qt.Key.Key_Return,
                Qt.Key.Key_Enter,
            ):
                self.editor.finish()
            case QGestureEvent():
                self._pinch(event)
            case QKeyEvent() if event.type() == QEvent.Type.KeyPress and event.key() in _ARROWS:
                self._arrow(event)
            case _:
                if event.type() == QEvent.Type.Leave:
                    self._hover(None)
                return False
        return True

    def _edit(self, event: QMouseEvent) -> bool:
        """Offer the left button to the editor. The other buttons always pan."""
        editor, point = self.editor, event.position()
        is_left = event.button() == Qt.MouseButton.LeftButton
        if editor is None:
            return False
        match event.type():
            case QEvent.Type.MouseButtonPress if is_left:
                self._is_editing = editor.press(point)
            case QEvent.Type.MouseButtonDblClick if is_left:
                return editor.double_click(point)
            case QEvent.Type.MouseMove if self._held_at is None:
                editor.move(point, self._is_editing)
            case QEvent.Type.MouseButtonRelease if is_left and self._is_editing:
                self._is_editing = False
                editor.release(point)
                return True
        return self._is_editing

    def _mouse(self, event: QMouseEvent) -> None:
        point, navigator = event.position(), self._navigator
        is_left = event.button() == Qt.MouseButton.LeftButton
        match event.type():
            case QEvent.Type.MouseButtonPress:
                self._held_at, self._is_dragging = point, False
            case QEvent.Type.MouseButtonDblClick if is_left:
                navigator.zoom(2, point)
            case QEvent.Type.MouseMove if self._held_at is not None:
                self._drag(point - self._held_at, point)
            case QEvent.Type.MouseMove:
                self._hover(point)
            case QEvent.Type.MouseButtonRelease:
                if is_left and self._held_at is not None and not self._is_dragging:
                    self.clicked.emit(navigator.camera.to_level0(point))
                self._held_at = None
                self.show_cursor()

    def _drag(self, moved: QPointF, to: QPointF) -> None:
        if not self._is_dragging and moved.manhattanLength() >= QApplication.startDragDistance():
            self._is_dragging = True
            self._view.setCursor(Qt.CursorShape.ClosedHandCursor)
            self._hover(None)
        if self._is_dragging:
            self._held_at = to
            self._navigator.go(self._navigator.camera.dragged(moved))

    def _hover(self, point: QPointF | None) -> None:
        self.pointer = point
        self.hovered.emit(point)

    def _wheel(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a trackpad pan, as in a map, unless Ctrl is held."""
        is_trackpad = event.deviceType() == QInputDevice.DeviceType.TouchPad
        wants_zoom = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            notches = (event.angleDelta().y() or event.angleDelta().x()) / 120
            self._navigator.rotate(WHEEL_DEGREES * notches)
        elif is_trackpad and not wants_zoom and event.phase() != Qt.ScrollPhase.NoScrollPhase:
            self._navigator.go(self._navigator.camera.dragged(QPointF(event.pixelDelta())))
        else:
            self._navigator.zoom(WHEEL_ZOOM ** (event.angleDelta().y() / 120), event.position())

    def _pinch(self, event: QGestureEvent) -> None:
        pinch = event.gesture(Qt.GestureType.PinchGesture)
        if isinstance(pinch, QPinchGesture):
            self._held_at = None
            centre = self._view.mapFromGlobal(pinch.centerPoint())
            self._navigator.zoom(pinch.scaleFactor(), centre, ms=0)

    def _arrow(self, event: QKeyEvent) -> None:
        camera, (across, down) = self._navigator.destination, _ARROWS[event.key()]
        step = LONG_KEY_STEP if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else KEY_STEP
        by = QPointF(across * camera.width, down * camera.height) * step
        self._navigator.go(camera.dragged(by), STEP_MS)
