from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.batches import finish, run_aloud
from mil_viewer.cli.messages import explain_failure


def predict(
    inputs: options.Slides,
    out: Annotated[Path, typer.Option(help="The folder for the tables.")],
    model: options.Model = options.DEFAULT_MODEL,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Write each slide's prediction, and each patch's values, as CSV."""
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.explain import tables
    from mil_viewer.slide.discovery import find_slides

    slides, path = find_slides(inputs), find_model(model).absolute()
    card = read_card(path)
    out.mkdir(parents=True, exist_ok=True)
    from mil_viewer.analysis.tasks import Predict

    task = Predict(path, card.digest(), out.absolute(), precision, device)
    outcomes = run_aloud(task, slides, device, scheduler, mpp, ignore_review)
    rows = (
        tables.failure_row(slide_id, explain_failure(outcome))
        if isinstance(outcome, Exception)
        else outcome.row or {}
        for slide_id, outcome in outcomes.items()
    )
    tables.write_rows(out / tables.PREDICTIONS, tables.prediction_columns(card.classes), rows)
    finish(outcomes, out)
