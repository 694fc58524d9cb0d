"""No command overwrites a file that it reads."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mil_viewer.errors import MilViewerError


def refuse_inputs(outputs: Iterable[Path], inputs: Sequence[Path | None]) -> None:
    for out in filter(Path.exists, outputs):
        if any(each and each.exists() and out.samefile(each) for each in inputs):
            raise MilViewerError(f"{out} is an input, so choose another name.")
