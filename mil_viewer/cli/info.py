import json
from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options


def info(
    path: Annotated[Path, typer.Argument(metavar="SLIDE")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Print a slide's size, scale and levels."""
    from mil_viewer.review.opening import open_slide

    with open_slide(path, ignore_review=ignore_review) as slide:
        scale, bounds = slide.scale, slide.bounds
    if as_json:
        facts = {
            "width": slide.width,
            "height": slide.height,
            "mpp": slide.mpp,
            "mpp_source": scale.source if scale else None,
            "levels": [level._asdict() for level in slide.levels],
            "bounds": list(bounds),
            "vendor": slide.info.vendor,
        }
        print(json.dumps(facts, indent=2))
        return
    print(f"Format   {slide.info.vendor}")
    print(f"Size     {slide.width} x {slide.height} px")
    print(f"Scale    {scale or 'unknown'}")
    print(f"Bounds   {bounds.width} x {bounds.height} px at {bounds.x}, {bounds.y}")
    for index, level in enumerate(slide.levels):
        print(
            f"Level {index}  {level.width} x {level.height} px, downsample {level.downsample:.5g}"
        )
