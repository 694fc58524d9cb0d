"""Read a text file as people save it."""

from pathlib import Path

from charset_normalizer import from_bytes

from mil_viewer.errors import MilViewerError


def check_size(path: Path, limit_mb: int) -> None:
    if path.stat().st_size > limit_mb * 10**6:
        raise MilViewerError(f"{path.name} exceeds the limit of {limit_mb} MB.")


def read_text(path: Path) -> str:
    matches = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    if not matches:
        raise MilViewerError(f"{path.name} is not text; save it as UTF-8.")
    # What is valid UTF-8 is that, however much likelier its bytes look in another encoding.
    return str(min(matches, key=lambda match: match.encoding != "utf_8"))
