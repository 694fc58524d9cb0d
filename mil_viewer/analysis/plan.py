"""All that can be settled about an analysis before torch loads."""

from dataclasses import dataclass

from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.errors import SlideError
from mil_viewer.explain.result_cache import ResultCache
from mil_viewer.slide.grid import patch_size_level0, tissue_grid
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


def plan_analysis(
    slide: Slide, card: ModelCard, precision: Precision, tissue: TissueMask | None = None
) -> Plan:
    patches, edits = patches_to_read(slide, card.patch_um, card.encoder.input_px, tissue)
    return Plan(
        slide, patches, edits, ResultCache(slide.fingerprint, patches, edits, card, precision)
    )


def patches_to_read(
    slide: Slide, patch_um: float, input_px: int, tissue: TissueMask | None = None
) -> tuple[Patches, Edits]:
    size = patch_size_level0(slide, patch_um, input_px)
    found = tissue_grid(tissue or detect_tissue(slide), size)
    patches, edits = apply_regions(found, slide.regions, slide.bounds)
    if len(patches) == 0 and edits.excluded:
        raise SlideError(f"All the tissue in {slide.path.name} has been excluded.")
    if len(patches) == 0:
        raise SlideError(f"No tissue was found in {slide.path.name}.")
    return patches, edits
