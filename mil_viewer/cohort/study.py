"""What a training run will learn from: the table matched to its files, and split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mil_viewer.catalog.card import RISK
from mil_viewer.cohort.columns import ColumnChoices
from mil_viewer.cohort.feature_folder import find_feature_files
from mil_viewer.cohort.labels import (
    NO_NEGATIVE,
    LabelRow,
    Part,
    choose_negative,
    label_key,
    read_labels,
)
from mil_viewer.cohort.matching import Cohort, match_cohort
from mil_viewer.cohort.outcomes import EVENT
from mil_viewer.cohort.splits import Split, apply_split_file, cross_validation, split_cohort
from mil_viewer.cohort.table import TableError
from mil_viewer.errors import MilViewerError
from mil_viewer.slide.discovery import find_slides
from mil_viewer.wording import list_names


@dataclass(frozen=True)
class Source:
    """A label table, and the folder of either slides or feature files that it describes."""

    table: Path
    slides: Path | None = None
    features: Path | None = None
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    split_file: Path | None = None
    by_site: bool = False

    @property
    def splits_by_site(self) -> bool:
        return self.by_site or self.columns.site is not None

    def match(self) -> Cohort:
        folder = self.slides or self.features
        if folder is None or (self.slides and self.features):
            raise MilViewerError("Give either a folder of slides or a folder of features.")
        table = read_labels(self.table, self.columns, with_site=self.splits_by_site)
        if not folder.is_dir():
            raise MilViewerError(f"{folder} is not a folder.")
        files = find_slides([folder]) if self.slides else find_feature_files(folder)
        cohort = match_cohort(table, files)
        if not cohort.entries:
            rows = list_names((row.slide or row.patient for row in table.rows), 3) or "nothing"
            raise TableError(
                f"No labelled row of {table.name} matches a file in {folder}: "
                f"the table names {rows}, and the folder holds {list_names(files, 3)}."
            )
        if self.split_file:
            cohort.entries[:] = apply_split_file(cohort.entries, self.split_file)
        return cohort


@dataclass(frozen=True)
class Study:
    cohort: Cohort
    classes: tuple[str, ...]
    negative_class: str | None
    split: Split
    folds: list[Split]

    @property
    def outputs(self) -> tuple[str, ...]:
        """The model's classes."""
        return (RISK,) if "time" in self.cohort.table.columns else self.classes


def design_study(source: Source, seed: int, folds: int | None, negative_class: str | None) -> Study:
    cohort, by_site = source.match(), source.splits_by_site
    labels = sorted({entry.label for entry in cohort.entries}, key=label_key)
    is_survival = source.columns.time is not None
    if len(labels) < 2 and not (is_survival and labels == [EVENT]):
        raise TableError(f"Training needs two classes, and every matched slide is {labels[0]}.")
    negative = None if is_survival else choose_negative(labels, negative_class)
    classes = tuple(sorted(labels, key=lambda label: label != negative))
    split = split_cohort(cohort.entries, seed, by_site=by_site, hold_out=not folds)
    fold_splits = cross_validation(split, folds, seed, by_site=by_site) if folds else []
    return Study(cohort, classes, negative, split, fold_splits)


def count_table(study: Study) -> list[list[str]]:
    """Return slides by class and part, with a header row, and totals of slides and patients."""
    groups = {"all": study.cohort.entries, **{part.value: study.split[part] for part in Part}}
    groups |= {f"fold {n}": fold[Part.TEST] for n, fold in enumerate(study.folds, start=1)}
    groups = {name: entries for name, entries in groups.items() if entries}
    counts = [Counter(entry.label for entry in entries) for entries in groups.values()]
    patients = [{label_key(entry.patient) for entry in entries} for entries in groups.values()]
    return [
        ["Class", *groups],
        *([label, *(str(each[label]) for each in counts)] for label in study.classes),
        ["Slides", *(str(each.total()) for each in counts)],
        ["Patients", *(str(len(each)) for each in patients)],
    ]


def left_out(cohort: Cohort, split: Split | None = None) -> dict[str, list[str]]:
    """Return, under a heading for each reason, what will not be used."""

    def lines(rows: Sequence[LabelRow]) -> list[str]:
        return [f"{row.slide or row.patient or '(blank)'} (line {row.line})" for row in rows]

    used = {entry.slide_id for part in (split or {}).values() for entry in part}
    reasons = {
        "Rows with no slide": lines(cohort.unmatched_rows),
        "Rows with no label": lines(cohort.unlabelled_rows),
        "Slides with no row": cohort.unmatched_slides,
        "Slides in no part of the given split": [
            entry.slide_id for entry in cohort.entries if split and entry.slide_id not in used
        ],
    }
    return {reason: names for reason, names in reasons.items() if names}


def left_out_notices(cohort: Cohort, split: Split | None = None) -> list[str]:
    reasons = left_out(cohort, split).items()
    return [f"{reason} ({len(names):,}): {list_names(names, 5)}." for reason, names in reasons]


def describe_study(study: Study) -> Iterator[str]:
    columns = study.cohort.table.columns
    yield "Columns: " + ", ".join(f"{role} = “{name}”" for role, name in columns.items())
    if "time" not in columns:
        yield f"Negative class: {study.negative_class or NO_NEGATIVE}"
    yield ""
    rows = count_table(study)
    width = max(len(row[0]) for row in rows)
    for name, *cells in rows:
        yield name.ljust(width) + "".join(cell.rjust(9) for cell in cells)
