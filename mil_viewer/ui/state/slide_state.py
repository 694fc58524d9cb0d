"""The open slide. It is the one owner of the slide's files and tile threads."""

import ctypes
import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mil_viewer.errors import ReviewError, describe
from mil_viewer.review.opening import apply_review
from mil_viewer.review.saved import Review, ReviewFile
from mil_viewer.slide.slide import Slide
from mil_viewer.store.settings import remember_slide
from mil_viewer.ui.canvas.pyramid import Pyramid
from mil_viewer.ui.state.desk import Desk
from mil_viewer.ui.state.review_state import ReviewState
from mil_viewer.ui.workers.background import Background
from mil_viewer.ui.workers.prefetch import Opened, Prefetcher
from mil_viewer.ui.workers.tile_loader import TileLoader


class SlideState(QObject):
    opening = Signal(str)
    leaving = Signal()
    changed = Signal()
    failed = Signal(str)

    def __init__(self, desk: Desk, parent: QObject) -> None:
        super().__init__(parent)
        self.desk, self.review = desk, ReviewState(desk, self)
        self.slide: Slide | None = None
        self.tiles: TileLoader | None = None
        self.wanted: Path | None = None
        """The slide last asked for, which may still be opening or have failed to."""
        self.prefetcher = Prefetcher(self)
        self._generation = 0
        self._background = Background(self, threads=3)

    def open(self, path: Path) -> None:
        """If the slide cannot be opened, the one on screen stays."""
        self.open_made(path.name, lambda: path)
        self.wanted = path

    def open_made(self, name: str, make: Callable[[], Path]) -> None:
        """Open the slide that `make` finds or draws, which it does in the background."""
        self._generation += 1
        generation = self._generation

        def done(loaded: tuple[Opened, Review, str]) -> None:
            opened, review, problem = loaded
            if generation != self._generation:
                opened.slide.close()
                return
            self._replace(opened, review)
            if problem:
                self.failed.emit(f"{problem} The slide is shown without its marks and regions.")

        self.opening.emit(name)
        self._background.run(
            lambda: self._load(make()), done, lambda e: self.failed.emit(describe(e))
        )

    def read_review_again(self) -> None:
        if self.slide is not None:
            self.leaving.emit()
            self.open(self.slide.path)

    def close(self) -> None:
        self._generation += 1
        self._replace(None, Review())

    def shut_down(self) -> None:
        self.close()
        self.prefetcher.shut_down()
        self._background.shut_down()

    def _load(self, path: Path) -> tuple[Opened, Review, str]:
        opened = self.prefetcher.take(path) or Opened(Slide(path))
        slide, problem = opened.slide, ""
        try:
            # Asked first: an edit that is saved in between is then applied twice, never lost.
            unsaved = self.desk.writer.unsaved(slide.fingerprint)
            try:
                review = ReviewFile(slide.fingerprint).load()
            except (ReviewError, OSError) as error:
                review, problem = Review(), describe(error)
            for change in unsaved:
                review.apply(change)
            apply_review(slide, review)
        except BaseException:
            slide.close()
            raise
        remember_slide(str(path.absolute()))
        _ = slide.is_slow  # Finding that out is slow too.
        return opened, review, problem

    def _replace(self, opened: Opened | None, review: Review) -> None:
        slide = opened.slide if opened else None
        self.leaving.emit()
        old = self.tiles
        self.slide, self.wanted = slide, slide.path if slide else None
        self.tiles = TileLoader(Pyramid(opened.slide), opened.tiles, self) if opened else None
        self.review.follow(slide, review)
        self.changed.emit()
        self.review.announce()
        if old is not None:
            old.stop()
            self._background.run(partial(_release, old), lambda _: old.deleteLater())


def _release(tiles: TileLoader) -> None:
    tiles.join()
    tiles.pyramid.slide.close()
    if platform.libc_ver()[0] == "glibc":  # It keeps what each thread has freed, slide after slide.
        ctypes.CDLL(None).malloc_trim(0)
