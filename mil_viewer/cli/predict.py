from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.batches import finish, run_aloud
from mil_viewer.cli.messages import console, explain_failure


def predict(
    out: Annotated[Path, typer.Option(help="The folder for the tables.")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="SLIDE|FOLDER...", help="Or feature files.")
    ] = None,
    model: options.Model = None,
    features: options.StoredFeatures = None,
    coords: Annotated[
        Path | None, typer.Option(help="A CLAM or TRIDENT patch file, or a folder of them.")
    ] = None,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Write each slide's prediction, and each patch's values, as CSV."""
    if not inputs and features is None:
        raise typer.BadParameter("give slides, or --features", param_hint="SLIDE|FOLDER")
    if features and coords:
        raise typer.BadParameter("feature files have their own", param_hint="--coords")
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.cohort.feature_folder import FeatureFolder, find_slides_or_features
    from mil_viewer.explain import tables

    slides = find_slides_or_features(inputs or [Path(str(features))])
    given, path = features or coords, find_model(model).absolute()
    paired = FeatureFolder(given, holds_patches=bool(coords)).pair(slides) if given else {}
    card = read_card(path)
    out.mkdir(parents=True, exist_ok=True)
    console.print(f"Model: {card.name}")
    from mil_viewer.analysis.tasks import Predict

    task = Predict(path, card.digest(), out.absolute(), precision, device, bool(coords))
    outcomes = run_aloud(task, slides, device, scheduler, mpp, ignore_review, paired)
    for slide_id in (name for name, each in outcomes.items() if isinstance(each, Exception)):
        (out / slide_id / tables.PATCHES).unlink(missing_ok=True)  # It would pass for this run's.
    rows = (
        tables.failure_row(slide_id, explain_failure(outcome))
        if isinstance(outcome, Exception)
        else outcome.row or {}
        for slide_id, outcome in outcomes.items()
    )
    tables.write_rows(out / tables.PREDICTIONS, tables.prediction_columns(card.classes), rows)
    finish(outcomes, out)
