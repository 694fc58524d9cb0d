"""Work for child processes, which may be killed, capped or crashed."""

import itertools
import os
import random
import resource
import warnings
from collections import Counter
from pathlib import Path

import shapely

import mil_viewer
from mil_viewer.analysis import extraction
from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.cohort.columns import ColumnChoices
from mil_viewer.cohort.labels import read_labels
from mil_viewer.model.importers.checkpoints import read_checkpoint
from mil_viewer.review.exchange import read_annotations
from mil_viewer.review.saved import Change, ReviewFile
from mil_viewer.review.shapes import Kind, Shape
from mil_viewer.slide.tissue import detect_tissue


def run(home, victim, pipe, *arguments):
    os.environ["MIL_VIEWER_HOME"] = home
    globals()[victim](pipe, *arguments)


def annotate(pipe, fingerprint):
    file = ReviewFile(fingerprint)
    for number in itertools.count(len(file.load().shapes)):
        shape = Shape(shapely.box(0, 0, 9, 9), Kind.RECTANGLE, name=str(number))
        file.save([Change({shape.id: shape})])
        pipe.send(number)


def analyse(pipe, slide, model):
    extraction.SAVE_SECONDS = 0  # So that most moments are in the middle of a write.
    model = mil_viewer.load_model(model, precision="float32")
    _ = model.encoder
    result = mil_viewer.analyze(slide, model, on_update=lambda _: pipe.send("working"))
    pipe.send(result.probabilities)


def train(pipe, folder, out):
    settings = {"max_pseudo_bags": 3, "max_epochs": 2, "rounds": 2}
    features, told = folder / "features", lambda _: pipe.send("working")
    model = mil_viewer.train(
        folder / "labels.csv", features=features, out=out, on_event=told, **settings
    )
    pipe.send(model.card.weights_sha256)


def _slide(path):
    with mil_viewer.open_slide(path, ignore_review=True) as slide:
        detect_tissue(slide)


PARSERS = {
    "slide": _slide,
    "model": lambda path: mil_viewer.load_model(path).encoder,
    "checkpoint": read_checkpoint,
    "features": lambda path: read_stored(path).bag(),
    "annotations": read_annotations,
    "table": lambda path: read_labels(path, ColumnChoices()),
    "review": lambda path: ReviewFile(path.stem, path.parent).load(),
}


def _attempt(kind, path):
    try:
        PARSERS[kind](path)
    except mil_viewer.MilViewerError as error:
        return str(error)
    return ""


def _cap_memory(further_bytes):
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + further_bytes,) * 2)


def parse_capped(pipe, kind, path):
    _cap_memory(2**30)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    pipe.send(_attempt(kind, path))


def parse_mutants(pipe, kind, source, folder, count):
    _cap_memory(4 * 2**30)
    warnings.simplefilter("ignore")
    original, rng, fates = source.read_bytes(), random.Random(0), Counter()
    for number in range(count):
        content = bytearray(original)
        for _ in range(rng.choice((1, 1, 2, 8))):
            # Headers are short, and hold most of what a parser decides on.
            at = rng.randrange(min(len(content), rng.choice((300, 2500, len(content)))))
            new = [rng.randbytes(1), b"\xff" * 4, b"\0" * 4, b"9", b"", b"-", b'"'][
                rng.randrange(7)
            ]
            content[at : at + (len(new) or rng.randrange(1, 9))] = new
        path = folder / f"{number}-{source.name}"
        path.write_bytes(content)
        pipe.send(str(path))
        message = _attempt(kind, path)
        assert not message or path.name in message or "encoder" in message, message
        fates[bool(message)] += 1
        path.unlink()
    pipe.send(fates)
