"""The `mil-viewer` command. Each module imports what is slow only once its command runs."""

import logging
import sys

import typer

from mil_viewer.cli import (
    compare,
    demo,
    doctor,
    evaluate,
    extract,
    info,
    predict,
    report,
    snapshot,
    train,
    view,
)
from mil_viewer.cli.annotations import annotations
from mil_viewer.cli.messages import console, explain_failure
from mil_viewer.cli.models import models
from mil_viewer.store.log import log_failure, start_log

COMMANDS = (
    view.view,
    demo.demo,
    info.info,
    predict.predict,
    snapshot.snapshot,
    report.report,
    extract.extract,
    train.train,
    evaluate.evaluate,
    compare.compare,
    doctor.doctor,
    doctor.clear_cache,
)

app = typer.Typer(
    help="View whole-slide images and watch a multiple-instance-learning model read them.\n\n"
    "Without a command, `mil-viewer [SLIDE|FOLDER] [--model MODEL]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(annotations, name="annotations")
app.add_typer(models, name="models")


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    known = {
        "-h",
        "--help",
        "annotations",
        "models",
        *(command.__name__.replace("_", "-") for command in COMMANDS),
    }
    if not arguments or arguments[0] not in known:
        arguments = ["view", *arguments]
    start_log()
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # We name the cause ourselves.
    try:
        app(arguments, prog_name="mil-viewer")
    except Exception as error:
        log_failure(error)
        console.print(explain_failure(error))
        sys.exit(1)
