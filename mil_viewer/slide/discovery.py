"""Find the slides in files and folders, and name each one."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import openslide

from mil_viewer.errors import SlideError
from mil_viewer.slide.formats import SLIDE_SUFFIXES, UNREADABLE_FORMATS

# Formats that we refuse are listed too, so that no slide is passed over in silence.
LISTED_SUFFIXES = {*SLIDE_SUFFIXES, *UNREADABLE_FORMATS} - {".ets"}


def find_slides(inputs: Iterable[Path]) -> dict[str, Path]:
    """Return slides by id: the file name less its extension, with more only where two collide."""
    found: dict[Path, Path] = {}
    for given in inputs:
        paths = list(_slides_under(given)) if given.is_dir() else [given]
        if not paths:
            raise SlideError(f"The folder {given} holds no slides.")
        for path in paths:
            found.setdefault(path.resolve(), Path(os.path.normpath(path.absolute())))
    return name_files(list(found.values()))


def slide_stem(path: Path) -> str:
    stem = path.stem
    return stem[:-4] if stem.lower().endswith(".ome") else stem


def name_files(paths: list[Path]) -> dict[str, Path]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        # Ids become folder names, which some file systems compare without case.
        groups.setdefault(slide_stem(path).casefold(), []).append(path)
    ids: dict[Path, str] = {}
    for group in groups.values():
        root = Path(os.path.commonpath([path.parent for path in group]))
        in_folder = Counter(path.parent for path in group)
        for path in group:
            name = path.name if in_folder[path.parent] > 1 else slide_stem(path)
            ids[path] = (path.parent.relative_to(root) / (name.strip(".") or "slide")).as_posix()
    named, taken = {}, Counter[str]()
    for path in paths:  # Even so, "a.svs" beside "a.tif" is called what "a.svs.tif" is.
        name = ids[path]
        while taken[name.casefold()]:
            taken[name.casefold()] += 1
            name = f"{name} ({taken[name.casefold()]})"
        named[name], taken[name.casefold()] = path, 1
    return named


def _slides_under(folder: Path) -> Iterator[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    files = [e for e in entries if e.suffix.lower() in LISTED_SUFFIXES and not e.is_dir()]
    companions = {file.stem for file in files if file.suffix.lower() == ".mrxs"}
    series_seen: set[str] = set()
    for file in files:
        series = _dicom_series(file) if file.suffix.lower() == ".dcm" else file.name
        if series not in series_seen:
            series_seen.add(series)
            yield file
    for entry in entries:
        leads_back = entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve())
        if entry.is_dir() and entry.name not in companions and not leads_back:
            yield from _slides_under(entry)


def _dicom_series(file: Path) -> str:
    try:
        with openslide.OpenSlide(file) as slide:
            return slide.properties["openslide.quickhash-1"]
    except openslide.OpenSlideError as error:
        # Files of one refused series give one message, and should be reported once.
        return str(error).replace(str(file), "")
