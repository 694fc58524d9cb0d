"""From what the user asks for to a recipe for features."""

from dataclasses import dataclass
from pathlib import Path

from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.cohort.feature_file import Recipe
from mil_viewer.errors import MilViewerError
from mil_viewer.model.encoder_sources import resolve_recipe
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.grid import steps_for
from mil_viewer.slide.stain import USUAL_STAINS, stains_of


@dataclass(frozen=True)
class Encoding:
    """What the user asks of the way from slides to features."""

    encoder: str | None = None
    patch_um: float | None = None
    patch_px: int | None = None
    overlap: float = 0
    context: int | None = None
    macenko: bool = False
    stain_reference: Path | None = None

    def recipe(self) -> Recipe:
        if (
            not 0 <= self.overlap <= 0.75
            or abs(1 - 1 / steps_for(self.overlap) - self.overlap) > 0.01
        ):
            raise MilViewerError(f"The overlap is 0, 0.5, 0.67 or 0.75, not {self.overlap:g}.")
        recipe = resolve_recipe(self.encoder, self.patch_um, self.patch_px)
        stain = USUAL_STAINS if self.macenko else recipe.encoder.stain
        if self.stain_reference is not None:
            with open_slide(self.stain_reference) as slide:
                stain = stains_of(slide)
        changes = {"stain": stain, "context": self.context or recipe.encoder.context}
        spec = EncoderSpec.model_validate(recipe.encoder.model_dump() | changes)
        return Recipe(encoder=spec, patch_um=recipe.patch_um, overlap=self.overlap)
