"""Get a feature file for each slide of a cohort, and check that they belong together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mil_viewer.analysis.batch import run_batch
from mil_viewer.analysis.executors import open_executor
from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.analysis.tasks import Extract
from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, EncoderSpec, Precision
from mil_viewer.cohort.feature_file import FeatureError, Recipe
from mil_viewer.cohort.matching import Entry
from mil_viewer.errors import EncoderError, MilViewerError, describe
from mil_viewer.slide.geometry import Rect

Event = dict[str, Any]
Report = Callable[[Event], None]
"""Is told what happens: a `note`, a `slide` encoded, or an `epoch` finished."""
UNVERIFIED_NOTICE = "The feature files do not name their encoder, so it is unverified."


@dataclass(frozen=True)
class Resources:
    """Where and how slides are encoded."""

    device: str | None = None
    precision: Precision = "auto"
    scheduler: str | None = None
    mpp: float | None = None
    ignore_review: bool = False


class Kept(NamedTuple):
    path: Path
    fingerprint: str
    digest: str
    bounds: Rect | None


@dataclass
class Gathered:
    """What is not known of the features at the start is taken from the first file that says."""

    encoder: EncoderSpec = field(default_factory=lambda: EncoderSpec(name=UNKNOWN_ENCODER))
    patch_um: float | None = None
    width: int | None = None
    overlap: float = 0
    is_verified: bool = True
    files: dict[str, Kept] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def usable(self, entries: Sequence[Entry]) -> list[Entry]:
        if not self.files:
            raise MilViewerError(f"No slide could be used. {next(iter(self.failures.values()))}")
        return [entry for entry in entries if entry.slide_id in self.files]

    def add(self, slide_id: str, path: Path, report: Report) -> None:
        """A damaged file is left out. One of another kind is a mistake, and stops the run."""
        try:
            stored = read_stored(path)  # Better refused now than an hour into training.
            self.width, said = self.width or stored.width, stored.provenance
            kept = Kept(
                path, stored.fingerprint, stored.digest, said.own.bounds if said.own else None
            )
        except FeatureError as error:
            self.fail(slide_id, error, report)
            return
        self.is_verified &= said.encoder.name != UNKNOWN_ENCODER
        stored.check_made_by(self.encoder, self.width, self.patch_um)
        if self.encoder.name == UNKNOWN_ENCODER or (self.encoder.is_only_named and said.own):
            self.encoder = said.encoder
        self.patch_um = self.patch_um or said.patch_um
        self.overlap = said.own.recipe.overlap if said.own else self.overlap
        self.files[slide_id] = kept

    def fail(self, slide_id: str, error: Exception, report: Report) -> None:
        self.failures[slide_id] = describe(error)
        report({"event": "note", "text": f"Left out: {describe(error)}"})

    def take_files(self, entries: Sequence[Entry], report: Report) -> None:
        for entry in entries:
            self.add(entry.slide_id, entry.path, report)

    def encode(
        self, entries: Sequence[Entry], task: Extract, on: Resources, report: Report
    ) -> None:
        slides = {entry.slide_id: entry.path for entry in entries}
        with open_executor(on.device, on.scheduler, len(slides)) as executor:
            outcomes = run_batch(task, slides, executor, mpp=on.mpp, ignore_review=on.ignore_review)
            for done, (slide_id, outcome) in enumerate(outcomes, start=1):
                if isinstance(outcome, Exception):
                    self.fail(slide_id, outcome, report)
                    continue
                self.add(slide_id, task.path(slide_id), report)
                text = f"{slide_id}: {outcome.summary}"
                report({"event": "slide", "done": done, "total": len(slides), "text": text})


def gather_for(
    card: ModelCard,
    model_path: Path,
    entries: Sequence[Entry],
    scratch: Path | None,
    resources: Resources,
    report: Report,
) -> Gathered:
    """Get the features that a model takes: from files or, given a `scratch` folder, from slides."""
    gathered = Gathered(card.encoder, card.patch_um, card.aggregator.feature_width)
    gathered.is_verified = card.encoder.name != UNKNOWN_ENCODER
    if scratch is None:
        gathered.take_files(entries, report)
        return gathered
    if card.patch_um is None:
        raise EncoderError(f"{card.name} states no patch size, so it runs on feature files only.")
    recipe = Recipe(encoder=card.encoder, patch_um=card.patch_um, overlap=card.overlap)
    task = Extract(recipe, scratch, resources.precision, resources.device, model_path.absolute())
    gathered.encode(entries, task, resources, report)
    return gathered
