"""A scanner's ICC profile, applied for display only: model input never passes through it."""

import io
import logging

import numpy as np
from PIL import Image, ImageCms

from mil_viewer.arrays import Pixels

_log = logging.getLogger(__name__)


class DisplayColour:
    def __init__(self, icc_profile: bytes | None) -> None:
        self._to_srgb: ImageCms.ImageCmsTransform | None = None
        if icc_profile is None:
            return
        try:
            profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
            intent = ImageCms.Intent(ImageCms.getDefaultIntent(profile))
            srgb = ImageCms.createProfile("sRGB")
            self._to_srgb = ImageCms.buildTransform(profile, srgb, "RGB", "RGB", intent)
        except (OSError, ValueError, ImageCms.PyCMSError):
            _log.warning("The slide's colour profile cannot be used, so colours are as stored.")

    def __call__(self, pixels: Pixels) -> Pixels:
        if self._to_srgb is None:
            return pixels
        return np.asarray(self._to_srgb.apply(Image.fromarray(pixels)))
