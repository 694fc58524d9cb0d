"""Small real files and results for tests."""

import csv

import cv2
import h5py
import numpy as np
import tifffile

from mil_viewer import shapley_values
from mil_viewer.catalog.card import AggregatorSpec, Calibration, ModelCard
from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.feature_file import Origin, Recipe, write_features
from mil_viewer.explain.result import Result
from mil_viewer.explain.shapley import class_contrasts
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches

CARD = ModelCard(
    name="sample",
    tissue="Nothing real",
    classes=("normal", "tumor"),
    negative_class="normal",
    patch_um=50,
    encoder=EncoderSpec(name="sample", architecture="resnet18", input_px=64),
    aggregator=AggregatorSpec(feature_width=8),
    calibration=Calibration(
        temperature=1,
        min_probability=0.7,
        max_spread=0.1,
        far_distance=2,
        max_unfamiliar_share=0.4,
        strong_evidence=1.5,
    ),
)


def texture(width, height, seed=0):
    coarse = np.random.default_rng(seed).integers(40, 220, (height // 16 + 2, width // 16 + 2, 3))
    return cv2.resize(coarse.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def write_tiff(path, pixels, mpp=0.5, downsamples=(1,), **options):
    options = {"tile": (256, 256), "compression": "zlib", "metadata": None} | options
    if mpp:
        options |= {"resolution": (1e4 / mpp, 1e4 / mpp), "resolutionunit": "centimeter"}
    height, width = pixels.shape[:2]
    with tifffile.TiffWriter(path) as writer:
        for factor in downsamples:
            size = (width // factor, height // factor)
            level = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            writer.write(level, subfiletype=int(factor > 1), **options)
    return path


def with_corrupt_tile(source, target, x, y, level=0):
    """Copy a TIFF, overwriting the tile that holds this pixel of this level."""
    content = bytearray(source.read_bytes())
    with tifffile.TiffFile(source) as tiff:
        page = tiff.pages[level]
        index = int(y // page.tilelength * page.chunked[1] + x // page.tilewidth)
        start, count = page.dataoffsets[index], page.databytecounts[index]
    content[start : start + count] = b"\x07" * count
    target.write_bytes(content)
    return target


def result_from(log_odds, size=100, attention=None, card=CARD, **figures):
    """Build a result from a table of tumour log-odds, laid out as on the slide; NaN is glass."""
    log_odds = np.asarray(log_odds, float)
    has_tissue = ~np.isnan(log_odds)
    patches = Patches(np.argwhere(has_tissue)[:, ::-1] * size, size)
    scores = np.column_stack([0 * log_odds[has_tissue], log_odds[has_tissue]])
    logits = np.zeros(len(scores)) if attention is None else np.asarray(attention)[has_tissue]
    shapley = shapley_values(logits, class_contrasts(scores))
    return Result(card, patches, logits, scores, shapley, **figures)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def planted_cohort(folder, counts=(14, 14, 14), patches=40, signal=4.0, seed=0, context=None):
    """Write feature files in which a few patches of class c stand out in feature c, and tables."""
    rng, labels, truth = np.random.default_rng(seed), ["slide_id,label"], ["slide_id,x,y,size"]
    encoder = CARD.encoder.model_copy(update={"context": context})
    recipe = Recipe(encoder=encoder, patch_um=CARD.patch_um)
    for label, slides in enumerate(counts):
        for name in (f"s{label}_{index}" for index in range(slides)):
            count = int(rng.integers(patches // 2, patches))
            features = rng.normal(0, 1, (count, 16)).astype(np.float32)
            lesion = rng.choice(count, min(5, count) * (label > 0), replace=False)
            features[lesion, label] += signal
            coords = np.column_stack([np.arange(count) * 100, np.zeros(count, int)])
            bounds = Rect(0, 0, 100 * count, 100)
            origin = Origin(
                recipe=recipe,
                precision="auto",
                fingerprint=f"{name} {seed}",
                mpp=0.5,
                bounds=bounds,
            )
            write_features(
                folder / "features" / f"{name}.h5",
                Bag(features, Patches(coords, 100)),
                origin,
                bounds[2:],
            )
            labels.append(f"{name},{('normal', 'alpha', 'beta')[label]}")
            truth += [f"{name},{100 * index},0,100" for index in lesion]
    (folder / "labels.csv").write_text("\n".join(labels))
    (folder / "truth.csv").write_text("\n".join(truth))
    return folder


def followed_cohort(folder):
    """Write features, and times: the more of a slide's patches stand out, the sooner its event."""
    planted_cohort(folder, counts=(120,))
    rng, rows = np.random.default_rng(0), ["slide_id,months,status"]
    for index in range(120):
        with h5py.File(folder / "features" / f"s0_{index}.h5", "r+") as file:
            file["features"][: index % 10 + 1, 3] += 5
        event, end = 100 * np.exp(rng.normal(-0.3 * (index % 10), 0.1)), rng.uniform(10, 200)
        rows.append(f"s0_{index},{min(event, end):.1f},{int(event < end)}")
    (folder / "times.csv").write_text("\n".join(rows))
    return folder
