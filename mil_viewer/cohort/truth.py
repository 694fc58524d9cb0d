"""Where the lesions really are: from a table of squares, or a folder of annotation files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import shapely

from mil_viewer.arrays import Mask
from mil_viewer.cohort.columns import ColumnChoices, find_column
from mil_viewer.cohort.labels import NEGATIVE_NAMES, label_key
from mil_viewer.cohort.matching import Entry, SlideIndex
from mil_viewer.cohort.table import Table, TableError, plain, read_table
from mil_viewer.review.exchange import ANNOTATION_SUFFIXES, read_annotations
from mil_viewer.review.shapes import MAX_COORDINATE, Kind, Shape, patches_inside
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches
from mil_viewer.wording import list_names

NOT_LESION = {*NEGATIVE_NAMES, "exclusion", "exclude", "ignore"}


class Truth:
    def __init__(self, path: Path, entries: Iterable[Entry]) -> None:
        index = SlideIndex({entry.slide_id: entry.path for entry in entries})
        self._files: dict[str | None, list[Path]] = defaultdict(list)
        self._squares: dict[str | None, list[Shape]] = defaultdict(list)
        if path.is_dir():
            for file in sorted(path.rglob("[!.]*")):
                if file.suffix.lower() in ANNOTATION_SUFFIXES:
                    self._files[index.slide(file.with_suffix("").as_posix())].append(file)
        else:
            table = read_table(path, ColumnChoices().key_names, "slide column")
            for name, square in _squares(table):
                self._squares[index.slide(name)].append(square)
        if not any([*self._files, *self._squares]):
            raise TableError(f"{path.name} has nothing on any of these slides.")

    def shapes(self, slide_id: str, bounds: Rect | None) -> list[Shape]:
        read = (shape for file in self._files[slide_id] for shape in read_annotations(file, bounds))
        return [*self._squares[slide_id], *read]


def lesion_patches(
    patches: Patches, shapes: Iterable[Shape], classes: Sequence[str], class_index: int
) -> Mask:
    """Take the shapes named for this class or, if none is, those not named for something else."""
    by_name: dict[str, list[Shape]] = defaultdict(list)
    for shape in shapes:
        by_name[shape.class_name].append(shape)
    wanted, known = label_key(classes[class_index]), {label_key(name) for name in classes}
    named: list[Shape] = []
    unnamed: list[Shape] = []
    healthy: list[Shape] = []
    for name, group in by_name.items():
        if plain(name) in NOT_LESION:
            healthy += group
        elif label_key(name) == wanted:
            named += group
        elif label_key(name) not in known:
            unnamed += group
    return patches_inside(patches, named or unnamed) & ~patches_inside(patches, healthy)


def _squares(table: Table) -> Iterable[tuple[str, Shape]]:
    names = [plain(name) for name in table.header]
    slide, label = (find_column(table, role) for role in ("slide", "label"))
    if slide is None or not {"x", "y", "size"} <= set(names):
        raise TableError(
            f"{table.name} needs the columns slide_id, x, y and size, "
            f"and has {list_names(table.header)}."
        )
    for number, cells in table.lines:
        x, y, size = (_pixels(table, number, cells[names.index(n)]) for n in ("x", "y", "size"))
        square = shapely.box(x, y, x + size, y + size)
        yield cells[slide], Shape(square, Kind.RECTANGLE, "" if label is None else cells[label])


def _pixels(table: Table, line: int, text: str) -> float:
    whole, _, fraction = text.replace(",", ".").rpartition(".")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = np.nan
    # "1,234" or "1.234" is more likely a thousand than a thousandth of a pixel.
    if not abs(value) < MAX_COORDINATE or (0 < len(whole) <= 3 and len(fraction) == 3):
        raise TableError(
            f"Line {line} of {table.name} has “{text}” for a number of pixels; write plain digits."
        )
    return value
