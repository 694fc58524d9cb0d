from pathlib import Path
from typing import Annotated, Literal

import typer

from mil_viewer.catalog.methods import METHODS, PMIL, RECIPES, check_choices
from mil_viewer.cli import options
from mil_viewer.cli.messages import console, narrate, print_event

Count = Annotated[int | None, typer.Option(min=1)]


def train(
    invocation: typer.Context,
    table: options.Table,
    out: Annotated[Path | None, typer.Option(help="The model's file, as NAME.safetensors.")] = None,
    slides: options.SlideFolder = None,
    features: options.FeatureFolder = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the match and split.")
    ] = False,
    method: Annotated[
        str | None, typer.Option(help=", ".join(METHODS), show_default="pmil; for survival, abmil")
    ] = None,
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", help=f"Any of {', '.join(RECIPES)}.")
    ] = None,
    adapt: Annotated[
        Literal["simclr", "end-to-end", "alternating"] | None,
        typer.Option(help="Adapt the encoder first."),
    ] = None,
    adapt_steps: Count = None,
    encoder: options.Encoder = None,
    patch_um: options.PatchUm = None,
    patch_px: options.PatchPx = None,
    overlap: options.Overlap = 0,
    context: options.Context = None,
    macenko: options.Macenko = False,
    stain_reference: options.StainReference = None,
    label_column: options.Column = None,
    slide_column: options.Column = None,
    patient_column: options.Column = None,
    split_column: options.Column = None,
    site_column: options.Column = None,
    time_column: options.TimeColumn = None,
    event_column: options.EventColumn = None,
    split_file: options.SplitFile = None,
    by_site: options.BySite = False,
    folds: options.Folds = None,
    seed: options.Seed = 0,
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
    sample_size: Count = None,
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
    method = method or ("abmil" if time_column else PMIL)
    recipes = [name.strip() for each in recipes or () for name in each.split(",")]
    for names, known, option in (([method], METHODS, "--method"), (recipes, RECIPES, "--recipe")):
        if not set(names) <= set(known):
            raise typer.BadParameter(f"choose from {', '.join(known)}", param_hint=option)
    if out is None and not dry_run:
        raise typer.BadParameter("it is needed, except with --dry-run", param_hint="--out")
    columns = ColumnChoices(
        slide_column,
        patient_column,
        label_column,
        split_column,
        site_column,
        time_column,
        event_column,
    )
    source = Source(table, slides, features, columns, split_file, by_site)
    study = design_study(source, seed, folds, negative_class)
    check_choices(method, recipes, len(study.outputs), bool(study.negative_class))
    summary = list(describe_study(study))
    if dry_run or out is None:
        for reason, names in left_out(study.cohort, study.split).items():
            summary += ["", f"{reason} ({len(names):,}):", *(f"  {name}" for name in names)]
        print("\n".join(summary))
        return
    console.print("\n".join([*summary, *left_out_notices(study.cohort, study.split), ""]))

    from mil_viewer.model.encoding import Encoding
    from mil_viewer.training.gathering import Resources
    from mil_viewer.training.order import Order
    from mil_viewer.training.outputs import describe_metrics
    from mil_viewer.training.workflow import run_training

    given = {name: value for name, value in invocation.params.items() if value is not None}
    given |= {"method": method, "recipes": recipes}
    settings = TrainSettings(
        **{name: given[name] for name in TrainSettings.model_fields.keys() & given}
    )
    resources = Resources(device, precision, scheduler, mpp, ignore_review)
    encoding = Encoding(encoder, patch_um, patch_px, overlap, context, macenko, stain_reference)
    order = Order(source, out, settings, resources, encoding, tissue, truth)
    report = print_event if events else narrate
    metrics = run_training(study, order, report)[1]
    report({"event": "done", "text": "\n".join(describe_metrics(metrics)), "metrics": metrics})
    console.print(f"Wrote {out}, and its figures beside it.")
    raise typer.Exit(int(bool(metrics["failed"])))
