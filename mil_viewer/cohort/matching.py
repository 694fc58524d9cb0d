"""Join a label table's rows to slides, or to their feature files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mil_viewer.cohort.labels import LabelRow, LabelTable, Part
from mil_viewer.cohort.table import TableError
from mil_viewer.slide.discovery import LISTED_SUFFIXES
from mil_viewer.wording import list_names

_EXTENSIONS = "|".join(
    re.escape(suffix) for suffix in (*LISTED_SUFFIXES, ".h5", ".hdf5", ".pt", ".pth")
)
_EXTENSION = re.compile(rf"(\.ome)?({_EXTENSIONS})$")
_TCGA = re.compile(r"tcga-(?P<site>\w{2})-\w{4}", re.IGNORECASE)
_CAMELYON17 = re.compile(r"patient_\d+(?=_node_\d)", re.IGNORECASE)
_ACCESSION = re.compile(r"[A-Za-z]{1,4}[-_]?(\d{2}|\d{4})[-_]\d{3,}")


@dataclass(frozen=True)
class Entry:
    slide_id: str
    path: Path
    label: str
    patient: str
    site: str = ""
    part: Part | None = None
    time: float | None = None


@dataclass(frozen=True)
class Cohort:
    table: LabelTable
    entries: list[Entry]
    unmatched_rows: list[LabelRow]
    unlabelled_rows: list[LabelRow]
    unmatched_slides: list[str]


def id_key(name: str) -> str:
    """Ids match whatever their letter case, their folder separator and their extension."""
    return _EXTENSION.sub("", _normal(name))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


class SlideIndex:
    """Finds the slides that a cell of a table means."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._named: dict[str, list[str]] = defaultdict(list)
        self._starting: dict[str, list[str]] = defaultdict(list)
        for slide_id, path in files.items():
            stem, parts = id_key(path.name), _normal(path.as_posix()).split("/")
            tails = {"/".join(parts[start:]) for start in range(len(parts))}
            # A spreadsheet turns 007 into 7, and TCGA's tables often leave off the file's UUID.
            unpadded = {f"number {int(stem)}"} if stem.isdecimal() else set()
            barcode = {stem.split(".")[0]} if _TCGA.match(stem) else set()
            for key in {_normal(slide_id), *tails, *map(id_key, tails), *unpadded, *barcode}:
                self._named[key].append(slide_id)
            for start in {stem[: gap.start()] for gap in re.finditer(r"[-_. ]", stem)}:
                self._starting[start].append(slide_id)
            if len(parts) > 1 and slide_id not in self._starting[parts[-2]]:
                self._starting[parts[-2]].append(slide_id)

    def slide(self, name: str) -> str | None:
        """Return the slide that shares the longest tail of its path with `name`."""
        parts = _normal(name).split("/")
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        keys = [key for tail in tails for key in (tail, id_key(tail))]
        if number := re.fullmatch(r"(\d+)(\.0)?", id_key(name)):
            keys.append(f"number {int(number[1])}")
        found = next((self._named[key] for key in keys if key in self._named), [])
        if len(found) > 1:
            raise TableError(f"“{name}” could be any of {list_names(found)}; name it in full.")
        return found[0] if found else None

    def of_patient(self, patient: str) -> list[str]:
        """Return the slides whose name starts with the patient's, or whose folder is named so."""
        return self._starting.get(_normal(patient), [])


def match_cohort(table: LabelTable, files: Mapping[str, Path]) -> Cohort:
    index = SlideIndex(files)
    claims: dict[str, list[tuple[int, LabelRow]]] = defaultdict(list)
    unmatched, unlabelled = [], []
    for row in table.rows:
        name = row.slide or ("" if "slide" in table.columns else row.patient)
        named = index.slide(name) if name else None
        slides = [named] if named else []
        if not row.slide and name:
            slides += index.of_patient(name)
        for slide_id in slides:
            claims[slide_id].append((len(name), row))
        if not slides:
            unmatched.append(row)
        elif not row.label:
            unlabelled.append(row)
    rows = {slide_id: _settle(table, slide_id, each) for slide_id, each in sorted(claims.items())}
    entries = [_entry(name, files[name], row) for name, row in rows.items() if row.label]
    return Cohort(table, entries, unmatched, unlabelled, sorted(set(files) - set(rows)))


def _settle(table: LabelTable, slide_id: str, claims: list[tuple[int, LabelRow]]) -> LabelRow:
    """Let patient "12-3" outbid patient "12" for the slide "12-3-a"; other rivals must agree."""
    longest = 0 if "slide" in table.columns else max(length for length, _ in claims)
    first, *others = (row for length, row in claims if length >= longest)
    for other in others:
        if replace(other, line=first.line, slide=first.slide) != first:
            raise TableError(
                f"Lines {first.line} and {other.line} of {table.name} disagree about {slide_id}."
            )
    return first


def case_of(path: Path, root: Path) -> str:
    """Guess a slide's case from a barcode or accession number, or else from its subfolder."""
    named = _TCGA.match(path.name) or _CAMELYON17.match(path.name) or _ACCESSION.match(path.name)
    folder = path.parent.relative_to(root).as_posix() if path.parent.is_relative_to(root) else "."
    return named[0] if named else folder.removeprefix(".")


def _entry(slide_id: str, path: Path, row: LabelRow) -> Entry:
    barcode = _TCGA.match(path.name)
    implied = barcode or _CAMELYON17.match(path.name)
    is_stated = bool(row.slide and row.patient)
    patient = implied[0] if implied and not is_stated else row.patient or slide_id
    site = row.site or (barcode["site"] if barcode else "")
    return Entry(slide_id, path, row.label, patient, site, row.part, row.time)
