"""Between NumPy's pixels and the two QImage formats that Qt paints fastest."""

import cv2
import numpy as np
from PySide6.QtGui import QImage

from mil_viewer.arrays import Pixels
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.slide import Slide


def to_qimage(pixels: Pixels) -> QImage:
    """Copy RGB, or premultiplied RGBA, into an image that owns its memory."""
    height, width, channels = pixels.shape
    if channels == 3:
        kind, conversion = QImage.Format.Format_RGB32, cv2.COLOR_RGB2BGRA
    else:
        kind, conversion = QImage.Format.Format_ARGB32_Premultiplied, cv2.COLOR_RGBA2BGRA
    image = QImage(width, height, kind)
    cv2.cvtColor(pixels, conversion, dst=bgra_of(image, image.bits()))
    return image


def patch_picture(slide: Slide, patch: Rect, side_px: int) -> QImage:
    return to_qimage(slide.display_colour(slide.read_region(patch, side_px, side_px)))


def to_rgb(image: QImage) -> Pixels:
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    return np.asarray(cv2.cvtColor(bgra_of(image, image.constBits()), cv2.COLOR_BGRA2RGB))


def bgra_of(image: QImage, bits: bytes | bytearray | memoryview) -> Pixels:
    return np.frombuffer(bits, np.uint8).reshape(image.height(), image.width(), 4)
