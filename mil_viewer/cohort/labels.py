"""A label table's rows, with each label and split spelt one way."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from mil_viewer.cohort.columns import ColumnChoices, find_columns
from mil_viewer.cohort.outcomes import read_event, read_times
from mil_viewer.cohort.table import HeaderError, Table, TableError, plain, read_table
from mil_viewer.wording import list_names

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "?", "[not available]"}
NEGATIVE_NAMES = {
    *("normal", "normaltissue", "negative", "neg", "benign", "healthy", "control"),
    *("notumor", "notumour", "nontumor", "nontumour", "nometastasis"),
}
NO_NEGATIVE = "none"
NEGATIVE_OF_TWO = {"0", "no", "false", "none", "absent"}
"""Of more classes, "0" is as likely to be just the first."""


class Part(StrEnum):
    TRAIN = "train"
    VALID = "valid"
    TEST = "test"


PART_NAMES = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "tune", "tuning"), Part.VALID),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), Part.TEST),
}


@dataclass(frozen=True)
class LabelRow:
    line: int
    slide: str
    patient: str
    label: str
    part: Part | None
    site: str
    time: float | None = None


@dataclass(frozen=True)
class LabelTable:
    name: str
    columns: dict[str, str]
    rows: list[LabelRow]


def column_names(path: Path, choices: ColumnChoices) -> list[str]:
    try:
        return read_table(path, choices.key_names, "").header
    except HeaderError as error:
        return error.columns


def read_labels(path: Path, choices: ColumnChoices, *, with_site: bool = False) -> LabelTable:
    wanted = "slide or patient column with a usual name; choose one with --slide-column"
    table = read_table(path, choices.key_names, wanted)
    columns = find_columns(table, choices, with_site=with_site)

    def cells(role: str) -> list[str]:
        texts = [line[columns[role]] if role in columns else "" for _, line in table.lines]
        return ["" if text.casefold() in MISSING else text for text in texts]

    parts = [PART_NAMES.get(plain(text)) for text in cells("split")]
    if "split" in columns and not any(parts) and not choices.split:
        # A column called "dataset" or "set" often names a collection instead.
        if plain(table.header[columns["split"]]).startswith(("split", "partition")):
            _check_parts(table, cells("split"), parts)
        del columns["split"]
    _check_parts(table, cells("split"), parts)
    numbers = [number for number, _ in table.lines]
    labels, times = _one_spelling(cells("label")), read_times(table, cells("time"))
    if "event" in columns:  # Splits then keep the share of events, as they would of a class.
        labels = [
            "" if time is None else read_event(table, number, text, columns["event"])
            for number, text, time in zip(numbers, cells("event"), times, strict=True)
        ]
    fields = (cells("slide"), cells("patient"), labels, parts, cells("site"), times)
    rows = [LabelRow(*values) for values in zip(numbers, *fields, strict=True)]
    return LabelTable(table.name, {role: table.header[i] for role, i in columns.items()}, rows)


def label_key(label: str) -> str:
    """Case, spacing and a float's ".0" make no difference; a sign, as in "HER2+", does."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(label.casefold().split()))


def usual_negative(classes: Iterable[str]) -> str | None:
    classes = list(classes)
    names = NEGATIVE_NAMES | (NEGATIVE_OF_TWO if len(classes) == 2 else set())
    found = [name for name in classes if plain(name) in names]
    return found[0] if len(found) == 1 else None


def choose_negative(classes: Sequence[str], chosen: str | None) -> str | None:
    if chosen is None:
        return usual_negative(classes)
    found = next((name for name in classes if label_key(name) == label_key(chosen)), None)
    if found is None and label_key(chosen) != NO_NEGATIVE:
        raise TableError(f"There is no class “{chosen}”; the classes are {list_names(classes)}.")
    return found


def _one_spelling(labels: list[str]) -> list[str]:
    commonest: dict[str, str] = {}
    for label, _ in sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])):
        key = label_key(label)
        commonest.setdefault(key, key if key.lstrip("-").isdigit() else " ".join(label.split()))
    return [commonest[label_key(label)] for label in labels]


def _check_parts(table: Table, texts: list[str], parts: list[Part | None]) -> None:
    for (number, _), text, part in zip(table.lines, texts, parts, strict=True):
        if text and part is None:
            raise TableError(
                f"Line {number} of {table.name} has the split “{text}”, "
                "which is none of train, valid and test."
            )
