"""Vendor formats: OpenSlide owns the metadata, and plain TIFF levels are decoded directly."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import openslide
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from mil_viewer.arrays import Pixels
from mil_viewer.slide.geometry import Level, Rect
from mil_viewer.slide.reader import Reader, ReadReduced, SlideInfo
from mil_viewer.slide.tiff_tiles import SegmentStore, TiffPlane
from mil_viewer.slide.tones import over_background

_PLAIN_TIFF_VENDORS = ("aperio", "generic-tiff")
DIRECT_CODECS = {
    (COMPRESSION.JPEG, PHOTOMETRIC.RGB),
    (COMPRESSION.JPEG, PHOTOMETRIC.YCBCR),
    (COMPRESSION.APERIO_JP2000_RGB, PHOTOMETRIC.RGB),
    (COMPRESSION.ADOBE_DEFLATE, PHOTOMETRIC.RGB),
    (COMPRESSION.LZW, PHOTOMETRIC.RGB),
}
"""Only pairs whose pixels the tests compare with OpenSlide's."""


class OpenSlideReader(Reader):
    def __init__(self, path: Path) -> None:
        self._path = path
        handle = openslide.OpenSlide(path)
        self._handle: openslide.OpenSlide | None = handle
        self._store = SegmentStore()
        properties = dict(handle.properties)
        vendor = properties["openslide.vendor"]
        sizes = zip(handle.level_dimensions, handle.level_downsamples, strict=True)
        levels = tuple(Level(*size, downsample) for size, downsample in sizes)
        self.direct = self._direct_planes(levels) if vendor in _PLAIN_TIFF_VENDORS else {}
        red, green, blue = bytes.fromhex(properties.get("openslide.background-color", "FFFFFF"))
        profile = handle.color_profile
        self.info = SlideInfo(
            vendor=vendor,
            levels=levels,
            bounds=_bounds(properties, levels[0]),
            files=_files(path, vendor),
            stated_mpp=float(properties.get("openslide.mpp-x", 0)) or None,
            background=(red, green, blue),
            icc_profile=profile.tobytes() if profile else None,
            identity=self._identity(properties),
            associated=tuple(handle.associated_images),
            properties=properties,
        )

    def read(self, level: int, x: int, y: int, width: int, height: int) -> Pixels:
        if level in self.direct:
            return self.direct[level].read(x, y, width, height, fill=255)
        downsample = self.info.levels[level].downsample
        origin_level0 = round(x * downsample), round(y * downsample)
        reused = self._handle
        try:
            if reused is not None:
                # A failure here may be another thread's: one bad tile spoils the whole handle.
                with suppress(openslide.OpenSlideError):
                    return self._to_rgb(reused, origin_level0, level, (width, height))
                self._handle = None
            fresh = openslide.OpenSlide(self._path)
            if dict(fresh.properties) != self.info.properties:
                raise ValueError("the file has changed")
            pixels = self._to_rgb(fresh, origin_level0, level, (width, height))
        except openslide.OpenSlideError as error:
            raise ValueError(str(error)) from error
        self._handle = fresh  # The old one closes when its last reader lets go of it.
        return pixels

    def reduced(self, level: int, factor: int) -> ReadReduced | None:
        plane = self.direct[level].reduced(factor) if level in self.direct else None
        return partial(plane.read, fill=255) if plane else None

    def close(self) -> None:
        if self._handle is not None:
            self._handle.close()
        self._store.close()

    def _to_rgb(
        self, handle: openslide.OpenSlide, at: tuple[int, int], level: int, size: tuple[int, int]
    ) -> Pixels:
        rgba = np.asarray(handle.read_region(at, level, size))
        return over_background(rgba, self.info.background)

    def _direct_planes(self, levels: tuple[Level, ...]) -> dict[int, TiffPlane]:
        with TiffFile(self._path) as tiff:
            tiled = [page for page in tiff.pages if isinstance(page, TiffPage) and page.is_tiled]
            first_of_size = {(page.imagewidth, page.imagelength): page for page in tiled[::-1]}
            return {
                index: TiffPlane(page, self._store)
                for index, level in enumerate(levels)
                if (page := first_of_size.get(level[:2])) is not None and _is_direct(page)
            }

    def _identity(self, properties: dict[str, str]) -> bytes:
        tile_sizes = self.direct[0].byte_counts.tobytes() if 0 in self.direct else b""
        return properties.get("openslide.quickhash-1", "").encode() + tile_sizes


def _is_direct(page: TiffPage) -> bool:
    # With a JFIF marker in an RGB page, tifffile believes the marker and OpenSlide the page.
    disputed = page.photometric == PHOTOMETRIC.RGB and page.is_jfif
    plain = page.shape[2:] == (3,) and page.bitspersample == 8 and page.planarconfig == 1
    return plain and not disputed and (page.compression, page.photometric) in DIRECT_CODECS


def _bounds(properties: dict[str, str], level0: Level) -> Rect:
    whole = Rect(0, 0, level0.width, level0.height)
    stated = (
        int(properties.get(f"openslide.bounds-{name}", default))
        for name, default in zip(Rect._fields, whole, strict=True)
    )
    bounds = Rect(*stated).intersection(whole)
    return whole if bounds.is_empty else bounds


def _files(path: Path, vendor: str) -> tuple[Path, ...]:
    if vendor == "mirax":
        companions = path.with_suffix("").iterdir()
        return tuple(sorted(file for file in companions if file.suffix.lower() == ".dat"))
    # Any file of a DICOM series opens the same slide, which the series' unique id identifies.
    return () if vendor == "dicom" else (path,)
