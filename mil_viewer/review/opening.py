"""Open a slide together with what the user has said about it."""

import logging
import math
import os
from pathlib import Path

from mil_viewer.review.saved import Review, ReviewFile, remember_scale
from mil_viewer.slide.scale import file_scale, user_scale
from mil_viewer.slide.slide import Slide

_log = logging.getLogger(__name__)


def open_slide(
    path: str | os.PathLike[str], *, mpp: float | None = None, ignore_review: bool = False
) -> Slide:
    """Open a slide, with the scale and regions saved in its review unless `ignore_review` is set.

    `mpp` replaces the scale. It is remembered only where the file has none of its own.
    """
    slide = Slide(Path(path))
    try:
        apply_review(slide, Review() if ignore_review else ReviewFile(slide.fingerprint).load())
        if mpp is not None:
            _replace_scale(slide, mpp, remember=not ignore_review)
    except BaseException:
        slide.close()
        raise
    return slide


def apply_review(slide: Slide, review: Review) -> None:
    slide.regions = review.regions
    if review.notes.mpp is not None:
        slide.scale = user_scale(review.notes.mpp)


def _replace_scale(slide: Slide, mpp: float, *, remember: bool) -> None:
    own, slide.scale = file_scale(slide.info.stated_mpp), user_scale(mpp)
    if own is None and remember:
        remember_scale(slide, mpp)
    elif own and not math.isclose(own.mpp, mpp, rel_tol=0.01):
        _log.warning("%s states %.4g µm/px; using %.4g.", slide.path.name, own.mpp, mpp)
