import struct

import faults
import h5py
import numpy as np
import others
import pytest
import tifffile
import torch
from PIL import Image
from samples import texture

from mil_viewer.review.exchange import read_annotations, write_annotations

MUTANTS = 1000
POINT = '{"geometry":{"type":"Point","coordinates":[1,1]}}'


def huge_jpeg(path):
    Image.new("RGB", (8, 8)).save(path)
    content = bytearray(path.read_bytes())
    at = content.index(b"\xff\xc0") + 5
    content[at : at + 4] = struct.pack(">HH", 60_000, 60_000)
    path.write_bytes(content)


def wide_tiff(path):
    empty = iter([np.zeros((16, 4096, 3), "u1")] * 513)
    tifffile.imwrite(
        path, empty, shape=(16, 2_100_000, 3), dtype="u1", tile=(16, 4096), compression=8
    )


def sparse(path, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(10**10)


def huge_features(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("features", (10**8, 1024), "f4", chunks=(1, 1024))


PAST_A_LIMIT = {
    "a.jpg": ("slide", huge_jpeg),
    "a.tif": ("slide", wide_tiff),
    "large.geojson": ("annotations", sparse),
    "many.geojson": ("annotations", lambda p: p.write_text(f"[{','.join([POINT] * 10**6)}]")),
    "deep.geojson": ("annotations", lambda p: p.write_text("[" * 10**6 + "]" * 10**6)),
    "many.xml": (
        "annotations",
        lambda p: p.write_text("<a>" + '<Region Id="1"/>' * 10**6 + "</a>"),
    ),
    "deep.xml": ("annotations", lambda p: p.write_text("<a>" * 10**6 + "</a>" * 10**6)),
    "large.csv": ("table", sparse),
    "long.csv": ("table", lambda p: p.write_text("slide,label\n" + "a,b\n" * 5 * 10**6)),
    "a.safetensors": ("model", lambda p: sparse(p, struct.pack("<Q", 9 * 10**7) + b"{")),
    "a.h5": ("features", huge_features),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_gigabyte_and_ten_seconds(tmp_path, tally, name):
    tally("Files past a limit, in 1 GB and 10 s")
    kind, write = PAST_A_LIMIT[name]
    write(tmp_path / name)
    message = faults.outcome("parse_capped", kind, tmp_path / name)
    assert name in message and ("limit of" in message or "too deeply" in message)
    (tmp_path / name).unlink()


def workbook(path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (("slide", "label"), ("a", 1), ("b", 0)):
        book.active.append(row)
    book.save(path)


def asap(path, stored):
    write_annotations(path, read_annotations(stored / "review.geojson"))


BAG = np.ones((20, 8), np.float32), others.lattice(4, 5)
SAMPLES = {
    "slide.tif": ("slide", None),
    "a.ome.tif": ("slide", lambda p, _: tifffile.imwrite(p, texture(40, 40), compression="zlib")),
    "a.png": ("slide", lambda p, _: Image.fromarray(texture(40, 40)).save(p)),
    "a.jpg": ("slide", lambda p, _: Image.fromarray(texture(40, 40)).save(p)),
    "model.safetensors": ("model", None),
    "clam.pt": ("checkpoint", lambda p, _: torch.save(others.clam()[0], p)),
    "slide.h5": ("features", None),
    "trident.h5": ("features", lambda p, _: others.trident(p, *BAG)),
    "stamp.h5": ("features", lambda p, _: others.stamp(p, *BAG)),
    "bag.pt": ("features", lambda p, _: torch.save(torch.ones(20, 8), p)),
    "a.geojson": ("annotations", lambda p, s: p.write_bytes((s / "review.geojson").read_bytes())),
    "a.xml": ("annotations", asap),
    "a.csv": ("table", lambda p, _: p.write_text('slide,label,split\n"a",x,train\nb,y,test\n' * 3)),
    "a.xlsx": ("table", lambda p, _: workbook(p)),
    "review.geojson": ("review", None),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_read_or_refused_by_name(stored, tmp_path, tally, name):
    tally("Mutated files", MUTANTS)
    kind, write = SAMPLES[name]
    source = (tmp_path if write else stored) / name
    if write:
        write(source, stored)
    fates = faults.outcome("parse_mutants", kind, source, tmp_path, MUTANTS, seconds=30)
    assert fates.total() == MUTANTS and fates[True] > 0
