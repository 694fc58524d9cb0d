"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Model = Annotated[
    str | None,
    typer.Option("--model", help="A model's name, or its file.", show_default="see `models list`"),
]
StoredFeatures = Annotated[
    Path | None,
    typer.Option("--features", help="Take features from this folder's files, and encode nothing."),
]
Events = Annotated[bool, typer.Option("--events", help="Print progress as JSON lines.")]
NegativeClass = Annotated[
    str | None, typer.Option(help="The class with no lesion, or none.", show_default="by name")
]
Tissue = Annotated[str | None, typer.Option(help="What the model is for, in words.")]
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
ShowName = Annotated[
    bool, typer.Option("--show-name", help="Print the file's name, which may identify a patient.")
]
Slides = Annotated[list[Path], typer.Argument(metavar="SLIDE|FOLDER...")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", help="A Dask scheduler's address, to run on a cluster.")
]
Encoder = Annotated[
    str | None,
    typer.Option(
        "--encoder",
        help="One that `models list` names, a model, a timm or Hugging Face name, or a folder.",
        show_default="resnet50-trunc",
    ),
]
PatchUm = Annotated[
    float | None,
    typer.Option(
        "--patch-um", min=1, max=10_000, help="A patch's side, in µm.", show_default="128"
    ),
]
PatchPx = Annotated[
    int | None,
    typer.Option(
        "--patch-px", min=16, max=2048, help="Its side as encoded.", show_default="the encoder's"
    ),
]
Overlap = Annotated[float, typer.Option(help="Between neighbouring patches: 0, 0.5, 0.67 or 0.75.")]
Context = Annotated[
    int | None, typer.Option(min=2, max=16, help="Add a second scale, so many times as wide.")
]
Macenko = Annotated[bool, typer.Option("--macenko", help="Normalise each slide's stains.")]
StainReference = Annotated[Path | None, typer.Option(help="Normalise them to this slide's.")]
TimeColumn = Annotated[
    str | None, typer.Option(help="For survival: the time of the event, or of the last visit.")
]
EventColumn = Annotated[str | None, typer.Option(help="For survival: whether the event was seen.")]
BySite = Annotated[bool, typer.Option("--by-site", help="Keep each site in one part.")]
Folds = Annotated[int | None, typer.Option(min=2, help="Cross-validate.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1)]
Table = Annotated[Path, typer.Argument(help="Labels, as CSV, TSV or xlsx.")]
SlideFolder = Annotated[Path | None, typer.Option("--slides", help="The folder of slides.")]
FeatureFolder = Annotated[Path | None, typer.Option("--features", help="Or of feature files.")]
Column = Annotated[str | None, typer.Option(show_default="found by its usual names")]
SplitFile = Annotated[Path | None, typer.Option("--split-file", help="A CLAM splits_N.csv.")]
Truth = Annotated[
    Path | None,
    typer.Option("--truth", help="A folder of annotations, or a table of lesion patches."),
]


def require_one_folder(slides: Path | None, features: Path | None) -> None:
    if (slides is None) == (features is None):
        raise typer.BadParameter("give one of the two", param_hint="--slides or --features")
