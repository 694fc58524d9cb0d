"""Plain JPEG and PNG, decoded whole and given a pyramid in memory."""

import warnings
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, JpegImagePlugin, PngImagePlugin

from mil_viewer.arrays import Pixels
from mil_viewer.slide.geometry import Level, Rect
from mil_viewer.slide.reader import WHITE, Reader, SlideInfo
from mil_viewer.slide.tones import channel_mixer, mix, over_background

MAX_PIXELS = 400_000_000
TOP_LEVEL_PX = 1024
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)  # It has no other setting.
FORMATS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
}


class ImageReader(Reader):
    """Never reports a scale: the dpi of such a file describes a print, not the tissue."""

    def __init__(self, path: Path, image_file: type[ImageFile.ImageFile]) -> None:
        with _opened(path, image_file) as image:
            self._arrays = [_to_rgb(image)]
        while max(self._arrays[-1].shape) > TOP_LEVEL_PX and min(self._arrays[-1].shape[:2]) > 1:
            self._arrays.append(_halved(self._arrays[-1]))
        self.info = SlideInfo(
            vendor=str(image.format).lower(),
            levels=tuple(
                Level(array.shape[1], array.shape[0], 2.0**index)
                for index, array in enumerate(self._arrays)
            ),
            bounds=Rect(0, 0, *image.size),
            files=(path,),
            icc_profile=image.info.get("icc_profile"),
        )

    def read(self, level: int, x: int, y: int, width: int, height: int) -> Pixels:
        return self._arrays[level][y : y + height, x : x + width].copy()

    def close(self) -> None:
        self._arrays = []


def _opened(path: Path, image_file: type[ImageFile.ImageFile]) -> ImageFile.ImageFile:
    with suppress(Image.DecompressionBombError), warnings.catch_warnings(action="ignore"):
        image = image_file(path)
        if image.width * image.height <= MAX_PIXELS:
            return image
        image.close()
    raise ValueError(
        f"it exceeds the limit of {MAX_PIXELS // 10**6} megapixels for JPEG and PNG, "
        "so save it as a tiled TIFF"
    )


def _to_rgb(image: ImageFile.ImageFile) -> Pixels:
    if image.mode.startswith("I"):
        samples = np.asarray(image)[..., None]
        return mix(samples, channel_mixer(samples))
    if image.has_transparency_data:
        return over_background(np.asarray(image.convert("RGBA")), WHITE)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _halved(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    even = pixels[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
