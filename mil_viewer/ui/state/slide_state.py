"""The open slide. It is the one owner of the slide's files and tile threads."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mil_viewer.errors import describe
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.discovery import find_slides
from mil_viewer.slide.slide import Slide
from mil_viewer.store.settings import remember_slide
from mil_viewer.ui.canvas.pyramid import Pyramid
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.workers.tile_loader import TileLoader


class SlideState(QObject):
    opening = Signal(str)
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.slide: Slide | None = None
        self.tiles: TileLoader | None = None
        self._generation = 0
        self._background = Background(self, threads=3)

    def open(self, path: Path) -> None:
        """Open a slide, or the first in a folder. If that fails, the one on screen stays."""
        self.open_made(path.name, lambda: next(iter(find_slides([path]).values())))

    def open_made(self, name: str, make: Callable[[], Path]) -> None:
        """Open the slide that `make` finds or draws, which it does in the background."""
        self._generation += 1
        generation = self._generation

        def work() -> Slide:
            slide = open_slide(make())
            remember_slide(str(slide.path.absolute()))
            return slide

        def done(slide: Slide) -> None:
            if generation == self._generation:
                self._replace(slide)
            else:
                slide.close()

        self.opening.emit(name)
        self._background.run(work, done, lambda error: self.failed.emit(describe(error)))

    def close(self) -> None:
        self._generation += 1
        self._replace(None)

    def shut_down(self) -> None:
        self.close()
        self._background.shut_down()

    def _replace(self, slide: Slide | None) -> None:
        old = self.tiles
        self.slide = slide
        self.tiles = TileLoader(Pyramid(slide), self) if slide else None
        self.changed.emit()
        if old is not None:
            old.stop()
            self._background.run(partial(_release, old), lambda _: old.deleteLater())


def _release(tiles: TileLoader) -> None:
    tiles.join()
    tiles.pyramid.slide.close()
