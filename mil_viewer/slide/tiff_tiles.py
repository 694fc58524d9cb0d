"""Decode TIFF tiles and strips directly, from any number of threads."""

import copy
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFrame, TiffPage

from mil_viewer.store.memory_cache import MemoryCache

SEGMENT_CACHE_BYTES = 64 << 20
MAX_SEGMENT_BYTES = 2 << 30
MAX_GAP_BYTES = 4096
_REDUCED = {factor: getattr(cv2, f"IMREAD_REDUCED_GRAYSCALE_{factor}") for factor in (2, 4, 8)}
_AS_STORED = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
"""OpenCV's flags are bits: with this one, a reduced "grayscale" comes out in colour."""
_START_OF_IMAGE = b"\xff\xd8"
_ADOBE_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"
Samples = NDArray[Any]


class SegmentStore:
    """What one slide's planes share: decoded segments, and a file handle for each busy thread."""

    def __init__(self) -> None:
        self.decoded: MemoryCache[tuple[str, int], Samples] = MemoryCache(SEGMENT_CACHE_BYTES)
        self._idle: dict[Path, SimpleQueue[BinaryIO]] = {}

    @contextmanager
    def file(self, path: Path, size: int) -> Iterator[BinaryIO]:
        idle = self._idle.setdefault(path, SimpleQueue())
        try:
            file = idle.get_nowait()
        except Empty:
            file = path.open("rb", buffering=0)
        try:
            # Another slide may have been saved under this name, and its bytes are not our tiles.
            if (now := os.fstat(file.fileno()).st_size) != size:
                raise EOFError("the file is cut short" if now < size else "the file has changed")
            yield file
        except BaseException:
            file.close()  # A handle on a network share that went away never recovers.
            raise
        idle.put(file)

    def close(self) -> None:
        for idle in self._idle.values():
            while not idle.empty():
                idle.get().close()
        self.decoded = MemoryCache(0)


class TiffPlane:
    """One TIFF page. It needs its `TiffFile` only while it is being built."""

    def __init__(self, page: TiffPage | TiffFrame, store: SegmentStore) -> None:
        layout = page.keyframe
        assert layout is not None
        self.path = Path(page.parent.filehandle.path)
        self._key = str(self.path)
        self.byte_counts = np.asarray(page.databytecounts, np.int64)
        self._offsets = np.asarray(page.dataoffsets, np.int64)
        self._store = store
        tables = {"jpegtables": page.jpegtables, "jpegheader": layout.jpegheader}
        decode: Any = layout.decode
        self._decode: Callable[[bytes, int], Samples] = lambda *at: decode(*at, **tables)[0][0]
        self._jpeg_start = _jpeg_start(layout, page.jpegtables)
        self.dtype = np.dtype(layout.dtype)
        self._separate, _, height, width, self._interleaved = layout.shaped
        self._segment_width = layout.tilewidth or width
        self._segment_height = layout.tilelength or layout.rowsperstrip
        self._columns = -(-width // self._segment_width)
        self._rows = -(-height // self._segment_height)
        self._file_bytes = page.parent.filehandle.size
        self._check_layout()

    def reduced(self, factor: int) -> "TiffPlane | None":
        """Return this plane at 1/2, 1/4 or 1/8 of its size, which a JPEG decodes to directly."""
        if (
            self._jpeg_start is None
            or self._segment_width % factor
            or self._segment_height % factor
        ):
            return None
        small, start = copy.copy(self), self._jpeg_start
        small._segment_width //= factor
        small._segment_height //= factor
        small._key = f"{self._key} {factor}"

        def decode(data: bytes, _: int) -> Samples:
            stream = np.frombuffer(start + data[2:], np.uint8)
            pixels = cv2.imdecode(stream, _REDUCED[factor] | _AS_STORED)
            if pixels is None:
                raise ValueError("one of its tiles is damaged")
            return np.asarray(pixels)

        small._decode = decode
        return small

    def read(self, x: int, y: int, width: int, height: int, fill: int) -> Samples:
        """Return (height, width, samples), with `fill` where the file stores no segment."""
        out = np.empty((self._separate, height, width, self._interleaved), self.dtype)
        step_x, step_y = self._segment_width, self._segment_height
        lefts = range(x - x % step_x, x + width, step_x)
        for plane in range(self._separate):
            for top in range(y - y % step_y, y + height, step_y):
                y0, y1 = max(y, top), min(y + height, top + step_y)
                first = (plane * self._rows + top // step_y) * self._columns + x // step_x
                segments = self._segments(range(first, first + len(lefts)))
                for left, segment in zip(lefts, segments, strict=True):
                    x0, x1 = max(x, left), min(x + width, left + step_x)
                    out[plane, y0 - y : y1 - y, x0 - x : x1 - x] = (
                        fill
                        if segment is None
                        else segment[y0 - top : y1 - top, x0 - left : x1 - left]
                    )
        return out[0] if self._separate == 1 else np.concatenate(list(out), axis=-1)

    def _segments(self, indices: range) -> Iterator[Samples | None]:
        """Neighbours in a row mostly lie together in the file, and are then read in one call."""
        offsets = self._offsets[indices.start : indices.stop].tolist()
        counts = self.byte_counts[indices.start : indices.stop].tolist()
        start, run = 0, b""
        for place, (offset, count) in enumerate(zip(offsets, counts, strict=True)):
            segment = self._store.decoded.get((self._key, offset))
            if segment is None and offset and count:
                if not start <= offset <= start + len(run) - count:
                    start, run = offset, self._run(offsets[place:], counts[place:])
                data = run[offset - start : offset - start + count]
                segment = self._decode(data, indices[place])
                self._store.decoded.put((self._key, offset), segment, segment.nbytes)
            yield segment if count else None

    def _run(self, offsets: list[int], counts: list[int]) -> bytes:
        end = offsets[0] + counts[0]
        for offset, count in zip(offsets[1:], counts[1:], strict=True):
            if 0 <= offset - end <= MAX_GAP_BYTES:
                end = offset + count
        with self._store.file(self.path, self._file_bytes) as file:
            file.seek(offsets[0])
            data = file.read(end - offsets[0])
            if len(data) < end - offsets[0]:
                raise EOFError("the file is cut short")
        return data

    def _check_layout(self) -> None:
        if len(self._offsets) < self._separate * self._rows * self._columns:
            raise ValueError("its list of tiles is incomplete")
        if (self._offsets + self.byte_counts).max() > self._file_bytes:
            raise EOFError("the file is cut short")
        samples = self._segment_width * self._segment_height * self._interleaved
        if samples * self.dtype.itemsize > MAX_SEGMENT_BYTES:
            raise ValueError("one of its strips exceeds 2 GB, so save it with tiles")


def _jpeg_start(layout: TiffPage, tables: bytes | None) -> bytes | None:
    """Return what makes a whole JPEG of a tile: the page's tables, and its colour space."""
    if layout.compression != COMPRESSION.JPEG or not layout.is_tiled:
        return None
    transform = bytes([layout.photometric == PHOTOMETRIC.YCBCR])
    return _START_OF_IMAGE + _ADOBE_MARKER + transform + (tables or b"")[2:-2]
