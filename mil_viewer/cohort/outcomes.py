"""Read survival times and events from a table's cells."""

import math
import re

from mil_viewer.cohort.table import Table, TableError, plain

EVENT, CENSORED = "event", "censored"
_MEANINGS = {
    **dict.fromkeys(("dead", "deceased", "died", "event", "progressed", "recurred"), EVENT),
    **dict.fromkeys(("alive", "living", "censored", "diseasefree"), CENSORED),
}
_IS_YES = {"1": True, "10": True, "yes": True, "true": True}
_IS_YES |= {"0": False, "00": False, "no": False, "false": False}


def read_event(table: Table, line: int, text: str, column: int) -> str:
    """A column that is named for censoring says yes where there was no event."""
    word = plain(text.rpartition(":")[2])  # cBioPortal writes "1:DECEASED".
    if not text or word in _MEANINGS:
        return _MEANINGS.get(word, "")
    if word not in _IS_YES or text.startswith("-") or text in ("10", "00"):
        raise TableError(f"Line {line} of {table.name} has “{text}” for an event; write 1 or 0.")
    return EVENT if _IS_YES[word] != ("censor" in plain(table.header[column])) else CENSORED


def read_times(table: Table, texts: list[str]) -> list[float | None]:
    """Only their order matters, so any unit will do."""
    groups = [text for text in texts if re.search(r"[.,]", text)]
    # Where every such number is like "1,234", the mark is as likely to group thousands.
    if groups and all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) for text in groups):
        raise TableError(f"{table.name} has times like “{groups[0]}”; write plain digits.")
    return [_time(table, line, text) for (line, _), text in zip(table.lines, texts, strict=True)]


def _time(table: Table, line: int, text: str) -> float | None:
    try:
        time = float(text.replace(",", ".")) if text else None
    except ValueError:
        time = math.nan
    if time is not None and not 0 <= time < math.inf:
        raise TableError(f"Line {line} of {table.name} has “{text}” for a time; write a number.")
    return time
