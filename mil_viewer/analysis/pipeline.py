"""Slide to result: the one path that the window, the command line and the API share."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from mil_viewer.analysis.extraction import Extraction
from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.analysis.given import unplaced, vouch_for
from mil_viewer.analysis.plan import Plan, plan_analysis
from mil_viewer.analysis.probes import regional_map
from mil_viewer.analysis.reading import Readings, explain_bag, explain_readings, read_features
from mil_viewer.analysis.regional import regional_probabilities
from mil_viewer.analysis.steering import Steering
from mil_viewer.arrays import Floats, Mask
from mil_viewer.catalog.library import ModelName
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.feature_folder import file_for_slide, is_feature_file
from mil_viewer.explain.result import Result
from mil_viewer.model.aggregators.base import Patchwise
from mil_viewer.model.model import Model, load_model
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.slide import Slide

UPDATE_SECONDS = 0.15
MAX_UPDATE_SHARE = 0.05
"""Of one core's time; on a huge slide, updates come less often to stay within it."""
AnyPath = str | os.PathLike[str]


def analyze(
    slide: Slide | AnyPath,
    model: Model | ModelName = None,
    *,
    features: AnyPath | None = None,
    coords: AnyPath | None = None,
    regional: bool = False,
    on_update: Callable[[Result], None] | None = None,
) -> Result:
    """Analyse a whole slide, or a feature file. `on_update` is given provisional results.

    `features` and `coords` are another tool's file for the slide, or a folder of such files.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if not isinstance(slide, Slide) and is_feature_file(Path(slide)):
        return analyze_file(Path(slide), model, regional=regional)
    with nullcontext(slide) if isinstance(slide, Slide) else open_slide(slide) as opened:
        features = file_for_slide(features, opened.path)
        coords = file_for_slide(coords, opened.path, holds_patches=True)
        plan = plan_analysis(opened, model.card, model.precision, features=features, coords=coords)
        result = carry_out(plan, model, Steering(), on_update)
        if regional:
            return replace(result, regional=regional_map(plan, result, model, Steering()))
    return result


def analyze_file(path: Path, model: Model, *, regional: bool = False) -> Result:
    stored = read_stored(path)
    notice, bag = vouch_for(stored, model.card), stored.bag()
    if regional and stored.coords is None:
        raise unplaced(path)
    regions = regional_probabilities(model, bag, lambda: None) if regional else None
    return replace(explain_bag(model, bag), notice=notice, regional=regions)


def carry_out(
    plan: Plan, model: Model, steering: Steering, on_update: Callable[[Result], None] | None
) -> Result:
    if cached := plan.results.load():
        return cached

    def publish(provisional: Result) -> None:
        if on_update:
            on_update(replace(provisional, edits=plan.edits, notice=plan.notice))

    if (bag := plan.stored) is None:
        extraction = Extraction(plan.slide, plan.patches, model.encoder)
        on_tick = _LiveResults(model, extraction, steering, publish).tick if on_update else None
        bag = replace(extraction.run(steering, on_tick), edits=plan.edits)
    result = replace(explain_bag(model, bag, checkpoint=steering.checkpoint), notice=plan.notice)
    plan.results.save(result)
    return result


class _LiveResults:
    """Provisional results. Where it can, each patch passes through the aggregator only once."""

    def __init__(
        self,
        model: Model,
        extraction: Extraction,
        steering: Steering,
        publish: Callable[[Result], None],
    ) -> None:
        self._model, self._extraction, self._publish = model, extraction, publish
        self._steering = steering
        self._columns: dict[str, Floats] = {}
        self._seen = np.zeros(len(extraction.patches), bool)
        self._due = 0.0

    def tick(self) -> None:
        extraction, started = self._extraction, time.monotonic()
        is_due = started >= self._due or self._steering.paused
        if not is_due or not (fresh := extraction.encoded & ~self._seen).any():
            return
        self._seen |= fresh
        is_patchwise = isinstance(self._model.aggregator, Patchwise)
        readings = self._readings_with(fresh) if is_patchwise else None
        cpu_before, patches = time.thread_time(), extraction.patches[self._seen]
        if readings is not None:
            result = explain_readings(self._model, patches, readings)
        else:
            bag = Bag(extraction.features_of(self._seen), patches)
            result = explain_bag(self._model, bag, orders=0, with_spread=False)
        self._publish(replace(result, pending=extraction.pending, unreadable=extraction.unreadable))
        cost = time.thread_time() - cpu_before
        self._due = started + max(UPDATE_SECONDS, cost / MAX_UPDATE_SHARE)

    def _readings_with(self, fresh: Mask) -> Readings:
        new = read_features(self._model, self._extraction.features_of(fresh))
        for name, values in new._asdict().items():
            if values is not None:
                if name not in self._columns:
                    self._columns[name] = np.empty((len(fresh), *values.shape[1:]), np.float32)
                self._columns[name][fresh] = values
        return new._replace(**{name: column[self._seen] for name, column in self._columns.items()})
