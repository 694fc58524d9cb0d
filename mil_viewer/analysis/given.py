"""Take a slide's features or patches from a file, refusing those that are not its own."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.matching import id_key
from mil_viewer.cohort.stored_features import SIZE_TOLERANCE, USUAL_PATCH_PX, StoredFeatures
from mil_viewer.errors import ScaleNeededError
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.grid import share_on_tissue
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import Edits, excluded_by
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask, detect_tissue

LEAST_ON_TISSUE = 0.1
UNVERIFIED = "Encoder unverified"


def vouch_for(stored: StoredFeatures, card: ModelCard) -> str:
    """Refuse features that are not the model's kind, or return what to say if nobody can tell."""
    is_sure = stored.check_made_by(card.encoder, card.aggregator.feature_width, card.patch_um)
    return "" if is_sure else UNVERIFIED


def stored_bag(
    stored: StoredFeatures, slide: Slide, card: ModelCard, tissue: TissueMask | None
) -> tuple[Bag, str]:
    doubt = vouch_for(stored, card)
    if stored.coords is None:
        raise unplaced(stored.path)
    _check_slide(stored, slide)
    bag = stored.bag(slide, _usual_side(slide, card))
    _check_places(stored, bag.patches, slide, tissue)
    dropped = excluded_by(bag.patches, slide.regions)
    if dropped.any():
        edits = bag.edits._replace(excluded=bag.edits.excluded + int(dropped.sum()))
        bag = replace(
            bag, features=bag.features[~dropped], patches=bag.patches[~dropped], edits=edits
        )
    said = ("Features from a file", doubt, *_differences(bag.patches, slide, card, bag.edits))
    return bag, "; ".join(filter(None, said))


def given_patches(
    stored: StoredFeatures, slide: Slide, card: ModelCard, tissue: TissueMask | None
) -> tuple[Patches, Edits, str]:
    if stored.coords is None:
        raise unplaced(stored.path)
    _check_slide(stored, slide)
    patches = stored.patches(slide, _usual_side(slide, card))
    usual = _usual_side(slide, card)
    # The distance between patches is their size only if they do not overlap.
    is_usual = math.isclose(patches.size, usual, rel_tol=SIZE_TOLERANCE)
    if stored.provenance.patch_side is None and slide.mpp and not is_usual:
        patches = replace(patches, size=usual)
    _check_places(stored, patches, slide, tissue)
    stored.check_patch_size(patches.size * slide.mpp if slide.mpp else None, card.patch_um)
    patches = patches[np.argsort(patches.keys(), kind="stable")]
    dropped = excluded_by(patches, slide.regions)
    patches, edits = patches[~dropped], Edits(excluded=int(dropped.sum()))
    return (
        patches,
        edits,
        "; ".join(("Patches from a file", *_differences(patches, slide, card, edits))),
    )


def _differences(patches: Patches, slide: Slide, card: ModelCard, edits: Edits) -> list[str]:
    said = []
    if any(region.is_included for region in slide.regions) and not edits.included:
        said.append("included areas are not added")
    given_um = patches.size * slide.mpp if slide.mpp else None
    if given_um and not math.isclose(given_um, card.patch_um or given_um, rel_tol=SIZE_TOLERANCE):
        said.append(f"patches lie {given_um:.3g} µm apart, and the model's are {card.patch_um:.3g}")
    return said


def _check_slide(stored: StoredFeatures, slide: Slide) -> None:
    said = stored.provenance
    if said.own is not None:
        is_other = said.own.fingerprint != slide.fingerprint
    elif not 0 <= said.level < len(slide.levels):
        is_other = True
    elif said.slide_size is not None:  # Names change when slides are anonymised; sizes do not.
        is_other = said.slide_size != slide.levels[said.level][:2]
    else:
        is_other = id_key(said.slide_name) not in ("", id_key(slide.path.name))
    if is_other:
        raise FeatureError(
            f"{stored.path.name} was made from another slide than {slide.path.name}."
        )
    if said.is_in_um and slide.mpp is None:
        raise ScaleNeededError(f"{slide.path.name} has no scale, which {stored.path.name} needs.")


def _check_places(
    stored: StoredFeatures, patches: Patches, slide: Slide, tissue: TissueMask | None
) -> None:
    if not patches.touching(Rect(0, 0, slide.width, slide.height)).all():
        where = "outside"
    elif stored.provenance.own or (
        share_on_tissue(tissue or detect_tissue(slide), patches) >= LEAST_ON_TISSUE
    ):
        return
    else:
        where = "on the bare glass of"
    raise FeatureError(
        f"The patches of {stored.path.name} lie {where} {slide.path.name}, "
        "so they are another slide's."
    )


def _usual_side(slide: Slide, card: ModelCard) -> int:
    return round(card.patch_um / slide.mpp) if card.patch_um and slide.mpp else USUAL_PATCH_PX


def unplaced(path: Path) -> FeatureError:
    return FeatureError(f"{path.name} has no coordinates, so only `predict` can use it.")
