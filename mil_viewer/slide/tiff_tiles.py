"""Decode TIFF tiles and strips directly, from any number of threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFrame, TiffPage

from mil_viewer.store.memory_cache import MemoryCache

SEGMENT_CACHE_BYTES = 64 << 20
MAX_SEGMENT_BYTES = 2 << 30
Samples = NDArray[Any]


class SegmentStore:
    """What one slide's planes share: decoded segments, and a file handle for each busy thread."""

    def __init__(self) -> None:
        self.decoded: MemoryCache[tuple[Path, int], Samples] = MemoryCache(SEGMENT_CACHE_BYTES)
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
        self.byte_counts = np.asarray(page.databytecounts, np.int64)
        self._offsets = np.asarray(page.dataoffsets, np.int64)
        self._store = store
        self._decode = layout.decode
        self._tables = {"jpegtables": page.jpegtables, "jpegheader": layout.jpegheader}
        self.dtype = np.dtype(layout.dtype)
        self._separate, _, height, width, self._interleaved = layout.shaped
        self._segment_width = layout.tilewidth or width
        self._segment_height = layout.tilelength or layout.rowsperstrip
        self._columns = -(-width // self._segment_width)
        self._rows = -(-height // self._segment_height)
        self._file_bytes = page.parent.filehandle.size
        self._check_layout()

    def read(self, x: int, y: int, width: int, height: int, fill: int) -> Samples:
        """Return (height, width, samples), with `fill` where the file stores no segment."""
        out = np.empty((self._separate, height, width, self._interleaved), self.dtype)
        step_x, step_y = self._segment_width, self._segment_height
        for plane in range(self._separate):
            for top in range(y - y % step_y, y + height, step_y):
                for left in range(x - x % step_x, x + width, step_x):
                    x0, y0 = max(x, left), max(y, top)
                    x1, y1 = min(x + width, left + step_x), min(y + height, top + step_y)
                    index = (plane * self._rows + top // step_y) * self._columns + left // step_x
                    segment = self._segment(index)
                    out[plane, y0 - y : y1 - y, x0 - x : x1 - x] = (
                        fill
                        if segment is None
                        else segment[y0 - top : y1 - top, x0 - left : x1 - left]
                    )
        return out[0] if self._separate == 1 else np.concatenate(list(out), axis=-1)

    def _segment(self, index: int) -> Samples | None:
        offset, count = int(self._offsets[index]), int(self.byte_counts[index])
        if offset == 0 or count == 0:
            return None
        cached = self._store.decoded.get((self.path, offset))
        if cached is not None:
            return cached
        with self._store.file(self.path, self._file_bytes) as file:
            file.seek(offset)
            data = file.read(count)
        if len(data) < count:
            raise EOFError("the file is cut short")
        decoded = self._decode(data, index, **self._tables)[0]
        assert decoded is not None
        segment: Samples = decoded[0]
        self._store.decoded.put((self.path, offset), segment, segment.nbytes)
        return segment

    def _check_layout(self) -> None:
        if len(self._offsets) < self._separate * self._rows * self._columns:
            raise ValueError("its list of tiles is incomplete")
        if (self._offsets + self.byte_counts).max() > self._file_bytes:
            raise EOFError("the file is cut short")
        samples = self._segment_width * self._segment_height * self._interleaved
        if samples * self.dtype.itemsize > MAX_SEGMENT_BYTES:
            raise ValueError("one of its strips exceeds 2 GB, so save it with tiles")
