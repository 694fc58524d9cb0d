"""Write synthetic slides as ordinary pyramidal TIFFs."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile

from mil_viewer.arrays import Pixels
from mil_viewer.demo.anatomy import Anatomy, Lesion, lay_out
from mil_viewer.demo.staining import stain
from mil_viewer.errors import SlideError
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import replacing
from mil_viewer.store.folders import cache_folder

DEMO_MODEL = "demo"
MPP = 0.5
TILE_PX, JPEG_QUALITY = 256, 88
GREEN_PEN = (60, 165, 145)
DEMO_SIZE = (9216, 6144)
DEMO_LESIONS = (
    Lesion("carcinoma", 0.27, 0.42, 760),
    Lesion("carcinoma", 0.56, 0.235, 250),
    Lesion("granuloma", 0.70, 0.55, 480),
    Lesion("granuloma", 0.60, 0.68, 290),
)


def is_demo(slide: Slide) -> bool:
    return slide.path.absolute() == _demo_path().absolute()


def _demo_path() -> Path:
    return cache_folder("demo") / "Synthetic lymph node.tiff"


def demo_slide() -> Path:
    """Return the demo slide, drawing it on first use."""
    path = _demo_path()
    try:
        Slide(path).close()
    except SlideError:
        write_pyramid(path, draw(0, DEMO_SIZE, DEMO_LESIONS)[0])
    return path


def draw(seed: int, size: tuple[int, int], lesions: Sequence[Lesion]) -> tuple[Pixels, Anatomy]:
    rng = np.random.default_rng(seed)
    anatomy = lay_out(rng, *size, lesions)
    pixels = stain(rng, anatomy)
    # On the glass itself, so that no picture of the slide can pass for a patient's.
    height = size[1] / 2400
    at = (round(size[0] * 0.02), round(size[1] * 0.06))
    cv2.putText(pixels, "SYNTHETIC", at, cv2.FONT_HERSHEY_SIMPLEX, 3 * height, GREEN_PEN, 6)
    return pixels, anatomy


def write_pyramid(path: Path, pixels: Pixels) -> None:
    with replacing(path) as scratch, tifffile.TiffWriter(scratch) as writer:
        downsample = 1
        while downsample == 1 or min(pixels.shape[:2]) >= TILE_PX:
            writer.write(
                pixels,
                tile=(TILE_PX, TILE_PX),
                compression="jpeg",
                compressionargs={"level": JPEG_QUALITY},
                subfiletype=int(downsample > 1),
                resolution=(1e4 / (MPP * downsample),) * 2,
                resolutionunit="centimeter",
                description="Synthetic tissue drawn by MIL Viewer",
                metadata=None,
            )
            halved = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            pixels, downsample = np.asarray(halved), 2 * downsample
