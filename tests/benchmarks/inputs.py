"""Benchmark slides, built once from the real data and kept outside the project."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import replacing

SHARED = Path(os.environ.get("MIL_VIEWER_TEST_DATA", Path(__file__).parents[3] / "shared"))
WORK = Path(os.environ.get("MIL_VIEWER_BENCHMARKS", Path(tempfile.gettempdir()) / "mil-benchmarks"))
PEERS = os.environ.get("MIL_VIEWER_PEERS", sys.executable)
SKIN = SHARED / "data" / "slides" / "CMU-1-Small-Region.svs"


def _built(kind, name):
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        partial = WORK / f"partial-{name}"
        subprocess.check_call([sys.executable, SHARED / "tools" / "make_slides.py", kind, partial])
        partial.rename(path)
    return path


def giant():
    return _built("giant", "giant.svs")


def cohort():
    return _built("cohort", "cohort")


@contextmanager
def empty_caches():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIL_VIEWER_HOME"] = folder
        yield Path(folder)


def mil_viewer(*arguments):
    command = [sys.executable, "-m", "mil_viewer", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def cohort_features(encoder="resnet50-trunc", context=None):
    folder = WORK / f"features-{encoder}{'-two-scales' if context else ''}"
    if len(list(folder.glob("*.h5"))) < 500:
        options = ("--encoder", encoder, "--patch-um", 93.3, "--patch-px", 96)
        options += ("--context", context) if context else ()
        mil_viewer("extract", cohort() / "slides", "--out", folder, *options)
    return folder


PIECE_PX = 8192
VARIANTS = {
    "JPEG": {},
    "JPEG 2000": {"compression": 33005},
    "240-pixel tiles": {"tile": 240},
    "One level": {"downsamples": (1,)},
    "0.31 µm/px, odd levels": {"mpp": 0.31, "downsamples": (1, 3.3, 11.7)},
    "Read only by OpenSlide": {"compression": 33003},
}


def variant(name):
    """A square of the giant slide's tissue, stored in a way that nothing was tuned on."""
    path = WORK / f"variant-{list(VARIANTS).index(name)}.svs"
    if not path.exists():
        with Slide(giant()) as slide:
            pixels = slide.read_level(0, 43_008, 30_720, PIECE_PX, PIECE_PX)
        with replacing(path) as scratch:
            _write_aperio(scratch, pixels, **VARIANTS[name])
    return path


def _write_aperio(path, pixels, compression=7, tile=256, mpp=0.243, downsamples=(1, 4, 16)):
    def encoded(level):
        padded = np.pad(level, ((0, tile), (0, tile), (0, 0)), mode="edge")
        for y in range(0, len(level), tile):
            for x in range(0, len(level), tile):
                part = np.ascontiguousarray(padded[y : y + tile, x : x + tile])
                if compression == 7:
                    yield imagecodecs.jpeg8_encode(part, 80, subsampling="420")
                    continue
                if compression == 33003:
                    part = np.asarray(Image.fromarray(part).convert("YCbCr"))
                options = {"codecformat": "j2k", "reversible": False, "mct": compression == 33005}
                yield imagecodecs.jpeg2k_encode(part, 38, **options)

    with tifffile.TiffWriter(path) as writer:
        for downsample in downsamples:
            side = round(len(pixels) / downsample)
            level = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
            writer.write(
                encoded(level),
                shape=level.shape,
                dtype="uint8",
                tile=(tile, tile),
                photometric="rgb",
                compression=compression,
                description=f"Aperio Image Library (mosaic)\n{side}x{side}|MPP = {mpp}",
                metadata=None,
            )


def run_script(name, *arguments, python=sys.executable, slow=None, **environment):
    """Run one of this folder's scripts, and return the JSON that it prints last.

    With `slow`, 20 ms are added to each read of the files in it.
    """
    command = [python, Path(__file__).with_name(name), *map(str, arguments)]
    if slow:
        reads = "read,pread64,readv,preadv,preadv2"
        paths = (f"--trace-path={path}" for path in slow)
        delay = f"--trace={reads}", f"--inject={reads}:delay_enter=20ms"
        command = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-qq",
            "-o",
            os.devnull,
            *paths,
            *delay,
            *command,
        ]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    return json.loads(done.stdout.splitlines()[-1])
