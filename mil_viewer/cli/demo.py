import shlex
from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli.display import has_display
from mil_viewer.cli.messages import console, progress_bar
from mil_viewer.cli.snapshot import snapshot
from mil_viewer.cli.view import view

FALLBACK_SNAPSHOT = Path("demo-snapshot.png")


def demo(
    out: Annotated[
        Path | None, typer.Option("--snapshot", help="Write a picture instead of opening a window.")
    ] = None,
    cohort: Annotated[
        Path | None, typer.Option(help="Write a small labelled cohort into this folder instead.")
    ] = None,
) -> None:
    """Analyse a synthetic slide with the demo model."""
    from mil_viewer.demo.cohort import write_cohort
    from mil_viewer.demo.slides import DEMO_MODEL, demo_slide

    if cohort is not None:
        with progress_bar("Drawing slides") as show:
            write_cohort(cohort, on_share=show)
        table, slides = (shlex.quote(str(cohort / name)) for name in ("labels.csv", "slides"))
        rest = f"--encoder {DEMO_MODEL} --out my.safetensors"
        console.print(f"Now try: mil-viewer train {table} --slides {slides} {rest}")
        if out is None:
            return
    if out is None and not has_display():
        console.print("There is no display here, so the demo writes a snapshot instead.")
        out = FALLBACK_SNAPSHOT
    with console.status("Drawing a synthetic slide…"):
        slide = demo_slide()
    if out is None:
        view(slide)
    else:
        snapshot(slide, out, model=DEMO_MODEL)
