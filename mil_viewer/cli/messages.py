"""Progress and messages, which go to stderr."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mil_viewer.errors import MilViewerError, ReviewError, ScaleNeededError, describe
from mil_viewer.store.folders import log_file

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
_OPTIONS_THAT_HELP: dict[type, str] = {
    ScaleNeededError: "--mpp",
    ReviewError: "or use --ignore-review",
}


def explain_failure(error: BaseException) -> str:
    message = describe(error)
    for kind, option in _OPTIONS_THAT_HELP.items():
        if isinstance(error, kind):
            return f"{message.removesuffix('.')} ({option})."
    is_expected = isinstance(error, MilViewerError | OSError)
    return message if is_expected else f"{message} (the details are in {log_file()})"


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done."""
    columns = (
        TextColumn("{task.description}", markup=False),
        *(BarColumn(), TaskProgressColumn(), TimeRemainingColumn()),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def downloading(events: bool) -> Iterator[Callable[[float], None]]:
    with progress_bar("Downloading") as show:
        yield (lambda share: print_event({"event": "share", "share": share})) if events else show


def print_event(event: dict[str, Any]) -> None:
    print(json.dumps(event), flush=True)


def narrate(event: dict[str, Any]) -> None:
    """Say what a training or evaluation run has just done."""
    if event["event"] == "epoch":
        stage = ", round {round}, M = {pseudo_bags}" if event["deals"] else ""
        losses = ": loss {train_loss:.3f}; validation loss {valid_loss:.3f}, "
        line = "{run}, epoch {number}" + stage + losses + "{figure} {valid_auc:.3f}"
        console.print(line.format(**event))
    else:
        place = "[{done}/{total}] ".format(**event) if event["event"] == "slide" else ""
        console.print(place + event["text"])


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows)
    return "\n".join(lines)
