"""What a feature file or a patch file holds and says, whichever tool wrote it."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, EncoderSpec
from mil_viewer.catalog.published import ENCODERS
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.feature_file import FeatureError, Origin
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import NO_EDITS
from mil_viewer.slide.slide import MAX_SIDE_PX, Slide

SIZE_TOLERANCE = 0.1
"""A scanner's "20×" is anything from 0.45 to 0.55 µm/px."""
USUAL_PATCH_PX = 256
SIGN_TEST_VALUES = 256


@dataclass(frozen=True)
class Provenance:
    """Each field is empty where the file does not say."""

    encoder: EncoderSpec = field(default_factory=lambda: EncoderSpec(name=UNKNOWN_ENCODER))
    patch_um: float | None = None
    slide_name: str = ""
    slide_size: tuple[int, int] | None = None
    """At `level`."""
    level: int = 0
    patch_side: float | None = None
    """In pixels of `level`, or in µm."""
    is_in_um: bool = False
    own: Origin | None = None


@dataclass(frozen=True)
class StoredFeatures:
    path: Path
    features: Floats | None
    coords: NDArray[Any] | None
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        features, coords, name = self.features, self.coords, self.path.name
        if any(each is not None and each.size == 0 for each in (features, coords)):
            raise FeatureError(f"{name} holds no patches.")
        if coords is not None and (coords.ndim != 2 or coords.shape[1] != 2):
            raise FeatureError(f"{name} does not hold an x and a y for each patch.")
        if coords is not None and not ((coords >= 0) & (coords < MAX_SIDE_PX)).all():
            raise FeatureError(f"{name} holds coordinates that cannot lie on a slide.")
        if features is None:
            return
        if features.ndim != 2 or (coords is not None and len(coords) != len(features)):
            raise FeatureError(f"{name} does not hold one row of features for each patch.")
        if not np.isfinite(features).all():
            raise FeatureError(f"{name} holds features that are not numbers.")

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self._features).data).hexdigest()[:32]

    @property
    def fingerprint(self) -> str:
        """Its slide's, if we made it; otherwise one that only a copy of it shares."""
        return self.provenance.own.fingerprint if self.provenance.own else self.digest

    @property
    def width(self) -> int:
        return int(self._features.shape[1])

    def check_made_by(self, encoder: EncoderSpec, width: int, patch_um: float | None) -> bool:
        """Refuse what another encoder must have made. Return whether this one surely did."""
        name, stated = self.path.name, self.provenance.encoder
        if stated.contradicts(encoder):
            given, needed = (
                (stated.name, encoder.name)
                if stated.name != encoder.name
                else (f"{each.name} at {each.input_px} px" for each in (stated, encoder))
            )
            other = "other weights or settings" if given == needed else given
            raise FeatureError(f"{name} was made by {other}, but {needed} is needed.")
        if self.width != width:
            raise FeatureError(f"{name} has {self.width:,} features a patch, not {width:,}.")
        self.check_patch_size(self.provenance.patch_um, patch_um)
        if stated.name == UNKNOWN_ENCODER and encoder.name in ENCODERS:
            self._check_signs(encoder.name)
        return UNKNOWN_ENCODER not in (stated.name, encoder.name)

    def check_patch_size(self, given_um: float | None, needed_um: float | None) -> None:
        tolerance = 0.01 if self.provenance.own else SIZE_TOLERANCE
        if given_um and needed_um and not math.isclose(given_um, needed_um, rel_tol=tolerance):
            raise FeatureError(
                f"{self.path.name} has patches of {given_um:.4g} µm, "
                f"but {needed_um:.4g} µm are needed."
            )

    def bag(self, slide: Slide | None = None, usual_side: int = USUAL_PATCH_PX) -> Bag:
        patches, own = self.patches(slide, usual_side), self.provenance.own
        features, keys = self._features, patches.keys()
        if (np.diff(keys) < 0).any():
            order = np.argsort(keys, kind="stable")
            features, patches = features[order], patches[order]
        return Bag(features, patches, own.unreadable if own else 0, own.edits if own else NO_EDITS)

    def patches(self, slide: Slide | None = None, usual_side: int = USUAL_PATCH_PX) -> Patches:
        """Return them in the file's order, and in level-0 pixels if that can be known."""
        said = self.provenance
        if self.coords is None:
            return Patches.unplaced(len(self._features))
        mpp = slide.mpp if slide and said.is_in_um else None
        coords = np.rint(self.coords / (mpp or 1)).astype(np.int64)
        side = said.patch_side
        if side and said.level:
            side = side * slide.levels[said.level].downsample if slide else None
        side = round(side / (mpp or 1)) if side else usual_step(coords) or usual_side
        return Patches(coords, max(side, 1), "um" if said.is_in_um and not mpp else "level0")

    @property
    def _features(self) -> Floats:
        if self.features is None:
            raise FeatureError(f"{self.path.name} is a patch file, with no features.")
        return self.features

    def _check_signs(self, encoder: str) -> None:
        features, is_rectified = self._features, ENCODERS[encoder].is_rectified
        if features.size >= SIGN_TEST_VALUES and (features.min() >= 0) != is_rectified:
            cause = "has negative" if is_rectified else "has no negative"
            raise FeatureError(f"{self.path.name} {cause} features, so {encoder} did not make it.")


def usual_step(coords: Ints) -> int | None:
    """Return the commonest distance between neighbours in a row or a column."""
    steps = []
    for along, across in (coords.T, coords.T[::-1]):
        order = np.lexsort((along, across))
        distances = np.diff(along[order])[np.diff(across[order]) == 0]
        steps.append(distances[distances > 0])
    values, counts = np.unique(np.concatenate(steps), return_counts=True)
    return int(values[counts.argmax()]) if len(values) else None
