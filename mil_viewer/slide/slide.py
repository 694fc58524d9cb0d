"""An open slide."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Self, TypeVar

import cv2
import numpy as np
import openslide

from mil_viewer.arrays import Pixels
from mil_viewer.errors import ReadError, SlideError
from mil_viewer.slide.colour import DisplayColour
from mil_viewer.slide.fingerprint import fingerprint
from mil_viewer.slide.formats import cause_of, open_reader
from mil_viewer.slide.geometry import Rect, best_level
from mil_viewer.slide.latency import is_on_slow_disk
from mil_viewer.slide.reader import DECODE_ERRORS
from mil_viewer.slide.regions import Region
from mil_viewer.slide.scale import file_scale

PIECE_PX = 2048
"""The most that is read at once along each side, however far a read is shrunk."""
MAX_SIDE_PX = 2_000_000
SLOW_DISK_THREADS = 64
"""A 1080p view has up to 54 tiles, which are then all under way at once."""
Value = TypeVar("Value")


class Slide:
    """Any thread may read. Coordinates are uncropped level-0 pixels unless a name says not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reader = open_reader(path)
        self._reads = self._promised = 0
        self._closed = False
        self._failed_read: tuple[int, ...] | None = None
        self._idle = threading.Condition()
        self.info = self._reader.info
        self.levels, self.bounds = self.info.levels, self.info.bounds
        self.width, self.height = self.levels[0][:2]
        self.scale = file_scale(self.info.stated_mpp)
        self.regions: tuple[Region, ...] = ()
        if max(self.width, self.height) > MAX_SIDE_PX:
            self.close()
            raise SlideError(f"{path.name} exceeds the limit of {MAX_SIDE_PX:,} pixels a side.")

    @property
    def mpp(self) -> float | None:
        """Micrometres per level-0 pixel, or None if that is unknown or implausible."""
        return self.scale.mpp if self.scale else None

    @cached_property
    def fingerprint(self) -> str:
        with self._reading():
            return fingerprint(self.info)

    @cached_property
    def is_slow(self) -> bool:
        return is_on_slow_disk(self.info.files or (self.path,))

    @property
    def useful_threads(self) -> int:
        """How many threads it pays to read with."""
        return SLOW_DISK_THREADS if self.is_slow else min(os.cpu_count() or 2, 8)

    @property
    def alias(self) -> str:
        """A name that is the same on every machine, and says nothing about the patient."""
        return f"Slide {self.fingerprint[:8].upper()}"

    def title(self, show_name: bool) -> str:
        return self.path.name if show_name else self.alias

    @cached_property
    def display_colour(self) -> DisplayColour:
        return DisplayColour(self.info.icc_profile)

    def level_for(self, downsample: float) -> int:
        return best_level([level.downsample for level in self.levels], downsample)

    def read_level(self, level: int, x: int, y: int, width: int, height: int) -> Pixels:
        """Return (height, width, 3) RGB, by the level's own pixels. Outside is background."""
        return self._read(level, 1, x, y, width, height)

    def _read(self, level: int, factor: int, x: int, y: int, width: int, height: int) -> Pixels:
        size = (-(-side // factor) for side in self.levels[level][:2])
        inside = Rect(x, y, width, height).intersection(Rect(0, 0, *size))
        left, top, inside_width, inside_height = (int(value) for value in inside)
        with self._reading((level, factor, x, y, width, height)):
            reduced = self._reader.reduced(level, factor) if factor > 1 else None
            read = reduced or partial(self._reader.read, level)
            if inside == (x, y, width, height):
                return read(x, y, width, height)
            pixels = np.full((height, width, 3), self.info.background, np.uint8)
            if not inside.is_empty:
                part = read(left, top, inside_width, inside_height)
                pixels[top - y :, left - x :][:inside_height, :inside_width] = part
            return pixels

    def read_shrunk(
        self,
        level: int,
        shrink: int,
        columns: range,
        rows: range,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> Pixels:
        """Return pixels that each average `shrink` × `shrink` of a level's, in bounded memory.

        `checkpoint` runs before each piece, and may raise to abandon a long read.
        """
        factor = math.gcd(shrink, 8)
        factor = factor if factor > 1 and self._reader.reduced(level, factor) else 1
        shrink //= factor
        if shrink == 1 and factor <= 2:
            return self._read(level, factor, columns.start, rows.start, len(columns), len(rows))
        pixels = np.empty((len(rows), len(columns), 3), np.uint8)
        step = max(PIECE_PX // (shrink * factor), 1)
        for top in range(0, len(rows), step):
            for left in range(0, len(columns), step):
                checkpoint()
                piece = pixels[top : top + step, left : left + step]
                height, width = piece.shape[:2]
                x, y = (columns.start + left) * shrink, (rows.start + top) * shrink
                source = self._read(level, factor, x, y, width * shrink, height * shrink)
                piece[:] = cv2.resize(source, (width, height), interpolation=cv2.INTER_AREA)
        return pixels

    def read_region(self, region: Rect, width_px: int, height_px: int) -> Pixels:
        """Return a level-0 region as (height_px, width_px, 3) RGB, from the best level."""
        downsample = region.width / width_px
        level = self.level_for(downsample)
        shrink = max(int(downsample / self.levels[level].downsample), 1)
        pitch = self.levels[level].downsample * shrink
        x, y, width, height = (round(value / pitch) for value in region)
        columns, rows = range(x, x + max(width, 1)), range(y, y + max(height, 1))
        method = cv2.INTER_AREA if width > width_px else cv2.INTER_CUBIC
        source = self.read_shrunk(level, shrink, columns, rows)
        return np.asarray(cv2.resize(source, (width_px, height_px), interpolation=method))

    def has_recovered(self) -> bool:
        """Return whether the read that last failed now works, as when a share has come back."""
        if (failed := self._failed_read) is None:
            return False
        try:
            self._read(*failed)
        except SlideError:
            return False
        self._failed_read = None
        return True

    def read_associated(self, name: str) -> Pixels:
        """Return one of `info.associated`: a photograph of the label, say."""
        with self._reading(), openslide.OpenSlide(self.path) as handle:
            return np.asarray(handle.associated_images[name].convert("RGB"))

    def kept_open(self, work: Callable[[], Value]) -> Callable[[], Value]:
        """Return `work`, wrapped so that `close` waits from now until it has run."""
        with self._idle:
            self._promised += 1

        def run() -> Value:
            try:
                return work()
            finally:
                with self._idle:
                    self._promised -= 1
                    self._idle.notify_all()

        return run

    def close(self) -> None:
        """Refuse new reads, wait for those under way, and release the files."""
        with self._idle:
            self._idle.wait_for(lambda: self._promised == 0)
            if self._closed:
                return
            self._closed = True
            self._idle.wait_for(lambda: self._reads == 0)
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _reading(self, what: tuple[int, ...] | None = None) -> Iterator[None]:
        with self._idle:
            if self._closed:
                raise SlideError(f"{self.path.name} has been closed.")
            self._reads += 1
        try:
            yield
        except (*DECODE_ERRORS, openslide.OpenSlideError) as error:
            self._failed_read = what or self._failed_read
            raise ReadError(f"{self.path.name} cannot be read: {cause_of(error)}.") from error
        finally:
            with self._idle:
                self._reads -= 1
                self._idle.notify_all()
