"""Rebuild the bundled `demo` model from freshly drawn synthetic slides.

Usage: python packaging/models/demo.py
"""

import cv2
import imagecodecs
import numpy as np
import torch
from fine_tune import Labelled
from from_patches import build_model

from mil_viewer.catalog.card import AggregatorSpec, ModelCard
from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.catalog.library import BUNDLED_FOLDER
from mil_viewer.demo.anatomy import CELL_PX, CLASSES, LESION_ZONES, Lesion, Zone
from mil_viewer.demo.slides import JPEG_QUALITY, MPP, draw

PATCH_PX, INPUT_PX = 128, 64
CARD = ModelCard(
    name="demo",
    tissue="The synthetic lymph node only",
    classes=CLASSES,
    negative_class="normal",
    patch_um=PATCH_PX * MPP,
    encoder=EncoderSpec(
        name="demo",
        architecture="resnet18.tv_in1k",
        stages=(0, 1, 2),
        input_px=INPUT_PX,
        embedded=True,
    ),
    aggregator=AggregatorSpec(feature_width=256, hidden_width=64, attention_width=32),
    licence="MIT; the encoder starts from torchvision's ResNet-18 (BSD-3-Clause)",
    notes={
        "Trained on": "Patches of synthetic slides that MIL Viewer draws, with the drawing's own "
        "labels. A slide with both lesions is called carcinoma. It has never seen real tissue.",
    },
)


def drawn_patches(seeds: range) -> Labelled:
    patches, labels = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        places = rng.permutation([(0.3, 0.4), (0.45, 0.65), (0.55, 0.3), (0.7, 0.55)])
        kinds = [*LESION_ZONES] * 2
        lesions = [
            Lesion(k, *at, rng.uniform(200, 600)) for k, at in zip(kinds, places, strict=True)
        ]
        pixels, anatomy = draw(seed, (5120, 3584), lesions)
        small = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        small = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(small, JPEG_QUALITY))
        zones = cut(anatomy.zones, PATCH_PX // CELL_PX)
        shares = [np.isin(zones, each).mean((1, 2)) for each in LESION_ZONES.values()]
        label = np.select([share > 0.4 for share in shares], [1, 2])
        is_clear = (label > 0) | (sum(shares) == 0)
        # A little bare glass too, which a patch at the tissue's edge mostly is.
        wanted = ((zones != Zone.GLASS).any((1, 2)) | (rng.random(len(label)) < 0.05)) & is_clear
        patches.append(cut(small, INPUT_PX)[wanted])
        labels.append(label[wanted])
    return torch.from_numpy(np.concatenate(patches)), torch.from_numpy(np.concatenate(labels))


def cut(image: np.ndarray, side: int) -> np.ndarray:
    rows = np.split(image, image.shape[0] // side)
    return np.stack([cell for row in rows for cell in np.split(row, row.shape[1] // side, axis=1)])


if __name__ == "__main__":
    # Seed 0 is the demo slide itself, which the model must not have seen.
    train, valid = drawn_patches(range(1, 11)), drawn_patches(range(11, 14))
    build_model(CARD, train, valid, epochs=4, look_alike_share=0).save(
        BUNDLED_FOLDER / "demo.safetensors"
    )
