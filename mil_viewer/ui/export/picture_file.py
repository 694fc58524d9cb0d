"""Write a picture as PNG, JPEG or TIFF."""

from pathlib import Path
from typing import Any

from PIL import Image
from PySide6.QtGui import QImage

from mil_viewer.errors import MilViewerError
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import replacing
from mil_viewer.ui.canvas.images import to_rgb

PRINT_DPI = 300
_PNG = {"format": "PNG", "compress_level": 2}
_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_TIFF = {"format": "TIFF", "compression": "tiff_lzw"}
FORMATS: dict[str, dict[str, Any]] = {
    ".png": _PNG,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
}


def check_destination(path: Path, slide: Slide) -> None:
    if path.suffix.lower() not in FORMATS:
        raise MilViewerError(f"{path.name} must end in one of {', '.join(FORMATS)}.")
    refuse_slide_files(path, slide)


def refuse_slide_files(path: Path, slide: Slide) -> None:
    if path.exists() and any(path.samefile(own) for own in (slide.path, *slide.info.files)):
        raise MilViewerError(f"{path.name} is the slide itself, so choose another name.")


def save_picture(image: QImage, path: Path) -> None:
    with replacing(path) as scratch:
        options = FORMATS[path.suffix.lower()]
        Image.fromarray(to_rgb(image)).save(scratch, dpi=(PRINT_DPI, PRINT_DPI), **options)
