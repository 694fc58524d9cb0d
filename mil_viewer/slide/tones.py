"""Turn grey, deep or many-channel samples into 8-bit RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mil_viewer.arrays import Floats, Pixels

# The nuclear counterstain comes first in most fluorescence panels, and is shown blue.
_FLUORESCENCE = np.array([(0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 0, 1), (0, 1, 1), (1, 1, 0)])


def channel_mixer(sample: NDArray[Any]) -> Floats:
    """Return the (channels, 3) matrix to 0..255 RGB that suits samples like these (H, W, C)."""
    channels = sample.shape[-1]
    colours = {1: np.ones((1, 3)), 3: np.eye(3)}.get(channels)
    if colours is None:
        colours = np.resize(_FLUORESCENCE, (channels, 3))
    if sample.dtype == np.uint8:
        return colours.astype(np.float32)
    # Cameras rarely fill their container: 12 bits in 16 is usual.
    brightest = np.nan_to_num(sample).reshape(-1, channels).max(axis=0).astype(np.float32)
    white = np.full(channels, brightest.max()) if channels == 3 else brightest
    return (colours * 255 / np.where(white > 0, white, 1)[:, None]).astype(np.float32)


def mix(samples: NDArray[Any], mixer: Floats) -> Pixels:
    if samples.dtype == np.uint8 and samples.shape[-1] == 3:
        return samples
    mixed = np.nan_to_num(samples.astype(np.float32)) @ mixer
    pixels: Pixels = np.rint(mixed).clip(0, 255).astype(np.uint8)
    return pixels


def over_background(rgba: Pixels, background: tuple[int, int, int]) -> Pixels:
    """Composite straight alpha, so that unscanned areas do not turn black."""
    alpha = rgba[..., 3:]
    if alpha.min() == 255:
        return np.ascontiguousarray(rgba[..., :3])
    weight = alpha.astype(np.uint16)
    blended = rgba[..., :3] * weight + np.array(background, np.uint16) * (255 - weight)
    return np.asarray((blended + 127) // 255, np.uint8)
