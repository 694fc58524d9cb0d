"""All that can be settled about an analysis before torch loads."""

from dataclasses import dataclass
from pathlib import Path

from mil_viewer.analysis.given import given_patches, stored_bag, unplaced
from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.feature_folder import TENSOR_SUFFIXES
from mil_viewer.cohort.hdf5_features import read_hdf5
from mil_viewer.errors import EncoderError, SlideError
from mil_viewer.explain.result_cache import ResultCache
from mil_viewer.slide.grid import patch_size_level0, steps_for, tissue_grid
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import Edits, apply_regions
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask, detect_tissue


@dataclass(frozen=True)
class Plan:
    slide: Slide
    patches: Patches
    edits: Edits
    results: ResultCache
    stored: Bag | None = None
    """The features, where they come from a file and nothing is encoded."""
    notice: str = ""


def plan_analysis(
    slide: Slide,
    card: ModelCard,
    precision: Precision,
    tissue: TissueMask | None = None,
    *,
    features: Path | None = None,
    coords: Path | None = None,
) -> Plan:
    """`features` is the slide's feature file, and `coords` its patch file."""
    bag, notice = None, ""
    if features is not None:
        if features.suffix.lower() in TENSOR_SUFFIXES:
            raise unplaced(features)
        stored = read_hdf5(features)
        bag, notice = stored_bag(stored, slide, card, tissue)
        patches, edits, source = bag.patches, bag.edits, stored.digest
    elif card.patch_um is None:
        raise EncoderError(f"{card.name} states no patch size, so it runs on feature files only.")
    elif coords is not None:
        patches, edits, notice = given_patches(read_hdf5(coords), slide, card, tissue)
    else:
        patches, edits = patches_to_read(
            slide, card.patch_um, card.encoder.input_px, tissue, card.overlap
        )
    _check_any_left(slide, patches, edits)
    results = ResultCache(
        slide.fingerprint, patches, edits, card, source if bag else precision, notice
    )
    return Plan(slide, patches, edits, results, bag, notice)


def patches_to_read(
    slide: Slide,
    patch_um: float,
    input_px: int,
    tissue: TissueMask | None = None,
    overlap: float = 0,
) -> tuple[Patches, Edits]:
    steps = steps_for(overlap)
    size = round(patch_size_level0(slide, patch_um, input_px) / steps) * steps
    found = tissue_grid(tissue or detect_tissue(slide), size, steps)
    patches, edits = apply_regions(found, slide.regions, slide.bounds, steps)
    _check_any_left(slide, patches, edits)
    return patches, edits


def _check_any_left(slide: Slide, patches: Patches, edits: Edits) -> None:
    if len(patches) == 0 and edits.excluded:
        raise SlideError(f"All the tissue in {slide.path.name} has been excluded.")
    if len(patches) == 0:
        raise SlideError(f"No tissue was found in {slide.path.name}.")
