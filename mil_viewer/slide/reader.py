"""The one interface that every slide format is read through."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mil_viewer.arrays import Pixels
from mil_viewer.slide.geometry import Level, Rect

ReadReduced = Callable[[int, int, int, int], Pixels]
WHITE = (255, 255, 255)
DECODE_ERRORS = (OSError, ValueError, RuntimeError, LookupError, EOFError, ArithmeticError)
"""What tifffile, imagecodecs and Pillow raise for a damaged or vanished file."""


@dataclass(frozen=True)
class SlideInfo:
    vendor: str
    levels: tuple[Level, ...]
    bounds: Rect
    files: tuple[Path, ...]
    """The files whose content tells this slide from every other."""
    stated_mpp: float | None = None
    """Micrometres per level-0 pixel as the file states them, plausible or not."""
    background: tuple[int, int, int] = WHITE
    icc_profile: bytes | None = None
    identity: bytes = b""
    """Anything cheap that follows the pixels, such as the compressed size of each tile."""
    associated: tuple[str, ...] = ()
    properties: Mapping[str, str] = field(default_factory=dict)


class Reader(Protocol):
    info: SlideInfo

    def read(self, level: int, x: int, y: int, width: int, height: int) -> Pixels:
        """Return (height, width, 3) RGB. The rectangle is in the level's pixels, and inside it.

        Any thread may call this. It raises one of `DECODE_ERRORS`, and may be tried again.
        """
        ...

    def reduced(self, level: int, factor: int) -> ReadReduced | None:
        """Return a way to read the level at 1/2, 1/4 or 1/8 of its size, if that is quicker."""
        return None

    def close(self) -> None: ...
