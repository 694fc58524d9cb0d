"""Each job at its usual size and at ten times that or more, by the API and the command line."""

import os
import time
from pathlib import Path

import numpy as np
import others
import shapely
import torch
from inputs import giant, mil_viewer, run_script, variant

from mil_viewer.review.exchange import write_annotations
from mil_viewer.review.shapes import Kind, Shape

COLUMNS = ("Job", "Size", "API", "Added memory", "Command, with start-up")


def marks(home, count):
    centres = shapely.points(np.random.default_rng(0).uniform(0, 1e5, (count, 2)))
    shapes = [Shape(each, Kind.POLYGON) for each in shapely.buffer(centres, 99, quad_segs=6)]
    write_annotations(path := home / f"{count}.geojson", shapes)
    return path


def bag(path, count):
    features = np.random.default_rng(count).random((count, 512), np.float32)
    return others.write_h5(path, features=features)


def bags(home, count):
    folder, rng = home / f"bags-{count}", np.random.default_rng(0)
    for index in range(count):
        others.write_h5(folder / f"{index}.h5", features=rng.random((500, 512), np.float32))
    rows = (f"{index},{'ab'[index % 2]}" for index in range(count))
    (folder / "labels.csv").write_text("\n".join(["slide,label", *rows]))
    return folder


def seconds(*command):
    started = time.perf_counter()
    mil_viewer(*command)
    return f"{time.perf_counter() - started:.1f} s"


def measure():
    home = Path(os.environ["MIL_VIEWER_HOME"])

    def row(title, size, job, path, *command):
        took, added = run_script("scaling_session.py", job, path, home)
        return title, size, f"{took:.2f} s", f"{added:,.0f} MB", seconds(*command)

    slides = {"0.07 gigapixels": variant("JPEG"), "7 gigapixels": giant()}
    for size, slide in (slides | {"0.07, one level": variant("One level")}).items():
        command = "snapshot", slide, "--layer", "tissue", "--out", home / "a.png"
        yield row("Tissue detection", size, "tissue", slide, *command)
    for job, out in (("snapshot", "a.png"), ("report", "a.pdf")):
        for size, slide in slides.items():
            yield row(
                f"{job.title()}, once analysed", size, job, slide, job, slide, "--out", home / out
            )
    for count in (5_000, 50_000):
        path = marks(home, count)
        command = "annotations", "convert", path, home / "b.geojson"
        yield row("Import annotations", f"{count:,} shapes", "annotations", path, *command)
    for count in (10_000, 100_000):
        path = bag(home / f"{count}.h5", count)
        command = "predict", path, "--out", home / "out"
        yield row("Predict from features", f"{count:,} patches", "features", path, *command)
    for count in (150, 1500):
        folder = bags(home, count)
        command = (
            "train",
            folder / "labels.csv",
            "--features",
            folder,
            "--out",
            home / "m.safetensors",
        )
        options = "--method", "abmil", "--max-epochs", 3
        yield row("Train three epochs", f"{count:,} slides", "training", folder, *command, *options)
    torch.save(others.clam(1024)[0], home / "clam.pt")
    command = "models", "import", home / "clam.pt", "--classes", "a,b,c", "--encoder", "none"
    yield "Import a checkpoint", "", "", "", seconds(*command, "--out", home / "c.safetensors")
    yield "`--help`; `info`", "", "", "", f"{seconds('--help')}; {seconds('info', giant())}"
