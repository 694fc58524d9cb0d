import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import texture, write_tiff

from mil_viewer import MilViewerError, open_slide
from mil_viewer.errors import ScaleNeededError
from mil_viewer.slide.discovery import find_slides
from mil_viewer.slide.grid import patch_size_level0, read_patches, tissue_grid
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.tissue import TissueMask, detect_tissue

PINK, FAINT, GREEN_PEN, BLACK = (205, 130, 185), (232, 222, 238), (60, 175, 150), (0, 0, 0)


def test_the_grid_holds_tissue_and_neither_pen_nor_unscanned_black(tmp_path):
    pixels = np.full((1200, 2001, 3), 241, np.uint8)
    for left, colour in zip((200, 600, 1000, 1400), (PINK, GREEN_PEN, FAINT, BLACK), strict=True):
        pixels[400:800, left : left + 200] = colour
    with open_slide(write_tiff(tmp_path / "slide.tif", pixels, mpp=1)) as slide:
        patches = tissue_grid(detect_tissue(slide), 100)
    expected = [[x, y] for y in range(400, 800, 100) for x in (200, 300, 1000, 1100)]
    assert patches.coords.tolist() == expected


def test_a_slide_with_no_glass_is_all_tissue(tmp_path):
    pixels = np.full((400, 400, 3), PINK, np.uint8)
    with open_slide(write_tiff(tmp_path / "slide.tif", pixels)) as slide:
        assert len(tissue_grid(detect_tissue(slide), 100)) == 16


@given(st.integers(0, 999), st.integers(8, 300), st.floats(1, 64), st.integers(0, 5000))
def test_patches_lie_on_one_lattice_in_row_major_order(seed, size, pitch, origin):
    cells = np.random.default_rng(seed).random((20, 30)) < 0.6
    mask = TissueMask(cells, origin, 2 * origin, pitch)
    patches = tissue_grid(mask, size)
    assert not (patches.coords % size).any()
    assert (np.diff(patches.keys()) > 0).all()
    assert patches.touching(mask.extent).all()


def test_patches_come_from_the_level_that_matches_the_model(tmp_path):
    pixels = texture(1600, 1200)
    with open_slide(write_tiff(tmp_path / "slide.tif", pixels, downsamples=(1, 4))) as slide:
        read = read_patches(slide, Patches(np.array([[256, 0], [1280, 768]]), 256), 64)
    expected = pixels[768:1024, 1280:1536].reshape(64, 4, 64, 4, 3).mean((1, 3))
    assert read.shape == (2, 64, 64, 3)
    assert np.abs(read[1] - expected).max() <= 1


def test_patches_are_sized_in_micrometres(tmp_path):
    with open_slide(write_tiff(tmp_path / "slide.tif", texture(64, 64), mpp=0.265)) as slide:
        assert patch_size_level0(slide, 128, 256) == 483


def test_a_coarse_slide_is_refused_with_both_figures(tmp_path):
    slide = open_slide(write_tiff(tmp_path / "slide.tif", texture(64, 64), mpp=8))
    with slide, pytest.raises(MilViewerError, match=r"has 8 µm/px.*reads 0\.5 µm/px"):
        patch_size_level0(slide, 128, 256)


@pytest.mark.parametrize("mpp", [None, 25_400 / 72, 25_400 / 300, 0.005])
def test_an_unlikely_scale_is_asked_for_and_then_remembered(tmp_path, mpp):
    path = write_tiff(tmp_path / "slide.tif", texture(64, 64), mpp=mpp)
    with open_slide(path) as slide, pytest.raises(ScaleNeededError):
        patch_size_level0(slide, 128, 256)
    open_slide(path, mpp=0.4).close()
    moved = path.rename(tmp_path / "moved.tif")
    with open_slide(moved) as slide, open_slide(moved, ignore_review=True) as bare:
        assert (slide.scale, bare.scale) == ((0.4, "user"), None)


def test_overriding_a_files_own_scale_lasts_only_that_once(tmp_path):
    path = write_tiff(tmp_path / "slide.tif", texture(64, 64), mpp=0.5)
    with open_slide(path, mpp=0.25) as first, open_slide(path) as second:
        assert (first.mpp, second.mpp) == (0.25, 0.5)


def test_ids_grow_only_where_names_collide(tmp_path):
    names = ("a/x.svs", "b/c/x.svs", "a/007.1.ndpi", "a/y.svs", "a/y.tif", "z.ome.tif", "notes.txt")
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    ids = find_slides([tmp_path, tmp_path / "a" / "x.svs"])
    assert set(ids) == {"a/x", "b/c/x", "007.1", "y.svs", "y.tif", "z"}
