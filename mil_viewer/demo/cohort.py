"""A small synthetic cohort, to try training on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mil_viewer.demo.anatomy import CELL_PX, CLASSES, LESION_ZONES, Lesion
from mil_viewer.demo.slides import draw, write_pyramid
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.tables import Row, write_rows

SIZE = (3072, 2048)
SLIDES = 48
FIRST_SEED = 1000
"""Clear of the seeds that the demo model learnt from."""
TRUTH_PX = 64


def write_cohort(
    folder: Path, slides: int = SLIDES, on_share: Callable[[float], None] = lambda _: None
) -> None:
    """Write `slides/`, `labels.csv`, and `truth.csv`, which lists the squares of each lesion."""
    if folder.exists() and any(folder.iterdir()):
        raise MilViewerError(f"{folder} is not empty, so choose another folder.")
    labels: list[Row] = []
    truth: list[Row] = []
    for index in range(slides):
        rng, label = np.random.default_rng(FIRST_SEED + index), CLASSES[index % len(CLASSES)]
        name = f"synthetic_{index:03d}"
        lesion = Lesion(label, rng.uniform(0.3, 0.7), rng.uniform(0.4, 0.6), rng.uniform(220, 450))
        pixels, anatomy = draw(FIRST_SEED + index, SIZE, [lesion] if label in LESION_ZONES else [])
        write_pyramid(folder / "slides" / f"{name}.tiff", pixels)
        labels.append({"slide_id": name, "case_id": f"case_{index:03d}", "label": label})
        step = TRUTH_PX // CELL_PX
        centres = anatomy.zones[step // 2 :: step, step // 2 :: step]
        corners = np.argwhere(np.isin(centres, LESION_ZONES.get(label, ()))) * TRUTH_PX
        truth += [{"slide_id": name, "x": x, "y": y, "size": TRUTH_PX} for y, x in corners.tolist()]
        on_share((index + 1) / slides)
    write_rows(folder / "labels.csv", ["slide_id", "case_id", "label"], labels)
    write_rows(folder / "truth.csv", ["slide_id", "x", "y", "size"], truth)
