import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.messages import console, downloading, narrate, print_event

if TYPE_CHECKING:
    from mil_viewer.model.importers.checkpoints import Checkpoint
    from mil_viewer.model.importers.importing import Facts


def import_model(
    source: Annotated[
        str,
        typer.Argument(
            metavar="CHECKPOINT",
            help="CLAM's or DSMIL's file; or a SpinPath model's name, repository or folder.",
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="The model's file, as NAME.safetensors.")] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="In the order of the network's outputs.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="What made its features; none, to run on feature files only.")
    ] = None,
    patch_um: Annotated[
        float | None, typer.Option(min=1, max=10_000, help="128 for 256 pixels at 20×.")
    ] = None,
    patch_px: options.PatchPx = None,
    negative_class: options.NegativeClass = None,
    tissue: options.Tissue = None,
    licence: Annotated[str, typer.Option(help="For its card.")] = "",
    download: Annotated[bool, typer.Option(help="Get its encoder, if that is not here.")] = True,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Agree to run a SpinPath model's programs.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what a file is.")] = False,
    events: options.Events = False,
) -> None:
    """Turn another tool's model into one of ours."""
    from mil_viewer.catalog.library import check_model_destination
    from mil_viewer.catalog.published import is_spinpath
    from mil_viewer.model.importers.checkpoints import read_checkpoint
    from mil_viewer.model.importers.importing import (
        Facts,
        Fetching,
        import_checkpoint,
        import_spinpath,
    )
    from mil_viewer.wording import count

    report = print_event if events else narrate
    checkpoint = None if is_spinpath(source) else read_checkpoint(Path(source))
    if checkpoint is not None:
        width, outputs = checkpoint.aggregator.spec.feature_width, checkpoint.outputs
        text = f"{checkpoint.variant}, from {width:,} features to {count(outputs, 'output')}."
        report({"event": "found", "text": text, "width": width, "outputs": outputs})
    if dry_run:
        return
    if out is None:
        raise typer.BadParameter("it is needed, except with --dry-run", param_hint="--out")
    check_model_destination(out, Path(source))
    stated = _names(classes), encoder, patch_um, patch_px, negative_class, tissue, licence
    facts = Facts(out.stem, *stated)
    facts = facts if checkpoint is None else _completed(facts, checkpoint)
    question = f"{source} is a program, which could do anything that you can. Run it?"
    trusted = trust_code or (not checkpoint and _can_ask() and typer.confirm(question, err=True))
    with downloading(events) as show:
        fetching = Fetching(download, lambda text: report({"event": "note", "text": text}), show)
        if checkpoint is None:
            model = import_spinpath(source, facts, fetching, trusted=trusted)
        else:
            model = import_checkpoint(checkpoint, facts, fetching)
    model.save(out)
    console.print(f"Wrote {out}. It is not calibrated; `models calibrate` does that.")


def _completed(facts: "Facts", checkpoint: "Checkpoint") -> "Facts":
    """Ask for what is missing. DSMIL's encoder is not published, so it need not be named."""
    if not facts.classes:
        facts = replace(facts, classes=_names(_ask("Its classes, in order", "--classes")))
    if facts.encoder is None and checkpoint.aggregator.spec.name != "dsmil":
        facts = replace(facts, encoder=_ask("Its encoder, or none", "--encoder"))
    if facts.patch_um is None and facts.encoder not in (None, "none"):
        side = _ask("The side of its patches in µm (128 for 256 pixels at 20×)", "--patch-um")
        if not side.replace(".", "", 1).isdecimal() or not 1 <= float(side) <= 10_000:
            raise typer.BadParameter("give a number from 1 to 10,000", param_hint="--patch-um")
        facts = replace(facts, patch_um=float(side))
    return facts


def _ask(question: str, option: str) -> str:
    if not _can_ask():
        raise typer.BadParameter(f"the file does not say. {question}?", param_hint=option)
    return str(typer.prompt(question, err=True)).strip()


def _can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []
