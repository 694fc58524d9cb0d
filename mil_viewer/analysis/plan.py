"""All that can be settled about an analysis before torch loads."""

from dataclasses import dataclass

from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.errors import SlideError
from mil_viewer.explain.result_cache import ResultCache
from mil_viewer.slide.grid import Patches, patch_size_level0, tissue_grid
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import TissueMask, detect_tissue


@dataclass(frozen=True)
class Plan:
    slide: Slide
    patches: Patches
    results: ResultCache


def plan_analysis(
    slide: Slide, card: ModelCard, precision: Precision, tissue: TissueMask | None = None
) -> Plan:
    patches = patches_to_read(slide, card.patch_um, card.encoder.input_px, tissue)
    return Plan(slide, patches, ResultCache(slide.fingerprint, patches, card, precision))


def patches_to_read(
    slide: Slide, patch_um: float, input_px: int, tissue: TissueMask | None = None
) -> Patches:
    size = patch_size_level0(slide, patch_um, input_px)
    patches = tissue_grid(tissue or detect_tissue(slide), size)
    if len(patches) == 0:
        raise SlideError(f"No tissue was found in {slide.path.name}.")
    return patches
