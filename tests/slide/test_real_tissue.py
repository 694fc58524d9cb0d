"""The boxes, as shares of the width and height, are model-labelled."""

import numpy as np
import pytest
from PIL import Image

from mil_viewer.slide.slide import Slide
from mil_viewer.slide.tissue import detect_tissue

WHOLE_SLIDE = "slides/TCGA-A1-A0SB-01Z-00-DX1-level2.jpg"


def mask_of(path):
    with Slide(path) as slide:
        return detect_tissue(slide).cells


def share_within(mask, left, top, right, bottom):
    height, width = mask.shape
    return mask[
        int(top * height) : int(bottom * height), int(left * width) : int(right * width)
    ].mean()


@pytest.mark.parametrize("name", ["pen_black.png", "pen_green.png"])
def test_marked_pen_is_dropped(data, name):
    mask = mask_of(data / "thumbnails" / name)
    marked = Image.open(data / "thumbnails/masks" / name).convert("L").resize(mask.shape[::-1], 0)
    assert mask[np.asarray(marked) > 0].mean() <= 0.1


@pytest.mark.parametrize(
    ("name", "tissue", "glass"),
    [
        ("thumbnails/21-rgb.png", (0.25, 0.48, 0.7, 0.65), (0, 0.85, 1, 1)),
        ("thumbnails/337-001.png", (0.17, 0.62, 0.22, 0.72), (0.75, 0.75, 1, 1)),
        ("thumbnails/Rat-Kidney_PanCytokeratin.jpg", (0.6, 0.2, 0.85, 0.8), (0, 0, 0.15, 0.15)),
        ("thumbnails/coverslip_edge_he.png", (0.82, 0.45, 0.92, 0.7), (0.75, 0, 1, 0.15)),
        ("thumbnails/pen_green.png", (0.12, 0.76, 0.25, 0.82), (0.75, 0.7, 1, 1)),
        ("thumbnails/slide_with_ink.jpeg", (0.56, 0.55, 0.64, 0.75), (0, 0.7, 0.4, 1)),
        (WHOLE_SLIDE, (0.42, 0.14, 0.47, 0.24), (0.42, 0.78, 0.55, 0.84)),
    ],
)
def test_faint_tissue_and_fat_are_kept_and_glass_is_not(data, name, tissue, glass):
    mask = mask_of(data / name)
    assert share_within(mask, *tissue) > 0.95 and share_within(mask, *glass) < 0.05


def test_each_core_of_a_microarray_is_kept(data):
    pixels = np.asarray(Image.open(data / "thumbnails/tma_spots.jpeg").reduce(2)).astype(int)
    assert (
        mask_of(data / "thumbnails/tma_spots.jpeg")[pixels[..., 0] - pixels[..., 1] > 30].mean()
        > 0.99
    )


@pytest.mark.parametrize("name", ["coverslip_edge_he.png", "slide_with_ink.jpeg"])
def test_tissue_that_is_stained_green_is_not_taken_for_ink(data, tmp_path, name):
    pixels = np.asarray(Image.open(data / "thumbnails" / name).convert("RGB"))
    Image.fromarray(pixels[..., [1, 0, 2]]).save(tmp_path / "green.png")
    assert mask_of(tmp_path / "green.png")[mask_of(data / "thumbnails" / name)].mean() > 0.95
