from pathlib import Path
from typing import Annotated, Literal

import typer

from mil_viewer.cli import options
from mil_viewer.cli.messages import console, narrate, print_event

Count = Annotated[int | None, typer.Option(min=1)]


def train(
    context: typer.Context,
    table: options.Table,
    out: Annotated[Path | None, typer.Option(help="The model's file, as NAME.safetensors.")] = None,
    slides: options.SlideFolder = None,
    features: options.FeatureFolder = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the match and split.")
    ] = False,
    method: Annotated[Literal["pmil", "abmil"], typer.Option()] = "pmil",
    encoder: options.Encoder = None,
    patch_um: options.PatchUm = None,
    patch_px: options.PatchPx = None,
    label_column: options.Column = None,
    slide_column: options.Column = None,
    patient_column: options.Column = None,
    split_column: options.Column = None,
    site_column: options.Column = None,
    split_file: options.SplitFile = None,
    by_site: Annotated[bool, typer.Option("--by-site", help="Keep each site in one part.")] = False,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate first.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    negative_class: options.NegativeClass = None,
    tissue: options.Tissue = None,
    truth: options.Truth = None,
    importance: Annotated[
        Literal["shapley", "approximate", "attention", "random"],
        typer.Option(help="What orders patches for dealing into pseudo bags."),
    ] = "shapley",
    max_pseudo_bags: Annotated[
        int | None, typer.Option(min=1, max=1000, help="The largest M.")
    ] = None,
    progressive: Annotated[
        bool, typer.Option("--progressive/--fixed", help="Raise M in steps.")
    ] = True,
    rounds: Count = None,
    mu: Count = None,
    tau: Count = None,
    patience: Count = None,
    max_epochs: Count = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-9, max=1)] = None,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
    events: options.Events = False,
) -> None:
    """Train a model from slide labels. Run it again to resume."""
    from mil_viewer.cohort.columns import ColumnChoices
    from mil_viewer.cohort.study import (
        Source,
        describe_study,
        design_study,
        left_out,
        left_out_notices,
    )
    from mil_viewer.training.settings import TrainSettings

    options.require_one_folder(slides, features)
    if out is None and not dry_run:
        raise typer.BadParameter("it is needed, except with --dry-run", param_hint="--out")
    columns = ColumnChoices(slide_column, patient_column, label_column, split_column, site_column)
    source = Source(table, slides, features, columns, split_file, by_site)
    study = design_study(source, seed, folds, negative_class)
    summary = list(describe_study(study))
    if dry_run or out is None:
        for reason, names in left_out(study.cohort, study.split).items():
            summary += ["", f"{reason} ({len(names):,}):", *(f"  {name}" for name in names)]
        print("\n".join(summary))
        return
    console.print("\n".join([*summary, *left_out_notices(study.cohort, study.split), ""]))

    from mil_viewer.training.gathering import Resources
    from mil_viewer.training.outputs import describe_metrics
    from mil_viewer.training.workflow import Order, run_training

    given = {name: value for name, value in context.params.items() if value is not None}
    settings = TrainSettings(
        **{name: given[name] for name in TrainSettings.model_fields.keys() & given}
    )
    resources = Resources(device, precision, scheduler, mpp, ignore_review)
    order = Order(source, out, settings, resources, encoder, patch_um, patch_px, tissue, truth)
    report = print_event if events else narrate
    metrics = run_training(study, order, report)[1]
    report({"event": "done", "text": "\n".join(describe_metrics(metrics)), "metrics": metrics})
    console.print(f"Wrote {out}, and its figures beside it.")
    raise typer.Exit(int(bool(metrics["failed"])))
