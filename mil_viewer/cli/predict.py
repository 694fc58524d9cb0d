from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.messages import console, explain_failure, progress_bar
from mil_viewer.errors import MilViewerError


def predict(
    inputs: Annotated[list[Path], typer.Argument(metavar="SLIDE|FOLDER...")],
    out: Annotated[Path, typer.Option(help="The folder for the tables.")],
    model: options.Model = options.DEFAULT_MODEL,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Write each slide's prediction, and each patch's values, as CSV."""
    from mil_viewer import analyze, load_model, open_slide
    from mil_viewer.explain import tables
    from mil_viewer.slide.discovery import find_slides

    slides = find_slides(inputs)
    loaded = load_model(model, device=device, precision=precision)
    rows = []
    for slide_id, path in slides.items():
        try:
            with (
                open_slide(path, mpp=mpp, ignore_review=ignore_review) as slide,
                progress_bar(slide_id) as show,
            ):
                result = analyze(slide, loaded, on_update=lambda r: show(r.share_analysed))
            tables.write_patches(out / slide_id / "patches.csv", result)
            rows.append(tables.prediction_row(slide_id, result))
            console.print(f"{slide_id}: {result.verdict.headline}")
        except (MilViewerError, OSError) as error:
            rows.append(tables.failure_row(slide_id, explain_failure(error)))
            console.print(explain_failure(error))
    tables.write_rows(out / "predictions.csv", tables.prediction_columns(loaded.card.classes), rows)
    raise typer.Exit(int(any(row["status"] != "ok" for row in rows)))
