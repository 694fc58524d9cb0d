"""Read the tiles that the view wants, most urgent first, and keep them within a byte limit."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from itertools import chain

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from mil_viewer.errors import CancelledError, SlideError
from mil_viewer.store.memory_cache import MemoryCache
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.pyramid import TILE_PX, Pyramid, Tile

CACHE_BYTES = 192 << 20
RETRY_SECONDS, PAINT_SECONDS = 3.0, 0.02


class TileLoader(QObject):
    arrived = Signal()

    def __init__(self, pyramid: Pyramid, ready: Mapping[Tile, QImage], parent: QObject) -> None:
        super().__init__(parent)
        self.pyramid = pyramid
        self._cache: MemoryCache[Tile, QImage] = MemoryCache(CACHE_BYTES)
        self._overview: dict[Tile, QImage] = {}
        self._overview_tiles = pyramid.tiles(pyramid.top, pyramid.slide.bounds)
        self._wanted = self._overview_tiles
        self._urgent, self._urgent_at = set(self._wanted), 0.0
        self._views: dict[int, tuple[list[Tile], list[Tile]]] = {}
        self._reading: set[Tile] = set()
        self._failed_at: dict[Tile, float] = {}
        self._stopped = False
        for tile, image in ready.items():
            self._keep(tile, image)
        self._changed = threading.Condition()
        count = pyramid.slide.useful_threads
        self._threads = [threading.Thread(target=self._work, name="tiles") for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def image(self, tile: Tile) -> QImage | None:
        return self._overview.get(tile) if tile.tier == self.pyramid.top else self._cache.get(tile)

    def has_failed(self, tile: Tile) -> bool:
        return tile in self._failed_at

    def is_sharp(self, camera: Camera) -> bool:
        tiles = self.pyramid.tiles(self.pyramid.tier_for(camera.downsample), camera.region)
        return all(self.image(tile) is not None for tile in tiles)

    def want(self, view: object, camera: Camera, is_draft: bool = False) -> None:
        """Queue the overview, the view from its centre out, then what a move would show next."""
        pyramid = self.pyramid
        tier = pyramid.tier_for(camera.downsample, is_draft)
        pitch = TILE_PX * pyramid.tiers[tier].downsample
        centre = camera.x / pitch - 0.5, camera.y / pitch - 0.5
        visible = pyramid.tiles(tier, camera.region)
        visible.sort(key=lambda tile: math.dist(tile[1:], centre))
        around = pyramid.tiles(tier, camera.region.grown(pitch / 2))
        self._views[id(view)] = visible, around
        self._requeue()

    def forget(self, view: object) -> None:
        self._views.pop(id(view), None)

    def _requeue(self) -> None:
        visible, around = (list(chain(*kind)) for kind in zip(*self._views.values(), strict=True))
        with self._changed:
            self._urgent = {*self._overview_tiles, *visible}
            self._wanted = list(dict.fromkeys([*self._overview_tiles, *visible, *around]))
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()
        self._cache = MemoryCache(0)

    def _work(self) -> None:
        while (tile := self._next()) is not None:
            try:
                self._keep(tile, self.pyramid.read(tile, self._checkpoint_for(tile)))
            except SlideError:
                self._failed_at[tile] = time.monotonic()
            except CancelledError:
                continue
            finally:
                with self._changed:
                    self._reading.remove(tile)
                    self._urgent_at = time.monotonic() if tile in self._urgent else self._urgent_at
            if tile in self._urgent:
                self.arrived.emit()

    def _next(self) -> Tile | None:
        with self._changed:
            while not self._stopped:
                now = time.monotonic()
                tile = next((each for each in self._wanted if self._is_due(each, now)), None)
                # What is out of view waits for what is in it to be read, and then painted.
                is_early = self._reading & self._urgent or now < self._urgent_at + PAINT_SECONDS
                if tile is not None and (tile in self._urgent or not is_early):
                    self._reading.add(tile)
                    return tile
                idle = RETRY_SECONDS if self._failed_at else None
                self._changed.wait(idle if tile is None else PAINT_SECONDS)
        return None

    def _is_due(self, tile: Tile, now: float) -> bool:
        may_retry = self._failed_at.get(tile, -math.inf) < now - RETRY_SECONDS
        return may_retry and tile not in self._reading and self.image(tile) is None

    def _checkpoint_for(self, tile: Tile) -> Callable[[], None]:
        def checkpoint() -> None:
            if self._stopped or tile not in self._wanted:
                raise CancelledError

        return checkpoint

    def _keep(self, tile: Tile, image: QImage) -> None:
        if tile.tier == self.pyramid.top:
            self._overview[tile] = image
        else:
            self._cache.put(tile, image, image.sizeInBytes())
        self._failed_at.pop(tile, None)
