from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.display import require_qt
from mil_viewer.cli.messages import console
from mil_viewer.cli.results import result_for
from mil_viewer.errors import MilViewerError


def report(
    path: Annotated[Path, typer.Argument(metavar="SLIDE")],
    out: Annotated[Path, typer.Option(help="A .pdf file.")],
    model: options.Model = None,
    features: options.StoredFeatures = None,
    show_name: options.ShowName = False,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Write a slide's report, with its saved review. It needs no display."""
    if out.suffix.lower() != ".pdf":
        raise MilViewerError(f"{out.name} must end in .pdf.")
    require_qt()
    from mil_viewer import open_slide
    from mil_viewer.review.saved import Review, ReviewFile
    from mil_viewer.ui.export.headless import start_qt
    from mil_viewer.ui.export.picture_file import refuse_slide_files
    from mil_viewer.ui.export.report import Report

    with open_slide(path, mpp=mpp, ignore_review=ignore_review) as slide:
        refuse_slide_files(out, slide)
        result = result_for(slide, model, features, device, precision)
        review = Review() if ignore_review else ReviewFile(slide.fingerprint).load()
        start_qt()
        Report(slide, slide.title(show_name), result, review).write(out)
    console.print(f"Wrote {out.absolute()}")
