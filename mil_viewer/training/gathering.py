"""Get a feature file for each slide of a cohort, and check that they belong together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mil_viewer.analysis.batch import run_batch
from mil_viewer.analysis.executors import open_executor
from mil_viewer.analysis.tasks import Extract
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.cohort.feature_file import FeatureError, Origin, Recipe, read_bag, read_origin
from mil_viewer.cohort.matching import Entry
from mil_viewer.errors import MilViewerError, describe

Event = dict[str, Any]
Report = Callable[[Event], None]
"""Is told what happens: a `note`, a `slide` encoded, or an `epoch` finished."""


@dataclass(frozen=True)
class Resources:
    """Where and how slides are encoded."""

    device: str | None = None
    precision: Precision = "auto"
    scheduler: str | None = None
    mpp: float | None = None
    ignore_review: bool = False


@dataclass
class Gathered:
    paths: dict[str, Path] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def usable(self, entries: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.slide_id in self.paths]

    def recipe(self) -> Recipe:
        if not self.origins:
            raise MilViewerError(f"No slide could be used. {next(iter(self.failures.values()))}")
        (first_id, first), *others = self.origins.items()
        for slide_id, origin in others:
            if not origin.recipe.matches(first.recipe):
                raise FeatureError(
                    f"The features do not belong together: {first_id} was made by {first.recipe}, "
                    f"and {slide_id} by {origin.recipe}."
                )
        return first.recipe

    def add(self, slide_id: str, path: Path, report: Report) -> None:
        try:
            read_bag(path)  # Better refused now than an hour into training.
            self.origins[slide_id], self.paths[slide_id] = read_origin(path), path
        except FeatureError as error:
            self.fail(slide_id, error, report)

    def fail(self, slide_id: str, error: Exception, report: Report) -> None:
        self.failures[slide_id] = describe(error)
        report({"event": "note", "text": f"Left out: {describe(error)}"})


def from_features(entries: Sequence[Entry], report: Report) -> Gathered:
    gathered = Gathered()
    for entry in entries:
        gathered.add(entry.slide_id, entry.path, report)
    return gathered


def from_slides(
    entries: Sequence[Entry],
    recipe: Recipe,
    folder: Path,
    resources: Resources,
    report: Report,
    model: Path | None = None,
) -> Gathered:
    gathered, slides = Gathered(), {entry.slide_id: entry.path for entry in entries}
    task = Extract(recipe, folder.absolute(), resources.precision, resources.device, model)
    with open_executor(resources.device, resources.scheduler, len(slides)) as executor:
        outcomes = run_batch(
            task, slides, executor, mpp=resources.mpp, ignore_review=resources.ignore_review
        )
        for done, (slide_id, outcome) in enumerate(outcomes, start=1):
            if isinstance(outcome, Exception):
                gathered.fail(slide_id, outcome, report)
                continue
            gathered.add(slide_id, task.path(slide_id), report)
            text = f"{slide_id}: {outcome.summary}"
            report({"event": "slide", "done": done, "total": len(slides), "text": text})
    return gathered
