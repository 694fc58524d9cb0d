from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.messages import aligned, narrate


def compare(
    table: options.Table,
    methods: Annotated[
        str, typer.Option(metavar="A,B+RECIPE", help="Each method, with + before any recipe.")
    ] = "pmil,abmil,clam-sb,dsmil,max",
    slides: options.SlideFolder = None,
    features: options.FeatureFolder = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the models and the table.")] = None,
    folds: options.Folds = None,
    seed: options.Seed = 0,
    max_epochs: Annotated[int, typer.Option(min=1)] = 50,
    truth: options.Truth = None,
    encoder: options.Encoder = None,
    patch_um: options.PatchUm = None,
    patch_px: options.PatchPx = None,
    context: options.Context = None,
    label_column: options.Column = None,
    slide_column: options.Column = None,
    patient_column: options.Column = None,
    split_column: options.Column = None,
    time_column: options.TimeColumn = None,
    event_column: options.EventColumn = None,
    split_file: options.SplitFile = None,
    by_site: options.BySite = False,
    negative_class: options.NegativeClass = None,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Train several methods on the same splits, and print one table."""
    options.require_one_folder(slides, features)
    from mil_viewer.cohort.columns import ColumnChoices
    from mil_viewer.cohort.study import Source, design_study
    from mil_viewer.explain.tables import write_rows
    from mil_viewer.model.encoding import Encoding
    from mil_viewer.store.inputs import refuse_inputs
    from mil_viewer.training.comparison import compare_methods
    from mil_viewer.training.gathering import Resources
    from mil_viewer.training.order import Order
    from mil_viewer.training.settings import TrainSettings

    named = (
        slide_column,
        patient_column,
        label_column,
        split_column,
        None,
        time_column,
        event_column,
    )
    source = Source(table, slides, features, ColumnChoices(*named), split_file, by_site)
    study = design_study(source, seed, folds, negative_class)
    summary = (out or Path()) / "comparison.csv"
    refuse_inputs([summary] if out else [], (table, split_file, truth))
    rivals = [
        TrainSettings(method=method, recipes=tuple(recipes), seed=seed, max_epochs=max_epochs)
        for method, *recipes in (each.split("+") for each in methods.replace(" ", "").split(","))
    ]
    resources = Resources(device, precision, scheduler, mpp, ignore_review)
    encoding = Encoding(encoder, patch_um, patch_px, context=context)
    order = Order(source, out or Path(), rivals[0], resources, encoding, truth=truth)
    (header, *rows), any_failed = compare_methods(study, order, rivals, narrate, keep=bool(out))
    print(aligned([header, *rows]))
    if out is not None:
        write_rows(summary, header, (dict(zip(header, row, strict=True)) for row in rows))
    raise typer.Exit(int(any_failed))
