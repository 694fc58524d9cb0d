"""What a batch does with each slide. A task is plain data, so it can travel to any worker."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from mil_viewer.analysis.executors import worker_device
from mil_viewer.analysis.extraction import Extraction
from mil_viewer.analysis.pipeline import analyze_file, carry_out
from mil_viewer.analysis.plan import patches_to_read, plan_analysis
from mil_viewer.analysis.steering import Steering
from mil_viewer.catalog.encoder_spec import EncoderSpec, Precision
from mil_viewer.cohort.feature_file import FeatureError, Origin, Recipe, read_origin, write_features
from mil_viewer.cohort.feature_folder import is_feature_file
from mil_viewer.explain import tables
from mil_viewer.explain.result import Result
from mil_viewer.explain.result_cache import EXPORTED_NAME
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder import Encoder
from mil_viewer.model.model import Model, load_model
from mil_viewer.slide.regions import Region, regions_digest
from mil_viewer.slide.scale import Scale
from mil_viewer.slide.slide import Slide
from mil_viewer.wording import count

OnShare = Callable[[float], None] | None


@dataclass(frozen=True)
class Job:
    """It carries what the user has said about the slide: a worker reads no review or setting."""

    slide_id: str
    path: Path
    companion: Path | None = None
    """Another tool's feature file or patch file for the slide."""
    scale: Scale | None = None
    regions: tuple[Region, ...] = ()

    def open(self) -> Slide:
        slide = Slide(self.path)
        slide.scale, slide.regions = self.scale, self.regions
        return slide


@dataclass(frozen=True)
class Done:
    summary: str
    is_whole: bool = True
    row: tables.Row | None = None


class Task(Protocol):
    def __call__(self, job: Job, on_share: OnShare) -> Done: ...


@dataclass(frozen=True)
class Predict:
    model: Path
    model_digest: str
    """Tells a long-lived worker when the file has been replaced."""
    out: Path
    precision: Precision = "auto"
    device: str | None = None
    takes_patch_files: bool = False

    def _loaded(self) -> Model:
        return _model(self.model, self.model_digest, worker_device(self.device), self.precision)

    def __call__(self, job: Job, on_share: OnShare) -> Done:
        if is_feature_file(job.path):
            result = analyze_file(job.path, self._loaded())
        else:
            result = self._of_slide(job, on_share)
        tables.write_patches(self.out / job.slide_id / tables.PATCHES, result)
        said = "; ".join((result.verdict.headline, *result.verdict.caveats))
        row = tables.prediction_row(job.slide_id, result)
        return Done(said, not result.unreadable, row)

    def _of_slide(self, job: Job, on_share: OnShare) -> Result:
        on_update = (lambda result: on_share(result.share_analysed)) if on_share else None
        features, coords = (
            (None, job.companion) if self.takes_patch_files else (job.companion, None)
        )
        with job.open() as slide:
            card = self._loaded().card
            plan = plan_analysis(slide, card, self.precision, features=features, coords=coords)
            result = carry_out(plan, self._loaded(), Steering(), on_update)
        plan.results.save(result, self.out / job.slide_id / EXPORTED_NAME)
        return result


@dataclass(frozen=True)
class Extract:
    recipe: Recipe
    out: Path
    precision: Precision = "auto"
    device: str | None = None
    model: Path | None = None
    """A model whose own copy of the encoder is to be used."""

    def path(self, slide_id: str) -> Path:
        return self.out / f"{slide_id}.h5"

    def _loaded(self) -> Encoder:
        spec = self.recipe.encoder
        if self.model is not None and spec.embedded:
            spec = spec.model_copy(update={"source": str(self.model)})
        return _encoder(spec.model_dump_json(), worker_device(self.device), self.precision)

    def __call__(self, job: Job, on_share: OnShare) -> Done:
        with job.open() as slide:
            return self._extract(slide, self.path(job.slide_id), on_share)

    def _extract(self, slide: Slide, path: Path, on_share: OnShare) -> Done:
        recipe = self.recipe
        if path.exists() and self._is_current(path, slide):
            return Done("already extracted")
        patches, edits = patches_to_read(
            slide, recipe.patch_um, recipe.encoder.input_px, overlap=recipe.overlap
        )
        extraction = Extraction(slide, patches, self._loaded())
        on_tick = (lambda: on_share(1 - extraction.pending / len(patches))) if on_share else None
        bag = extraction.run(Steering(), on_tick)
        assert slide.mpp is not None
        origin = Origin(
            recipe=recipe,
            precision=self.precision,
            fingerprint=slide.fingerprint,
            mpp=slide.mpp,
            bounds=slide.bounds,
            unreadable=bag.unreadable,
            regions=regions_digest(slide.regions),
            edits=edits,
        )
        write_features(path, bag, origin, (slide.width, slide.height))
        return Done(_noting(count(len(bag.patches), "patch"), bag.unreadable), not bag.unreadable)

    def _is_current(self, path: Path, slide: Slide) -> bool:
        """Features that another recipe made may have taken days, so they are never replaced."""
        try:
            origin = read_origin(path)
        except FeatureError as error:
            raise FeatureError(f"{error} Remove it, or choose another folder.") from error
        if not origin.recipe.matches(self.recipe):
            raise FeatureError(f"{path.name} was made by {origin.recipe}; choose another folder.")
        made_from = (
            origin.fingerprint,
            origin.mpp,
            origin.regions,
            origin.precision,
            origin.unreadable,
        )
        return made_from == (
            slide.fingerprint,
            slide.mpp,
            regions_digest(slide.regions),
            self.precision,
            0,
        )


def _noting(summary: str, unreadable: int) -> str:
    return f"{summary}; {count(unreadable, 'patch')} could not be read" if unreadable else summary


@lru_cache(maxsize=1)
def _model(path: Path, _digest: str, device: str | None, precision: Precision) -> Model:
    return load_model(path, device=device, precision=precision)


@lru_cache(maxsize=1)
def _encoder(spec_json: str, device: str | None, precision: Precision) -> Encoder:
    return Encoder(
        EncoderSpec.model_validate_json(spec_json), None, choose_device(device), precision
    )
