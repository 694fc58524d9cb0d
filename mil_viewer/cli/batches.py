"""Run a batch from the command line, saying how each slide went."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mil_viewer.cli.messages import console, explain_failure, progress_bar

if TYPE_CHECKING:
    from mil_viewer.analysis.tasks import Done, Task

Outcomes = dict[str, "Done | Exception"]


def run_aloud(
    task: "Task",
    slides: Mapping[str, Path],
    device: str | None,
    scheduler: str | None,
    mpp: float | None,
    ignore_review: bool,
    companions: Mapping[str, Path | Exception] | None = None,
) -> Outcomes:
    """Return the outcomes in the slides' own order."""
    from mil_viewer.analysis.batch import run_batch
    from mil_viewer.analysis.executors import open_executor

    outcomes: Outcomes = {}
    with open_executor(device, scheduler, len(slides)) as executor, progress_bar("Slides") as show:
        on_share = show if console.is_terminal else None
        for slide_id, outcome in run_batch(
            task,
            slides,
            executor,
            mpp=mpp,
            ignore_review=ignore_review,
            companions=companions,
            on_share=on_share,
        ):
            outcomes[slide_id] = outcome
            failed = isinstance(outcome, Exception)
            text = explain_failure(outcome) if isinstance(outcome, Exception) else outcome.summary
            console.print(
                f"[{len(outcomes)}/{len(slides)}] {text if failed else f'{slide_id}: {text}'}"
            )
    return {slide_id: outcomes[slide_id] for slide_id in slides}


def finish(outcomes: Outcomes, out: Path) -> None:
    bad = [each for each in outcomes.values() if isinstance(each, Exception) or not each.is_whole]
    console.print(f"{len(outcomes) - len(bad)} of {len(outcomes)} slides done, in {out}")
    raise typer.Exit(int(bool(bad)))
