import shutil

import numpy as np
import openslide
import pytest

from mil_viewer import MilViewerError, open_slide
from mil_viewer.slide.discovery import find_slides

OPENS = {
    "CMU-0-small": (718, 514, 3.195, 3),
    "CMU-1-Small-Region": (2220, 2967, 0.499, 1),
    "CMU-1-Small-Region.jpeg": (2220, 2967, None, 1),
    "CMU-1-Small-Region.webp": (2220, 2967, None, 1),
    "Mirax2-Fluorescence-2-quarter": (19102, 40900, 1.29, 8),
    "OS-1-detail": (1101, 1101, 0.227, 1),
    "TCGA-A1-A0SB-01Z-00-DX1-level2": (7019, 5184, None, 4),
    "boxes": (300, 250, None, 4),
    "multi_frame_jpeg_camelyon_challenge_image": (1152, 700, 28.969, 1),
    "sparse-label-mask": (3072, 3968, 0.972, 4),
    "tcga-cr-7395-01a-01-ts1": (4443, 3567, None, 2),
    "test3-DAPI-label-blanked": (3968, 4864, 0.228, 7),
}
REFUSED = {"olympus": "Olympus VSI", "dicom-ybr-full": "DICOM.*YBR_FULL"}


@pytest.fixture(scope="module")
def slides(data):
    return find_slides([data / "slides"])


def test_each_slide_is_listed_once(slides):
    others = [path.parent.name for name, path in slides.items() if name not in OPENS]
    assert sorted(others) == sorted(REFUSED)


@pytest.mark.parametrize("name", OPENS)
def test_slides_open_with_the_right_geometry_and_pixels(slides, name):
    with open_slide(slides[name]) as slide:
        mpp = slide.mpp and round(slide.mpp, 3)
        assert (slide.width, slide.height, mpp, len(slide.levels)) == OPENS[name]
        x, y = (int(value) - 100 for value in slide.bounds.centre)
        ours = slide.read_level(0, x, y, 200, 200)
    if slide.info.properties:
        with openslide.OpenSlide(slides[name]) as peer:
            expected = np.asarray(peer.read_region((x, y), 0, (200, 200)))
        opaque = expected[..., 3] == 255
        assert opaque.any() and np.array_equal(ours[opaque], expected[opaque][:, :3])


def test_webp_shows_the_same_tissue_as_the_original(slides):
    with open_slide(slides["CMU-1-Small-Region"]) as original:
        expected = original.read_region(original.bounds, 222, 297).astype(int)
    with open_slide(slides["CMU-1-Small-Region.webp"]) as slide:
        assert np.abs(slide.read_region(slide.bounds, 222, 297) - expected).mean() < 3


@pytest.mark.parametrize("folder", REFUSED)
def test_refusals_name_the_format(data, folder):
    for path in (each for each in (data / "slides" / folder).rglob("*") if each.is_file()):
        with pytest.raises(MilViewerError, match=REFUSED[folder]):
            open_slide(path)


def test_a_renamed_vsi_is_not_shown_as_its_preview(slides, tmp_path):
    with pytest.raises(MilViewerError, match="Olympus VSI"):
        open_slide(shutil.copy(slides["vsi-ets-test-jpg2k"], tmp_path / "renamed.tif"))


def test_mirax_bounds_are_the_scanned_area(slides):
    with open_slide(slides["Mirax2-Fluorescence-2-quarter"]) as slide:
        assert slide.bounds == (2288, 25666, 2610, 1910)


def test_an_aperio_slide_has_the_same_colours_when_shrunk_in_decoding(data):
    with open_slide(data / "slides" / "CMU-1-Small-Region.svs") as slide:
        whole = slide.read_level(0, 800, 800, 800, 800).reshape(400, 2, 400, 2, 3).mean((1, 3))
        assert slide._reader.reduced(0, 2) is not None
        assert abs(slide.read_shrunk(0, 2, range(400, 800), range(400, 800)) - whole).mean() < 1
