"""Read a text file as people save it."""

from pathlib import Path

from charset_normalizer import from_bytes

from mil_viewer.errors import MilViewerError


def check_size(path: Path, limit_mb: int) -> None:
    if path.stat().st_size > limit_mb * 10**6:
        raise MilViewerError(f"{path.name} exceeds the limit of {limit_mb} MB.")


def read_text(path: Path) -> str:
    match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    if (best := match.best()) is None:
        raise MilViewerError(f"{path.name} is not text; save it as UTF-8.")
    return str(best)
