"""Work the window with real mouse and key events."""

import time

from PySide6.QtCore import QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QLineEdit

from mil_viewer.ui.canvas.images import to_rgb
from mil_viewer.ui.dialogs.palette import Palette

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def pause(milliseconds):
    """Run the event loop. Unlike QTest.qWait, this lets other Python threads run."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        pause(2)
    return condition()


class Driver:
    def __init__(self, window, qtbot):
        self.window, self.view, self.qtbot = window, window.view, qtbot

    @property
    def camera(self):
        return self.view.navigator.camera

    @property
    def result(self):
        return self.window.analysis.result

    def drop(self, path):
        carried = QMimeData()
        carried.setUrls([QUrl.fromLocalFile(str(path))])
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPointF(600, 300), Qt.DropAction.CopyAction, carried, LEFT, PLAIN)
            QApplication.sendEvent(self.window, event)

    def open(self, path, analysed=True):
        self.drop(path)
        self.wait_for(path, analysed)

    def wait_for(self, path, analysed=True):
        slides = self.window.slides
        wait_until(lambda: slides.slide is not None and slides.slide.path == path)
        if analysed:
            wait_until(lambda: not self.window.analysis.is_running)
            self.settle()

    def settle(self):
        wait_until(lambda: not self.view.navigator.is_flying and self.view.is_sharp)
        pause(5)

    def press(self, keys):
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow)
        QTest.keySequence(self.view, QKeySequence(keys))

    def point(self, x_level0, y_level0):
        return self.camera.transform.map(QPointF(x_level0, y_level0)).toPoint()

    def click(self, widget, at=None):
        QTest.mouseClick(widget, LEFT, PLAIN, widget.rect().center() if at is None else at)

    def drag(self, *points):
        QTest.mousePress(self.view, LEFT, PLAIN, points[0])
        for point in points[1:]:
            QTest.mouseMove(self.view, point)
        QTest.mouseRelease(self.view, LEFT, PLAIN, points[-1])

    def scroll(self, at, notches):
        event = QWheelEvent(
            *(QPointF(at), QPointF(self.view.mapToGlobal(at)), QPoint(), QPoint(0, 120 * notches)),
            *(Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False),
        )
        QApplication.sendEvent(self.view, event)

    def dialog(self, kind):
        def showing():
            return next((each for each in self.window.findChildren(kind) if each.isVisible()), None)

        return wait_until(showing)

    def choose_file(self, path):
        name = self.dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
        name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)

    def pixels(self):
        return to_rgb(self.view.grab().toImage()).astype(int)

    def command(self, words):
        """Run a command that has no shortcut, through the searchable list."""
        self.press("Ctrl+K")
        self.type_line(self.dialog(Palette).search, words)
        pause(20)

    def type_line(self, field, text):
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def answer(self, text):
        field = self.dialog(QInputDialog).findChild(QLineEdit)
        field.selectAll()
        self.type_line(field, text)

    def draw(self, key, *points_level0):
        self.press(key)
        self.drag(*(self.point(*each) for each in points_level0))
        return self.window.slides.review.selected

    def save_as(self, path):
        self.choose_file(path)
        wait_until(path.exists)

    def exported(self):
        return to_rgb(self.window.exporter.capture().render(self.view.width())).astype(int)
