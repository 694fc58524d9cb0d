"""Measure the lymph-node model for its card: on mosaics of test patches, and on foreign tissue."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import torch
from fine_tune import Labelled
from from_patches import encode, square_of_patches

from mil_viewer import analyze, open_slide
from mil_viewer.analysis.reading import explain_bag
from mil_viewer.cohort.bag import Bag
from mil_viewer.explain.result import Result
from mil_viewer.model.model import Model

BAG_SIDES = (16, 45, 142)
DEPOSIT_SIDES = (0, 1, 2, 4, 8)
TRIALS = 40
Table = list[list[str]]


def error_table(model: Model, test: Labelled, *, shifted: bool) -> Table:
    """Count wrong verdicts, and withheld ones, by the size of the bag and of its deposit."""
    rng = np.random.default_rng(0)
    normal, tumour = (test[0][test[1] == label].numpy() for label in (0, 1))

    def mosaic_features(side: int, deposit: int) -> np.ndarray:
        cells = rng.choice(normal, (side + 1, side + 1))
        cells[1 : 1 + deposit, 1 : 1 + deposit] = rng.choice(tumour, (deposit, deposit))
        pixels = cells.swapaxes(1, 2).reshape((side + 1) * 96, -1, 3)
        start = 48 if shifted else 96
        pixels = pixels[start : start + side * 96, start : start + side * 96]
        patches = pixels.reshape(side, 96, side, 96, 3).swapaxes(1, 2).reshape(-1, 96, 96, 3)
        return encode(model.encoder, torch.from_numpy(patches)).half().numpy()

    background = mosaic_features(max(BAG_SIDES), 0)
    table = [["Deposit", *(f"{side**2:,} patches" for side in BAG_SIDES)]]
    for deposit in DEPOSIT_SIDES:
        edge = deposit + 1
        foci = [mosaic_features(edge, deposit).reshape(edge, edge, -1) for _ in range(TRIALS)]
        row = [f"{deposit**2} (misses)" if deposit else "None (false alarms)"]
        for side in BAG_SIDES:
            verdicts: Counter[str | None] = Counter()
            for focus in foci:
                features = rng.choice(background, (side, side), replace=False)
                features[2 : 2 + edge, 2 : 2 + edge] = focus
                bag = Bag(features.reshape(side**2, -1), square_of_patches(side))
                verdicts[explain_bag(model, bag).verdict.prediction] += 1
            wrong = verdicts["normal" if deposit else "tumor"]
            row.append(f"{wrong / TRIALS:.0%} ({verdicts[None] / TRIALS:.0%})")
        table.append(row)
    return table


def foreign_tissue_table(model: Model, data: Path) -> Table:
    rows = [["Tissue", "Headline", "Unfamiliar patches", "Patches called tumor"]]
    for name, result in _foreign_results(model, data):
        called = np.mean(result.patch_probabilities[:, 1] > 0.5)
        shares = (f"{share:.0%}" for share in (result.unfamiliar_share, called))
        rows.append([name, result.verdict.headline, *shares])
    return rows


def _foreign_results(model: Model, data: Path) -> Iterator[tuple[str, Result]]:
    with tempfile.TemporaryDirectory() as folder:
        fat = Path(folder) / "fat.png"
        with zipfile.ZipFile(data / "kather" / "textures.zip") as files:
            names = [name for name in files.namelist() if "adipose" in name.lower()]
            cells = np.stack([imagecodecs.jpeg8_decode(files.read(name)) for name in names])
        imagecodecs.imwrite(fat, np.vstack([np.hstack(row) for row in np.split(cells, 5)]))
        for name, path, mpp in (
            ("Skin, H&E", data / "slides" / "CMU-1-Small-Region.svs", None),
            ("Fat, H&E", fat, 0.495),
            ("Nuclear fluorescence", data / "slides" / "test3-DAPI-label-blanked.ndpi", None),
            ("Three-colour fluorescence", next(data.glob("slides/Mirax2*.mrxs")), None),
            ("Immunostain, read as 1 µm/px", next(data.glob("thumbnails/Rat-Kidney*")), 1.0),
        ):
            with open_slide(path, mpp=mpp, ignore_review=True) as slide:
                yield name, analyze(slide, model)
