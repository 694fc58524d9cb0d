from pathlib import Path
from typing import Annotated, Literal

import typer

from mil_viewer.cli import options
from mil_viewer.cli.messages import console, narrate


def evaluate(
    model: Annotated[str, typer.Argument(help="A model's name, or its file.")],
    table: options.Table,
    out: Annotated[Path, typer.Option(help="The folder for figures, plots and predictions.")],
    slides: options.SlideFolder = None,
    features: options.FeatureFolder = None,
    split: Annotated[
        Literal["auto", "all", "train", "valid", "test"],
        typer.Option(help="auto takes the test slides if any are marked, and otherwise all."),
    ] = "auto",
    truth: options.Truth = None,
    label_column: options.Column = None,
    slide_column: options.Column = None,
    patient_column: options.Column = None,
    split_column: options.Column = None,
    time_column: options.TimeColumn = None,
    event_column: options.EventColumn = None,
    split_file: options.SplitFile = None,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Measure a model on labelled slides."""
    options.require_one_folder(slides, features)
    from mil_viewer.cohort.columns import ColumnChoices
    from mil_viewer.cohort.study import Source
    from mil_viewer.training.evaluation import evaluate_model
    from mil_viewer.training.gathering import Resources
    from mil_viewer.training.outputs import describe_metrics

    columns = ColumnChoices(
        slide_column, patient_column, label_column, split_column, None, time_column, event_column
    )
    source = Source(table, slides, features, columns, split_file)
    resources = Resources(device, precision, scheduler, mpp, ignore_review)
    metrics = evaluate_model(model, source, out, split, truth, resources, narrate)
    console.print("\n".join([*describe_metrics(metrics), f"Wrote {out}"]))
    raise typer.Exit(int(bool(metrics["failed"])))
