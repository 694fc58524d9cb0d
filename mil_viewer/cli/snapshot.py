from pathlib import Path
from typing import Annotated, Literal

import typer

from mil_viewer.cli import options
from mil_viewer.cli.display import require_qt
from mil_viewer.cli.messages import console
from mil_viewer.cli.results import result_for

LayerName = Literal["shapley", "attention", "probability", "regional", "tissue", "none"]


def snapshot(
    path: Annotated[Path, typer.Argument(metavar="SLIDE")],
    out: Annotated[Path, typer.Option(help="A .png, .jpg or .tif file.")],
    layer: Annotated[LayerName, typer.Option(help="tissue and none run no model.")] = "shapley",
    class_name: Annotated[
        str | None, typer.Option("--class", show_default="the likeliest lesion")
    ] = None,
    region: Annotated[
        tuple[int, int, int, int] | None, typer.Option(metavar="X Y W H", help="In level-0 pixels.")
    ] = None,
    width: Annotated[int, typer.Option(min=200, help="Of the picture, in pixels.")] = 2000,
    smooth: Annotated[bool, typer.Option("--smooth", help="Blend between patches.")] = False,
    model: options.Model = None,
    features: options.StoredFeatures = None,
    show_name: options.ShowName = False,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Write an annotated picture of a slide. It needs no display."""
    require_qt()
    import mil_viewer
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.explain.heatmap import HeatmapStyle
    from mil_viewer.explain.layers import MEASURES, Layer
    from mil_viewer.review.saved import ReviewFile
    from mil_viewer.slide.geometry import Rect
    from mil_viewer.slide.tissue import detect_tissue
    from mil_viewer.ui.export.headless import check_region, write_snapshot
    from mil_viewer.ui.export.picture_file import check_destination

    card = read_card(find_model(model))
    if class_name is not None and class_name not in card.classes:
        raise typer.BadParameter(f"choose from {', '.join(card.classes)}", param_hint="--class")
    with mil_viewer.open_slide(path, mpp=mpp, ignore_review=ignore_review) as slide:
        shown = Rect(*region) if region else slide.bounds
        check_destination(out, slide)
        check_region(shown, slide)
        tissue = detect_tissue(slide) if layer == "tissue" else None
        result, class_index = None, 0
        if layer == "regional":
            loaded = mil_viewer.load_model(model, device=device, precision=precision)
            result = mil_viewer.analyze(slide, loaded, features=features, regional=True)
        elif layer in MEASURES:
            result = result_for(slide, model, features, device, precision)
        if result is not None:
            class_index = card.classes.index(class_name) if class_name else result.class_of_interest
        style = HeatmapStyle(Layer(layer), class_index, smooth=smooth)
        shapes = [] if ignore_review else [*ReviewFile(slide.fingerprint).load().shapes.values()]
        write_snapshot(
            out, slide, style, result, tissue, shown, width, slide.title(show_name), shapes
        )
    console.print(f"Wrote {out.absolute()}")
