from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import model_import, options
from mil_viewer.cli.messages import aligned, console, downloading, narrate

models = typer.Typer(help="List, import, calibrate and manage models.", rich_markup_mode=None)
models.command("import")(model_import.import_model)
Name = Annotated[str, typer.Argument(help="A model's name, or its file.")]


@models.command("list")
def list_models() -> None:
    """List the installed models, the published ones, and the encoders."""
    from mil_viewer.catalog.hub import local_encoder
    from mil_viewer.catalog.library import default_model, installed_models, read_card
    from mil_viewer.catalog.published import ENCODERS, MODELS
    from mil_viewer.errors import ModelError

    installed = [["Installed model", "Classes", "Encoder", "For"]]
    for name, path in installed_models().items():
        title = f"{name} (default)" if name == default_model() else name
        try:
            card = read_card(path)
            installed.append([title, ", ".join(card.classes), card.encoder.name, card.tissue])
        except ModelError as error:
            installed.append([title, "", "", str(error)])
    published = [["To import", "For"], *([name, each.tissue] for name, each in MODELS.items())]
    encoders = [["Encoder", "Width", "Patch", "Licence", "Weights"]]
    for name, each in ENCODERS.items():
        is_here = local_encoder(name, each.repository)
        state = "downloaded" if is_here else "gated" if each.is_gated else ""
        encoders.append([name, str(each.width), f"{each.patch_um:g} µm", each.licence, state])
    print("\n\n".join(map(aligned, (installed, published, encoders))))


@models.command()
def calibrate(
    model: Name,
    table: options.Table,
    out: Annotated[Path, typer.Option(help="The calibrated model's file.")],
    slides: options.SlideFolder = None,
    features: options.FeatureFolder = None,
    reorder: Annotated[
        bool, typer.Option("--reorder", help="Put swapped classes right, instead of refusing.")
    ] = False,
    label_column: options.Column = None,
    slide_column: options.Column = None,
    patient_column: options.Column = None,
    split_column: options.Column = None,
    mpp: options.Mpp = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    ignore_review: options.IgnoreReview = False,
) -> None:
    """Give a model its calibration and familiarity statistics, from a few labelled slides."""
    options.require_one_folder(slides, features)
    from mil_viewer.cohort.columns import ColumnChoices
    from mil_viewer.cohort.study import Source
    from mil_viewer.training.gathering import Resources
    from mil_viewer.training.recalibration import calibrate_model

    columns = ColumnChoices(slide_column, patient_column, label_column, split_column)
    source = Source(table, slides, features, columns)
    resources = Resources(device, precision, scheduler, mpp, ignore_review)
    failed = calibrate_model(model, source, out, resources, narrate, reorder=reorder)
    console.print(f"Wrote {out}")
    raise typer.Exit(int(bool(failed)))


@models.command()
def download(
    name: Annotated[str, typer.Argument(help="A model, or an encoder's short name.")],
    events: options.Events = False,
) -> None:
    """Download an encoder, or the one that a model needs."""
    from mil_viewer.catalog.encoder_spec import EncoderSpec
    from mil_viewer.catalog.hub import download_encoder, repository_of
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.catalog.published import ENCODERS, short_name

    is_encoder = short_name(name) in ENCODERS
    spec = EncoderSpec(name=short_name(name)) if is_encoder else read_card(find_model(name)).encoder
    if repository := repository_of(spec):
        with downloading(events) as show:
            download_encoder(spec.name, repository, show)
    console.print(f"{spec.name} is here." if repository else f"{name} has nothing to download.")


@models.command()
def trust(model: Name, events: options.Events = False) -> None:
    """Agree to run the programs that a model or its encoder consists of."""
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.catalog.published import ENCODERS
    from mil_viewer.model.encoder_sources import trust_encoder
    from mil_viewer.model.model import trust_program_in

    path = Path(model) if model in ENCODERS else find_model(model)
    encoder = model if model in ENCODERS else read_card(path).encoder.name
    if model not in ENCODERS:
        trust_program_in(path)
    if encoder in ENCODERS and ENCODERS[encoder].is_program:
        with downloading(events) as show:
            trust_encoder(encoder, show)
    console.print(f"{model} may now run.")


@models.command()
def add(
    file: Path, name: Annotated[str | None, typer.Option(show_default="the file's")] = None
) -> None:
    """Install a model's file, so that it is known by name."""
    from mil_viewer.catalog.library import add_model

    console.print(f"Installed {add_model(file, name).stem}.")


@models.command()
def remove(name: str) -> None:
    """Delete an installed model."""
    from mil_viewer.catalog.library import remove_model

    remove_model(name)
    console.print(f"Removed {name}.")


@models.command()
def default(name: str) -> None:
    """Choose the installed model that is used when none is named."""
    from mil_viewer.catalog.library import set_default_model

    set_default_model(name)
    console.print(f"{name} is now the default.")


@models.command()
def share(model: Name, out: Annotated[Path, typer.Option(help="NAME.safetensors")]) -> None:
    """Write a model as one file."""
    from mil_viewer.catalog.library import copy_model, find_model

    copy_model(find_model(model), out)
    console.print(f"Wrote {out}")
