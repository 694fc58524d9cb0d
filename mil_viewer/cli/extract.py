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
    overlap: options.Overlap = 0,
    context: options.Context = None,
    macenko: options.Macenko = False,
    stain_reference: options.StainReference = None,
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
    from mil_viewer.model.encoding import Encoding

    encoding = Encoding(encoder, patch_um, patch_px, overlap, context, macenko, stain_reference)
    task = Extract(encoding.recipe(), out.absolute(), precision, device)
    finish(run_aloud(task, slides, device, scheduler, mpp, ignore_review), out)
