"""Find the feature files in a folder, and the one that belongs to a slide."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.matching import SlideIndex
from mil_viewer.cohort.table import TableError
from mil_viewer.slide.discovery import LISTED_SUFFIXES, find_slides, name_files
from mil_viewer.wording import list_names

HDF5_SUFFIXES, TENSOR_SUFFIXES = (".h5", ".hdf5"), (".pt", ".pth")
FEATURE_SUFFIXES = (*HDF5_SUFFIXES, *TENSOR_SUFFIXES)
PATCH_FILE_ENDING = "_patches"
_PICTURE_FOLDERS = ("masks", "stitches", "thumbnails", "contours", "visualization")
"""What CLAM and TRIDENT draw beside their features."""


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() in FEATURE_SUFFIXES and not path.is_dir()


def find_feature_files(*inputs: Path) -> dict[str, Path]:
    """Return files by slide id. A folder may be all that CLAM or TRIDENT wrote."""
    paths: list[Path] = []
    for given in inputs:
        if not given.exists():
            raise FeatureError(f"{given} does not exist.")
        found = [p for p in _files(given) if not _is_something_else(p.relative_to(given))]
        # CLAM writes each bag twice, and only the HDF5 has its coordinates.
        twice = {path.stem for path in found if path.suffix.lower() in HDF5_SUFFIXES}
        found = [p for p in found if p.suffix.lower() in HDF5_SUFFIXES or p.stem not in twice]
        if not found:
            raise FeatureError(f"{given} holds no feature files (.h5 or .pt).")
        paths += [path.absolute() for path in found]
    return name_files(list(dict.fromkeys(paths)))


def find_slides_or_features(inputs: Sequence[Path]) -> dict[str, Path]:
    """A folder stands for its feature files if it holds no slides."""
    if all(
        is_feature_file(each) or (each.is_dir() and _has_only_features(each)) for each in inputs
    ):
        return find_feature_files(*inputs)
    return find_slides(inputs)


class FeatureFolder:
    """Pairs slides with files by name. A single file given for a single slide is that slide's."""

    def __init__(self, path: Path, *, holds_patches: bool = False) -> None:
        self.path = path.absolute()
        if holds_patches:
            files = {_slide_path(file): file for file in _files(self.path)}
        else:
            files = {file: file for file in find_feature_files(self.path).values()}
        if not files:
            raise FeatureError(f"{path} holds no patch files (.h5).")
        self._files = {str(name): file for name, file in files.items()}
        self._index = SlideIndex({str(name): name for name in files})

    def file_for(self, slide: Path) -> Path:
        try:
            found = self._index.slide(slide.absolute().as_posix())
        except TableError as error:
            raise FeatureError(
                f"Several files in {self.path} are named like {slide.name}; give a narrower folder."
            ) from error
        if found is None:
            raise FeatureError(f"{self.path} has no file for {slide.name}.")
        return self._files[found]

    def pair(self, slides: Mapping[str, Path]) -> dict[str, Path | FeatureError]:
        if len(slides) == 1 and self.path.is_file():
            return dict.fromkeys(slides, self.path)
        paired: dict[str, Path | FeatureError] = {}
        claims: dict[Path, list[str]] = defaultdict(list)
        for slide_id, slide in slides.items():
            try:
                paired[slide_id] = file = slide if is_feature_file(slide) else self.file_for(slide)
                claims[file].append(slide_id)
            except FeatureError as error:
                paired[slide_id] = error
        for file, rivals in claims.items():
            if len(rivals) > 1:
                problem = FeatureError(f"{file.name} could be that of {list_names(rivals, 5)}.")
                paired |= dict.fromkeys(rivals, problem)
        return paired


def _files(given: Path) -> Iterable[Path]:
    return filter(is_feature_file, sorted(given.rglob("[!.]*")) if given.is_dir() else [given])


def _has_only_features(folder: Path) -> bool:
    others = (path for path in folder.rglob("[!.]*") if path.parent.name not in _PICTURE_FOLDERS)
    has_slides = any(path.suffix.lower() in LISTED_SUFFIXES for path in others)
    return not has_slides and any(True for _ in _files(folder))


def _is_something_else(relative: Path) -> bool:
    """Whether it is one of the patch files or slide embeddings that are written beside features."""
    folder = relative.parent.name
    is_patch_file = folder == "patches" or relative.stem.endswith(PATCH_FILE_ENDING)
    return is_patch_file or folder.startswith("slide_features")


def _slide_path(patch_file: Path) -> Path:
    return patch_file.with_stem(patch_file.stem.removesuffix(PATCH_FILE_ENDING))


def file_for_slide(
    given: str | os.PathLike[str] | None, slide: Path, *, holds_patches: bool = False
) -> Path | None:
    if given is None:
        return None
    found = FeatureFolder(Path(given), holds_patches=holds_patches).pair({"": slide})[""]
    if isinstance(found, FeatureError):
        raise found
    return found
