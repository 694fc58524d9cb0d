from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli.messages import console
from mil_viewer.store.inputs import refuse_inputs

annotations = typer.Typer(help="Work with annotation files.", rich_markup_mode=None)


@annotations.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="GeoJSON, ASAP or ImageScope XML.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .geojson or an .xml (ASAP) file.")],
    slide: Annotated[
        Path | None, typer.Option(help="Its slide, for the corner that QuPath counts from.")
    ] = None,
) -> None:
    """Convert an annotation file."""
    from mil_viewer.review.exchange import read_annotations, write_annotations
    from mil_viewer.slide.slide import Slide
    from mil_viewer.wording import count

    refuse_inputs([out], (source, slide))
    bounds = None
    if slide is not None:
        with Slide(slide) as opened:
            bounds = opened.bounds
    shapes = read_annotations(source, bounds)
    write_annotations(out, shapes, bounds)
    console.print(f"Wrote {count(len(shapes), 'annotation')} to {out}")
