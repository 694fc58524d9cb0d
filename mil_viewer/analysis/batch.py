"""Run a task over many slides, on any executor. One bad slide never stops the rest."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, as_completed
from dataclasses import replace
from pathlib import Path

from mil_viewer.analysis.executors import InlineExecutor
from mil_viewer.analysis.tasks import Done, Job, OnShare, Task
from mil_viewer.cohort.feature_folder import is_feature_file
from mil_viewer.errors import EncoderError, MilViewerError, SlideError, describe
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.scale import user_scale
from mil_viewer.store.log import log_failure

# A slide keeps every core busy, so a worker that has several threads still takes one at a time.
_ONE_SLIDE = threading.Lock()


Outcome = tuple[str, Done | Exception]


def run_batch(
    task: Task,
    slides: Mapping[str, Path],
    executor: Executor,
    *,
    mpp: float | None = None,
    ignore_review: bool = False,
    companions: Mapping[str, Path | Exception] | None = None,
    on_share: Callable[[float], None] | None = None,
) -> Iterator[Outcome]:
    """Yield each slide's id with its outcome, as they finish."""
    if mpp is not None:
        user_scale(mpp)
    finished = 0
    running: dict[Future[Done], str] = {}

    def report(of_this_slide: float) -> None:
        if on_share:
            on_share((finished + of_this_slide) / len(slides))

    def outcome(future: Future[Done]) -> Outcome:
        nonlocal finished
        finished += 1
        report(0)
        slide_id, error = running.pop(future), future.exception()
        if isinstance(error, EncoderError):  # It would fail every slide alike.
            raise error
        if error is not None:
            log_failure(error)
        if error is not None and not isinstance(error, MilViewerError):
            error = SlideError(f"{slides[slide_id].name} failed. {describe(error)}")
        return slide_id, error or future.result()

    within = report if on_share and isinstance(executor, InlineExecutor) else None
    for slide_id, path in slides.items():
        try:
            if isinstance(companion := (companions or {}).get(slide_id), Exception):
                raise companion
            job = Job(slide_id, path.absolute(), companion)
            if not is_feature_file(path):
                with open_slide(path, mpp=mpp, ignore_review=ignore_review) as slide:
                    job = replace(job, scale=slide.scale, regions=slide.regions)
            future = executor.submit(_run, task, job, within)
        except Exception as error:
            future = Future()
            future.set_exception(error)
        running[future] = slide_id
        if future.done():
            yield outcome(future)
    yield from map(outcome, as_completed(list(running)))


def _run(task: Task, job: Job, on_share: OnShare) -> Done:
    with _ONE_SLIDE:
        return task(job, on_share)
