"""Choose the reader for a file, or say in one sentence why there is none."""

import struct
from pathlib import Path
from xml.etree.ElementTree import ParseError

import openslide
from tifffile import TiffFile

from mil_viewer.errors import SlideError
from mil_viewer.slide.image_reader import FORMATS, ImageReader
from mil_viewer.slide.openslide_reader import OpenSlideReader
from mil_viewer.slide.reader import DECODE_ERRORS, Reader
from mil_viewer.slide.tiff_reader import TiffReader

SCANNER_SUFFIXES = (
    ".svs",
    ".ndpi",
    ".mrxs",
    ".scn",
    ".bif",
    ".vms",
    ".vmu",
    ".svslide",
    ".czi",
    ".qptiff",
)
"""Those that the desktop should open with this program."""
SLIDE_SUFFIXES = (
    *SCANNER_SUFFIXES,
    ".avs",
    ".dcm",
    ".tif",
    ".tiff",
    ".btf",
    ".tf8",
    ".jpg",
    ".jpeg",
    ".png",
)
UNREADABLE_FORMATS = {
    ".vsi": "Olympus VSI",
    ".ets": "Olympus VSI",
    ".isyntax": "Philips iSyntax",
    ".i2syntax": "Philips iSyntax",
    ".kfb": "KFBIO",
    ".sdpc": "Sqray SDPC",
}
_VENDOR_NAMES = {"dicom": "DICOM", "mirax": "MIRAX", "generic-tiff": "TIFF"}
_TIFF_MAGIC = (b"II", b"MM")


def open_reader(path: Path) -> Reader:
    try:
        return _choose_reader(path)
    except (*DECODE_ERRORS, SyntaxError, TypeError, ParseError, struct.error) as error:
        raise SlideError(f"{path.name} cannot be opened: {cause_of(error)}.") from error


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return " ".join(str(error).split()).rstrip(".") or "it is damaged"


def _choose_reader(path: Path) -> Reader:
    with path.open("rb") as file:
        magic = file.read(2)
    if not magic:
        raise ValueError("the file is empty")
    if path.suffix.lower() in UNREADABLE_FORMATS:
        raise _unsupported(UNREADABLE_FORMATS[path.suffix.lower()])
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor not in (None, "generic-tiff", "aperio"):
        return _vendor_reader(path, str(vendor))
    if path.suffix.lower() == ".mrxs":  # Alone, it is a JPEG preview.
        raise ValueError(f"this MIRAX slide needs its folder “{path.stem}”, whole, beside it")
    if magic in _TIFF_MAGIC:
        return _tiff_reader(path, vendor)
    if magic in FORMATS:
        return ImageReader(path, FORMATS[magic])
    raise ValueError("it is not a whole-slide image, a TIFF, a JPEG or a PNG")


def _vendor_reader(path: Path, vendor: str) -> Reader:
    try:
        return OpenSlideReader(path)
    except openslide.OpenSlideError as error:
        reason = str(error).replace(f"Reading {path}: ", "")
        name = _VENDOR_NAMES.get(vendor, vendor.title())
        raise ValueError(f"OpenSlide refuses this {name} slide ({reason})") from error


def _tiff_reader(path: Path, vendor: str | None) -> Reader:
    with TiffFile(path) as tiff:
        if not tiff.pages:
            raise ValueError("it holds no image, and may be cut short")
        page = tiff.pages.first
        # In these, tifffile would find only a preview, or tiles that still need stitching.
        if "OlympusSIS" in page.tags and page.description.startswith("<OME-metadata not"):
            raise _unsupported("Olympus VSI")
        if page.is_bif:
            raise _unsupported("this kind of Ventana BIF")
        # OpenSlide would show one plane of one level of these.
        is_rich = tiff.is_ome or tiff.is_qpi or page.subifds or page.bitspersample != 8
        if vendor is None or is_rich:
            return TiffReader(tiff)
        try:
            return OpenSlideReader(path)
        except openslide.OpenSlideError:
            return TiffReader(tiff)


def _unsupported(name: str) -> ValueError:
    return ValueError(f"{name} is not supported, so export the slide as OME-TIFF or SVS")
