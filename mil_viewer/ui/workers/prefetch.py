"""Open the slide that is likely to be next, and read what its first view needs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QImage

from mil_viewer.analysis.steering import Steering
from mil_viewer.errors import MilViewerError
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import detect_tissue
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.pyramid import Pyramid, Tile
from mil_viewer.ui.workers.background import Background


@dataclass
class Opened:
    slide: Slide
    tiles: dict[Tile, QImage] = field(default_factory=dict)


class Prefetcher(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._background = Background(self, threads=1)
        self._wanted: Path | None = None
        self._steering, self._lock = Steering(), threading.Lock()
        self._ready: tuple[Opened, tuple[int, ...]] | None = None

    def fetch(self, path: Path, view: Camera) -> None:
        if path != self._wanted:
            self._wanted, self._steering.cancelled = path, True
            steering = self._steering = Steering()
            self._background.run(lambda: self._fetch(path, view, steering))

    def take(self, path: Path) -> Opened | None:
        """Any thread may call this. It gives as much as has been read, which may be nothing."""
        with self._lock:
            if self._ready is None or self._ready[0].slide.path != path:
                return None
            (opened, signature), self._ready, self._wanted = self._ready, None, None
        with suppress(OSError):
            if signature == _signature(path):
                return Opened(opened.slide, dict(opened.tiles))
        opened.slide.close()
        return None

    def shut_down(self) -> None:
        self._steering.cancelled = True
        self._background.shut_down()
        self._keep(None)

    def _keep(self, ready: tuple[Opened, tuple[int, ...]] | None) -> None:
        with self._lock:
            old, self._ready = self._ready, ready
        if old is not None:
            old[0].slide.close()

    def _fetch(self, path: Path, view: Camera, steering: Steering) -> None:
        steering.checkpoint()
        with suppress(MilViewerError, OSError):  # Opening it in earnest will say what is wrong.
            signature, opened = _signature(path), Opened(open_slide(path))
            self._keep((opened, signature))
            pyramid, bounds = Pyramid(opened.slide), opened.slide.bounds

            def read(tile: Tile) -> None:
                steering.checkpoint()
                opened.tiles[tile] = pyramid.read(tile, steering.checkpoint)

            tiers = {pyramid.top, pyramid.tier_for(view.showing(bounds).downsample)}
            threads = opened.slide.useful_threads if opened.slide.is_slow else 1
            with ThreadPoolExecutor(threads, "prefetch") as pool:
                list(
                    pool.map(read, (tile for tier in tiers for tile in pyramid.tiles(tier, bounds)))
                )
            detect_tissue(opened.slide, steering.checkpoint)


def _signature(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
