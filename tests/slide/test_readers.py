import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image
from samples import texture, with_corrupt_tile, write_tiff

from mil_viewer import MilViewerError, open_slide
from mil_viewer.slide.geometry import Rect, best_level
from mil_viewer.slide.openslide_reader import DIRECT_CODECS

PIXELS = texture(700, 520)
APERIO = {"description": "Aperio Image Library\n700x520|MPP = 0.5"}
DIRECT_OPTIONS = [
    {"compression": "jpeg"},
    {"compression": "jpeg", "compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)},
    {"compression": 33005, **APERIO},
    {"compression": "zlib"},
    {"compression": "lzw", "tile": (240, 240)},
]


def whole(slide):
    return slide.read_level(0, 0, 0, slide.width, slide.height)


def test_every_direct_codec_gives_openslides_pixels(tmp_path):
    tested = set()
    for index, options in enumerate(DIRECT_OPTIONS):
        path = write_tiff(tmp_path / f"{index}.tif", PIXELS, downsamples=(1, 4), **options)
        with open_slide(path) as slide, openslide.OpenSlide(path) as peer:
            assert set(slide._reader.direct) == {0, 1}
            for level, factor in enumerate((1, 4)):
                size = (600 // factor, 400 // factor)
                expected = peer.read_region((40, 100), level, size).convert("RGB")
                ours = slide.read_level(level, 40 // factor, 100 // factor, *size)
                assert np.array_equal(ours, expected)
            for shrink in (2, 4, 24):  # A JPEG is shrunk as it is decoded.
                columns, rows = range(1, 696 // shrink), range(2, 504 // shrink)
                box = (shrink, 2 * shrink, 696, 504)
                expected = (
                    peer.read_region((0, 0), 0, (700, 520)).convert("RGB").reduce(shrink, box)
                )
                shrunk = slide.read_shrunk(0, shrink, columns, rows).astype(int)
                assert np.abs(shrunk - np.asarray(expected)).mean() < 3.5
        with tifffile.TiffFile(path) as tiff:
            tested.add((tiff.pages[0].compression, tiff.pages[0].photometric))
    assert tested == DIRECT_CODECS


@pytest.mark.parametrize(
    "options",
    [
        {"tile": None, "rowsperstrip": 37},
        {"tile": None, "compression": None},
        {"compression": "webp", "compressionargs": {"lossless": True}},
        {"compression": "jpegxl", "compressionargs": {"lossless": True}},
        {"compression": "zstd"},
    ],
)
def test_other_tiffs_read_back_exactly(tmp_path, options):
    with open_slide(write_tiff(tmp_path / "slide.tif", PIXELS, **options)) as slide:
        assert slide.mpp == pytest.approx(0.5)
        assert np.array_equal(whole(slide), PIXELS)


@pytest.mark.parametrize("axes", ["YXS", "SYX", "CYX"])
def test_ome_tiff_keeps_its_pyramid_scale_and_colours(tmp_path, axes):
    path = tmp_path / "slide.ome.tif"
    levels = [
        each if axes == "YXS" else each.transpose(2, 0, 1) for each in (PIXELS, PIXELS[::2, ::2])
    ]
    options = {"tile": (128, 128), "photometric": "minisblack" if "C" in axes else "rgb"}
    with tifffile.TiffWriter(path) as writer:
        metadata = {"axes": axes, "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
        writer.write(levels[0], subifds=1, metadata=metadata, **options)
        writer.write(levels[1], subfiletype=1, **options)
    with open_slide(path) as slide:
        assert (slide.mpp, len(slide.levels)) == (0.25, 2)
        assert np.array_equal(whole(slide), PIXELS)
        assert np.array_equal(slide.read_level(1, 0, 0, 350, 260), PIXELS[::2, ::2])


def test_twelve_bits_in_sixteen_are_not_shown_black(tmp_path):
    grey = PIXELS[..., 0].copy()
    grey[0, 0] = 255
    with open_slide(write_tiff(tmp_path / "deep.tif", grey.astype(np.uint16) * 16)) as slide:
        assert np.array_equal(whole(slide), np.dstack([grey] * 3))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_transparent_areas_are_white_not_black(tmp_path, suffix):
    rgba = np.dstack([PIXELS, np.full(PIXELS.shape[:2], 255, np.uint8)])
    rgba[:50] = 0
    Image.fromarray(rgba).save(tmp_path / f"holed.{suffix}")
    with open_slide(tmp_path / f"holed.{suffix}") as slide:
        assert (whole(slide)[:50] == 255).all()
        assert np.array_equal(whole(slide)[50:], PIXELS[50:])


def test_reads_past_the_edge_are_padded_with_background(tmp_path):
    with open_slide(write_tiff(tmp_path / "slide.tif", PIXELS)) as slide:
        corner = slide.read_level(0, 690, -5, 20, 20)
    assert np.array_equal(corner[5:, :10], PIXELS[:15, 690:])
    assert (corner[:5] == 255).all() and (corner[:, 10:] == 255).all()


def test_a_region_is_the_same_tissue_at_any_size(tmp_path):
    with open_slide(write_tiff(tmp_path / "slide.tif", PIXELS, downsamples=(1, 4))) as slide:
        small = slide.read_region(Rect(160, 80, 400, 320), 50, 40)
    expected = PIXELS[80:400, 160:560].reshape(40, 8, 50, 8, 3).mean((1, 3))
    assert np.abs(small - expected).max() <= 1.5


def test_a_downsample_just_over_four_still_counts_as_four():
    assert best_level([1, 4.0001, 16.002], 4) == 1
    assert best_level([1, 4.0001, 16.002], 3.9) == 0
    assert best_level([1, 4.0001], 0.5) == 0


@pytest.mark.parametrize("compression", ["jpeg", "zstd"], ids=["direct", "through-openslide"])
def test_one_bad_tile_spoils_no_other_read(tmp_path, compression):
    clean = write_tiff(tmp_path / "clean.tif", PIXELS, compression=compression)
    with open_slide(with_corrupt_tile(clean, tmp_path / "bad.tif", 600, 300)) as slide:
        expected = slide.read_level(0, 0, 0, 200, 200)

        def read(index):
            if index % 3 == 0:
                with pytest.raises(MilViewerError, match=r"bad\.tif cannot be read"):
                    slide.read_level(0, 600, 300, 20, 20)
            return slide.read_level(0, 0, 0, 200, 200)

        with ThreadPoolExecutor(4) as pool:
            assert all(np.array_equal(each, expected) for each in pool.map(read, range(60)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.svs", b"", "empty"),
        ("text.svs", b"hello there", "not a whole-slide image"),
        ("header.tif", b"II*\0\x08\0\0\0", "no image"),
        ("broken.png", b"\x89PNG\r\n\x1a\n" + bytes(20), "cannot be opened"),
        ("alone.mrxs", b"\xff\xd8\xff\xe0", "folder"),
        ("scan.isyntax", b"<DataObject", "Philips iSyntax"),
        ("absent.svs", None, "no such file"),
    ],
)
def test_bad_files_are_refused_in_one_sentence(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(MilViewerError, match=f"^{name}[^\n]*\\.$") as refusal:
        open_slide(tmp_path / name)
    assert cause in str(refusal.value)


def test_a_truncated_slide_is_refused(tmp_path):
    path = write_tiff(tmp_path / "cut.tif", PIXELS)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(MilViewerError, match="cut short"):
        open_slide(path)


@pytest.mark.parametrize("compression", ["zlib", None])
def test_the_fingerprint_follows_content_not_the_name(tmp_path, compression):
    changed = PIXELS.copy()
    changed[300:310, 400:410] = 0
    first = write_tiff(tmp_path / "a.tif", PIXELS, compression=compression)
    other = write_tiff(tmp_path / "b.tif", changed, compression=compression)
    prints = []
    for path in (first, shutil.copy(first, tmp_path / "renamed.tiff"), other):
        with open_slide(path) as slide:
            prints.append(slide.fingerprint)
    assert prints[0] == prints[1] != prints[2]


def test_a_closed_slide_refuses_reads(tmp_path):
    slide = open_slide(write_tiff(tmp_path / "slide.tif", PIXELS))
    slide.close()
    with pytest.raises(MilViewerError, match="closed"):
        whole(slide)
