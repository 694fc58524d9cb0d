"""Refuse an annotation file that is too big or too deep, before it is parsed."""

import re
from pathlib import Path

import numpy as np

from mil_viewer.errors import MilViewerError

MAX_MB, MAX_SHAPES, MAX_DEPTH = 200, 200_000, 64
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class AnnotationError(MilViewerError):
    """An annotation file cannot be used."""


def check_count(path: Path, count: int) -> None:
    if count > MAX_SHAPES:
        raise AnnotationError(f"{path.name} exceeds the limit of {MAX_SHAPES:,} annotations.")


def check_depth(path: Path, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise AnnotationError(f"{path.name} is nested too deeply, past {MAX_DEPTH} levels.")


def check_json(path: Path, text: str) -> None:
    check_count(path, text.count('"geometry"'))
    brackets = _JSON_STRING.sub(b"", text.encode()).translate(None, _ALL_BUT_BRACKETS)
    steps = np.where(
        np.isin(np.frombuffer(brackets, np.uint8), list(b"[{")), np.int8(1), np.int8(-1)
    )
    check_depth(path, int(steps.cumsum(dtype=np.int32).max(initial=0)))
