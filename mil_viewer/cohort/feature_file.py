"""A slide's features as HDF5, laid out so that CLAM and TRIDENT read it."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mil_viewer.catalog.encoder_spec import EncoderSpec, Precision, Record
from mil_viewer.cohort.bag import Bag
from mil_viewer.errors import MilViewerError
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.regions import NO_EDITS, Edits
from mil_viewer.slide.scale import MPP_AT_1X
from mil_viewer.store.atomic import replacing

FORMAT_VERSION = 1
ORIGIN_KEY = "mil_viewer"
_HEAP_SIGNATURE = b"GCOL\x01"


class FeatureError(MilViewerError):
    """A feature file cannot be used."""


class Recipe(Record):
    """How slides become features. Features of one recipe can be compared; others cannot."""

    encoder: EncoderSpec
    patch_um: float
    overlap: float = 0

    def matches(self, other: "Recipe") -> bool:
        is_same_size = abs(self.patch_um / other.patch_um - 1) < 1e-3
        return (
            is_same_size
            and self.overlap == other.overlap
            and not self.encoder.contradicts(other.encoder)
        )

    def __str__(self) -> str:
        return f"{self.encoder.name} on {self.patch_um:.4g} µm at {self.encoder.input_px} px"


class Origin(Record):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    precision: Precision
    fingerprint: str
    mpp: float
    bounds: Rect
    unreadable: int = 0
    regions: str = ""
    edits: Edits = NO_EDITS


def write_features(path: Path, bag: Bag, origin: Origin, slide_size: tuple[int, int]) -> None:
    recipe, size = origin.recipe, bag.patches.size
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs[ORIGIN_KEY] = origin.model_dump_json()
        # CLAM hands the array to its model as it is, so it must be float32.
        features = file.create_dataset("features", data=bag.features, dtype=np.float32)
        features.attrs.update(encoder=recipe.encoder.name, name=path.stem)
        coords = file.create_dataset("coords", data=bag.patches.coords, dtype=np.int64)
        coords.attrs.update(
            patch_size=size,
            patch_level=0,
            downsample=(1.0, 1.0),
            patch_size_level0=size,
            level0_magnification=MPP_AT_1X / origin.mpp,
            target_magnification=MPP_AT_1X / origin.mpp,
            overlap=round(size * recipe.overlap),
            name=path.stem,
            level_dim=slide_size,
            downsampled_level_dim=slide_size,
            level0_width=slide_size[0],
            level0_height=slide_size[1],
        )


def read_origin(path: Path) -> Origin:
    with opened(path) as file:
        return origin_in(path, file)


def origin_in(path: Path, file: h5py.File) -> Origin:
    if ORIGIN_KEY not in file.attrs:
        raise FeatureError(f"{path.name} was not written by `mil-viewer extract`.")
    origin = Origin.model_validate_json(file.attrs[ORIGIN_KEY])
    if origin.format_version > FORMAT_VERSION:
        raise FeatureError(f"{path.name} needs a newer MIL Viewer.")
    return origin


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    try:
        _check_heaps(path)
        # Files are never changed in place, and network file systems often lack HDF5's locks.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (FileNotFoundError, PermissionError) as error:
        raise FeatureError(f"{path.name} is missing, or may not be read.") from error
    except (
        OSError,
        KeyError,
        ValueError,
        TypeError,
        RuntimeError,
        OverflowError,
        struct.error,
    ) as error:
        raise FeatureError(f"{path.name} is not a feature file, or is damaged.") from error


def _check_heaps(path: Path) -> None:
    """The HDF5 library loops for ever, holding the GIL, on zeros in the heap that holds text."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = -1
        while (start := content.find(_HEAP_SIGNATURE, start + 1)) >= 0:
            at, end = start + 16, start + struct.unpack_from("<Q", content, start + 8)[0]
            while at + 16 <= end <= len(content):
                index, size = struct.unpack_from("<H6xQ", content, at)
                if not 0 <= size <= end - at or (index, size) == (0, 0):
                    raise ValueError("a damaged heap")
                at += 16 + -(-size // 8) * 8 if index else size
