"""Split a cohort by patient, or by site, keeping each class's share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mil_viewer.cohort.labels import PART_NAMES, Part, label_key
from mil_viewer.cohort.matching import Entry, SlideIndex
from mil_viewer.cohort.table import TableError, plain, read_table
from mil_viewer.wording import list_names

SHARES = {Part.TRAIN: 0.7, Part.VALID: 0.15, Part.TEST: 0.15}
Split = dict[Part, list[Entry]]


def split_cohort(entries: Sequence[Entry], seed: int, *, by_site: bool, hold_out: bool) -> Split:
    """Honour the parts that entries have, and draw the missing ones.

    Test slides are drawn only if `hold_out` is set and no split was given at all.
    """
    given = {part: [entry for entry in entries if entry.part is part] for part in Part}
    if any(given.values()):
        _refuse_leaks(entries, by_site)
        drawn = [Part.TRAIN] if given[Part.VALID] else [Part.TRAIN, Part.VALID]
        # A table may mark only the slides to hold out.
        pool = given[Part.TRAIN] or [entry for entry in entries if entry.part is None]
    else:
        drawn, pool = list(Part) if hold_out else [Part.TRAIN, Part.VALID], list(entries)
    shares = [SHARES[part] for part in drawn]
    split = given | dict(zip(drawn, deal_groups(pool, shares, seed, by_site), strict=True))
    _refuse_leaks([replace(e, part=part) for part in Part for e in split[part]], by_site)
    check_classes(split, {entry.label for entry in entries}, by_site)
    return split


def cross_validation(split: Split, folds: int, seed: int, *, by_site: bool) -> list[Split]:
    """Each fold is tested once. A given test split takes no part, not even in training."""
    pool = sorted(split[Part.TRAIN] + split[Part.VALID], key=lambda entry: entry.slide_id)
    dealt, labels = deal_groups(pool, [1.0] * folds, seed, by_site), {each.label for each in pool}
    splits = []
    for index, tested in enumerate(dealt):
        if {entry.label for entry in tested} != labels:
            unit = "sites" if by_site else "patients"
            raise TableError(f"There are too few {unit} for {folds} folds that hold every class.")
        rest = [entry for fold in dealt[:index] + dealt[index + 1 :] for entry in fold]
        shares = [SHARES[Part.TRAIN], SHARES[Part.VALID]]
        splits.append(
            dict(zip(Part, (*deal_groups(rest, shares, seed, by_site), tested), strict=True))
        )
        check_classes(splits[-1], labels, by_site)
    return splits


def deal_groups(
    entries: Sequence[Entry], shares: Sequence[float], seed: int, by_site: bool
) -> list[list[Entry]]:
    """Give each group, largest first, to the part that is shortest of its classes."""
    totals = Counter(entry.label for entry in entries)
    groups = _groups(entries, by_site)
    groups = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    groups.sort(key=lambda group: -sum(1 / totals[entry.label] for entry in group))
    parts: list[list[Entry]] = [[] for _ in shares]
    held: list[Counter[str]] = [Counter() for _ in shares]
    for group in groups:
        # Zero for an empty part, so that each gets every class before any gets more of it.
        fullness = [
            sum(counts[entry.label] / totals[entry.label] for entry in group) / share
            for counts, share in zip(held, shares, strict=True)
        ]
        emptiest = int(np.argmin(fullness))
        parts[emptiest] += group
        held[emptiest].update(entry.label for entry in group)
    return [sorted(part, key=lambda entry: entry.slide_id) for part in parts]


def check_classes(split: Split, labels: set[str], by_site: bool) -> None:
    for part in (Part.TRAIN, Part.VALID):
        if absent := labels - {entry.label for entry in split[part]}:
            raise TableError(
                f"The {part} slides would have no {list_names(sorted(absent), 10)}: each class "
                f"needs {'sites' if by_site else 'patients'} for both training and validation."
            )


def apply_split_file(entries: Sequence[Entry], path: Path) -> list[Entry]:
    """Take parts from CLAM's `splits_N.csv`, which lists ids, or from its `splits_N_bool.csv`."""
    table = read_table(path, PART_NAMES, "train, val or test column")
    index = SlideIndex({entry.slide_id: entry.path for entry in entries})
    parts: dict[str, Part] = {}
    for number, cells in table.lines:
        for name, cell in zip(table.header, cells, strict=True):
            part = PART_NAMES.get(plain(name))
            named = {"true": cells[0], "false": ""}.get(cell.casefold(), cell)
            slide_id = index.slide(named) if part and named else None
            if part and slide_id and parts.setdefault(slide_id, part) is not part:
                raise TableError(f"Line {number} of {path.name} puts {slide_id} in a second part.")
    if not parts:
        raise TableError(f"{path.name} names none of the labelled slides.")
    return [replace(entry, part=parts.get(entry.slide_id)) for entry in entries]


def _groups(entries: Sequence[Entry], by_site: bool) -> list[list[Entry]]:
    if by_site and (siteless := [entry.slide_id for entry in entries if not entry.site]):
        raise TableError(f"A split by site needs the site of {list_names(siteless, 5)}.")
    group_of = {label_key(entry.patient): label_key(entry.patient) for entry in entries}
    if by_site:
        # A patient who was seen at two sites ties them together.
        sites = {label_key(entry.site): label_key(entry.site) for entry in entries}
        first_site: dict[str, str] = {}
        for entry in entries:
            site = label_key(entry.site)
            kept, merged = sites[first_site.setdefault(label_key(entry.patient), site)], sites[site]
            if kept != merged:
                sites = {name: kept if root == merged else root for name, root in sites.items()}
        group_of = {patient: sites[site] for patient, site in first_site.items()}
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[group_of[label_key(entry.patient)]].append(entry)
    return list(groups.values())


def _refuse_leaks(entries: Sequence[Entry], by_site: bool) -> None:
    leaking = [
        group[0].site if by_site else group[0].patient
        for group in _groups(entries, by_site)
        if len({entry.part for entry in group} - {None}) > 1
    ]
    if leaking:
        unit = "sites" if by_site else "patients"
        raise TableError(f"The split puts these {unit} in two parts: {list_names(leaking, 20)}.")
