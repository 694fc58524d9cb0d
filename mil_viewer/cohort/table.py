"""Read a CSV, TSV or xlsx table as text, whatever its header row and its separator."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mil_viewer.errors import MilViewerError
from mil_viewer.store.text import check_size, read_text
from mil_viewer.wording import list_names

MAX_MB, MAX_UNPACKED_MB, MAX_ROWS = 100, 500, 1_000_000
HEADER_WITHIN = 30
_INVISIBLE = re.compile(r"[\0\u200b\ufeff]|\x1b\[[\d;]*m")
Line = tuple[int, list[str]]
Reading = Callable[[], Iterator[Line]]


class TableError(MilViewerError):
    """A table cannot be understood."""


class HeaderError(TableError):
    """No row has a column that is known. `columns` is the row most like a header."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    lines: list[Line]
    """Each with its number in the file, and as many cells as the header."""


def plain(text: str) -> str:
    """Reduce a column's name, or a keyword, to what survives retyping."""
    return re.sub(r"[\W_]+", "", text.casefold())


def read_table(path: Path, key_columns: Collection[str], wanted: str) -> Table:
    """The header is the first row with one of `key_columns`, which `wanted` describes."""
    check_size(path, MAX_MB)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise TableError(f"{path.name} is in a format that is not read; save it as xlsx or CSV.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    readings = _sheets(path) if is_workbook else _separated(_text(path))
    starts = [list(islice(_tolerant(reading), HEADER_WITHIN)) for reading in readings]
    headers = {
        index: header
        for index, start in enumerate(starts)
        if (header := _header(start, key_columns)) is not None
    }
    if not headers:
        raise _no_header(path, starts, wanted)
    # Of sheets the first, which holds the data; of separators the one that gives most columns.
    chosen = min(headers) if is_workbook else max(headers, key=lambda i: len(headers[i][1]))
    try:
        return _table(path.name, headers[chosen], _filled(readings[chosen]()))
    except csv.Error as error:
        raise TableError(f"{path.name} has a quotation mark that is never closed.") from error


def _text(path: Path) -> str:
    text = read_text(path)
    filled = re.finditer(r"\w[^\r\n]*", text)
    if next(islice(filled, MAX_ROWS + HEADER_WITHIN, None), None):
        raise TableError(f"{path.name} exceeds the limit of {MAX_ROWS:,} rows.")
    return text


def _header(start: list[Line], key_columns: Collection[str]) -> Line | None:
    found = [line for line in start if any(plain(cell) in key_columns for cell in line[1])]
    # A title such as "Slides" is one cell, and a header is usually more.
    return next(
        (line for line in found if sum(map(bool, line[1])) > 1), found[0] if found else None
    )


def _no_header(path: Path, starts: list[list[Line]], wanted: str) -> TableError:
    lines = [cells for start in starts for _, cells in start[:5]]
    if not lines:
        return TableError(f"{path.name} is empty.")
    widest = max(lines, key=len)
    return HeaderError(
        f"{path.name} has no {wanted}. Its columns are: {list_names(widest)}.", widest
    )


def _table(name: str, header: Line, lines: Iterable[Line]) -> Table:
    header_number, columns = header
    body = []
    for number, cells in lines:
        if number <= header_number or cells == columns:
            continue
        if any(cells[len(columns) :]):
            raise TableError(f"Line {number} of {name} has more cells than its header.")
        body.append((number, (cells + [""] * len(columns))[: len(columns)]))
        if len(body) > MAX_ROWS:
            raise TableError(f"{name} exceeds the limit of {MAX_ROWS:,} rows.")
    return Table(name, columns, body)


def _filled(lines: Iterator[Line]) -> Iterator[Line]:
    for number, raw in lines:
        cells = [_INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).strip() for cell in raw]
        if any(cells) and not re.match(r"#\s|```", cells[0]):
            yield number, cells


def _tolerant(reading: Reading) -> Iterator[Line]:
    """A wrong guess at the separator may not parse, which rules out only that guess."""
    try:
        yield from _filled(reading())
    except csv.Error:
        return


def _separated(text: str) -> list[Reading]:
    def reading(separator: str) -> Reading:
        def lines() -> Iterator[Line]:
            file = io.StringIO(text, newline="")
            rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
            previous = 0
            for cells in rows:
                if rows.line_num > previous + 1 and cells[-1].endswith(("\n", "\r")):
                    raise csv.Error  # An open quotation has swallowed the rest of the file.
                previous = rows.line_num
                yield rows.line_num, cells

        return lines

    return [reading(separator) for separator in ",;\t|"]


def _sheets(path: Path) -> list[Reading]:
    import openpyxl

    with _as_workbook(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 10**6:
                raise TableError(f"{path.name} unpacks past the limit of {MAX_UNPACKED_MB} MB.")
        # It warns of styles and extensions that it skips, none of which holds a value.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)

    def reading(index: int) -> Reading:
        def lines() -> Iterator[Line]:
            with _as_workbook(path):  # A sheet is unpacked only as it is read.
                rows = book.worksheets[index].iter_rows(values_only=True)
                for number, cells in enumerate(rows, start=1):
                    yield number, [_cell_text(cell) for cell in cells]

        return lines

    return [reading(index) for index in range(len(book.worksheets))]


@contextmanager
def _as_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except (MilViewerError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # zipfile, zlib and openpyxl have a dozen kinds between them.
        raise TableError(f"{path.name} is not an Excel workbook, or is damaged.") from error


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
