from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.batches import finish, run_aloud


def extract(
    inputs: options.Slides,
    out: Annotated[Path, typer.Option(help="The folder for the feature files.")],
    encoder: options.Encoder = None,
    patch_um: options.PatchUm = None,
    patch_px: options.PatchPx = None,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Write each slide's features as HDF5. Run it again to resume."""
    from mil_viewer.slide.discovery import find_slides

    slides = find_slides(inputs)
    out.mkdir(parents=True, exist_ok=True)
    from mil_viewer.analysis.tasks import Extract
    from mil_viewer.model.encoder_sources import resolve_recipe

    task = Extract(resolve_recipe(encoder, patch_um, patch_px), out.absolute(), precision, device)
    finish(run_aloud(task, slides, device, scheduler, mpp, ignore_review), out)
