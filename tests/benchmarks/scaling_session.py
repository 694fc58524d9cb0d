"""One job, through the API, in a process of its own. Prints its seconds and added megabytes."""

import json
import re
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import mil_viewer


def tissue(path):
    from mil_viewer.slide.tissue import detect_tissue

    return lambda: detect_tissue(mil_viewer.open_slide(path))


def _analysed(path):
    from mil_viewer.ui.export.headless import start_qt

    start_qt()
    slide = mil_viewer.open_slide(path)
    return slide, mil_viewer.analyze(slide)


def snapshot(path):
    from mil_viewer.explain.heatmap import HeatmapStyle
    from mil_viewer.ui.export.headless import write_snapshot

    (slide, result), out = _analysed(path), Path(sys.argv[3]) / "a.png"
    return lambda: write_snapshot(
        out, slide, HeatmapStyle(), result, None, slide.bounds, 2000, "", []
    )


def report(path):
    from mil_viewer.review.saved import Review
    from mil_viewer.ui.export.report import Report

    slide, result = _analysed(path)
    return lambda: Report(slide, "", result, Review()).write(Path(sys.argv[3]) / "a.pdf")


def annotations(path):
    from mil_viewer.review.exchange import read_annotations

    return lambda: read_annotations(path)


def features(path):
    model = mil_viewer.load_model()
    return lambda: mil_viewer.analyze(path, model)


def training(folder):
    train, out = mil_viewer.train, Path(sys.argv[3]) / "m.safetensors"
    return lambda: train(
        folder / "labels.csv", features=folder, out=out, method="abmil", max_epochs=3
    )


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


if __name__ == "__main__":
    work = globals()[sys.argv[1]](Path(sys.argv[2]))
    Path("/proc/self/clear_refs").write_text("5")  # Start the peak again from here.
    before, started = megabytes("VmRSS"), time.perf_counter()
    work()
    print(json.dumps([time.perf_counter() - started, megabytes("VmHWM") - before]))
