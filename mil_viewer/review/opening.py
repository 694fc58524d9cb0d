"""Open a slide together with what the user has said about it."""

import logging
import math
import os
from pathlib import Path

from mil_viewer.review.saved import load_review, remember_scale
from mil_viewer.slide.scale import file_scale, user_scale
from mil_viewer.slide.slide import Slide

_log = logging.getLogger(__name__)


def open_slide(
    path: str | os.PathLike[str], *, mpp: float | None = None, ignore_review: bool = False
) -> Slide:
    """Open a slide, with the scale saved in its review unless `ignore_review` is set.

    `mpp` replaces the scale. It is remembered only where the file has none of its own.
    """
    slide = Slide(Path(path))
    try:
        _apply_scale(slide, mpp, ignore_review)
    except BaseException:
        slide.close()
        raise
    return slide


def _apply_scale(slide: Slide, mpp: float | None, ignore_review: bool) -> None:
    own = file_scale(slide.info.stated_mpp)
    if mpp is None:
        saved = None if ignore_review else load_review(slide).mpp
        slide.scale = own if saved is None else user_scale(saved)
    elif own is None and not ignore_review:
        remember_scale(slide, mpp)
    else:
        slide.scale = user_scale(mpp)
        if own and not math.isclose(own.mpp, mpp, rel_tol=0.01):
            _log.warning("%s states %.4g µm/px; using %.4g.", slide.path.name, own.mpp, mpp)
