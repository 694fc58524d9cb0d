"""Options that several commands share."""

from typing import Annotated, Literal

import typer

DEFAULT_MODEL = "lymph-node"

Model = Annotated[str, typer.Option("--model", help="A model's name, or its file.")]
Mpp = Annotated[
    float | None,
    typer.Option(
        "--mpp", help="Micrometres per pixel. Remembered for slides that state none themselves."
    ),
]
Device = Annotated[
    str | None, typer.Option("--device", help="cpu, cuda, cuda:N or mps.", show_default="the best")
]
Precision = Annotated[
    Literal["auto", "float32"],
    typer.Option("--precision", help="auto uses 16 bits where the device is fast at them."),
]
IgnoreReview = Annotated[
    bool, typer.Option("--ignore-review", help="Ignore what is saved in the slide's review.")
]
