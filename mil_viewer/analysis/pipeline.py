"""Slide to result: the one path that the window, the command line and the API share."""

import os
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mil_viewer.analysis.extraction import Extraction
from mil_viewer.analysis.plan import Plan, plan_analysis
from mil_viewer.analysis.reading import Readings, explain_bag, explain_readings, read_features
from mil_viewer.analysis.steering import Steering
from mil_viewer.catalog.library import DEFAULT_MODEL
from mil_viewer.explain.result import Result
from mil_viewer.model.model import Model, load_model
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.slide import Slide

UPDATE_SECONDS = 0.15
MAX_UPDATE_SHARE = 0.05
"""Of one core's time; on a huge slide, updates come less often to stay within it."""


def analyze(
    slide: Slide | str | os.PathLike[str],
    model: Model | str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    on_update: Callable[[Result], None] | None = None,
) -> Result:
    """Analyse a whole slide. `on_update` is given provisional results along the way."""
    model = model if isinstance(model, Model) else load_model(model)
    if not isinstance(slide, Slide):
        with open_slide(slide) as opened:
            return analyze(opened, model, on_update=on_update)
    return carry_out(
        plan_analysis(slide, model.card, model.precision), model, Steering(), on_update
    )


def carry_out(
    plan: Plan, model: Model, steering: Steering, on_update: Callable[[Result], None] | None
) -> Result:
    if cached := plan.results.load():
        return cached

    def publish(provisional: Result) -> None:
        if on_update:
            on_update(replace(provisional, edits=plan.edits))

    extraction = Extraction(plan.slide, plan.patches, model.encoder)
    on_tick = _LiveResults(model, extraction, steering, publish).tick if on_update else None
    result = explain_bag(model, replace(extraction.run(steering, on_tick), edits=plan.edits))
    plan.results.save(result)
    return result


class _LiveResults:
    """Provisional results, for which each patch passes through the aggregator only once."""

    def __init__(
        self,
        model: Model,
        extraction: Extraction,
        steering: Steering,
        publish: Callable[[Result], None],
    ) -> None:
        self._model, self._extraction, self._publish = model, extraction, publish
        self._steering = steering
        count, classes = len(extraction.patches), len(model.card.classes)
        self._readings = Readings(
            *(np.empty(shape, np.float32) for shape in (count, (count, classes), count))
        )
        self._seen = np.zeros(count, bool)
        self._due = 0.0

    def tick(self) -> None:
        extraction, started = self._extraction, time.monotonic()
        is_due = started >= self._due or self._steering.paused
        if not is_due or not (fresh := extraction.encoded & ~self._seen).any():
            return
        new = read_features(self._model, extraction.features[fresh])
        for column, values in zip(self._readings, new, strict=True):
            column[fresh] = values
        self._seen |= fresh
        cpu_before = time.thread_time()
        self._publish(
            explain_readings(
                self._model,
                extraction.patches[self._seen],
                Readings(*(column[self._seen] for column in self._readings)),
                pending=extraction.pending,
                unreadable=extraction.unreadable,
            )
        )
        cost = time.thread_time() - cpu_before
        self._due = started + max(UPDATE_SECONDS, cost / MAX_UPDATE_SHARE)
