"""TIFFs that OpenSlide refuses or flattens: OME-TIFF, strips, WebP, JPEG XL, deep channels."""

import math

import numpy as np
from defusedxml import ElementTree
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TIFF, TiffFile, TiffPage, TiffPageSeries

from mil_viewer.arrays import Pixels
from mil_viewer.slide.geometry import Rect, levels_from_sizes
from mil_viewer.slide.reader import WHITE, Reader, SlideInfo
from mil_viewer.slide.tiff_tiles import Samples, SegmentStore, TiffPlane
from mil_viewer.slide.tones import channel_mixer, mix, over_background

TONE_SAMPLE_PX = 2048
_UM_PER_UNIT = {"nm": 1e-3, "µm": 1.0, "um": 1.0, "micron": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
_UM_PER_RESOLUTION_UNIT: dict[int, float] = {
    RESUNIT.INCH: 25_400.0,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
}
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_SUPPORTED = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)


class TiffReader(Reader):
    """Shows the file's largest image, at its first focal plane and time point."""

    def __init__(self, tiff: TiffFile) -> None:
        if not tiff.series:
            raise ValueError("it holds no image, and may be cut short")
        series = max(tiff.series, key=lambda each: math.prod(_size(each)))
        page = series.keyframe
        _check_decodable(page)
        self._store = SegmentStore()
        self._planes = [self._channel_planes(level) for level in series.levels]
        self._palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
        self._inverted = page.photometric == PHOTOMETRIC.MINISWHITE
        self._has_alpha = bool(page.extrasamples) and page.extrasamples[-1] in _ALPHA
        is_colour = page.samplesperpixel >= 3 and page.dtype == np.uint8
        self._fill = 255 if is_colour else 0
        planes = [plane for level in self._planes for plane in level]
        self.info = SlideInfo(
            vendor="ome-tiff" if tiff.is_ome else "tiff",
            levels=levels_from_sizes([_size(level) for level in series.levels]),
            bounds=Rect(0, 0, *_size(series)),
            files=tuple(dict.fromkeys(plane.path for plane in planes)),
            stated_mpp=_stated_mpp(tiff, series),
            icc_profile=page.iccprofile,
            identity=b"" if page.compression == 1 else planes[0].byte_counts.tobytes(),
        )
        sample = self._central_samples()
        self._mixer = channel_mixer(sample[..., :-1] if self._has_alpha else sample)

    def read(self, level: int, x: int, y: int, width: int, height: int) -> Pixels:
        samples = self._samples(level, x, y, width, height)
        if self._palette is not None:
            return (self._palette.T[samples[..., 0].astype(np.intp)] >> 8).astype(np.uint8)
        pixels = mix(samples[..., :-1] if self._has_alpha else samples, self._mixer)
        if self._inverted:
            pixels = 255 - pixels
        if self._has_alpha and samples.dtype == np.uint8:
            pixels = over_background(np.dstack([pixels, samples[..., -1]]), WHITE)
        return pixels

    def close(self) -> None:
        self._store.close()

    def _samples(self, level: int, x: int, y: int, width: int, height: int) -> Samples:
        parts = [plane.read(x, y, width, height, self._fill) for plane in self._planes[level]]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def _central_samples(self) -> Samples:
        """Read enough of the coarsest level to set the white point; 8-bit samples need none."""
        level = self.info.levels[-1]
        side = 1 if self._planes[0][0].dtype == np.uint8 else TONE_SAMPLE_PX
        width, height = min(side, level.width), min(side, level.height)
        return self._samples(
            -1, (level.width - width) // 2, (level.height - height) // 2, width, height
        )

    def _channel_planes(self, level: TiffPageSeries) -> list[TiffPlane]:
        page_axes = level.axes[: level.ndim - level.keyframe.ndim]
        first = tuple(slice(None) if axis == "C" else 0 for axis in page_axes)
        page_shape = level.shape[: len(page_axes)]
        indices = np.arange(math.prod(page_shape)).reshape(page_shape)[first].ravel()
        pages = [level.pages[int(index)] for index in indices]
        if any(page is None for page in pages):
            raise ValueError("a companion file that holds some of its channels is missing")
        return [TiffPlane(page, self._store) for page in pages if page is not None]


def _size(series: TiffPageSeries) -> tuple[int, int]:
    return series.keyframe.imagewidth, series.keyframe.imagelength


def _check_decodable(page: TiffPage) -> None:
    if page.compression not in TIFF.DECOMPRESSORS or page.compression == 33003:
        name = getattr(page.compression, "name", page.compression)
        raise ValueError(f"its compression ({name}) is not supported here")
    jpeg_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression in (6, 7)
    if page.photometric not in _SUPPORTED and not jpeg_ycbcr:
        name = getattr(page.photometric, "name", page.photometric)
        raise ValueError(f"its colour space ({name}) is not supported")


def _stated_mpp(tiff: TiffFile, series: TiffPageSeries) -> float | None:
    if tiff.ome_metadata:
        images = ElementTree.fromstring(tiff.ome_metadata.encode()).findall(".//{*}Pixels")
        for pixels in images:
            unit = _UM_PER_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"))
            if pixels.get("SizeX") == str(_size(series)[0]) and unit:
                return float(pixels.get("PhysicalSizeX", 0)) * unit or None
    page = series.keyframe
    if tiff.is_svs and "MPP = " in page.description:
        return float(page.description.split("MPP = ")[1].split("|")[0])
    imagej_unit = (tiff.imagej_metadata or {}).get("unit", "").replace("\\u00B5", "µ")
    unit = _UM_PER_UNIT.get(imagej_unit) or _UM_PER_RESOLUTION_UNIT.get(page.resolutionunit)
    pixels_per_unit = page.resolution[0]
    return unit / pixels_per_unit if unit and pixels_per_unit else None
