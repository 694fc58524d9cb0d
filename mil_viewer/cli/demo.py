from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli.display import has_display
from mil_viewer.cli.messages import console
from mil_viewer.cli.snapshot import snapshot
from mil_viewer.cli.view import view

FALLBACK_SNAPSHOT = Path("demo-snapshot.png")


def demo(
    out: Annotated[
        Path | None, typer.Option("--snapshot", help="Write a picture instead of opening a window.")
    ] = None,
) -> None:
    """Analyse a synthetic slide with the demo model."""
    from mil_viewer.demo.slides import DEMO_MODEL, demo_slide

    if out is None and not has_display():
        console.print("There is no display here, so the demo writes a snapshot instead.")
        out = FALLBACK_SNAPSHOT
    with console.status("Drawing a synthetic slide…"):
        slide = demo_slide()
    if out is None:
        view(slide)
    else:
        snapshot(slide, out, model=DEMO_MODEL)
