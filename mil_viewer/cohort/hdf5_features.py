"""Read the HDF5 that we, CLAM, TRIDENT and STAMP write."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, EncoderSpec
from mil_viewer.catalog.published import short_name
from mil_viewer.cohort.feature_file import ORIGIN_KEY, FeatureError, opened, origin_in
from mil_viewer.cohort.stored_features import Provenance, StoredFeatures
from mil_viewer.slide.grid import MAX_PATCHES
from mil_viewer.slide.scale import MPP_AT_1X

MAX_FEATURE_GB = 16


def read_hdf5(path: Path) -> StoredFeatures:
    with opened(path) as file:
        is_stamp = "feats" in file
        features, coords = file.get("feats" if is_stamp else "features"), file.get("coords")
        if features is None and coords is None:
            listed = ", ".join(list(file)[:5]) or "nothing"
            raise FeatureError(f"{path.name} has neither features nor coords; it holds {listed}.")
        if ORIGIN_KEY in file.attrs:
            provenance = _own(path, file)
        elif is_stamp:
            provenance = _stamp(path, file.attrs)
        else:
            provenance = _clam_or_trident(*(getattr(e, "attrs", {}) for e in (features, coords)))
        values, corners = (_array(path, each) for each in (features, coords))
    if values is not None and values.dtype not in (np.float16, np.float32):
        with np.errstate(over="ignore"):  # What overflows is refused as not a number.
            values = values.astype(np.float32)
    return StoredFeatures(path, values, corners, provenance)


def _array(path: Path, dataset: Any) -> NDArray[Any] | None:
    if dataset is None:
        return None
    if not isinstance(dataset, h5py.Dataset) or dataset.dtype.kind not in "fiu":
        raise FeatureError(f"{path.name} holds something other than numbers as {dataset.name}.")
    if dataset.external or dataset.is_virtual or dataset.file.filename != str(path):
        raise FeatureError(f"{path.name} points to other files, which are not read.")
    if max(dataset.shape, default=0) > MAX_PATCHES or dataset.nbytes > MAX_FEATURE_GB * 10**9:
        raise FeatureError(
            f"{path.name} exceeds the limit of {MAX_PATCHES:,} patches or {MAX_FEATURE_GB} GB."
        )
    array = np.asarray(dataset[()])
    return array[0] if array.ndim == 3 and len(array) == 1 else array


def _own(path: Path, file: h5py.File) -> Provenance:
    origin = origin_in(path, file)
    side = _positive(file["coords"].attrs["patch_size_level0"])
    return Provenance(origin.recipe.encoder, origin.recipe.patch_um, patch_side=side, own=origin)


def _stamp(path: Path, root: Mapping[str, Any]) -> Provenance:
    if (kind := _text(root.get("feat_type", "tile"))) != "tile":
        raise FeatureError(f"{path.name} holds the features of a whole {kind}, not of patches.")
    side = _positive(root.get("tile_size_um", root.get("tile_size")))
    # Some versions end the name with a hash of their own code.
    name = re.sub(r"-[0-9a-f]{8}$", "", _text(root.get("extractor", "")))
    if side is None:  # The first version's coordinates are in pixels of its resized tiles.
        raise FeatureError(f"{path.name} is from a STAMP before 2.0, and states no tile size.")
    return Provenance(_named(name, "STAMP"), side, patch_side=side, is_in_um=True)


def _clam_or_trident(features: Mapping[str, Any], coords: Mapping[str, Any]) -> Provenance:
    encoder = _named(_text(features.get("encoder", "")), "TRIDENT")
    name, side = _text(coords.get("name", features.get("name", ""))), coords.get("patch_size")
    if "patch_size_level0" not in coords:
        size = _pair(coords["level_dim"]) if "level_dim" in coords else None
        level = int(coords.get("patch_level", 0))
        return Provenance(encoder, None, name, size, level, _positive(side))
    side, power = _positive(side), _positive(coords.get("target_magnification"))
    size = None
    if "level0_width" in coords:
        size = _pair((coords["level0_width"], coords["level0_height"]))
    patch_um = side * MPP_AT_1X / power if side and power else None
    return Provenance(encoder, patch_um, name, size, 0, _positive(coords["patch_size_level0"]))


def _named(name: str, tool: str) -> EncoderSpec:
    return EncoderSpec(name=short_name(name, tool) or UNKNOWN_ENCODER)


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _pair(values: Any) -> tuple[int, int]:
    width, height = map(int, values)
    return width, height


def _positive(value: Any) -> float | None:
    if value is not None and not 0 < float(value) < 1e6:
        raise ValueError(f"{value} is no size")
    return None if value is None else float(value)
