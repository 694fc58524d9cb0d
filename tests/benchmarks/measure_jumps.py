"""The window, until it is sharp and painted, beside DeepZoomGenerator only reading that view."""

import os

from inputs import SHARED, VARIANTS, empty_caches, giant, variant
from measure_window import session

COLUMNS = ("Slide", "Ours", "DeepZoomGenerator", "Ratio")


def row(title, slide, **options):
    with empty_caches():
        ours, theirs = session("jump", slide, **options)["jump"]
    return title, f"{ours:.0f} ms", f"{theirs:,.0f} ms", f"{theirs / ours:.1f}"


def measure():
    yield row("Giant", giant())
    yield row("Giant, on the slow disk", giant(), slow=[giant()])
    for name in VARIANTS:
        yield row(name, variant(name))
    yield row("Hamamatsu NDPI", SHARED / "data" / "slides" / "test3-DAPI-label-blanked.ndpi")
    for disk in ("local", "slow"):
        with empty_caches() as home:
            (home / "day").mkdir()
            slides = [home / "day" / f"{name}.svs" for name in "abc"]
            for source, path in zip(
                (variant("JPEG"), giant(), variant("One level")), slides, strict=True
            ):
                os.link(source, path)
            times = session("next_slide", slides[0], slow=slides if disk == "slow" else None)
        yield f"Next slide, {disk} disk", f"{times['prefetched']:.0f} ms", "", ""
        yield f"The same slide, not prefetched, {disk} disk", f"{times['cold']:.0f} ms", "", ""
